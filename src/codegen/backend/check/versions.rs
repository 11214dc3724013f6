//! Which function checked code reaches when it names or calls one of the host's.

use super::{Checker, kernels};
use crate::{
    Op, Result, Value,
    abi::Runtime,
    codegen::{
        Scope,
        device::{Kernel, Symbol, debug_info, masked},
        emit::{self, Field::Address, INTERNAL, Llvm},
    },
    ffi::ValueExt,
};
use melior::ir::attribute::StringAttribute;
use rustc_hash::FxHashMap;

/// Turns a function's name into that of its checked version, by which other files call it.
const VERSION_PREFIX: &str = "__macc_check.";

/// The linker gathers here a pair of addresses for each routine: the host's and the checked version.
const ROUTINES_SECTION: &str = "macc_check_routines";

/// What a function or a call may have promised, and the checks break.
pub const PROMISES: [&str; 2] = ["memory_effects", "will_return"];

enum Version<'a> {
    /// The function is called as it is, unchecked.
    Host(Op<'a>),
    Checked(Op<'a>),
    /// `checked` is a weak reference, for which `host` stands in if no file defines it.
    IfLinked {
        checked: Op<'a>,
        host: Op<'a>,
    },
}

pub struct Versions<'a> {
    scope: Scope,
    /// The checked version of each function, or its declaration, by the function's name.
    made: FxHashMap<String, Op<'a>>,
    /// The versions that have no checks yet, each with whether it may keep its debug information.
    unfinished: Vec<(Op<'a>, bool)>,
    /// The name of the resolver for indirect calls with each number of arguments.
    resolvers: FxHashMap<usize, String>,
}

impl<'a> Versions<'a> {
    pub fn new(scope: Scope) -> Self {
        let (made, resolvers) = Default::default();
        Self { scope, made, unfinished: Vec::new(), resolvers }
    }

    /// Returns the name of the kernel's checked version. The host has no other, so this one keeps
    /// the debug information.
    pub fn add_kernel(&mut self, checker: &mut Checker<'_, 'a>, kernel: &Kernel<'a>) -> String {
        emit::symbol_name(self.add_local(checker, kernel.function, true)).into_owned()
    }

    /// Adds the checked version of a routine that other files may call, directly or through a pointer.
    pub fn export(&mut self, checker: &mut Checker<'_, 'a>, routine: Op<'a>) -> Result<()> {
        let (host, name) = (&mut *checker.host, emit::symbol_name(routine));
        let (version, pair) = (format!("{VERSION_PREFIX}{name}"), format!("macc.routine.{name}"));
        [&version, &pair].into_iter().try_for_each(|name| host.claim_name(name).map(drop))?;
        let copy = host.add_copy(routine, &version);
        self.made.insert(name.to_string(), copy);
        self.unfinished.push((copy, false));

        let pair = host.top().define_record(&pair, &[Address(&name), Address(&version)])?;
        let section = StringAttribute::new(host.acc.context(), ROUTINES_SECTION);
        pair.set_attribute("section", section.into());
        // Nothing names the pair, so it would be dropped if it were internal.
        emit::set_linkage(host.acc, pair, emit::WEAK);
        Ok(())
    }

    /// Puts the checks into each version, and makes the versions of all that it reaches.
    pub fn finish(mut self, checker: &mut Checker<'_, 'a>) -> Result<()> {
        while let Some((function, keeps_debug_information)) = self.unfinished.pop() {
            PROMISES.into_iter().for_each(|promise| function.remove_attribute(promise));
            masked::expand_all(checker.host.acc, function)?;
            // The checks name symbols of their own, and erase the addresses of variables.
            let names_function = |&op: &Op<'a>| match emit::reference(op) {
                Some((_, name)) => {
                    !matches!(checker.code.symbol(checker.host, &name), Some(Symbol::Data(_)))
                }
                None => op.name() == "llvm.call",
            };
            let users = function.descendants_where(names_function);
            kernels::instrument(checker, function)?;
            users.into_iter().try_for_each(|op| self.redirect(checker, op))?;
            if !keeps_debug_information {
                debug_info::keep_only_lines(checker.host.acc, function);
            }
        }
        Ok(())
    }

    /// Makes a call, or the address of a function, reach the version for this device.
    fn redirect(&mut self, checker: &mut Checker<'_, 'a>, op: Op<'a>) -> Result<()> {
        let (acc, at) = (checker.host.acc, Llvm::before(checker.host.acc, op));
        let Some((_, name)) = emit::reference(op) else { return self.resolve_callee(checker, op) };
        match self.version_of(checker, &name)? {
            Version::Host(function) => {
                emit::redirect(acc, op, &emit::symbol_name(function));
                return Ok(());
            }
            Version::Checked(function) => emit::redirect(acc, op, &emit::symbol_name(function)),
            version @ Version::IfLinked { host, .. } if op.name() == "llvm.call" => {
                call_through(op, version.address(at)?, host);
            }
            version => {
                op.result(0).expect("it gives an address").replace_with(version.address(at)?);
            }
        }
        PROMISES.into_iter().for_each(|promise| op.remove_attribute(promise));
        Ok(())
    }

    fn version_of(&mut self, checker: &mut Checker<'_, 'a>, name: &str) -> Result<Version<'a>> {
        let symbol = checker.code.symbol(checker.host, name).expect("the module was valid");
        let function = match symbol {
            Symbol::Defined(function) => {
                return Ok(Version::Checked(self.add_local(checker, function, false)));
            }
            Symbol::Provided(host) | Symbol::Data(host) => return Ok(Version::Host(host)),
            Symbol::External(function) => function,
        };
        let (host, name) = (&mut *checker.host, emit::symbol_name(function));
        if let Some(twin) = Runtime::checked_heap_function(&name) {
            // A front end may declare `malloc` with integers of its own, so the twin takes that type.
            let declare = || host.top().declare_like(function, twin.symbol());
            let declaration = host.lookup(twin.symbol()).map_or_else(declare, Ok)?;
            return Ok(Version::Checked(host.add(declaration)));
        }
        if self.scope != Scope::Part {
            return Ok(Version::Host(function));
        }
        let version = format!("{VERSION_PREFIX}{name}");
        if host.claim_name(&version)? {
            let declaration = host.top().declare_like(function, &version)?;
            emit::set_linkage(host.acc, declaration, emit::EXTERN_WEAK);
            self.made.insert(name.to_string(), declaration);
        }
        Ok(Version::IfLinked { checked: self.made[&*name], host: function })
    }

    /// The checked version of a definition, which is added when it is first asked for.
    fn add_local(
        &mut self,
        checker: &mut Checker<'_, 'a>,
        function: Op<'a>,
        keeps_debug_information: bool,
    ) -> Op<'a> {
        let (host, name) = (&mut *checker.host, emit::symbol_name(function));
        *self.made.entry(name.to_string()).or_insert_with(|| {
            let version = host.fresh_name(&format!("{VERSION_PREFIX}{name}"));
            let copy = host.add_copy(function, &version);
            emit::set_linkage(host.acc, copy, INTERNAL);
            copy.set_attribute("visibility_", host.acc.own_attribute("0 : i64"));
            copy.remove_attribute("comdat");
            self.unfinished.push((copy, keeps_debug_information));
            copy
        })
    }

    /// Makes an indirect call reach the checked version of a function that the host pointed it to.
    fn resolve_callee(&mut self, checker: &mut Checker<'_, 'a>, call: Op<'a>) -> Result<()> {
        let mut operands = call.operand_group(0);
        // One resolver for each number of arguments spares copies that the call cannot reach.
        let count = operands.len() - 1;
        if !self.resolvers.contains_key(&count) {
            let resolver = self.define_resolver(checker, count)?;
            self.resolvers.insert(count, resolver);
        }
        let at = Llvm::before(checker.host.acc, call);
        operands[0] = at.call(&self.resolvers[&count], &operands[..1]).value(at.pointer())?;
        call.set_operand_group(0, &operands);
        Ok(())
    }

    /// Defines a function from the host's address of a function with `count` parameters to that of
    /// its checked version, and returns its name.
    fn define_resolver(&mut self, checker: &mut Checker<'_, 'a>, count: usize) -> Result<String> {
        let (top, resolver) = (checker.host.top(), checker.host.fresh_name("macc.resolve"));
        let (_, inside, given) = top.define(&resolver, &[top.pointer()], top.pointer())?;
        let mut found = given[0];
        if self.scope == Scope::Part {
            let search = checker.helpers.call(checker.host, inside, "find_routine", &given)?;
            found = search.result(0).expect("the function returns an address");
        }
        let code = checker.code;
        for name in &code.address_taken {
            if checker.host.lookup(name).and_then(emit::parameter_count) == Some(count) {
                let version = self.version_of(checker, name)?.address(inside)?;
                found = inside.if_equal([given[0], inside.address_of(name)?], version, found)?;
            }
        }
        inside.r#return(&[found]).map(|()| resolver)
    }
}

impl<'a> Version<'a> {
    fn address(&self, at: Llvm<'a>) -> Result<Value<'a>> {
        let address = |function| at.address_of(&emit::symbol_name(function));
        match *self {
            Self::Host(function) | Self::Checked(function) => address(function),
            Self::IfLinked { checked, host } => {
                let checked = address(checked)?;
                at.if_equal([checked, at.zero(at.pointer())?], address(host)?, checked)
            }
        }
    }
}

/// Turns a direct call of `callee` into an indirect one, which must spell out the ABI itself.
fn call_through<'a>(call: Op<'a>, address: Value<'a>, callee: Op<'a>) {
    if call.attribute("var_callee_type").is_none() {
        emit::copy_attributes(callee, call, &["arg_attrs", "res_attrs"]);
    }
    call.remove_attribute("callee");
    call.set_operand_group(0, &[vec![address], call.operand_group(0)].concat());
}
