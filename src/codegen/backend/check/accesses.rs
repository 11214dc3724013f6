//! Checks the accesses of one device function, and reaches globals through their mappings.

use super::{Access, Checker, address, library};
use crate::{
    Error, Op, Result, Value,
    abi::Runtime,
    codegen::{
        device::{DeviceCode, Symbol},
        emit::{self, Llvm},
        host_module::HostModule,
    },
    ffi::{Use, ValueExt, ValueKey, llvm},
};
use melior::{
    dialect::llvm::r#type,
    ir::{Type, TypeLike, ValueLike},
};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;

/// Operations that touch memory in ways that are not checked.
const UNCHECKABLE: [&str; 6] = [
    "llvm.intr.vp.load",
    "llvm.intr.vp.store",
    "llvm.intr.experimental.vp.strided.",
    "llvm.intr.matrix.column.major.",
    "llvm.invoke",
    "llvm.blockaddress",
];

#[derive(Clone, Copy)]
pub enum Size<'a> {
    Fixed(u64),
    Computed(Value<'a>),
}

/// One range of memory that an operation accesses.
pub struct Range<'a> {
    pub op: Op<'a>,
    pub address: Value<'a>,
    pub size: Size<'a>,
    pub access: Access,
}

impl<'a> Range<'a> {
    /// Accesses with equal keys share a cache of what was last found valid. An access inside a region
    /// has none, since it may run on another thread.
    fn cache_key(&self) -> Option<(ValueKey, u64, Access)> {
        let Size::Fixed(bytes) = self.size else { return None };
        let key = (address::base(self.address).key(), bytes, self.access);
        is_in_body(self.op).then_some(key)
    }

    pub fn is_surely_valid(&self, host: &HostModule<'a>) -> bool {
        let valid = || address::valid_bytes(host, self.address, self.access).unwrap_or(0);
        matches!(self.size, Size::Fixed(bytes) if bytes <= valid())
    }
}

pub fn check_all<'a>(checker: &mut Checker<'_, 'a>, function: Op<'a>) -> Result<()> {
    let host = &mut *checker.host;
    let ops = function.descendants();
    let mut accesses = Vec::new();
    for &op in &ops {
        accesses.extend(accesses_of(host, checker.code, op)?);
    }
    accesses.retain(|access| !access.is_surely_valid(host));
    let mut slots = FxHashMap::default();
    for key in accesses.iter().filter_map(Range::cache_key) {
        let next = slots.len();
        slots.entry(key).or_insert(next);
    }

    let entry = Llvm::at_entry(host.acc, function);
    let caches_type = r#type::array(r#type::array(entry.0.integer_type(64), 2), slots.len() as u32);
    let caches = if slots.is_empty() { None } else { Some(entry.alloca(caches_type)?) };
    if let Some(caches) = caches {
        let after_frees = ops.iter().filter(|&&op| may_free(op)).map(|&op| host.acc.after(op));
        for at in after_frees.map(Llvm).chain([entry]) {
            let bytes = at.integer(64, slots.len() as i64 * 16)?;
            let clear = at.0.op("llvm.intr.memset").operands(&[caches, at.integer(8, 0)?, bytes]);
            clear.own_attribute("isVolatile", "false").build()?;
        }
    }
    for access in &accesses {
        // A capture's region holds its two operations and nothing else.
        let capture = access.op.parent().filter(|parent| parent.name() == "omp.atomic.capture");
        let at = Llvm::before(host.acc, capture.unwrap_or(access.op));
        let cache = access.cache_key().zip(caches);
        let cache = cache.map(|(key, caches)| at.member(caches, caches_type, slots[&key]));
        let variable = address::variable_name(host.acc, access.op, access.address);
        let arguments = arguments_of_check(host, at, access, &variable)?;
        match cache.transpose()? {
            Some(cache) => {
                checker.helpers.call(host, at, "check_cached", &[&[cache], &arguments[..]].concat())
            }
            None => host.call_runtime(at, Runtime::CheckAccess, &arguments),
        }?;
    }
    ops.iter().try_for_each(|&op| library::guard_call(checker, op))?;
    map_globals(checker.host, Llvm::at_entry(checker.host.acc, function), &ops)?;
    hoist_allocas(checker.host, function)
}

/// Moves the allocations of fixed size to the top of the function.
///
/// An inlined check splits the entry block, and LLVM keeps in registers only what that allocates.
fn hoist_allocas<'a>(host: &HostModule<'a>, function: Op<'a>) -> Result<()> {
    let ops = emit::body(function).into_iter().flat_map(|entry| entry.ops());
    let allocas: Vec<_> = ops.filter(|op| op.name() == "llvm.alloca").collect();
    for op in allocas {
        if let Some(count) = op.operand(0).and_then(address::constant) {
            let at = Llvm::at_entry(host.acc, function);
            Use { user: op, index: 0 }.set(at.integer(64, count as i64)?);
            op.move_to(at.0.position());
        }
    }
    Ok(())
}

fn is_in_body(op: Op<'_>) -> bool {
    op.parent().is_some_and(|parent| parent.name() == "llvm.func")
}

/// A call that is given no address is taken to free nothing, so that `exp` keeps the caches.
fn may_free(op: Op<'_>) -> bool {
    let is_pointer = |value: Value| value.r#type().is_llvm_pointer_type();
    op.name() == "llvm.call" && is_in_body(op) && op.operands().any(is_pointer)
}

fn accesses_of<'a>(
    host: &HostModule<'a>,
    code: &DeviceCode<'a>,
    op: Op<'a>,
) -> Result<Vec<Range<'a>>> {
    let refuse = || {
        let message = format!("the `check` device cannot check `{}`", op.name());
        Error::unsupported(message).at(op.location())
    };
    let operand = |index| op.operand(index).ok_or_else(refuse);
    let sized = |r#type: Option<Type<'a>>| {
        let bytes = r#type.and_then(|r#type| address::access_size(host, r#type));
        bytes.map(Size::Fixed).ok_or_else(refuse)
    };
    let size_of = |value: Value<'a>| sized(Some(value.r#type()));
    let length = || match op.number("len") {
        Some(bytes) => Ok(Size::Fixed(bytes as u64)),
        None => operand(2).map(Size::of_length),
    };
    let range =
        |index, size, access| operand(index).map(|address| Range { op, address, size, access });
    let (read, write) = (
        |index, size| range(index, size, Access::Read),
        |index, size| range(index, size, Access::Write),
    );

    let callee = op.text("callee").filter(|_| op.name() == "llvm.call");
    // An operation, a function of the C library, or an intrinsic such as `llvm.memcpy.p0.p0.i64`.
    let called = callee.as_deref().filter(|_| op.operand_count() >= 3);
    let name = op.name().strip_prefix("llvm.intr.").or_else(|| called?.strip_prefix("llvm."));
    let mut accesses = match name.and_then(|name| name.split('.').next()).or(called) {
        Some("memcpy" | "memmove") => vec![read(1, length()?)?, write(0, length()?)?],
        Some("memset") => vec![write(0, length()?)?],
        _ => Vec::new(),
    };
    match op.name() {
        "llvm.load" => accesses.push(read(0, sized(op.result(0).map(|value| value.r#type()))?)?),
        "llvm.store" => accesses.push(write(1, size_of(operand(0)?)?)?),
        "llvm.atomicrmw" | "llvm.cmpxchg" | "omp.atomic.write" => {
            accesses.push(write(0, size_of(operand(1)?)?)?)
        }
        "omp.atomic.read" => {
            let size = sized(op.attribute("element_type").and_then(llvm::type_in))?;
            accesses.extend([read(0, size)?, write(1, size)?]);
        }
        "omp.atomic.update" => {
            let old = emit::body(op).and_then(|body| body.arguments().pop());
            accesses.push(write(0, size_of(old.ok_or_else(refuse)?)?)?);
        }
        "llvm.call" => {
            // The call itself copies an argument that is passed by value.
            let callee = callee.and_then(|name| code.symbol(host, &name)).map(Symbol::op);
            let by_value = |index| emit::type_passed_by_value(callee?, index);
            for (index, r#type) in (0..op.operand_count()).map(by_value).enumerate() {
                if let Some(r#type) = r#type {
                    accesses.push(read(index, sized(Some(r#type))?)?);
                }
            }
        }
        name if UNCHECKABLE.iter().any(|prefix| name.starts_with(prefix)) => return Err(refuse()),
        _ => {}
    }
    Ok(accesses)
}

impl<'a> Size<'a> {
    pub fn of_length(length: Value<'a>) -> Self {
        address::constant(length).map_or(Self::Computed(length), Self::Fixed)
    }
}

/// Builds the arguments of [`Runtime::CheckAccess`].
pub fn arguments_of_check<'a>(
    host: &mut HostModule<'a>,
    at: Llvm<'a>,
    range: &Range<'a>,
    variable: &str,
) -> Result<[Value<'a>; 4]> {
    let bytes = match range.size {
        Size::Fixed(bytes) => at.integer(64, bytes as i64)?,
        Size::Computed(length) => at.cast("llvm.zext", length, at.0.integer_type(64))?,
    };
    let site = host.site(at, variable)?;
    let address = at.cast("llvm.addrspacecast", range.address, at.pointer())?;
    Ok([address, bytes, site, at.integer(32, (range.access == Access::Write).into())?])
}

/// Makes the function use the device's copy of each global variable. It looks each up once, on entry,
/// since that never fails and a loop is then spared it.
fn map_globals<'a>(host: &mut HostModule<'a>, entry: Llvm<'a>, ops: &[Op<'a>]) -> Result<()> {
    let mut mapped = FxHashMap::default();
    let mut replaced = Vec::new();
    for &op in ops.iter().filter(|op| op.name() == "llvm.mlir.addressof") {
        let symbol = op.text("global_name").unwrap_or_default();
        let is_variable = |global: &Op| {
            global.name() == "llvm.mlir.global"
                && ["constant", "thread_local_"].iter().all(|flag| global.attribute(flag).is_none())
        };
        let Some(global) = host.lookup(&symbol).filter(is_variable) else { continue };
        let result = op.result(0).expect("the operation gives an address");
        if let Entry::Vacant(slot) = mapped.entry(global) {
            let at = Llvm(entry.0.at(op.location())?);
            let bytes = host.size_of_global(global);
            let own = at.0.op(op.name()).symbol("global_name", &symbol).value(result.r#type())?;
            let arguments = [
                at.cast("llvm.addrspacecast", own, at.pointer())?,
                at.integer(64, bytes as i64)?,
                host.site(at, host.acc.source_name(&symbol).unwrap_or_default())?,
            ];
            let call = host.call_runtime(at, Runtime::CheckGlobal, &arguments)?;
            let device = call.result(0).expect("the function returns an address");
            slot.insert(at.cast("llvm.addrspacecast", device, result.r#type())?);
        }
        result.replace_with(mapped[&global]);
        replaced.push(op);
    }
    // One of these may be what `entry` inserts before.
    replaced.into_iter().for_each(Op::erase);
    Ok(())
}
