//! Checks the names of a program and builds its IR.

use crate::syntax::{Expression, Loop, Place, Program, Statement, Token};
use melior_acc::melior::ir::{Type, r#type::MemRefType};
use melior_acc::{Builder, Comparison, Result, Value, Variable};

/// Up to here an `f64` holds every integer.
const MAX_BOUND: f64 = (1u64 << 53) as f64;

#[derive(Clone, Copy)]
enum Binding<'a> {
    Counter(Value<'a>),
    /// A memref, and its length unless it is a scalar.
    Memory(Value<'a>, Option<u32>),
}

struct Generator<'a> {
    real: Type<'a>,
    scope: Vec<(&'a str, Binding<'a>)>,
    /// Inside a parallel loop, the names in its clauses.
    clause_names: Option<Vec<&'a str>>,
}

/// Defines `main`, which returns the result.
pub fn generate<'a>(top: &Builder<'a>, program: &Program<'a>) -> Result<()> {
    let real = Type::float64(top.context());
    top.export(top.function("main", &[], |builder, _| {
        let mut generator = Generator { real, scope: vec![], clause_names: None };
        generator.statements(builder, &program.0)?;
        let result = generator.expression(builder, &program.1)?;
        for (_, binding) in &generator.scope {
            if let Binding::Memory(array, Some(_)) = *binding {
                builder.dealloc(array)?;
            }
        }
        Ok(vec![result])
    })?)
}

/// An array goes on the heap, since it may not fit on the stack.
fn allocate<'a>(builder: &Builder<'a>, real: Type<'a>, length: Option<u32>) -> Result<Value<'a>> {
    let memref = MemRefType::new(real, length.map(i64::from).as_slice(), None, None);
    if length.is_some() { builder.alloc(memref, &[]) } else { builder.alloca(memref, &[]) }
}

impl<'a> Generator<'a> {
    fn lookup(&self, name: Token<'a>) -> Result<Binding<'a>> {
        let found = self.scope.iter().find(|(text, _)| *text == name.text);
        found.map(|(_, binding)| *binding).ok_or_else(|| name.error("is not declared"))
    }

    fn declare(&mut self, name: Token<'a>, binding: Binding<'a>) -> Result<()> {
        if self.lookup(name).is_ok() {
            return Err(name.error("is already declared"));
        }
        self.scope.push((name.text, binding));
        Ok(())
    }

    fn memory(&self, name: Token<'a>) -> Result<(Value<'a>, Option<u32>)> {
        match self.lookup(name)? {
            Binding::Memory(memory, length) => Ok((memory, length)),
            Binding::Counter(_) => Err(name.error("is a loop counter, not a variable")),
        }
    }

    fn clear(&self, builder: &Builder<'a>, name: Token<'a>) -> Result<()> {
        let zero = builder.float(self.real, 0.0)?;
        match self.memory(name)? {
            (scalar, None) => builder.store(zero, scalar, &[]),
            (array, Some(length)) => {
                let (start, end): (Value, Value) =
                    (builder.index(0)?, builder.index(length.into())?);
                builder.for_range(start, end, |builder, at| builder.store(zero, array, &[at]))
            }
        }
    }

    fn statements(&mut self, builder: &Builder<'a>, statements: &[Statement<'a>]) -> Result<()> {
        statements.iter().try_for_each(|statement| match statement {
            Statement::Scalar(name, initial) => {
                let scalar = allocate(builder, self.real, None)?;
                builder.store(self.expression(builder, initial)?, scalar, &[])?;
                self.declare(*name, Binding::Memory(scalar, None))
            }
            Statement::Array(name, length) => {
                let array = allocate(builder, self.real, Some(*length))?;
                self.declare(*name, Binding::Memory(array, Some(*length)))?;
                self.clear(builder, *name)
            }
            Statement::Assign(place @ Place(name, _), value) => {
                let (memory, at) = self.address(builder, place)?;
                // OpenACC would give each gang a copy, and silently drop the assignment.
                let is_unnamed = |names: &Vec<&str>| !names.contains(&name.text);
                if at.is_none() && self.clause_names.as_ref().is_some_and(is_unnamed) {
                    return Err(name.error("must be in `private` or `reduce` to be assigned here"));
                }
                builder.store(self.expression(builder, value)?, memory, at.as_slice())
            }
            Statement::For(source) => self.for_loop(&builder.at(source.counter.location)?, source),
        })
    }

    fn for_loop(&mut self, builder: &Builder<'a>, source: &Loop<'a>) -> Result<()> {
        let start = self.bound(builder, &source.range[0])?;
        let end = self.bound(builder, &source.range[1])?;
        if !source.is_parallel {
            return builder
                .for_range(start, end, |builder, at| self.iteration(builder, source, at));
        } else if self.clause_names.is_some() {
            return Err(source.counter.error("counts a parallel loop inside another"));
        }
        let mut region = builder.parallel();
        let mut names = vec![];
        for &(name, operator) in &source.clauses {
            if names.contains(&name.text) {
                return Err(name.error("is in a clause already"));
            }
            names.push(name.text);
            let variable = Variable::new(self.memory(name)?.0).name(name.text);
            region = match operator {
                Some(operator) => region.reduction(variable, operator),
                None => region.private(variable),
            };
        }
        self.clause_names = Some(names);
        region.build(|builder| {
            let gang_loop = builder.loop_over([start..end]).gang();
            gang_loop.build(|builder, at| self.iteration(builder, source, at[0]))
        })?;
        self.clause_names = None;
        Ok(())
    }

    fn iteration(&mut self, builder: &Builder<'a>, source: &Loop<'a>, at: Value<'a>) -> Result<()> {
        // A private copy starts undefined, which the language does not let a program see.
        for (name, _) in source.clauses.iter().filter(|(_, operator)| operator.is_none()) {
            self.clear(builder, *name)?;
        }
        self.declare(source.counter, Binding::Counter(builder.float_cast(at, self.real)?))?;
        self.statements(builder, &source.body)?;
        self.scope.pop();
        Ok(())
    }

    /// Clamps first, since converting a NaN or a huge number is undefined.
    fn bound(&mut self, builder: &Builder<'a>, bound: &Expression<'a>) -> Result<Value<'a>> {
        let mut number = self.expression(builder, bound)?;
        for (operation, limit) in [("arith.maxnumf", -MAX_BOUND), ("arith.minnumf", MAX_BOUND)] {
            number = builder.binary(operation, number, builder.float(self.real, limit)?)?;
        }
        builder.float_cast(number, builder.index_type())
    }

    fn expression(&mut self, builder: &Builder<'a>, source: &Expression<'a>) -> Result<Value<'a>> {
        match source {
            Expression::Number(number) => builder.float(self.real, *number),
            Expression::Read(place) => {
                if let (Binding::Counter(counter), None) = (self.lookup(place.0)?, &place.1) {
                    return Ok(counter);
                }
                let (memory, at) = self.address(builder, place)?;
                builder.load(memory, at.as_slice())
            }
            Expression::Chain(first, rest) => rest.iter().try_fold(
                self.expression(builder, first)?,
                |left, (operation, right)| {
                    builder.binary(operation, left, self.expression(builder, right)?)
                },
            ),
        }
    }

    /// The memref of a place, and for an array an index that is within it.
    fn address(
        &mut self,
        builder: &Builder<'a>,
        Place(name, subscript): &Place<'a>,
    ) -> Result<(Value<'a>, Option<Value<'a>>)> {
        let (array, length, subscript) = match (self.memory(*name)?, subscript) {
            ((scalar, None), None) => return Ok((scalar, None)),
            ((_, None), Some(_)) => return Err(name.error("is a scalar, and takes no subscript")),
            ((_, Some(_)), None) => return Err(name.error("is an array, and needs a subscript")),
            ((array, Some(length)), Some(at)) => (array, length, self.expression(builder, at)?),
        };
        let is = |comparison: Comparison, limit: f64| {
            builder.compare(subscript, comparison, builder.float(self.real, limit)?)
        };
        let is_inside: Value = builder.binary(
            "arith.andi",
            is(Comparison::GreaterOrEqual, 0.0)?,
            is(Comparison::Less, length.into())?,
        )?;
        let message = format!("`{}` has a subscript out of range", name.text);
        builder.at(name.location)?.assert(is_inside, &message)?;
        Ok((array, Some(builder.float_cast(subscript, builder.index_type())?)))
    }
}
