//! Parses a module's header, its variables, and the heads of its functions.

use super::{Function, Initial, Module, Operand, Variable, statements, tokens::Tokens};
use crate::{
    Result,
    failure::{invalid, lacking},
    types::{Space, Type},
};

pub fn module<'a>(tokens: &mut Tokens<'a>) -> Result<Module<'a>> {
    let mut module = Module { version: header(tokens)?, ..Module::default() };
    loop {
        let is_external = tokens.accept(".extern");
        match tokens.peek() {
            "" => return Ok(module),
            ".visible" | ".weak" | ".common" => drop(tokens.take()),
            ".file" => tokens.skip_line(),
            ".section" => tokens.skip_past("}")?,
            ".pragma" => tokens.skip_past(";")?,
            ".entry" | ".func" => module.functions.push(function(tokens)?),
            ".global" | ".const" | ".shared" => {
                let declared = variables(tokens)?.into_iter();
                module.variables.extend(declared.map(|one| Variable { is_external, ..one }));
            }
            other if other.starts_with('.') => return Err(lacking(format!("`{other}`"))),
            _ => return Err(tokens.unexpected("a declaration")),
        }
    }
}

/// Returns the version.
fn header(tokens: &mut Tokens) -> Result<(u32, u32)> {
    tokens.expect(".version")?;
    let version = tokens.take().split_once('.');
    let version = version.and_then(|(major, minor)| major.parse().ok().zip(minor.parse().ok()));
    tokens.expect(".target")?;
    tokens.separated(Tokens::name)?;
    if !(tokens.accept(".address_size") && tokens.accept("64")) {
        return Err(lacking("addresses of other than 64 bits"));
    }
    version.ok_or_else(|| invalid("the version is not like 7.0"))
}

fn function<'a>(tokens: &mut Tokens<'a>) -> Result<Function<'a>> {
    let is_kernel = tokens.take() == ".entry";
    let (results, name, parameters) = (parameters(tokens)?, tokens.name()?, parameters(tokens)?);
    let mut function = Function { name, is_kernel, results, parameters, ..Function::default() };
    loop {
        match tokens.take() {
            ".maxntid" => function.largest_block = Some(dimensions(tokens)?),
            ".reqntid" => function.required_block = Some(dimensions(tokens)?),
            ".minnctapersm" | ".maxnreg" => drop(tokens.integer::<u32>()?),
            ".noreturn" => {}
            ".pragma" => tokens.skip_past(";")?,
            ";" => return Ok(function),
            "{" => return Ok(Function { body: Some(statements::body(tokens)?), ..function }),
            other if other.starts_with('.') => return Err(lacking(format!("`{other}`"))),
            _ => return Err(invalid(format!("`{name}` has neither a body nor a `;`"))),
        }
    }
}

fn dimensions(tokens: &mut Tokens) -> Result<[u32; 3]> {
    let mut sizes = tokens.separated(Tokens::integer)?.into_iter();
    Ok([(); 3].map(|()| sizes.next().unwrap_or(1)))
}

fn parameters<'a>(tokens: &mut Tokens<'a>) -> Result<Vec<Variable<'a>>> {
    if !tokens.accept("(") {
        return Ok(vec![]);
    }
    tokens.list(")", |tokens| match attributes(tokens)? {
        attributes @ Variable { space: Some(Space::Parameter), .. } => {
            declarator(tokens, attributes)
        }
        _ => Err(lacking("parameters outside the `.param` space")),
    })
}

/// Parses a declaration such as `.reg .b32 a, b;`.
pub fn variables<'a>(tokens: &mut Tokens<'a>) -> Result<Vec<Variable<'a>>> {
    let attributes = attributes(tokens)?;
    tokens.list(";", |tokens| declarator(tokens, attributes.clone()))
}

/// Parses what comes before a variable's name. The result is a scalar with no name.
fn attributes<'a>(tokens: &mut Tokens<'a>) -> Result<Variable<'a>> {
    let space = match tokens.peek().strip_prefix('.') {
        Some("reg") => None,
        name => Some(name.and_then(Space::named).ok_or_else(|| tokens.unexpected("a space"))?),
    };
    tokens.take();
    let (mut alignment, mut element, mut is_pointer) = (1usize, None, false);
    while tokens.peek().starts_with('.') {
        for word in tokens.take().split('.').skip(1) {
            match word {
                // What follows `.ptr` describes the memory that a parameter points to.
                "ptr" => is_pointer = true,
                "align" if is_pointer => drop(tokens.integer::<usize>()?),
                "align" => alignment = tokens.integer::<u32>()? as usize,
                _ if is_pointer => {}
                _ => {
                    element = Some(Type::named(word).ok_or_else(|| lacking(format!("`.{word}`")))?)
                }
            }
        }
    }
    let element = element.ok_or_else(|| tokens.unexpected("a type"))?;
    if !alignment.is_power_of_two() {
        return Err(invalid("an alignment must be a power of two"));
    }
    let (alignment, bytes) = (alignment.max(element.bytes()), element.bytes());
    let (name, is_external, family, initializer) = ("", false, None, vec![]);
    Ok(Variable { name, space, is_external, element, alignment, bytes, family, initializer })
}

fn declarator<'a>(tokens: &mut Tokens<'a>, mut variable: Variable<'a>) -> Result<Variable<'a>> {
    variable.name = tokens.name()?;
    if tokens.accept("<") {
        variable.family = Some(tokens.integer()?);
        tokens.expect(">")?;
    }
    while tokens.accept("[") {
        let extent = if tokens.peek() == "]" { 0 } else { tokens.integer()? };
        let bytes = variable.bytes.checked_mul(extent).filter(|&bytes| bytes < 1 << 48);
        variable.bytes = bytes.ok_or_else(|| invalid("the array is too large"))?;
        tokens.expect("]")?;
    }
    if tokens.accept("=") {
        variable.initializer =
            if tokens.accept("{") { tokens.list("}", initial)? } else { vec![initial(tokens)?] };
        let given = variable.initializer.len() * variable.element.bytes();
        if variable.bytes == 0 {
            variable.bytes = given;
        }
        if given > variable.bytes
            || !matches!(variable.space, Some(Space::Global | Space::Constant))
        {
            return Err(invalid(format!("`{}` cannot have this initializer", variable.name)));
        }
    }
    Ok(variable)
}

fn initial<'a>(tokens: &mut Tokens<'a>) -> Result<Initial<'a>> {
    let value = if tokens.accept("generic") {
        tokens.expect("(")?;
        let name = tokens.name()?;
        tokens.expect(")")?;
        Operand::Offset(name, statements::offset(tokens)?.unwrap_or(0))
    } else {
        statements::scalar(tokens)?
    };
    match value {
        Operand::Integer(mask @ 1..) if tokens.accept("(") => {
            let whole = initial(tokens)?;
            tokens.expect(")")?;
            Ok(Initial { mask, ..whole })
        }
        value => Ok(Initial { value, mask: u64::MAX }),
    }
}
