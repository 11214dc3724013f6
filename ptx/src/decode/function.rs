//! Decodes one function, and lays out its frame.

use super::{
    ModuleDecoder, Uses, instruction,
    names::{Scope, Symbol},
    ranks, swaps,
};
use crate::{
    Result,
    failure::{invalid, lacking},
    program::{self, Function, Instruction, MOST_LOCAL_BYTES, Operation, Pc},
    registers::Register,
    syntax::{self, Statement, Variable},
    types::Space,
};
use rustc_hash::FxHashSet;
use std::ops::Range;

pub struct FunctionDecoder<'m, 'a> {
    pub module: &'m mut ModuleDecoder<'a>,
    pub function: Function,
    pub uses: Uses,
    /// The function's body and each pair of braces in it, in the order in which they open.
    pub scopes: Vec<Scope<'a>>,
    /// The indices of the scopes that are open, outermost first.
    pub open: Vec<usize>,
    /// The registers whose values a compare-and-swap checks.
    pub guesses: FxHashSet<&'a str>,
}

pub fn decode<'a>(module: &mut ModuleDecoder<'a>, syntax: &syntax::Function<'a>) -> Result {
    let body = syntax.body.as_deref().expect("only definitions are decoded");
    let entry = module.program.code.len() as Pc;
    let function = Function {
        entry,
        registers: Register::RESERVED as usize,
        frame_alignment: 16,
        is_callable: !syntax.is_kernel,
        ..Function::default()
    };
    let (scopes, guesses) = (scopes_with_labels(body, entry)?, swaps::guesses(body));
    let mut decoder =
        FunctionDecoder { module, function, uses: Uses::default(), scopes, open: vec![0], guesses };
    decoder.declare_signature(syntax)?;
    decoder.decode_body(body)?;
    let FunctionDecoder { function, uses, .. } = decoder;
    if function.frame_bytes > MOST_LOCAL_BYTES {
        return Err(invalid(format!("`{}` has more than 512 KiB of local memory", syntax.name)));
    }
    ranks::assign(&mut module.program.code[entry as usize..], entry);
    module.program.functions.push(function);
    module.uses.push(uses);
    Ok(())
}

/// Labels are found first, because a branch may come before its target.
fn scopes_with_labels<'a>(body: &[Statement<'a>], entry: Pc) -> Result<Vec<Scope<'a>>> {
    let (mut scopes, mut open, mut pc) = (vec![Scope::default()], vec![0], entry);
    for statement in body {
        let innermost = open[open.len() - 1];
        match statement {
            Statement::Open => {
                open.push(scopes.len());
                scopes.push(Scope::default());
            }
            Statement::Close => drop(open.pop()),
            Statement::Label(name) => scopes[innermost].define(name, Symbol::Label(pc))?,
            Statement::Targets(name, labels) => {
                drop(scopes[innermost].targets.insert(name, labels.clone()))
            }
            Statement::Variable(_) => {}
            Statement::Instruction(_) => pc += 1,
        }
    }
    Ok(scopes)
}

impl<'a> FunctionDecoder<'_, 'a> {
    fn declare_signature(&mut self, syntax: &syntax::Function<'a>) -> Result {
        for parameter in &syntax.parameters {
            let (range, symbol);
            if syntax.is_kernel {
                let start = self.function.parameter_bytes().next_multiple_of(parameter.alignment);
                range = start..start + parameter.bytes;
                symbol = Symbol::KernelParameter(start);
            } else {
                range = self.reserve(parameter);
                symbol =
                    Symbol::Parameter { start: range.start, bytes: range.len(), is_input: true };
            }
            self.function.parameters.push(range);
            self.innermost().define(parameter.name, symbol)?;
        }
        for result in &syntax.results {
            let range = self.reserve(result);
            let symbol =
                Symbol::Parameter { start: range.start, bytes: range.len(), is_input: false };
            self.function.results.push(range);
            self.innermost().define(result.name, symbol)?;
        }
        Ok(())
    }

    fn decode_body(&mut self, body: &[Statement<'a>]) -> Result {
        let mut opened = 0;
        for statement in body {
            match statement {
                Statement::Open => {
                    opened += 1;
                    self.scopes[opened].frame_top = self.innermost().frame_top;
                    self.open.push(opened);
                }
                Statement::Close => drop(self.open.pop()),
                Statement::Label(_) | Statement::Targets(..) => {}
                Statement::Variable(variable) => self.declare(variable)?,
                Statement::Instruction(syntax) => {
                    self.decode_instruction(syntax).map_err(|failure| {
                        failure.at(program::describe(
                            syntax.line,
                            &self.module.program.text[syntax.span.clone()],
                        ))
                    })?
                }
            }
        }
        // A function may end without `ret`. A message then names its last instruction.
        let program = &mut self.module.program;
        program.code.push(Instruction {
            operation: Operation::Return,
            guard: None,
            rank: 0,
            repeat_rank: 0,
        });
        program.places.push(program.places.last().cloned().unwrap_or_default());
        Ok(())
    }

    fn decode_instruction(&mut self, syntax: &syntax::Instruction<'a>) -> Result {
        let guard = syntax.guard.as_ref().map(|guard| self.predicate(guard)).transpose()?;
        let mut operation = instruction::decode(self, syntax)?;
        let program = &mut self.module.program;
        if operation.orders_memory() {
            if self.module.skipped == Some(program.barriers_and_fences) {
                operation = Operation::Nothing;
            }
            program.barriers_and_fences += 1;
        }
        program.code.push(Instruction { operation, guard, rank: 0, repeat_rank: 0 });
        program.places.push((syntax.line, syntax.span.clone()));
        Ok(())
    }

    fn declare(&mut self, variable: &Variable<'a>) -> Result {
        let symbol = match variable.space {
            None => {
                self.innermost()
                    .registers
                    .insert(variable.name, (variable.element, variable.family));
                return Ok(());
            }
            Some(Space::Local) => Symbol::Local(self.reserve(variable).start),
            Some(Space::Parameter) => Symbol::Parameter {
                start: self.reserve(variable).start,
                bytes: variable.bytes,
                is_input: false,
            },
            Some(Space::Shared) => self.module.shared_variable(variable)?,
            Some(space) => {
                return Err(lacking(format!("a `.{}` variable in a function", space.name())));
            }
        };
        self.innermost().define(variable.name, symbol)
    }

    /// Finds room in the frame. Scopes that are not open at once share it.
    fn reserve(&mut self, variable: &Variable) -> Range<usize> {
        let start = self.innermost().frame_top.next_multiple_of(variable.alignment);
        let end = start + variable.bytes;
        self.innermost().frame_top = end;
        self.function.frame_bytes = self.function.frame_bytes.max(end);
        self.function.frame_alignment = self.function.frame_alignment.max(variable.alignment);
        start..end
    }

    fn innermost(&mut self) -> &mut Scope<'a> {
        &mut self.scopes[self.open[self.open.len() - 1]]
    }
}
