//! A structured operation of `linalg`, or a `memref.copy`, as loops and what happens at one point.

use super::{affine::evaluate, folds::Fold, move_body, strides::Stride};
use crate::{
    Acc, Builder, Op, Result, Value,
    ffi::{
        Block, ValueExt,
        affine::{Expression, indexing_maps},
        attribute,
        types::MemRef,
    },
};
use melior::ir::{TypeLike, ValueLike};

/// Whether `op` is a structured operation or a copy, and all its arrays are ranked memrefs.
pub fn is_on_memrefs(op: Op<'_>) -> bool {
    let is_memref = |operand: Value| MemRef::of(operand.r#type()).is_some();
    match op.name() {
        "memref.copy" => op.operands().all(is_memref),
        name => {
            name.starts_with("linalg.")
                && op.regions().len() == 1
                && op.operands().any(is_memref)
                && op.operands().all(|it| is_memref(it) || !it.r#type().is_shaped())
        }
    }
}

pub struct Structured<'a> {
    pub op: Op<'a>,
    /// The subscripts of each operand, the outputs last.
    pub maps: Vec<Vec<Expression>>,
    pub first_output: usize,
    /// For each loop, an operand and its dimension whose size is the number of iterations.
    extents: Vec<(usize, usize)>,
}

impl<'a> Structured<'a> {
    pub fn of(op: Op<'a>) -> Option<Self> {
        if !is_on_memrefs(op) {
            return None;
        }
        let (maps, outputs) = match op.regions().next() {
            Some(region) => (indexing_maps(op), region.entry()?.last()?.operand_count()),
            None => {
                let rank = MemRef::of(op.operand(0)?.r#type())?.rank();
                (vec![Vec::from_iter((0..rank).map(Expression::Input)); 2], 1)
            }
        };
        // The verifier has checked that each loop is a whole subscript of some operand.
        let extent = |r#loop| {
            let position =
                |map: &Vec<_>| map.iter().position(|it| *it == Expression::Input(r#loop));
            maps.iter().enumerate().find_map(|(operand, map)| Some((operand, position(map)?)))
        };
        let extents = (0..).map_while(extent).collect();
        let first_output = maps.len().checked_sub(outputs)?;
        Some(Self { op, maps, first_output, extents })
    }

    pub fn operand(&self, index: usize) -> Value<'a> {
        self.op.operand(index).expect("each map has an operand")
    }

    pub fn outputs(&self) -> std::ops::Range<usize> {
        self.first_output..self.maps.len()
    }

    pub fn loops(&self) -> std::ops::Range<usize> {
        0..self.extents.len()
    }

    /// Whether a loop's iterations may run at once: each has its own element of every output, and
    /// the operation does not call the loop a reduction.
    pub fn is_parallel(&self, acc: Acc<'a>, r#loop: usize) -> bool {
        let declared =
            self.op.attribute("iterator_types").filter(|_| self.op.name() == "linalg.generic");
        self.outputs().all(|output| self.selects(output, r#loop))
            && declared
                .and_then(|all| attribute::array_element(all, r#loop))
                .is_none_or(|own| own == acc.own_attribute("#linalg.iterator_type<parallel>"))
    }

    /// Whether a loop's variable is a whole subscript of an operand.
    pub fn selects(&self, operand: usize, r#loop: usize) -> bool {
        self.maps[operand].contains(&Expression::Input(r#loop))
    }

    pub fn stride(&self, operand: usize, r#loop: usize) -> Stride {
        let subscripts = self.maps[operand].iter().map(|it| Stride::of_expression(it, r#loop));
        Stride::of_access(self.operand(operand), subscripts)
    }

    /// The stride of each operand along a loop.
    pub fn strides(&self, r#loop: usize) -> impl Iterator<Item = Stride> {
        (0..self.maps.len()).map(move |operand| self.stride(operand, r#loop))
    }

    /// The operator with which the body folds a value into an output, and the operation of that.
    pub fn fold_into(&self, output: usize) -> Option<(Fold, Op<'a>)> {
        let body = self.body()?;
        let next = body.last()?.operand(output - self.first_output)?;
        Fold::between(*body.arguments().get(output)?, next).zip(Op::defining(next))
    }

    /// Builds the number of iterations of each loop.
    pub fn counts(&self, builder: &Builder<'a>) -> Result<Vec<Value<'a>>> {
        let count = |&(operand, dimension): &(usize, usize)| {
            let memref = self.operand(operand);
            size_of_subview(memref, dimension).map_or_else(|| builder.dim(memref, dimension), Ok)
        };
        self.extents.iter().map(count).collect()
    }

    pub fn subscripts(
        &self,
        builder: &Builder<'a>,
        operand: usize,
        point: &[Value<'a>],
    ) -> Result<Vec<Value<'a>>> {
        self.maps[operand].iter().map(|subscript| evaluate(builder, subscript, point)).collect()
    }

    /// Moves the body to `builder`, for the iteration at `point`. Each of `accumulators` is an
    /// output, and a variable of rank 0 that stands for its element.
    pub fn run_at(
        &self,
        builder: &Builder<'a>,
        point: &[Value<'a>],
        accumulators: &[(usize, Value<'a>)],
    ) -> Result<()> {
        let element = |operand: usize| match accumulators.iter().find(|it| it.0 == operand) {
            Some(&(_, variable)) => Ok((variable, Vec::new())),
            None => self.subscripts(builder, operand, point).map(|it| (self.operand(operand), it)),
        };
        let load = |operand: usize| {
            let (variable, subscripts) = element(operand)?;
            let is_scalar = MemRef::of(variable.r#type()).is_none();
            if is_scalar { Ok(variable) } else { builder.load(variable, &subscripts) }
        };
        let results = match self.body() {
            Some(body) => {
                let arguments = body.arguments().into_iter().enumerate();
                for (operand, argument) in arguments.filter(|(_, it)| it.is_used()) {
                    argument.replace_with(load(operand)?);
                }
                self.bind_indices(point);
                move_body(self.op, builder, &[]).operands().collect()
            }
            None => vec![load(0)?],
        };
        self.outputs().zip(results).try_for_each(|(output, value)| {
            let (variable, subscripts) = element(output)?;
            builder.store(value, variable, &subscripts)
        })
    }

    fn bind_indices(&self, point: &[Value<'a>]) {
        let is_own = |op: &Op| {
            op.name() == "linalg.index"
                && op.ancestors().find(|&it| is_on_memrefs(it)) == Some(self.op)
        };
        for index in self.op.descendants_where(is_own) {
            let r#loop = index.number("dim").unwrap_or(0) as usize;
            index.results().for_each(|result| result.replace_with(point[r#loop]));
            index.erase();
        }
    }

    fn body(&self) -> Option<Block<'a>> {
        self.op.regions().next()?.entry()
    }
}

/// The operand that gives a subview's size. With that as a bound, the dependence test can tell apart
/// the tiles of a loop around the operation.
fn size_of_subview(memref: Value<'_>, dimension: usize) -> Option<Value<'_>> {
    let subview = Op::defining(memref).filter(|op| op.name() == "memref.subview")?;
    let shape = MemRef::of(memref.r#type())?.shape();
    // The dimensions that a subview drops have the constant size 1.
    let earlier = shape[..dimension].iter().filter(|size| size.is_none()).count();
    subview.operand_group(2).get(earlier).copied().filter(|_| shape[dimension].is_none())
}
