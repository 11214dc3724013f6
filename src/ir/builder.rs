//! Where new operations go.

use super::OpBuilder;
use crate::{
    Acc, Error, ErrorKind, Op, Result, Value,
    ffi::{Block, Position, Region, Trait, validity},
};
use melior::{
    Context,
    ir::{BlockRef, Location, Operation, Type},
};
use std::iter;

/// Inserts operations at one place in a block. It cannot move or erase any.
///
/// It has what directives and their bodies need most. For anything else, [`Self::insert`] takes an
/// operation that melior built.
///
/// ```
/// # use melior_acc::{*, melior::{Context, ir::{Location, Module, Type}}};
/// # let context = Context::new();
/// # let acc = Acc::new(&context)?;
/// # let location = Location::unknown(&context);
/// # let mut module = Module::new(location);
/// use melior::dialect::arith;
///
/// let top = acc.module_builder(&module, location)?;
/// let word = top.integer_type(64);
/// top.export(top.function("larger_digit", &[word, word], |builder, arguments| {
///     let larger = builder.insert(arith::maxsi(arguments[0], arguments[1], location))?;
///     Ok(vec![builder.remainder(larger.result(0).unwrap(), builder.integer(word, 10)?)?])
/// })?)?;
///
/// let program = acc.compile(&mut module, &JitOptions::new())?;
/// // SAFETY: the function uses no memory.
/// assert_eq!(unsafe { program.call::<i64>("larger_digit", (19_i64, 42_i64)) }?, 2);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
///
/// Any call fails with [`ErrorKind::WrongContext`] for a handle of another context, and with
/// [`ErrorKind::InvalidArgument`] for one that was undone. It has inserted nothing then. Arithmetic
/// and comparisons have no other errors: the types of their operands are checked by
/// [`Self::verified`], or when the module is lowered.
#[derive(Clone, Copy)]
pub struct Builder<'a> {
    acc: Acc<'a>,
    position: Position<'a>,
    location: Location<'a>,
}

impl<'a> Acc<'a> {
    /// A builder that appends to `block`, giving operations `location`.
    ///
    /// # Errors
    /// [`WrongContext`](crate::ErrorKind::WrongContext) for a handle of another context.
    pub fn builder(
        self,
        block: &'a melior::ir::Block<'_>,
        location: Location<'a>,
    ) -> Result<Builder<'a>> {
        self.checked_builder(Block::of(block).end(), location)
    }

    /// A builder that appends to the body of `module`.
    ///
    /// # Errors
    /// [`WrongContext`](crate::ErrorKind::WrongContext) for a handle of another context.
    pub fn module_builder(
        self,
        module: &'a melior::ir::Module<'_>,
        location: Location<'a>,
    ) -> Result<Builder<'a>> {
        self.checked_builder(Block::from_ref(module.body()).end(), location)
    }

    /// A builder that inserts ahead of `op`, with its location.
    ///
    /// # Errors
    /// [`WrongContext`](crate::ErrorKind::WrongContext) for a handle of another context, and
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if `op` is in no block.
    pub fn builder_before(self, op: impl Into<Op<'a>>) -> Result<Builder<'a>> {
        let op: Op = op.into();
        self.check_op(op)?;
        if op.block().is_none() {
            return Err(
                Error::invalid(format!("`{}` is not in a block", op.name())).at(op.location())
            );
        }
        self.checked_builder(op.before(), op.location())
    }

    /// A builder that inserts just past `op`, with its location.
    ///
    /// # Errors
    /// Those of [`Self::builder_before`].
    pub fn builder_after(self, op: impl Into<Op<'a>>) -> Result<Builder<'a>> {
        let op: Op = op.into();
        Ok(self.builder_before(op)?.moved_to(op.after()))
    }

    fn checked_builder(
        self,
        position: Position<'a>,
        location: Location<'a>,
    ) -> Result<Builder<'a>> {
        self.check_context(location.context(), "location")?;
        self.check_position(position)?;
        let block = position.block();
        if let Some(neighbour) = block.parent().or(block.first()) {
            self.check_op(neighbour)?;
        }
        Ok(Builder::new(self, position, location))
    }

    pub(crate) fn before(self, op: Op<'a>) -> Builder<'a> {
        Builder::new(self, op.before(), op.location())
    }

    pub(crate) fn after(self, op: Op<'a>) -> Builder<'a> {
        Builder::new(self, op.after(), op.location())
    }
}

impl<'a> Builder<'a> {
    pub(crate) fn new(acc: Acc<'a>, position: Position<'a>, location: Location<'a>) -> Self {
        Self { acc, position, location }
    }

    /// The models of the builder's context.
    pub fn acc(&self) -> Acc<'a> {
        self.acc
    }

    /// The builder's context.
    pub fn context(&self) -> &'a Context {
        self.acc.context()
    }

    /// The location that new operations get.
    pub fn location(&self) -> Location<'a> {
        self.location
    }

    /// The block that new operations go in, for use with melior.
    ///
    /// Nothing checks what melior does there. A model should only append, and only to its own blocks.
    pub fn block(&self) -> BlockRef<'a, 'a> {
        self.position.block().as_ref()
    }

    /// The operation that owns the block, unless the block is detached.
    pub fn parent(&self) -> Option<Op<'a>> {
        self.position.block().parent()
    }

    /// A builder for the same place that gives operations another location.
    ///
    /// # Errors
    /// [`WrongContext`](crate::ErrorKind::WrongContext) for a handle of another context.
    pub fn at(&self, location: Location<'a>) -> Result<Self> {
        self.acc.check_context(location.context(), "location")?;
        Ok(Self { location, ..*self })
    }

    /// A builder with the same location that inserts ahead of all that `block` holds now.
    pub fn at_start_of(&self, block: Block<'a>) -> Result<Self> {
        self.in_block(block.start())
    }

    /// A builder with the same location that appends to `block`.
    pub fn at_end_of(&self, block: Block<'a>) -> Result<Self> {
        self.in_block(block.end())
    }

    /// Only the operation that owns a block says which context the block belongs to.
    fn in_block(&self, position: Position<'a>) -> Result<Self> {
        if position.block().parent().is_none() {
            return Err(Error::invalid("the block is erased or detached").at(self.location));
        }
        self.acc.checked_builder(position, self.location)
    }

    /// Starts an operation of any loaded dialect; see [`Acc::new`].
    pub fn op<'n>(&self, name: &'n str) -> OpBuilder<'a, 'n> {
        OpBuilder::new(*self, name)
    }

    /// Inserts an operation that was built with melior.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the builder is inside the
    /// operation.
    pub fn insert(&self, operation: Operation<'a>) -> Result<Op<'a>> {
        let op = Op::borrow(&operation);
        self.acc.check_position(self.position)?;
        for part in iter::once(op).chain(op.descendants()) {
            self.acc.check_op(part)?;
            part.operands().try_for_each(|operand| self.acc.check_value(operand))?;
        }
        let mut around = iter::successors(self.parent(), |parent| parent.parent());
        if op.regions().len() > 0 && around.any(|parent| parent == op) {
            return Err(
                Error::invalid("an operation cannot be inserted into itself").at(self.location)
            );
        }
        Ok(Op::insert(operation, self.position))
    }

    /// Adds a block to a region of `op`. Returns a builder for the block, and its arguments.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if there is no such region.
    pub fn add_block(
        &self,
        op: Op<'a>,
        region: usize,
        arguments: &[Type<'a>],
    ) -> Result<(Self, Vec<Value<'a>>)> {
        self.acc.check_op(op)?;
        arguments.iter().try_for_each(|&r#type| self.acc.check_type(r#type))?;
        let block = self.region_of(op, region)?.add_block();
        let arguments: Vec<Value> =
            arguments.iter().map(|&r#type| block.add_argument(r#type, self.location)).collect();
        Ok((self.moved_to(block.end()), arguments))
    }

    pub(crate) fn region_of(&self, op: Op<'a>, index: usize) -> Result<Region<'a>> {
        let missing =
            || Error::invalid(format!("`{}` has no region {index}", op.name())).at(op.location());
        op.regions().nth(index).ok_or_else(missing)
    }

    pub(crate) fn position(&self) -> Position<'a> {
        self.position
    }

    pub(crate) fn moved_to(&self, position: Position<'a>) -> Self {
        Self { position, ..*self }
    }

    /// The top of the enclosing module, where recipes and declarations go.
    pub(crate) fn module_top(&self) -> Option<Position<'a>> {
        Some(self.parent()?.symbol_table()?.region(0).entry()?.start())
    }

    /// Runs `build`. If that fails, undoes what it inserted here and at the top of the module.
    pub(crate) fn or_undo<T>(&self, build: impl FnOnce() -> Result<T>) -> Result<T> {
        self.acc.check_position(self.position).map_err(|error| error.at(self.location))?;
        let (previous, top) = (self.position.previous(), self.module_top());
        build().map_err(|error| {
            self.position.erase_after(previous);
            top.inspect(|top| top.erase_after(None));
            error.at(self.location)
        })
    }

    /// Runs `build` and verifies what it inserted here, which is undone if either fails. Dominance
    /// is left out, because the block may be unfinished or detached.
    ///
    /// Operations elsewhere that use an undone value are undone too. Handles to what was undone can
    /// still be read, but every call that would build on them fails.
    ///
    /// # Errors
    /// Those of `build`, and [`InvalidIr`](crate::ErrorKind::InvalidIr) if what it inserted does
    /// not verify or ends the block.
    pub fn verified<T>(&self, build: impl FnOnce() -> Result<T>) -> Result<T> {
        self.or_undo(|| {
            let previous = self.position.previous();
            let result = build()?;
            self.acc.check_position(self.position)?;
            let mut ops = Vec::new();
            for op in self.position.ops_after(previous) {
                if op.has_trait(Trait::Terminator) {
                    return Err(Error::new(
                        ErrorKind::InvalidIr,
                        format!("`{}` ends the block early", op.name()),
                    ));
                }
                ops.push(op);
                ops.extend(op.descendants());
            }
            ops.iter().try_for_each(|&op| check_terminators(op))?;
            Error::capture(self.context(), "invalid operation", || {
                let is_valid = ops.iter().all(|&op| validity::passes_own_checks(op))
                    && ops.iter().rev().all(|op| op.verify_region_invariants());
                is_valid.then_some(result)
            })
        })
    }
}

/// Checks that each block of `op` has a terminator, which MLIR's verifiers take for granted.
fn check_terminators(op: Op<'_>) -> Result<()> {
    let is_terminated =
        |block: Block| block.last().is_some_and(|last| last.has_trait(Trait::MayBeTerminator));
    if op.has_trait(Trait::NoTerminator) || op.regions().flat_map(Region::blocks).all(is_terminated)
    {
        return Ok(());
    }
    Err(Error::new(ErrorKind::InvalidIr, format!("a block of `{}` has no terminator", op.name())))
}
