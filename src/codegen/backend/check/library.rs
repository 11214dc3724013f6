//! Calls of a language's library, which runs unchecked: its callers check what they give it, and
//! adopt what it allocates.

use super::{
    Checker,
    accesses::{self, Range, Size},
    address,
    helpers::Helpers,
};
use crate::{
    Builder, Error, Op, Result, Value,
    abi::Runtime,
    codegen::{emit::Llvm, host_module::HostModule},
    ir::integer_width,
    model::guard,
};
use melior::ir::{TypeLike, ValueLike};
use std::collections::hash_map::Entry;

/// What is done with memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// The memory is only read.
    Read,
    /// The memory is written, and perhaps read too.
    Write,
}

/// A call of a library's function in the `check` device's code; see
/// [`DeviceLibrary::guard`](crate::language::DeviceLibrary::guard).
///
/// # Errors
///
/// Each method gives [`InvalidArgument`](crate::ErrorKind::InvalidArgument) for a value of the wrong
/// type.
pub struct CheckedCall<'c, 'a> {
    host: &'c mut HostModule<'a>,
    helpers: &'c mut Helpers<'a>,
    op: Op<'a>,
    callee: &'c str,
    after: Builder<'a>,
}

impl<'a> CheckedCall<'_, 'a> {
    /// The `llvm.call`.
    pub fn op(&self) -> Op<'a> {
        self.op
    }

    /// The name of the function that it calls.
    pub fn callee(&self) -> &str {
        self.callee
    }

    /// A builder that inserts ahead of the call. What it builds is not checked.
    pub fn before(&self) -> Builder<'a> {
        self.host.acc.before(self.op)
    }

    /// A builder that inserts after the call, and after what has been inserted there so far.
    pub fn after(&self) -> Builder<'a> {
        self.after
    }

    /// The name of the variable that `address` points into, or an empty string if the IR has none.
    pub fn variable_name(&self, address: Value<'a>) -> String {
        address::variable_name(self.host.acc, self.op, address)
    }

    /// Checks, ahead of the call, that the device has the `bytes` at `address`. Any address is valid
    /// for 0 bytes. A message names the memory `variable`.
    pub fn check(
        &mut self,
        access: Access,
        address: Value<'a>,
        bytes: Value<'a>,
        variable: &str,
    ) -> Result<()> {
        self.check_range(address, bytes)?;
        let range = Range { op: self.op, address, size: Size::of_length(bytes), access };
        if range.is_surely_valid(self.host) {
            return Ok(());
        }
        let at = Llvm(self.before());
        let arguments = accesses::arguments_of_check(self.host, at, &range, variable)?;
        self.host.call_runtime(at, Runtime::CheckAccess, &arguments).map(drop)
    }

    /// Makes the `bytes` at `address` valid on the device after the call, which allocated them with
    /// C's `malloc`. It does nothing to memory that is valid already.
    pub fn adopt(&mut self, address: Value<'a>, bytes: Value<'a>) -> Result<()> {
        self.check_range(address, bytes)?;
        let at = Llvm(self.after);
        let address = at.cast("llvm.addrspacecast", address, at.pointer())?;
        let bytes = at.cast("llvm.zext", bytes, at.0.integer_type(64))?;
        self.host.call_runtime(at, Runtime::CheckAdopt, &[address, bytes]).map(drop)
    }

    /// Calls one of the library's [helpers](crate::language::DeviceLibrary::check_helpers), with
    /// [`Self::before`] or [`Self::after`].
    pub fn call_helper(
        &mut self,
        builder: &Builder<'a>,
        name: &str,
        arguments: &[Value<'a>],
    ) -> Result<Op<'a>> {
        self.host.acc.check_context(builder.location().context(), "builder")?;
        self.helpers.call(self.host, Llvm(*builder), name, arguments)
    }

    fn check_range(&self, address: Value<'a>, bytes: Value<'a>) -> Result<()> {
        [address, bytes].into_iter().try_for_each(|value| self.host.acc.check_value(value))?;
        if address.r#type().is_llvm_pointer_type()
            && integer_width(bytes.r#type()).is_some_and(|bits| bits <= 64)
        {
            return Ok(());
        }
        Err(Error::invalid("memory is given as an `!llvm.ptr` and an integer of at most 64 bits"))
    }
}

/// Lets the library that has the callee of `op` guard that call.
pub fn guard_call<'a>(checker: &mut Checker<'_, 'a>, op: Op<'a>) -> Result<()> {
    let Some(callee) = op.text("callee").filter(|_| op.name() == "llvm.call") else {
        return Ok(());
    };
    let Some((place, library)) = checker.code.libraries.owner_of(&callee) else { return Ok(()) };
    let acc = checker.host.acc;
    let mut run = || {
        let helpers = match checker.library_helpers.entry(place) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                entry.insert(Helpers::parse(acc, guard::catch(|| Ok(library.check_helpers()))?)?)
            }
        };
        let mut call =
            CheckedCall { host: checker.host, helpers, op, callee: &callee, after: acc.after(op) };
        guard::serve(|| library.guard(&mut call))
    };
    run().map_err(|error| {
        error.within(format_args!("cannot guard a call of `{callee}`")).at(op.location())
    })
}
