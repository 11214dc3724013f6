//! From the tree of a module to a [`Program`]. All that can be refused before a launch is refused
//! here: what NVIDIA's assembler refuses as invalid, and what the interpreter lacks as that.
//!
//! This file lays out the module, `function` a function, and `instruction` hands each instruction
//! to the file that knows its family. Nothing here runs code.

mod bits;
mod compare;
mod control;
mod convert;
mod floats;
mod function;
mod instruction;
mod integers;
mod memory;
mod names;
mod ranks;
mod swaps;

use crate::{
    Result, address,
    failure::{invalid, lacking},
    memory::{Memory, Origin, write},
    program::{DYNAMIC_SHARED, Kernel, MOST_SHARED_BYTES, MOST_THREADS, Operation, Program},
    registers::{Row, Source},
    syntax::{self, Operand, Variable},
    types::Space,
};
use names::Symbol;
use rustc_hash::{FxHashMap, FxHashSet};

const MOST_PARAMETER_BYTES: usize = 4352;
const MOST_CONSTANT_BYTES: usize = 64 << 10;
/// The functions that NVIDIA's driver gives a module.
const SYSTEM_CALLS: [&str; 4] = ["vprintf", "malloc", "free", "__assertfail"];

/// Decodes a module, and puts its variables in memory. `skipped` is a barrier or fence to drop.
pub fn decode(text: &str, memory: &mut Memory, skipped: Option<usize>) -> Result<Program> {
    let module = syntax::parse(text)?;
    let mut decoder = ModuleDecoder { skipped, version: module.version, ..Default::default() };
    decoder.program.text = text.into();
    let outcome = decoder.decode(&module, memory);
    if outcome.is_err() {
        decoder.program.variables.iter().for_each(|(_, range)| memory.free(range.start));
    }
    outcome.map(|()| decoder.program)
}

fn check_direct_calls(program: &Program) -> Result {
    for (instruction, pc) in program.code.iter().zip(0..) {
        if let Operation::Call(call) = &instruction.operation
            && let Source::Constant(index) = call.callee
        {
            let callee = program
                .functions
                .get(address::function(program.constants[index as usize].values[0]));
            if !callee.is_some_and(|callee| callee.is_callable && callee.accepts(call)) {
                return Err(
                    invalid("it is no function with these arguments").at(program.describe(pc))
                );
            }
        }
    }
    Ok(())
}

/// The shared variables and the functions that a function, or the initializers, name.
#[derive(Default)]
struct Uses {
    shared: FxHashSet<usize>,
    functions: FxHashSet<usize>,
}

#[derive(Default)]
struct ModuleDecoder<'a> {
    program: Program,
    version: (u32, u32),
    skipped: Option<usize>,
    symbols: FxHashMap<&'a str, Symbol>,
    constants: FxHashMap<u64, u32>,
    /// The size and the alignment of each shared variable.
    shared: Vec<(usize, usize)>,
    uses: Vec<Uses>,
    in_initializers: Uses,
}

impl<'a> ModuleDecoder<'a> {
    fn decode(&mut self, module: &syntax::Module<'a>, memory: &mut Memory) -> Result {
        self.shared.insert(DYNAMIC_SHARED, (0, 1));
        let defined = Vec::from_iter(module.functions.iter().filter(|one| one.body.is_some()));
        for (index, function) in defined.iter().enumerate() {
            self.define(function.name, Symbol::Function(index))?;
        }
        for function in &module.functions {
            self.symbols.entry(function.name).or_insert(Symbol::Undefined);
        }
        self.place_variables(&module.variables, memory)?;
        for function in &defined {
            function::decode(self, function)?;
        }
        for (index, function) in defined.iter().enumerate().filter(|(_, one)| one.is_kernel) {
            let kernel = self.kernel(index, function);
            self.program.kernels.push(kernel.map_err(|failure| failure.at(function.name))?);
        }
        check_direct_calls(&self.program)
    }

    fn define(&mut self, name: &'a str, symbol: Symbol) -> Result {
        match self.symbols.insert(name, symbol) {
            None => Ok(()),
            Some(_) => Err(invalid(format!("`{name}` is defined twice"))),
        }
    }

    fn place_variables(&mut self, variables: &[Variable<'a>], memory: &mut Memory) -> Result {
        let constants = variables.iter().filter(|one| one.space == Some(Space::Constant));
        if constants.map(|constant| constant.bytes).sum::<usize>() > MOST_CONSTANT_BYTES {
            return Err(invalid("the module has more than 64 KiB of constants"));
        }
        for variable in variables {
            let symbol = match variable.space {
                Some(Space::Shared) => self.shared_variable(variable)?,
                _ if variable.is_external => Symbol::Undefined,
                _ => self.allocate(variable, memory)?,
            };
            self.define(variable.name, symbol)?;
        }
        for variable in variables {
            if let Symbol::Global(start) = self.symbols[variable.name] {
                self.initialize(variable, memory.at(start, variable.bytes)?)?;
            }
        }
        Ok(())
    }

    fn allocate(&mut self, variable: &Variable, memory: &mut Memory) -> Result<Symbol> {
        let is_constant = variable.space == Some(Space::Constant);
        let origin = if is_constant { Origin::ConstantVariable } else { Origin::GlobalVariable };
        let start = memory.allocate(variable.bytes, origin)?;
        self.program.variables.push((variable.name.into(), start..start + variable.bytes as u64));
        Ok(Symbol::Global(start))
    }

    /// What the initializer leaves out is zero.
    fn initialize(&mut self, variable: &Variable, bytes: &mut [u8]) -> Result {
        let mut initializer = variable.initializer.iter();
        for element in bytes.chunks_mut(variable.element.bytes()) {
            let Some(initial) = initializer.next() else {
                write(element, 0);
                continue;
            };
            let value = match initial.value {
                Operand::Name(name) => self.address_in_initializer(name)?,
                Operand::Offset(name, offset) => {
                    self.address_in_initializer(name)?.wrapping_add(offset)
                }
                ref literal => names::literal(literal, variable.element)?,
            };
            write(element, (value & initial.mask) >> initial.mask.trailing_zeros());
        }
        Ok(())
    }

    fn address_in_initializer(&mut self, name: &str) -> Result<u64> {
        match self.symbol(name)? {
            Symbol::Global(address) => Ok(address),
            Symbol::Function(index) => {
                self.in_initializers.functions.insert(index);
                Ok(address::of_function(index))
            }
            _ => Err(invalid(format!("an initializer cannot hold the address of `{name}`"))),
        }
    }

    fn symbol(&self, name: &str) -> Result<Symbol> {
        match self.symbols.get(name) {
            Some(Symbol::Undefined) if SYSTEM_CALLS.contains(&name) => {
                Err(lacking(format!("`{name}`")))
            }
            Some(Symbol::Undefined) => Err(invalid(format!("`{name}` is not defined"))),
            Some(&symbol) => Ok(symbol),
            None => Err(invalid(format!("`{name}` is not declared"))),
        }
    }

    fn shared_variable(&mut self, variable: &Variable) -> Result<Symbol> {
        if variable.is_external {
            return Ok(Symbol::Shared(DYNAMIC_SHARED));
        }
        if self.shared.len() == address::MOST_SHARED_VARIABLES {
            return Err(lacking("room for so many shared variables"));
        }
        self.shared.push((variable.bytes, variable.alignment));
        Ok(Symbol::Shared(self.shared.len() - 1))
    }

    fn constant(&mut self, value: u64) -> Source {
        let rows = &mut self.program.constants;
        Source::Constant(*self.constants.entry(value).or_insert_with(|| {
            rows.push(Row::uniform(value));
            rows.len() as u32 - 1
        }))
    }

    fn kernel(&self, index: usize, function: &syntax::Function) -> Result<Kernel> {
        let (used, mut shared, mut shared_bytes) =
            (self.shared_variables_of(index), vec![], 0usize);
        for (variable, &(bytes, alignment)) in self.shared.iter().enumerate() {
            let (bytes, alignment) =
                if used.contains(&variable) { (bytes, alignment) } else { (0, 1) };
            let start = shared_bytes.next_multiple_of(alignment);
            shared_bytes = start + bytes;
            shared.push(start..shared_bytes);
        }
        if shared_bytes > MOST_SHARED_BYTES {
            return Err(invalid(format!("{shared_bytes} bytes of shared memory are over 48 KiB")));
        }
        let parameter_bytes = self.program.functions[index].parameter_bytes();
        if parameter_bytes > MOST_PARAMETER_BYTES && self.version < (8, 1) {
            return Err(invalid(format!("{parameter_bytes} bytes of parameters are too many")));
        }
        let limit = function.required_block.or(function.largest_block);
        let limit = limit.map_or(u32::MAX, |sizes| sizes.into_iter().fold(1, u32::saturating_mul));
        Ok(Kernel {
            name: function.name.into(),
            function: index,
            most_threads: limit.min(MOST_THREADS),
            required_block: function.required_block,
            shared,
            shared_bytes,
        })
    }

    /// The shared variables of all functions that a kernel may reach.
    fn shared_variables_of(&self, kernel: usize) -> FxHashSet<usize> {
        let (mut variables, mut seen) = (FxHashSet::default(), FxHashSet::default());
        let mut pending =
            Vec::from_iter(self.in_initializers.functions.iter().copied().chain([kernel]));
        while let Some(function) = pending.pop() {
            if seen.insert(function) {
                variables.extend(&self.uses[function].shared);
                pending.extend(&self.uses[function].functions);
            }
        }
        variables
    }
}
