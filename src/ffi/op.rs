//! Operations.

use super::{
    Block, Position, Region, Trait, Value, attribute, slice_of, string_ref, sys, text_of,
    value::value_or_none,
};
use melior::ir::{
    Attribute, AttributeLike, Location, Module, Operation, OperationRef, Type, TypeLike, ValueLike,
};
use mlir_sys::*;
use smallvec::SmallVec;
use std::{borrow::Cow, ffi::c_void, fmt, iter, marker::PhantomData, str};

/// A read-only handle to an operation, as models and other callbacks are lent it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Op<'a>(*mut c_void, PhantomData<&'a ()>);

impl<'a> From<OperationRef<'a, 'a>> for Op<'a> {
    fn from(op: OperationRef<'a, 'a>) -> Self {
        Self(op.to_raw().ptr, PhantomData)
    }
}

impl<'a> From<&'a Module<'_>> for Op<'a> {
    fn from(module: &'a Module<'_>) -> Self {
        module.as_operation().into()
    }
}

impl<'a> From<Op<'a>> for OperationRef<'a, 'a> {
    fn from(op: Op<'a>) -> Self {
        // SAFETY: the operation is live.
        unsafe { Self::from_raw(op.raw()) }
    }
}

impl fmt::Display for Op<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        OperationRef::from(*self).fmt(formatter)
    }
}

impl fmt::Debug for Op<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Op({})", self.name())
    }
}

impl<'a> Op<'a> {
    /// The operation that defines `value`, or none for a block argument.
    pub fn defining(value: Value<'a>) -> Option<Self> {
        if !value.is_operation_result() {
            return None;
        }
        // SAFETY: the value is live and is a result.
        Self::wrap(unsafe { mlirOpResultGetOwner(value.to_raw()) })
    }

    /// The full name, such as `acc.loop`.
    pub fn name(self) -> &'a str {
        // SAFETY: the operation is live, and its context owns the name.
        let bytes: &[u8] = unsafe {
            let name = mlirIdentifierStr(mlirOperationGetName(self.raw()));
            slice_of(name.data.cast(), name.length)
        };
        // Only an unregistered operation can have a name that is not UTF-8.
        str::from_utf8(bytes).unwrap_or_default()
    }

    /// Where the operation comes from.
    pub fn location(self) -> Location<'a> {
        // SAFETY: the operation is live.
        unsafe { Location::from_raw(mlirOperationGetLocation(self.raw())) }
    }

    /// The operands, in order.
    pub fn operands(self) -> impl ExactSizeIterator<Item = Value<'a>> {
        (0..self.operand_count())
            .map(move |index| self.operand(index).expect("no operand was removed meanwhile"))
    }

    /// One operand, if there are that many.
    pub fn operand(self, index: usize) -> Option<Value<'a>> {
        if index >= self.operand_count() {
            return None;
        }
        // SAFETY: the operation is live and the index is in range.
        unsafe { value_or_none(mlirOperationGetOperand(self.raw(), index as isize)) }
    }

    /// The operands of one group of an operation that has `operandSegmentSizes`.
    pub fn operand_group(self, group: usize) -> Vec<Value<'a>> {
        let sizes = self.group_sizes();
        if !self.fits_groups(&sizes) {
            return Vec::new();
        }
        let start: i32 = sizes.iter().take(group).sum();
        let length = sizes.get(group).copied().unwrap_or(0);
        (start..start + length).filter_map(|index| self.operand(index as usize)).collect()
    }

    /// The results, in order.
    pub fn results(self) -> impl ExactSizeIterator<Item = Value<'a>> {
        // SAFETY: the operation is live.
        let count = unsafe { mlirOperationGetNumResults(self.raw()) };
        // SAFETY: the operation is live and each index is in range.
        (0..count)
            .map(move |index| unsafe { Value::from_raw(mlirOperationGetResult(self.raw(), index)) })
    }

    /// One result, if there are that many.
    pub fn result(self, index: usize) -> Option<Value<'a>> {
        self.results().nth(index)
    }

    /// An inherent or discardable attribute.
    pub fn attribute(self, name: &str) -> Option<Attribute<'a>> {
        // SAFETY: the operation is live, and its context owns the attribute.
        unsafe {
            Attribute::from_option_raw(mlirOperationGetAttributeByName(
                self.raw(),
                string_ref(name),
            ))
        }
    }

    /// The text of a string attribute, or the name in a symbol reference.
    pub fn text(self, name: &str) -> Option<Cow<'a, str>> {
        attribute::text(self.attribute(name)?)
    }

    /// The value of an integer attribute.
    pub fn number(self, name: &str) -> Option<i64> {
        attribute::integer(self.attribute(name)?)
    }

    /// The operation whose region holds this one.
    pub fn parent(self) -> Option<Self> {
        // SAFETY: the operation is live.
        Self::wrap(unsafe { mlirOperationGetParentOperation(self.raw()) })
    }

    /// Finds a symbol in the nearest enclosing symbol table, in time linear in the table.
    pub fn lookup_symbol(self, name: &str) -> Option<Self> {
        // SAFETY: the operation is live, so its context is.
        let name =
            unsafe { mlirStringAttrGet(mlirOperationGetContext(self.raw()), string_ref(name)) };
        let table = self.symbol_table()?;
        table.regions().next()?.entry()?;
        // SAFETY: `table` is a symbol table with a block, and `name` is a string.
        Self::wrap(unsafe { sys::maccSymbolLookup(table.raw(), name) })
    }
}

/// What [`Op::create`] makes an operation from.
#[derive(Default)]
pub struct OpParts<'a, 'n> {
    pub name: &'n str,
    pub operands: SmallVec<[Value<'a>; 6]>,
    pub results: SmallVec<[Type<'a>; 2]>,
    pub attributes: SmallVec<[(&'n str, Attribute<'a>); 4]>,
    pub successors: Vec<Block<'a>>,
    pub region_count: usize,
}

/// Navigation.
impl<'a> Op<'a> {
    pub(super) fn wrap(raw: MlirOperation) -> Option<Self> {
        (!raw.ptr.is_null()).then_some(Self(raw.ptr, PhantomData))
    }

    pub(super) fn raw(self) -> MlirOperation {
        MlirOperation { ptr: self.0 }
    }

    pub(crate) fn operand_count(self) -> usize {
        // SAFETY: the operation is live.
        unsafe { mlirOperationGetNumOperands(self.raw()) as usize }
    }

    pub(crate) fn group_sizes(self) -> Vec<i32> {
        self.attribute(attribute::GROUP_SIZES).map(attribute::i32_array).unwrap_or_default()
    }

    /// Whether groups of these sizes divide the operands, as they need not before verification.
    pub(crate) fn fits_groups(self, sizes: &[i32]) -> bool {
        let total: Option<usize> = sizes.iter().map(|&size| usize::try_from(size).ok()).sum();
        total == Some(self.operand_count())
    }

    pub(crate) fn regions(self) -> impl ExactSizeIterator<Item = Region<'a>> {
        // SAFETY: the operation is live.
        let count = unsafe { mlirOperationGetNumRegions(self.raw()) };
        (0..count).map(move |index| {
            // SAFETY: the operation is live and the index is in range.
            Region::wrap(unsafe { mlirOperationGetRegion(self.raw(), index) })
                .expect("regions are not null")
        })
    }

    pub(crate) fn region(self, index: usize) -> Region<'a> {
        self.regions().nth(index).expect("the operation has this region")
    }

    /// The blocks that it may branch to.
    pub fn successors(self) -> impl Iterator<Item = Block<'a>> {
        // SAFETY: the operation is live.
        let count = unsafe { mlirOperationGetNumSuccessors(self.raw()) };
        (0..count).filter_map(move |index| {
            // SAFETY: the operation is live and the index is in range.
            Block::wrap(unsafe { mlirOperationGetSuccessor(self.raw(), index) })
        })
    }

    /// The block that holds it, unless it is detached.
    pub fn block(self) -> Option<Block<'a>> {
        // SAFETY: the operation is live.
        Block::wrap(unsafe { mlirOperationGetBlock(self.raw()) })
    }

    /// The operation after it in its block.
    pub fn next(self) -> Option<Self> {
        self.block()?;
        // SAFETY: the operation is live and in a block.
        Self::wrap(unsafe { mlirOperationGetNextInBlock(self.raw()) })
    }

    /// The operation ahead of it in its block.
    pub fn previous(self) -> Option<Self> {
        // SAFETY: the operation is live.
        Self::wrap(unsafe { sys::maccOperationPrevious(self.raw()) })
    }

    /// The operations around it, innermost first.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        iter::successors(self.parent(), |op| op.parent())
    }

    /// This operation or its nearest ancestor that is a symbol table.
    pub(crate) fn symbol_table(self) -> Option<Self> {
        iter::once(self).chain(self.ancestors()).find(|op| op.has_trait(Trait::SymbolTable))
    }

    /// Whether `value` is defined in one of this operation's regions.
    pub fn defines_inside(self, value: Value<'a>) -> bool {
        let owner = super::ValueExt::block(value).and_then(Block::parent);
        iter::successors(owner, |op| op.parent()).any(|op| op == self)
    }

    pub(crate) fn has_trait(self, r#trait: Trait) -> bool {
        // SAFETY: the operation is live.
        unsafe { sys::maccOperationHasTrait(self.raw(), r#trait) }
    }

    pub(crate) fn discardable_attributes(self) -> Vec<(Cow<'a, str>, Attribute<'a>)> {
        // SAFETY: the operation is live, each index is in range, and the context owns both parts.
        unsafe {
            (0..mlirOperationGetNumDiscardableAttributes(self.raw()))
                .map(|index| named(mlirOperationGetDiscardableAttribute(self.raw(), index)))
                .collect()
        }
    }

    /// Its attributes with their names, both the inherent and the discardable ones.
    pub fn attributes(self) -> Vec<(Cow<'a, str>, Attribute<'a>)> {
        // SAFETY: the operation is live, each index is in range, and the context owns both parts.
        unsafe {
            (0..mlirOperationGetNumAttributes(self.raw()))
                .map(|index| named(mlirOperationGetAttribute(self.raw(), index)))
                .collect()
        }
    }

    pub(crate) fn is_symbol_table(self) -> bool {
        self.has_trait(Trait::SymbolTable)
    }

    /// The position just ahead of this operation, which must be in a block.
    pub(crate) fn before(self) -> Position<'a> {
        let block = self.block().expect("the operation is in a block");
        Position { block, before: Some(self) }
    }

    /// The position just past this operation, which must be in a block.
    pub(crate) fn after(self) -> Position<'a> {
        Position { before: self.next(), ..self.before() }
    }

    /// Runs MLIR's verifier on the operation and all in it.
    pub(crate) fn verify(self) -> bool {
        // SAFETY: the operation is live.
        unsafe { mlirOperationVerify(self.raw()) }
    }

    /// Whether `value` is defined on every path to this operation, in verified IR.
    pub(crate) fn is_dominated_by(self, value: Value<'a>) -> bool {
        // SAFETY: the handles are live.
        unsafe { sys::maccValueDominates(value.to_raw(), self.raw()) }
    }

    /// Whether `other` is the same kind of operation, and has equal properties.
    pub(crate) fn has_properties_of(self, other: Op<'_>) -> bool {
        // SAFETY: both operations are live, and have one name, so their properties have one type.
        self.name() == other.name()
            && unsafe { sys::maccOperationsHaveEqualProperties(self.raw(), other.raw()) }
    }

    /// Checks the operation alone, whatever state its surroundings are in.
    pub(crate) fn verify_own_invariants(self) -> bool {
        // SAFETY: the operation is live.
        unsafe { sys::maccOperationVerifyOwnInvariants(self.raw()) }
    }

    /// The checks that assume that the nested operations are valid.
    pub(crate) fn verify_region_invariants(self) -> bool {
        // SAFETY: the operation is live.
        unsafe { sys::maccOperationVerifyRegionInvariants(self.raw()) }
    }
}

/// # Safety
/// The context of `raw` outlives `'a`.
unsafe fn named<'a>(raw: MlirNamedAttribute) -> (Cow<'a, str>, Attribute<'a>) {
    // SAFETY: the caller's promise.
    unsafe { (text_of(mlirIdentifierStr(raw.name)), Attribute::from_raw(raw.attribute)) }
}

/// Mutation within the crate.
impl<'a> Op<'a> {
    /// Returns none if no loaded dialect defines the operation.
    pub(crate) fn create(
        position: Position<'a>,
        location: Location<'a>,
        parts: &OpParts<'a, '_>,
    ) -> Option<Self> {
        let results: SmallVec<[MlirType; 2]> = parts.results.iter().map(TypeLike::to_raw).collect();
        let successors: Vec<MlirBlock> = parts.successors.iter().map(|block| block.raw()).collect();
        let attributes: SmallVec<[sys::MaccAttribute; 4]> = parts
            .attributes
            .iter()
            .map(|(name, value)| sys::MaccAttribute {
                name: string_ref(name),
                value: value.to_raw(),
            })
            .collect();
        let raw = sys::MaccOperationParts {
            name: string_ref(parts.name),
            // `Value` is a transparent wrapper.
            operands: parts.operands.as_ptr().cast(),
            operandCount: parts.operands.len(),
            results: results.as_ptr(),
            resultCount: results.len(),
            attributes: attributes.as_ptr(),
            attributeCount: attributes.len(),
            successors: successors.as_ptr(),
            successorCount: successors.len(),
            regionCount: parts.region_count,
        };
        // SAFETY: the handles are live and the arrays outlive the call.
        Self::wrap(unsafe { sys::maccOperationCreate(&position.raw(location), &raw) })
    }

    pub(crate) fn insert(operation: Operation<'a>, position: Position<'a>) -> Self {
        let op = Self(operation.into_raw().ptr, PhantomData);
        op.move_to(position);
        op
    }

    /// A handle that is not tied to the borrow, so that types read from it can outlive that.
    pub(crate) fn of_module(module: &mut Module<'_>) -> Self {
        Self(module.as_operation().to_raw().ptr, PhantomData)
    }

    pub(crate) fn borrow(operation: &'a Operation<'_>) -> Self {
        Self(melior::ir::operation::OperationLike::to_raw(operation).ptr, PhantomData)
    }

    /// A detached deep copy that uses the same outside values.
    pub(crate) fn copy(self) -> Operation<'a> {
        // SAFETY: the operation is live, and nothing else owns its clone.
        unsafe { Operation::from_raw(mlirOperationClone(self.raw())) }
    }

    pub(crate) fn move_to(self, position: Position<'a>) {
        if position.before != Some(self) {
            // SAFETY: the handles are live, and the position does not hang on this operation.
            unsafe { sys::maccOperationMove(self.raw(), &position.raw(self.location())) }
        }
    }

    /// Frees the operation, which leaves dangling every handle to it, to what it holds and to its
    /// results.
    pub(crate) fn erase(self) {
        // A model can build a use of an inner value anywhere.
        if self.outside_user().is_some() {
            return Self::undo_all(vec![self]);
        }
        // SAFETY: the operation is live, its block owns it, and nothing else uses what it holds.
        unsafe { sys::maccOperationErase(self.raw()) }
    }

    /// Makes a branch lead to `block`, which must be in its region.
    pub(crate) fn set_successor(self, index: usize, block: Block<'a>) {
        assert!(index < self.successors().count());
        // SAFETY: the handles are live and the index is in range.
        unsafe { mlirOperationSetSuccessor(self.raw(), index as isize, block.raw()) }
    }

    pub(crate) fn set_attribute(self, name: &str, value: Attribute<'a>) {
        // SAFETY: the handles are live.
        unsafe { mlirOperationSetAttributeByName(self.raw(), string_ref(name), value.to_raw()) }
    }

    pub(crate) fn remove_attribute(self, name: &str) {
        // SAFETY: the operation is live.
        unsafe { mlirOperationRemoveAttributeByName(self.raw(), string_ref(name)) };
    }

    /// Renames a symbol in a table, along with the references to it there. Returns whether it could.
    pub(crate) fn rename_symbol(self, name: &str) -> bool {
        let (Some(table), Some(old)) = (self.parent(), self.text("sym_name")) else { return false };
        // SAFETY: the operations are live, the names outlive the calls, and the context owns the
        // new string.
        unsafe {
            let (old, new) = (string_ref(&old), string_ref(name));
            let context = mlirOperationGetContext(self.raw());
            self.set_attribute("sym_name", Attribute::from_raw(mlirStringAttrGet(context, new)));
            mlirSymbolTableReplaceAllSymbolUses(old, new, table.raw()).value != 0
        }
    }

    /// Removes an operand of an operation that has `operandSegmentSizes`.
    pub(crate) fn remove_grouped_operand(self, mut index: usize) {
        for group in 0..self.group_sizes().len() {
            let mut values = self.operand_group(group);
            if index < values.len() {
                values.remove(index);
                return self.set_operand_group(group, &values);
            }
            index -= values.len();
        }
    }

    /// Replaces one group of operands of an operation that has `operandSegmentSizes`.
    pub(crate) fn set_operand_group(self, group: usize, values: &[Value<'a>]) {
        let mut sizes = self.group_sizes();
        // All the operands of an operation with no sizes are one group.
        let has_sizes = !sizes.is_empty();
        sizes.extend((!has_sizes).then_some(self.operand_count() as i32));
        let start = sizes[..group].iter().sum::<i32>() as usize;
        let mut operands: Vec<Value> = self.operands().collect();
        operands.splice(start..start + sizes[group] as usize, values.iter().copied());
        sizes[group] = values.len() as i32;
        // SAFETY: the handles are live, the arrays outlive the calls, and `Value` is a transparent
        // wrapper. An operation that can have operands has resizable operand storage.
        let sizes = unsafe {
            mlirOperationSetOperands(self.raw(), operands.len() as isize, operands.as_ptr().cast());
            let context = mlirOperationGetContext(self.raw());
            Attribute::from_raw(mlirDenseI32ArrayGet(context, sizes.len() as isize, sizes.as_ptr()))
        };
        if has_sizes {
            self.set_attribute(attribute::GROUP_SIZES, sizes);
        }
    }
}
