//! An interactive array language. Each line is compiled to `linalg` with no directive, offloaded,
//! and run on the host's threads, or with `--device check`, `opencl` or `nvidia` there.
//!
//! ```text
//! x = range(1000000)      # 0, 1, 2 and so on; all numbers are f64
//! y = sqrt(x * x + 1)     # + - * / abs sqrt go element by element
//! sum(y) / len(y)         # also max; a line with no `=` prints its value
//! y[range(3) * 2]         # a subscript is a number or an array, and is checked
//! ```
//!
//! Arrays stay on the device between lines, and come to the host only to be printed.

#[path = "../shared/device.rs"]
mod device;
mod generate;
mod syntax;

use generate::{Generator, array_type, number_type};
use melior_acc::melior::{Context, ir::Location, ir::Module, ir::TypeLike, ir::ValueLike};
use melior_acc::runtime::DeviceType;
use melior_acc::{
    Acc, Device, DeviceArray, DeviceOptions, HostOptions, JitOptions, OffloadOptions, Result,
    jit::Argument,
};
use std::{
    collections::HashMap,
    env,
    io::{self, IsTerminal},
};

enum Variable {
    Number(f64),
    Array(DeviceArray<f64>),
}

struct Session<'c> {
    acc: Acc<'c>,
    device: Device,
    options: DeviceOptions,
    variables: HashMap<String, Variable>,
}

fn main() -> anyhow::Result<()> {
    let context = Context::new();
    let choice = (env::args_os().len() > 1).then(device::from_arguments).transpose()?;
    let mut session = Session::new(&context, choice)?;
    let prompt = || eprint!("{}", if io::stdin().is_terminal() { "> " } else { "" });
    prompt();
    for (number, line) in (1..).zip(io::stdin().lines()) {
        match session.run(number, &line?) {
            Ok(None) => {}
            Ok(Some(numbers)) if numbers.len() > 8 => {
                println!("{:?} and {} more", &numbers[..8], numbers.len() - 8)
            }
            Ok(Some(numbers)) => println!("{numbers:?}"),
            Err(error) => eprintln!("{error}"),
        }
        prompt();
    }
    Ok(())
}

impl<'c> Session<'c> {
    fn new(context: &'c Context, choice: Option<device::Choice>) -> Result<Self> {
        let on_threads = DeviceOptions::new().host(HostOptions::new().threads(true));
        let (options, r#type) = match choice {
            Some((target, r#type)) => (on_threads.device(target), r#type),
            None => (on_threads, DeviceType::Host),
        };
        Ok(Self {
            acc: Acc::new(context)?,
            device: Device::new(r#type)?,
            options,
            variables: HashMap::new(),
        })
    }

    /// Runs one line, and gives its numbers unless it assigns them. A line that fails changes nothing.
    fn run(&mut self, number: usize, text: &str) -> Result<Option<Vec<f64>>> {
        let Some(line) = syntax::parse(self.acc.context(), number, text)? else { return Ok(None) };
        Ok(match (line.assigns, self.evaluate(number, &line)?) {
            (Some(name), value) => {
                self.variables.insert(name.into(), value);
                None
            }
            (None, Variable::Number(number)) => Some(vec![number]),
            (None, Variable::Array(array)) => Some(array.to_vec()?),
        })
    }

    /// Compiles the line as a function of the variables that it reads, and calls that.
    fn evaluate(&self, number: usize, line: &syntax::Line) -> Result<Variable> {
        let (acc, location) = (self.acc, Location::new(self.acc.context(), "repl", number, 1));
        let mut module = Module::new(location);
        let top = acc.module_builder(&module, location)?;
        let (mut types, mut arguments) = (vec![], vec![]);
        for name in &line.reads {
            let (r#type, argument) = match self.variables.get(name.text) {
                Some(Variable::Number(number)) => (number_type(&top), Argument::from(*number)),
                Some(Variable::Array(array)) => (array_type(&top), Argument::from(array)),
                None => return Err(name.error("has no value")),
            };
            types.push(r#type);
            arguments.push(argument);
        }
        let mut gives_array = false;
        top.export(top.function("line", &types, |builder, values| {
            let variables = line.reads.iter().map(|name| name.text).zip(values.iter().copied());
            let result = Generator::run(*builder, variables.collect(), &line.expression)?;
            gives_array = result.r#type().is_mem_ref();
            Ok(vec![result])
        })?)?;

        acc.offload(&mut module, &OffloadOptions::new())?;
        acc.lower_to_device(&mut module, &self.options)?;
        let program = acc.compile(&mut module, &JitOptions::new().optimization_level(2))?;
        // SAFETY: the function checks each length and subscript, and writes only arrays of its own.
        unsafe {
            match gives_array {
                true => program.call_on(&self.device, "line", arguments).map(Variable::Array),
                false => program.call_on(&self.device, "line", arguments).map(Variable::Number),
            }
        }
    }
}

#[cfg(test)]
mod tests;
