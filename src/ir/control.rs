//! Loops, conditions and inlined regions.

use super::Builder;
use crate::{
    Comparison, Error, Op, Result, Value,
    ffi::{Block, Region, Trait},
};
use melior::ir::{Type, ValueLike};

impl<'a> Builder<'a> {
    /// A sequential loop over the `index` range `start..end`.
    ///
    /// # Errors
    /// Those of the closures. Nothing is inserted then.
    pub fn for_range(
        &self,
        start: Value<'a>,
        end: Value<'a>,
        body: impl FnOnce(&Self, Value<'a>) -> Result<()>,
    ) -> Result<()> {
        self.or_undo(|| {
            let (op, inside, index) = self.start_for(start, end)?;
            body(&inside, index)?;
            self.close_body(op.region(0), "scf.yield", &[])
        })
    }

    /// Runs `body` for as long as the `i1` that `condition` computes ahead of each round holds.
    ///
    /// # Errors
    /// Those of the closures, and [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the
    /// condition is no `i1`.
    pub fn while_loop(
        &self,
        condition: impl FnOnce(&Self) -> Result<Value<'a>>,
        body: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<()> {
        self.or_undo(|| {
            let op = self.op("scf.while").regions(2).build()?;
            let (test, _) = self.add_block(op, 0, &[])?;
            let goes_on = condition(&test)?;
            self.check_condition(goes_on)?;
            self.close_body(op.region(0), "scf.condition", &[goes_on])?;
            body(&self.add_block(op, 1, &[])?.0)?;
            self.close_body(op.region(1), "scf.yield", &[])
        })
    }

    /// Runs `body` if the `i1` `condition` holds.
    ///
    /// # Errors
    /// Those of the closures. Nothing is inserted then.
    pub fn if_then(
        &self,
        condition: Value<'a>,
        body: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<()> {
        self.or_undo(|| {
            let op = self.op("scf.if").operands(&[condition]).regions(2).build()?;
            body(&self.add_block(op, 0, &[])?.0)?;
            self.close_body(op.region(0), "scf.yield", &[])
        })
    }

    /// Builds a `cf.assert`. Unless the `i1` `condition` holds, the [call](crate::jit::Program::call)
    /// fails with `message` and the builder's location.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the condition is no `i1`.
    pub fn assert(&self, condition: Value<'a>, message: &str) -> Result<()> {
        self.check_condition(condition)?;
        self.op("cf.assert").operands(&[condition]).text("msg", message).build().map(drop)
    }

    /// The value of one of two branches.
    ///
    /// # Errors
    /// Those of the closures. Nothing is inserted then.
    pub fn if_else(
        &self,
        condition: Value<'a>,
        r#type: Type<'a>,
        if_true: impl FnOnce(&Self) -> Result<Value<'a>>,
        if_false: impl FnOnce(&Self) -> Result<Value<'a>>,
    ) -> Result<Value<'a>> {
        self.or_undo(|| {
            let result = self.op("scf.if").operands(&[condition]).regions(2).value(r#type)?;
            let branch = Op::defining(result).expect("a result has an operation");
            let first = if_true(&self.add_block(branch, 0, &[])?.0)?;
            self.close_body(branch.region(0), "scf.yield", &[first])?;
            let second = if_false(&self.add_block(branch, 1, &[])?.0)?;
            self.close_body(branch.region(1), "scf.yield", &[second])?;
            Ok(result)
        })
    }

    /// Inserts a copy of a region of `op`, with `arguments` for its own, and returns what it yields.
    /// An empty region yields nothing.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if there is no such region, or the
    /// arguments do not fit it.
    pub fn inline_region(
        &self,
        op: Op<'a>,
        region: usize,
        arguments: &[Value<'a>],
    ) -> Result<Vec<Value<'a>>> {
        self.acc().check_op(op)?;
        self.acc().check_position(self.position())?;
        arguments.iter().try_for_each(|&value| self.acc().check_value(value))?;
        let region = self.region_of(op, region)?;
        let Some(entry) = region.entry() else {
            return Ok(Vec::new());
        };
        let (expected, given) = (types_of(&entry.arguments()), types_of(arguments));
        if expected != given {
            let message = format!(
                "a region of `{}` takes ({}), not ({})",
                op.name(),
                list(&expected),
                list(&given)
            );
            return Err(Error::invalid(message).at(self.location()));
        }
        region.with_copy(|copy| self.splice_region(copy, arguments))
    }

    /// Moves the contents of `region` here, and returns what it yields.
    pub(crate) fn splice_region(
        &self,
        region: Region<'a>,
        arguments: &[Value<'a>],
    ) -> Result<Vec<Value<'a>>> {
        let Some(entry) = region.entry() else {
            return Ok(Vec::new());
        };
        entry.bind_arguments(arguments);
        let exits = exits_of(region);
        let yielded: Vec<Value> =
            exits.first().map(|exit| exit.operands().collect()).unwrap_or_default();
        // A lone block that ends in, say, `llvm.unreachable` cannot go on in another's block.
        let is_straight = entry.next().is_none()
            && (!exits.is_empty()
                || !entry.last().is_some_and(|op| op.has_trait(Trait::Terminator)));
        if is_straight {
            exits.into_iter().for_each(Op::erase);
            entry.ops().for_each(|op| op.move_to(self.position()));
            return Ok(yielded);
        }
        let wrapper =
            self.op("scf.execute_region").results(&types_of(&yielded)).regions(1).build()?;
        wrapper.region(0).take_body(region);
        for exit in exits {
            let operands: Vec<Value> = exit.operands().collect();
            self.acc().before(exit).op("scf.yield").operands(&operands).build()?;
            exit.erase();
        }
        Ok(wrapper.results().collect())
    }

    /// Adds a complete loop. Returns a builder for its body, and its index.
    pub(crate) fn open_loop(&self, start: Value<'a>, end: Value<'a>) -> Result<(Self, Value<'a>)> {
        let (_, inside, index) = self.start_for(start, end)?;
        Ok((self.moved_to(inside.op("scf.yield").build()?.before()), index))
    }

    /// Adds an `scf.for` whose body has no terminator yet, so that melior can append to it. Returns
    /// the loop, a builder for its body, and its index.
    pub(crate) fn start_for(
        &self,
        start: Value<'a>,
        end: Value<'a>,
    ) -> Result<(Op<'a>, Self, Value<'a>)> {
        let step = self.index(1)?;
        let op = self.op("scf.for").operands(&[start, end, step]).regions(1).build()?;
        let (inside, arguments) = self.add_block(op, 0, &[self.index_type()])?;
        Ok((op, inside, arguments[0]))
    }

    /// Like [`Self::open_loop`], with a positive `step`. The loop is made of branches, since a
    /// language may lower `scf.for` to a count of iterations, and that division costs a GPU more
    /// than a short loop does.
    pub(crate) fn open_strided_loop(
        &self,
        start: Value<'a>,
        end: Value<'a>,
        step: Value<'a>,
    ) -> Result<(Self, Value<'a>)> {
        let op = self.op("scf.execute_region").regions(1).build()?;
        let (entry, _) = self.add_block(op, 0, &[])?;
        let (test, index) = self.add_block(op, 0, &[self.index_type()])?;
        let ((body, _), (done, _)) = (self.add_block(op, 0, &[])?, self.add_block(op, 0, &[])?);
        let [test_block, body_block, done_block] =
            [test, body, done].map(|at| at.position().block());
        entry.op("cf.br").operands(&[start]).successors(&[test_block]).build()?;
        let goes_on = test.compare(index[0], Comparison::Less, end)?;
        let branch = test.op("cf.cond_br").operand_groups(&[&[goes_on], &[], &[]]);
        branch.successors(&[body_block, done_block]).build()?;
        let next = body.add(index[0], step)?;
        let repeat = body.op("cf.br").operands(&[next]).successors(&[test_block]).build()?;
        done.op("scf.yield").build()?;
        Ok((self.moved_to(repeat.before()), index[0]))
    }

    /// Adds a complete `scf.if` with no `else`. Returns a builder for its body.
    pub(crate) fn open_condition(&self, condition: Value<'a>) -> Result<Self> {
        let op = self.op("scf.if").operands(&[condition]).regions(2).build()?;
        Ok(self.open_block(op, &[], "scf.yield")?.0)
    }

    /// Adds a complete `scf.if` with no results. Returns it, and a builder for each branch, for code
    /// that fills the two in turns.
    pub fn open_branches(&self, condition: Value<'a>) -> Result<(Op<'a>, [Self; 2])> {
        let op = self.op("scf.if").operands(&[condition]).regions(2).build()?;
        let open = |region| {
            let end = self.add_block(op, region, &[])?.0.op("scf.yield").build()?;
            Result::<_>::Ok(self.moved_to(end.before()))
        };
        Ok((op, [open(0)?, open(1)?]))
    }

    /// Adds a terminated block to the first region of `op`, and returns a builder for its body.
    pub(crate) fn open_block(
        &self,
        op: Op<'a>,
        arguments: &[Type<'a>],
        terminator: &str,
    ) -> Result<(Self, Vec<Value<'a>>)> {
        let (inside, arguments) = self.add_block(op, 0, arguments)?;
        let end = inside.op(terminator).build()?;
        Ok((self.moved_to(end.before()), arguments))
    }
}

/// The terminators that return control to the region's owner. MLIR has no trait that they all share,
/// so they are known by the convention of their names, as `scf.yield` and `omp.terminator` are.
pub(crate) fn exits_of(region: Region<'_>) -> Vec<Op<'_>> {
    let is_exit = |op: &Op| {
        let name = op.name().rsplit('.').next().unwrap_or_default();
        op.has_trait(Trait::Terminator)
            && (name.starts_with("yield") || name == "terminator" || op.name() == "func.return")
    };
    region.blocks().filter_map(Block::last).filter(is_exit).collect()
}

pub(crate) fn types_of<'a>(values: &[Value<'a>]) -> Vec<Type<'a>> {
    values.iter().map(ValueLike::r#type).collect()
}

fn list(types: &[Type<'_>]) -> String {
    types.iter().map(Type::to_string).collect::<Vec<String>>().join(", ")
}
