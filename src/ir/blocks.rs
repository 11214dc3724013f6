//! Bodies of several blocks, and the branches between them.

use super::{Builder, types_of};
use crate::{
    Error, Op, Result, Value,
    ffi::{Block, Region, Trait},
};
use melior::ir::{Type, ValueLike};

impl<'a> Builder<'a> {
    /// Adds a block to the body that this builder is in. Returns a builder for it, and its arguments.
    ///
    /// Once the body's closure returns, each block that does not end in a terminator leaves the body.
    ///
    /// ```
    /// # use melior_acc::{*, melior::{Context, ir::{Location, Module}}};
    /// # let context = Context::new();
    /// # let acc = Acc::new(&context)?;
    /// # let location = Location::unknown(&context);
    /// # let mut module = Module::new(location);
    /// let top = acc.module_builder(&module, location)?;
    /// let word = top.integer_type(64);
    /// top.export(top.function("gcd", &[word, word], |entry, arguments| {
    ///     let (test, pair) = entry.new_block(&[word, word])?;
    ///     let ((step, _), (done, _)) = (entry.new_block(&[])?, entry.new_block(&[])?);
    ///     entry.branch(&test, arguments)?;
    ///     let is_zero = test.compare(pair[1], Comparison::Equal, test.integer(word, 0)?)?;
    ///     test.branch_if(is_zero, (&done, &[]), (&step, &[]))?;
    ///     step.branch(&test, &[pair[1], step.remainder(pair[0], pair[1])?])?;
    ///     Ok(vec![pair[0]])
    /// })?)?;
    ///
    /// let program = acc.compile(&mut module, &JitOptions::new())?;
    /// // SAFETY: the function uses no memory.
    /// assert_eq!(unsafe { program.call::<i64>("gcd", (12_i64, 18_i64)) }?, 6);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the builder's block is a module's,
    /// or is in no region.
    pub fn new_block(&self, arguments: &[Type<'a>]) -> Result<(Self, Vec<Value<'a>>)> {
        self.acc().check_position(self.position())?;
        arguments.iter().try_for_each(|&r#type| self.acc().check_type(r#type))?;
        let region = self.position().block().region();
        let region = region.filter(|_| !self.parent().is_some_and(Op::is_symbol_table));
        let message = "only the body of a function, a directive, a loop or a branch takes blocks";
        let block = region.ok_or_else(|| Error::invalid(message).at(self.location()))?.add_block();
        let add = |&r#type: &Type<'a>| block.add_argument(r#type, self.location());
        Ok((self.moved_to(block.end()), arguments.iter().map(add).collect()))
    }

    /// Ends the block with a jump to the start of that of `target`.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the block has ended already, if the
    /// target is in another body or is the first block, or if it takes other arguments.
    pub fn branch(&self, target: &Self, arguments: &[Value<'a>]) -> Result<()> {
        let target = self.checked_target(target, arguments)?;
        self.op("cf.br").operands(arguments).successors(&[target]).build().map(drop)
    }

    /// Ends the block with a jump to one of two targets, each with its arguments, as the `i1`
    /// `condition` says.
    ///
    /// # Errors
    /// Those of [`Self::branch`].
    pub fn branch_if(
        &self,
        condition: Value<'a>,
        if_true: (&Self, &[Value<'a>]),
        if_false: (&Self, &[Value<'a>]),
    ) -> Result<()> {
        self.check_condition(condition)?;
        let [first, second] = [if_true, if_false].map(|(to, given)| self.checked_target(to, given));
        let branch = self.op("cf.cond_br").operand_groups(&[&[condition], if_true.1, if_false.1]);
        branch.successors(&[first?, second?]).build().map(drop)
    }

    pub(super) fn check_condition(&self, condition: Value<'a>) -> Result<()> {
        if condition.r#type() == self.integer_type(1) {
            return Ok(());
        }
        let message = format!("a condition is an `i1`, not a `{}`", condition.r#type());
        Err(Error::invalid(message).at(self.location()))
    }

    /// A branch to another region would dangle once that is freed, so none is ever built.
    fn checked_target(&self, target: &Self, arguments: &[Value<'a>]) -> Result<Block<'a>> {
        self.acc().check_position(self.position())?;
        let (own, block) = (self.position().block(), target.position().block());
        let complaint = match own.region() {
            _ if is_terminated(own) => "the block has ended already",
            region if region.is_none() || region != block.region() => {
                "a branch cannot leave its body"
            }
            region if region.and_then(Region::entry) == Some(block) => {
                "a branch cannot lead to the first block of a body"
            }
            _ if types_of(&block.arguments()) != types_of(arguments) => {
                "the branch gives other arguments than its target takes"
            }
            _ => return Ok(block),
        };
        Err(Error::invalid(complaint).at(self.location()))
    }

    /// Ends each open block of `region` with `terminator`.
    pub(crate) fn close_blocks(
        &self,
        region: Region<'a>,
        terminator: &str,
        values: &[Value<'a>],
    ) -> Result<()> {
        let open = Vec::from_iter(region.blocks().filter(|&block| !is_terminated(block)));
        for block in &open {
            self.moved_to(block.end()).op(terminator).operands(values).build()?;
        }
        Ok(())
    }

    /// Like [`Self::close_blocks`], for a region that may hold only one block, as those of `scf` do.
    /// Several blocks move into an `scf.execute_region` in that one.
    pub(crate) fn close_body(
        &self,
        region: Region<'a>,
        terminator: &str,
        values: &[Value<'a>],
    ) -> Result<()> {
        let blocks = Vec::from_iter(region.blocks());
        let [entry, _, ..] = blocks[..] else {
            return self.close_blocks(region, terminator, values);
        };
        let (ops, end) = (Vec::from_iter(entry.ops()), self.moved_to(entry.end()));
        let wrapper = end.op("scf.execute_region").results(&types_of(values)).regions(1).build()?;
        let first = wrapper.region(0).add_block();
        ops.into_iter().for_each(|op| op.move_to(first.end()));
        blocks[1..].iter().for_each(|block| block.move_to_end_of(wrapper.region(0)));
        self.close_blocks(wrapper.region(0), "scf.yield", values)?;
        end.op(terminator).operands(&Vec::from_iter(wrapper.results())).build().map(drop)
    }
}

fn is_terminated(block: Block<'_>) -> bool {
    block.last().is_some_and(|last| last.has_trait(Trait::Terminator))
}
