//! Which function device code reaches when it names or calls a host function.

use crate::{
    Op, Result, Value,
    codegen::{
        debug_info,
        emit::{self, INTERNAL, Llvm, bound_name, copy_attributes, functions},
        launch::Scope,
        output::Output,
    },
    ffi::{ValueExt, llvm},
    ir::device_code::{ROUTINE, SUPPORT_PREFIX},
};
use melior::ir::attribute::StringAttribute;
use rustc_hash::FxHashSet;

/// Turns a function's name into that of its device version.
pub const VERSION_PREFIX: &str = "__macc_check.";

/// Each has a `macc_check_` twin of the same type.
const HEAP_FUNCTIONS: [&str; 5] = ["malloc", "calloc", "realloc", "aligned_alloc", "free"];

/// Functions that have no device version in any file.
const LIBRARY_PREFIXES: [&str; 4] = [SUPPORT_PREFIX, "macc_", "_Fortran", "llvm."];

/// What a function or call may have promised, and the checks break.
const PROMISES: [&str; 2] = ["memory_effects", "will_return"];

enum Version<'a> {
    Certain(Op<'a>),
    /// A weak reference, for which `host` stands in if no file defines it.
    IfLinked {
        device: Op<'a>,
        host: Op<'a>,
    },
}

pub struct Versions<'a> {
    scope: Scope,
    unfinished: Vec<Op<'a>>,
    copies: Vec<Op<'a>>,
    /// The functions that a pointer from the host may point to.
    address_taken: Vec<Op<'a>>,
}

impl<'a> Versions<'a> {
    /// Starts with the kernels, which become their own device versions, and what other files need.
    pub fn new(output: &mut Output<'a>, kernels: &[Op<'a>], scope: Scope) -> Result<Self> {
        let takers = output.module.descendants_where(|op| op.name() == "llvm.mlir.addressof");
        let taken: FxHashSet<_> = takers.filter_map(|op| op.text("global_name")).collect();
        let is_taken = |&function: &Op<'a>| taken.contains(&emit::symbol_name(function));
        let address_taken = functions(output.module).filter(is_taken).collect();
        let mut versions =
            Self { scope, unfinished: kernels.to_vec(), copies: Vec::new(), address_taken };
        for &kernel in kernels {
            emit::rename(output.acc, kernel, &version_name(kernel));
            make_internal(output, kernel);
            output.add(kernel);
        }
        let exported: Vec<_> =
            functions(output.module).filter(|&op| versions.is_exported(output, op)).collect();
        exported.into_iter().try_for_each(|routine| versions.export(output, routine))?;
        Ok(versions)
    }

    /// A device version that still holds host code.
    pub fn next_unfinished(&mut self) -> Option<Op<'a>> {
        self.unfinished.pop()
    }

    pub fn redirect_calls(&mut self, output: &mut Output<'a>, function: Op<'a>) -> Result<()> {
        PROMISES.into_iter().for_each(|promise| function.remove_attribute(promise));
        for op in function.descendants() {
            let at = Llvm::before(output.acc, op);
            let Some((_, name)) = emit::reference(op) else {
                if op.name() == "llvm.call" {
                    self.resolve_callee(output, op)?;
                }
                continue;
            };
            let is_host_function = |op: &Op| op.name() == "llvm.func" && !name.starts_with("macc.");
            let Some(host) = output.lookup(&name).filter(is_host_function) else { continue };
            match self.version_of(output, host)? {
                Version::Certain(device) if device == host && emit::body(host).is_none() => {
                    continue;
                }
                Version::Certain(device) => {
                    emit::redirect(output.acc, op, &emit::symbol_name(device))
                }
                version if op.name() == "llvm.call" => call_through(op, version.address(at)?, host),
                version => {
                    op.result(0).expect("it gives an address").replace_with(version.address(at)?)
                }
            }
            PROMISES.into_iter().for_each(|promise| op.remove_attribute(promise));
        }
        Ok(())
    }

    /// Called once the copies' sites are made.
    pub fn finish(self, output: &Output<'a>) {
        self.copies.into_iter().for_each(|copy| debug_info::keep_only_lines(output.acc, copy));
    }

    fn is_exported(&self, output: &Output<'a>, function: Op<'a>) -> bool {
        self.scope == Scope::OneFile && emit::is_exported_routine(output.acc, function)
    }

    fn export(&mut self, output: &mut Output<'a>, routine: Op<'a>) -> Result<()> {
        let (top, name) = (output.top(), emit::symbol_name(routine));
        let device = self.copy(output, routine);
        if bound_name(routine).is_some() {
            // For a file that does not see the `bind`. This call is redirected as any other is.
            top.forward(device, &name)?;
        }
        let pair =
            top.address_pair(&format!("macc.routine.{name}"), [&name, &version_name(routine)])?;
        let section = StringAttribute::new(output.acc.context(), "macc_check_routines");
        pair.set_attribute("section", section.into());
        // Nothing names the pair, so it would be dropped if it were internal.
        emit::set_linkage(output.acc, pair, "#llvm.linkage<weak>");
        Ok(())
    }

    fn version_of(&mut self, output: &mut Output<'a>, function: Op<'a>) -> Result<Version<'a>> {
        let host = bound_function(output, function)?;
        let name = emit::symbol_name(host);
        let is_library = LIBRARY_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
        if is_library || name.starts_with(VERSION_PREFIX) {
            return Ok(Version::Certain(host));
        }
        if emit::body(host).is_some() {
            return Ok(Version::Certain(self.copy(output, host)));
        }
        if HEAP_FUNCTIONS.contains(&&*name) {
            return Ok(Version::Certain(declare_like(
                output,
                host,
                &format!("macc_check_{name}"),
            )?));
        }
        if self.scope == Scope::WholeProgram {
            return Ok(Version::Certain(host));
        }
        let device = declare_like(output, host, &version_name(host))?;
        emit::set_linkage(output.acc, device, "#llvm.linkage<extern_weak>");
        Ok(Version::IfLinked { device, host })
    }

    /// The device version of a definition, which is made when it is first asked for.
    fn copy(&mut self, output: &mut Output<'a>, host: Op<'a>) -> Op<'a> {
        let name = version_name(host);
        output.lookup(&name).unwrap_or_else(|| {
            let copy = output.add_copy(host, &name);
            copy.remove_attribute(ROUTINE);
            if !self.is_exported(output, host) {
                make_internal(output, copy);
            }
            self.unfinished.push(copy);
            self.copies.push(copy);
            copy
        })
    }

    /// Makes an indirect call reach the device version of a function that the host pointed it to.
    fn resolve_callee(&mut self, output: &mut Output<'a>, call: Op<'a>) -> Result<()> {
        let mut operands = call.operand_group(0);
        // One resolver for each number of arguments spares copies that the call cannot reach.
        let count = operands.len() - 1;
        let (top, resolver) = (output.top(), format!("macc.resolve.{count}"));
        if output.lookup(&resolver).is_none() {
            let (function, inside, given) =
                top.define(&resolver, &[top.pointer()], top.pointer())?;
            output.add(function);
            let mut found = given[0];
            if self.scope == Scope::OneFile {
                let search = output.call(inside, "macc.find_routine", &given)?.build()?;
                found = search.result(0).expect("the function returns an address");
            }
            for host in self.address_taken.clone() {
                if llvm::signature(host).is_some_and(|(arguments, _)| arguments.len() == count) {
                    let device = self.version_of(output, host)?.address(inside)?;
                    let host = inside.address_of(&emit::symbol_name(host))?;
                    found = inside.if_equal([given[0], host], device, found)?;
                }
            }
            inside.r#return(&[found])?;
        }
        let at = Llvm::before(output.acc, call);
        operands[0] = at.call(&resolver, &operands[..1]).value(at.pointer())?;
        call.set_operand_group(0, &operands);
        Ok(())
    }
}

impl<'a> Version<'a> {
    fn address(&self, at: Llvm<'a>) -> Result<Value<'a>> {
        let address = |function| at.address_of(&emit::symbol_name(function));
        match *self {
            Self::Certain(device) => address(device),
            Self::IfLinked { device, host } => {
                let device = address(device)?;
                at.if_equal([device, at.zero(at.pointer())?], address(host)?, device)
            }
        }
    }
}

fn version_name(function: Op<'_>) -> String {
    format!("{VERSION_PREFIX}{}", emit::symbol_name(function))
}

fn make_internal<'a>(output: &Output<'a>, function: Op<'a>) {
    emit::set_linkage(output.acc, function, INTERNAL);
    function.set_attribute("visibility_", output.acc.own_attribute("0 : i64"));
    function.remove_attribute("comdat");
}

/// What `bind` puts in the place of `function`, or that itself.
fn bound_function<'a>(output: &mut Output<'a>, function: Op<'a>) -> Result<Op<'a>> {
    bound_name(function).map_or(Ok(function), |name| declare_like(output, function, &name))
}

/// The function called `name`, which is declared with the type and the ABI of `model` if it is new.
fn declare_like<'a>(output: &mut Output<'a>, model: Op<'a>, name: &str) -> Result<Op<'a>> {
    if let Some(existing) = output.lookup(name) {
        return emit::check_stands_in(existing, model).map(|()| existing);
    }
    let top = output.top();
    let declaration = top.declare(name, &[], top.void())?;
    emit::copy_signature(model, declaration);
    Ok(output.add(declaration))
}

/// Turns a direct call of `callee` into an indirect one, which must spell out the ABI itself.
fn call_through<'a>(call: Op<'a>, address: Value<'a>, callee: Op<'a>) {
    if call.attribute("var_callee_type").is_none() {
        copy_attributes(callee, call, &["arg_attrs", "res_attrs"]);
    }
    call.remove_attribute("callee");
    call.set_operand_group(0, &[vec![address], call.operand_group(0)].concat());
}
