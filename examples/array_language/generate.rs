//! Turns an expression into `linalg` on memrefs. Nothing here knows of OpenACC or of devices.

use crate::syntax::{Expression, Token};
use melior_acc::melior::ir::{
    Attribute, Type, TypeLike, ValueLike, attribute::ArrayAttribute, r#type::MemRefType,
};
use melior_acc::{Builder, Comparison, Result, Value};
use std::collections::HashMap;

/// The most elements of an array, which keeps its size in bytes far from overflowing.
const LONGEST: f64 = (1_u64 << 32) as f64;

/// An expression of elements. It is computed in one pass, with no array for each step.
enum Term<'a> {
    /// A number, or an array, which stands for each of its elements in turn.
    Leaf(Value<'a>),
    /// The position of the element that is being computed.
    Position,
    Apply(&'static str, Vec<Self>),
    Element(Token<'a>, Value<'a>, Box<Self>),
}

impl<'a> Term<'a> {
    /// The arrays that the term goes through. With none, it is one number.
    fn arrays(&self) -> Vec<Value<'a>> {
        match self {
            Self::Leaf(value) if value.r#type().is_mem_ref() => vec![*value],
            Self::Leaf(_) | Self::Position => vec![],
            Self::Apply(_, operands) => operands.iter().flat_map(Self::arrays).collect(),
            Self::Element(_, _, subscript) => subscript.arrays(),
        }
    }
}

pub struct Generator<'a> {
    builder: Builder<'a>,
    variables: HashMap<&'a str, Value<'a>>,
    allocated: Vec<Value<'a>>,
}

impl<'a> Generator<'a> {
    /// Builds the value of `expression`, which is a number or a new array.
    pub fn run(
        builder: Builder<'a>,
        variables: HashMap<&'a str, Value<'a>>,
        expression: &Expression<'a>,
    ) -> Result<Value<'a>> {
        let mut generator = Self { builder, variables, allocated: vec![] };
        let result = generator.term(expression).and_then(|term| generator.evaluate(&term))?;
        for &temporary in generator.allocated.iter().filter(|&&array| array != result) {
            builder.dealloc(temporary)?;
        }
        Ok(result)
    }

    fn term(&mut self, expression: &Expression<'a>) -> Result<Term<'a>> {
        Ok(match expression {
            Expression::Number(number) => Term::Leaf(constant(&self.builder, *number)?),
            Expression::Variable(name) => Term::Leaf(self.variables[name.text]),
            Expression::Call(name, argument) => self.call(*name, argument)?,
            Expression::Element(bracket, array, subscript) => {
                Term::Element(*bracket, self.array(*bracket, array)?, self.term(subscript)?.into())
            }
            Expression::Arithmetic(token, operation, operands) => {
                let operands: Vec<_> =
                    operands.iter().map(|it| self.term(it)).collect::<Result<_>>()?;
                let at = self.builder.at(token.location)?;
                let arrays = operands.iter().filter_map(|operand| operand.arrays().pop());
                if let [left, right] = Vec::from_iter(arrays)[..] {
                    let fit = at.compare(at.dim(left, 0)?, Comparison::Equal, at.dim(right, 0)?)?;
                    require(&at, fit, "the lengths differ")?;
                }
                Term::Apply(operation, operands)
            }
        })
    }

    fn call(&mut self, name: Token<'a>, argument: &Expression<'a>) -> Result<Term<'a>> {
        let at = self.builder.at(name.location)?;
        Ok(match name.text {
            "abs" => Term::Apply("math.absf", vec![self.term(argument)?]),
            "sqrt" => Term::Apply("math.sqrt", vec![self.term(argument)?]),
            "sum" => Term::Leaf(self.reduce(name, argument, "arith.addf", 0.0)?),
            "max" => {
                Term::Leaf(self.reduce(name, argument, "arith.maximumf", f64::NEG_INFINITY)?)
            }
            "len" => Term::Leaf(to_number(&at, at.dim(self.array(name, argument)?, 0)?)?),
            "range" => {
                let count = self.term(argument)?;
                if !count.arrays().is_empty() {
                    return Err(name.error("takes a number"));
                }
                let (count, end) = (self.evaluate(&count)?, constant(&at, LONGEST)?);
                let count = index_below(&at, count, end, "length out of range")?;
                Term::Leaf(self.fill(count, &Term::Position)?)
            }
            _ => return Err(name.error("is no function")),
        })
    }

    /// An array in memory, for `user` to pick from.
    fn array(&mut self, user: Token<'a>, expression: &Expression<'a>) -> Result<Value<'a>> {
        match self.term(expression)? {
            term if term.arrays().is_empty() => Err(user.error("takes an array")),
            Term::Leaf(array) => Ok(array),
            term => self.evaluate(&term),
        }
    }

    fn evaluate(&mut self, term: &Term<'a>) -> Result<Value<'a>> {
        match term.arrays().pop() {
            Some(array) => self.fill(self.builder.dim(array, 0)?, term),
            None => compute(&self.builder, term, &[]),
        }
    }

    fn fill(&mut self, length: Value<'a>, term: &Term<'a>) -> Result<Value<'a>> {
        let array = self.builder.alloc(array_type(&self.builder), &[length])?;
        self.allocated.push(array);
        generic(&self.builder, term, array, None).map(|()| array)
    }

    fn reduce(
        &mut self,
        name: Token<'a>,
        argument: &Expression<'a>,
        combiner: &str,
        start: f64,
    ) -> Result<Value<'a>> {
        let (at, term) = (self.builder.at(name.location)?, self.term(argument)?);
        if term.arrays().is_empty() {
            return Err(name.error("takes an array"));
        }
        let total = at.alloca(MemRefType::new(number_type(&at), &[], None, None), &[])?;
        at.store(constant(&at, start)?, total, &[])?;
        generic(&at, &term, total, Some(combiner))?;
        at.load(total, &[])
    }
}

/// Builds a `linalg.generic` that stores each element of `term` in `output`, or combines them there.
fn generic<'a>(
    at: &Builder<'a>,
    term: &Term<'a>,
    output: Value<'a>,
    combiner: Option<&str>,
) -> Result<()> {
    const EACH: &str = "affine_map<(i) -> (i)>";
    let (output_map, iterators) = match combiner {
        Some(_) => ("affine_map<(i) -> ()>", "[#linalg.iterator_type<reduction>]"),
        None => (EACH, "[#linalg.iterator_type<parallel>]"),
    };
    let attribute = |text| Attribute::parse(at.context(), text).expect("it is an attribute");
    let inputs = term.arrays();
    let maps = Vec::from_iter(inputs.iter().map(|_| EACH).chain([output_map]).map(attribute));
    let op = (at.op("linalg.generic").operand_groups(&[&inputs, &[output]]).regions(1))
        .attribute("indexing_maps", ArrayAttribute::new(at.context(), &maps))
        .attribute("iterator_types", attribute(iterators))
        .build()?;
    let (inside, elements) = at.add_block(op, 0, &vec![number_type(at); maps.len()])?;
    let mut result =
        compute(&inside, term, &Vec::from_iter(inputs.iter().copied().zip(elements.clone())))?;
    if let Some(combiner) = combiner {
        result = inside
            .op(combiner)
            .operands(&[elements[inputs.len()], result])
            .value(result.r#type())?;
    }
    inside.op("linalg.yield").operands(&[result]).build().map(drop)
}

/// Builds one element of `term`, given the element of each of its arrays.
fn compute<'a>(
    at: &Builder<'a>,
    term: &Term<'a>,
    elements: &[(Value<'a>, Value<'a>)],
) -> Result<Value<'a>> {
    match term {
        Term::Leaf(value) => {
            Ok(elements.iter().find(|(array, _)| array == value).map_or(*value, |it| it.1))
        }
        Term::Position => {
            to_number(at, at.op("linalg.index").number("dim", 0).value(at.index_type())?)
        }
        Term::Apply(operation, operands) => {
            let operands: Vec<_> =
                operands.iter().map(|it| compute(at, it, elements)).collect::<Result<_>>()?;
            at.op(operation).operands(&operands).value(number_type(at))
        }
        Term::Element(bracket, array, subscript) => {
            let (subscript, at) = (compute(at, subscript, elements)?, at.at(bracket.location)?);
            let end = to_number(&at, at.dim(*array, 0)?)?;
            at.load(*array, &[index_below(&at, subscript, end, "subscript out of range")?])
        }
    }
}

/// Drops the fraction of `number`, after an assertion that it lies in `0..end`, as a NaN does not.
fn index_below<'a>(
    at: &Builder<'a>,
    number: Value<'a>,
    end: Value<'a>,
    message: &str,
) -> Result<Value<'a>> {
    require(at, at.compare(constant(at, 0.0)?, Comparison::LessOrEqual, number)?, message)?;
    require(at, at.compare(number, Comparison::Less, end)?, message)?;
    at.index_cast(
        at.op("arith.fptosi").operands(&[number]).value(at.integer_type(64))?,
        at.index_type(),
    )
}

fn require<'a>(at: &Builder<'a>, condition: Value<'a>, message: &str) -> Result<()> {
    at.op("cf.assert").operands(&[condition]).text("msg", message).build().map(drop)
}

fn to_number<'a>(at: &Builder<'a>, index: Value<'a>) -> Result<Value<'a>> {
    at.op("arith.sitofp")
        .operands(&[at.index_cast(index, at.integer_type(64))?])
        .value(number_type(at))
}

fn constant<'a>(at: &Builder<'a>, number: f64) -> Result<Value<'a>> {
    at.float(number_type(at), number)
}

pub fn number_type<'a>(at: &Builder<'a>) -> Type<'a> {
    Type::float64(at.context())
}

pub fn array_type<'a>(at: &Builder<'a>) -> Type<'a> {
    Type::parse(at.context(), "memref<?xf64>").expect("it is a type")
}
