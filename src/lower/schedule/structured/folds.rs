//! The ways in which a structured operation folds values together, and their recipes.

use super::{Site, new_cell};
use crate::{
    Builder, Comparison, Op, Recipe, Reduction,
    ReductionOperator::{Add, BitAnd, BitOr, BitXor, Max, Min},
    Result, Value,
    analysis::dependence::reduction_named,
    ffi::{Block, Trait, ValueExt, types::element_of},
    ir::{Copies, bit_width, is_integer, is_unsigned},
    outline::inputs_of,
};
use melior::ir::{Type, TypeLike, ValueLike};

/// An operator that has an identity.
#[derive(Clone, Copy)]
pub struct Fold {
    reduction: Reduction,
    /// The operation of an extremum that keeps a NaN, which none of OpenACC's operators does.
    keeping_nan: Option<&'static str>,
}

impl Fold {
    /// The fold that the operation `name` applies to two values of this type.
    pub fn named(name: &str, r#type: Type<'_>) -> Option<Self> {
        let (reduction, keeping_nan) = match name {
            "arith.addf" | "arith.addi" => (Add.into(), None),
            "arith.maximumf" => (Max.into(), Some("arith.maximumf")),
            "arith.minimumf" => (Min.into(), Some("arith.minimumf")),
            _ => (reduction_named(name)?, None),
        };
        let part = element_of(r#type).filter(|_| r#type.is_complex()).unwrap_or(r#type);
        let fits = match bit_width(part) {
            Some(1) => matches!(reduction.operator, BitAnd | BitOr | BitXor),
            Some(width) => width >= if part.is_float() { 16 } else { 2 },
            None => part.is_index(),
        };
        fits.then_some(Self { reduction, keeping_nan })
    }

    /// The fold by which `next` follows from `so_far`, if nothing else sees either of them.
    pub fn between(so_far: Value<'_>, next: Value<'_>) -> Option<Self> {
        let ([r#use], [_]) = (&so_far.uses()[..], &next.uses()[..]) else { return None };
        let name = match (r#use.user.name(), r#use.index) {
            ("arith.subf", 0) | ("math.fma", 2) => "arith.addf",
            ("arith.subi", 0) => "arith.addi",
            (name, _) => name,
        };
        Self::named(name, next.r#type()).filter(|_| Op::defining(next) == Some(r#use.user))
    }

    pub fn identity<'a>(self, builder: &Builder<'a>, r#type: Type<'a>) -> Result<Value<'a>> {
        self.reduction.identity(builder, r#type)
    }

    pub fn recipe<'a>(
        self,
        site: &mut Site<'_, 'a>,
        variable: Value<'a>,
        element: Type<'a>,
    ) -> Result<Recipe<'a>> {
        let recipes = site.copier.recipes_around(site.construct.op())?;
        let Some(name) = self.keeping_nan else {
            return recipes.reduction(variable, self.reduction);
        };
        recipes.reduction_with(
            variable,
            |builder| self.identity(builder, element),
            |builder, left, right| builder.binary(name, left, right),
        )
    }
}

/// A region of `scf.reduce`, which may compute anything and has no known identity.
///
/// Its variable is a short array. Next to the result so far, that has a flag for whether there is
/// one, and the values that the region uses from outside, which a recipe could not reach.
pub struct Combiner<'a> {
    body: Block<'a>,
    constants: Vec<Op<'a>>,
    captured: Vec<Value<'a>>,
}

const IS_SET: usize = 0;
const RESULT: usize = 1;

impl<'a> Combiner<'a> {
    /// Returns none if the array cannot hold all that the region uses.
    pub fn of(body: Block<'a>) -> Option<Self> {
        let (element, reduce) = (body.arguments()[0].r#type(), body.parent()?);
        let (mut constants, mut captured) = (Vec::new(), Vec::new());
        for (_, value) in body.ops().flat_map(inputs_of) {
            match Op::defining(value).filter(|op| op.has_trait(Trait::Constant)) {
                _ if reduce.defines_inside(value) || captured.contains(&value) => {}
                Some(constant) => constants.push(constant),
                None => captured.push(value),
            }
        }
        let is_number = element.is_float() || is_integer(element) && !is_unsigned(element);
        let is_invariant = |&value: &Value<'a>| {
            value.r#type() == element && reduce.parent().is_some_and(|it| !it.defines_inside(value))
        };
        (is_number && captured.iter().all(is_invariant)).then_some(Self {
            body,
            constants,
            captured,
        })
    }

    /// Makes the variable, with `first` as its result so far.
    pub fn new_variable(&self, builder: &Builder<'a>, first: Value<'a>) -> Result<Value<'a>> {
        let variable = new_cell(builder, first.r#type(), &[Some(self.length() as i64)])?;
        self.start(builder, variable, first, &self.captured).map(|()| variable)
    }

    pub fn result(builder: &Builder<'a>, variable: Value<'a>) -> Result<Value<'a>> {
        load(builder, variable, RESULT)
    }

    pub fn add(&self, builder: &Builder<'a>, variable: Value<'a>, value: Value<'a>) -> Result<()> {
        self.fold(builder, variable, value, &self.captured)
    }

    pub fn recipe(&self, site: &mut Site<'_, 'a>, variable: Value<'a>) -> Result<Recipe<'a>> {
        let clear = |builder: &Builder<'a>, copy| {
            let zero = self.number(builder, 0)?;
            (0..self.length()).try_for_each(|slot| store(builder, zero, copy, slot))
        };
        let combine = |builder: &Builder<'a>, into, from| {
            builder.if_then(self.is_set(builder, from)?, |inside| {
                let rest = (RESULT..self.length()).map(|slot| load(inside, from, slot));
                let rest = rest.collect::<Result<Vec<_>>>()?;
                self.fold(inside, into, rest[0], &rest[1..])
            })
        };
        site.copier
            .recipes_around(site.construct.op())?
            .reduction_in_place(variable, clear, combine)
    }

    fn length(&self) -> usize {
        RESULT + 1 + self.captured.len()
    }

    fn fold(
        &self,
        builder: &Builder<'a>,
        variable: Value<'a>,
        value: Value<'a>,
        captured: &[Value<'a>],
    ) -> Result<()> {
        let [later, first] = builder.open_branches(self.is_set(builder, variable)?)?.1;
        let mut copies = Copies::from_iter(self.captured.iter().copied().zip(captured.to_vec()));
        self.constants.iter().for_each(|&constant| _ = copies.insert(constant, later.position()));
        let both = [Self::result(&later, variable)?, value];
        store(&later, combine(&later, self.body, both, copies), variable, RESULT)?;
        self.start(&first, variable, value, captured)
    }

    fn start(
        &self,
        builder: &Builder<'a>,
        variable: Value<'a>,
        value: Value<'a>,
        captured: &[Value<'a>],
    ) -> Result<()> {
        let all = [&[self.number(builder, 1)?, value], captured].concat();
        all.into_iter().enumerate().try_for_each(|(slot, it)| store(builder, it, variable, slot))
    }

    fn is_set(&self, builder: &Builder<'a>, variable: Value<'a>) -> Result<Value<'a>> {
        let flag = load(builder, variable, IS_SET)?;
        builder.compare(flag, Comparison::NotEqual, self.number(builder, 0)?)
    }

    fn number(&self, builder: &Builder<'a>, value: u8) -> Result<Value<'a>> {
        match self.body.arguments()[0].r#type() {
            element if element.is_float() => builder.float(element, value.into()),
            element => builder.integer(element, value.into()),
        }
    }
}

/// Inserts a copy of a region of `scf.reduce`, and returns what that makes of `both`.
pub fn combine<'a>(
    builder: &Builder<'a>,
    body: Block<'a>,
    both: [Value<'a>; 2],
    mut copies: Copies<'a>,
) -> Value<'a> {
    let exit = body.last().expect("the region has a terminator");
    body.arguments().into_iter().zip(both).for_each(|(old, new)| copies.set(old, new));
    body.ops().filter(|&op| op != exit).for_each(|op| _ = copies.insert(op, builder.position()));
    copies.value(exit.operand(0).expect("the region gives a value"))
}

fn load<'a>(builder: &Builder<'a>, variable: Value<'a>, slot: usize) -> Result<Value<'a>> {
    builder.load(variable, &[builder.index(slot as i64)?])
}

fn store<'a>(
    builder: &Builder<'a>,
    value: Value<'a>,
    variable: Value<'a>,
    slot: usize,
) -> Result<()> {
    builder.store(value, variable, &[builder.index(slot as i64)?])
}
