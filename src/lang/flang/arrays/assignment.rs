//! Array assignments.

use super::{
    super::{dialect::Fir, meaning::is_plain},
    nests,
    operands::{self, DESTROY, ELEMENTAL, array_type, has_elements, is_array_variable},
};
use crate::{
    Builder, Comparison, Op, Result, Rewriter, Value,
    dialect::ELSE_REALLOCATES,
    lang::fortran::{AddressKind, Dialect, Form},
};
use melior::ir::{Attribute, ValueLike};

pub struct Assignment<'a> {
    pub op: Op<'a>,
    source: Value<'a>,
    target: Value<'a>,
    pub extents: Vec<Value<'a>>,
    /// For an allocatable target, an `i1` that says whether it has the source's shape already.
    conforms: Option<Value<'a>>,
}

impl<'a> Assignment<'a> {
    /// Builds ahead of `op` what its loops need, if it can become loops.
    pub fn of(builder: &Builder<'a>, op: Op<'a>) -> Result<Option<Self>> {
        let Some((source, mut target)) = op.operand(0).zip(op.operand(1)) else { return Ok(None) };
        let is_scalar = is_plain(source.r#type());
        if !is_scalar && !has_elements(source) {
            return Ok(None);
        }
        let may_reallocate = op.attribute("realloc").is_some();
        if let Form::Address(_, held) = Fir::form(target.r#type())
            && may_reallocate
            && array_type(held).is_some()
        {
            target = Fir::load(builder, target, held)?;
        }
        if !is_array_variable(target) {
            return Ok(None);
        }
        let (extents, mut conforms) = (operands::extents(builder, target)?, None);
        if may_reallocate && !is_scalar {
            let Form::Descriptor(r#type) = Fir::form(target.r#type()) else { return Ok(None) };
            let address = Fir::descriptor_address(builder, target, r#type)?;
            let data = Fir::convert(builder, address, builder.index_type())?;
            let mut all = builder.compare(data, Comparison::NotEqual, builder.index(0)?)?;
            for (&own, wanted) in extents.iter().zip(operands::extents(builder, source)?) {
                all = builder.binary(
                    "arith.andi",
                    all,
                    builder.compare(own, Comparison::Equal, wanted)?,
                )?;
            }
            conforms = Some(all);
        }
        Ok(Some(Self { op, source, target, extents, conforms }))
    }

    pub fn may_reallocate(&self) -> bool {
        self.conforms.is_some()
    }

    pub fn assign_element(
        &self,
        rewriter: &Rewriter<'a>,
        builder: &Builder<'a>,
        at: &[Value<'a>],
    ) -> Result<()> {
        store(builder, operands::element(rewriter, builder, self.source, at)?, self.target, at)
    }

    /// Returns a builder for where the target has the right shape. Elsewhere Flang's own code runs.
    pub fn open(&self, rewriter: &Rewriter<'a>, builder: &Builder<'a>) -> Result<Builder<'a>> {
        let Some(conforms) = self.conforms else { return Ok(*builder) };
        let (choice, [fits, otherwise]) = builder.open_branches(conforms)?;
        rewriter.set_attribute(choice, ELSE_REALLOCATES, Attribute::unit(builder.context()))?;
        // An expression ahead of the branch would be evaluated for both ways.
        let expression = Op::defining(self.source).filter(|op| op.name() == ELEMENTAL);
        let expression = expression.map(|op| rewriter.copy_with(&otherwise, op)).transpose()?;
        let assignment = rewriter.copy_with(&otherwise, self.op)?;
        if let Some((op, value)) = expression.and_then(|op| Some((op, op.result(0)?))) {
            operands::take_elements(rewriter, op)?;
            rewriter.set_operand(assignment, 0, value)?;
            otherwise.op(DESTROY).operands(&[value]).build()?;
        }
        Ok(fits)
    }

    /// Evaluates all of the source before it changes the target.
    pub fn through_temporary(&self, rewriter: &Rewriter<'a>, builder: &Builder<'a>) -> Result<()> {
        let (element, _) = array_type(self.target.r#type()).expect("the target is an array");
        let r#type = Fir::array_type(element, self.extents.len())?;
        let memory = Fir::allocate(builder, AddressKind::Heap, r#type, &self.extents, None, None)?;
        let temporary = Fir::declare_temporary(builder, memory, r#type, &self.extents)?;
        for (from, to) in [(self.source, temporary), (temporary, self.target)] {
            nests::build(rewriter, builder, &self.extents, true, &|builder, at| {
                store(builder, operands::element(rewriter, builder, from, at)?, to, at)
            })?;
        }
        Fir::free(builder, memory)
    }
}

pub fn store<'a>(
    builder: &Builder<'a>,
    value: Value<'a>,
    array: Value<'a>,
    at: &[Value<'a>],
) -> Result<()> {
    let (element, _) = array_type(array.r#type()).expect("it is an array variable");
    Fir::store(
        builder,
        Fir::convert(builder, value, element)?,
        operands::address(builder, array, at)?,
    )
}
