//! Has a failure free the memory that its call has allocated.
//!
//! That is sound only for memory that nothing can reach after the call. So this is an escape
//! analysis, on a graph in which an edge says that one value may carry an address from another. An
//! address escapes if it is stored anywhere but in a variable of the storing function's stack, or is
//! given to code that is not the module's. What escapes is left alone.

use crate::{
    Op, Result, Value,
    abi::Runtime,
    codegen::{
        emit::{self, Llvm},
        host_module::HostModule,
    },
    ffi::{ValueExt, ValueKey},
    ir::integer_width,
};
use melior::ir::{TypeLike, ValueLike};
use rustc_hash::{FxHashMap, FxHashSet};

const ALLOCATORS: [&str; 4] = ["aligned_alloc", "calloc", "malloc", "realloc"];
/// These functions keep no address that they are given. Nor do those of the ABI's table, but for
/// mappings, which a failure ends first.
const BORROWERS: [&str; 6] = ["free", "memcmp", "memrefCopy", "memset", "printf", "realloc"];

/// How a value carries an address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Way {
    /// It is that address, or is computed from it.
    Is,
    /// It leads to stack memory that holds the address.
    Holds,
}

type Node = (ValueKey, Way);

/// A unit attribute for a call that allocates memory which does not escape.
const STAYS: &str = "melior_acc_stays";

/// Marks the allocations that do not escape. This comes ahead of the devices' back ends, since the
/// hooks of `check` are given every address, and would seem to keep them.
pub fn mark(host: &HostModule<'_>) {
    let allocations = calls_of(host, &ALLOCATORS);
    if !allocations.is_empty() {
        let escaped = Graph::of(host).escaped();
        let stays = |call: &Op| call.results().all(|it| !escaped.contains(&(it.key(), Way::Is)));
        for call in allocations.into_iter().filter(stays) {
            call.set_attribute(STAYS, host.acc.own_attribute("unit"));
        }
    }
}

/// Makes the call own each allocation that is marked, until that is freed.
pub fn own(host: &mut HostModule<'_>) -> Result<()> {
    let mut allocations = calls_of(host, &ALLOCATORS);
    allocations.retain(|call| call.attribute(STAYS).is_some());
    if allocations.is_empty() {
        return Ok(());
    }
    let (frees, pointer) = (calls_of(host, &["free", "realloc"]), host.top().pointer());
    let is_address = |value: &Value| value.r#type() == pointer;
    host.declare_external("free", &[pointer], host.top().void())?;
    for call in frees {
        let Some(address) = call.operand(0).filter(is_address) else { continue };
        host.call_runtime(Llvm::before(host.acc, call), Runtime::Disown, &[address])?;
    }
    for call in allocations {
        let Some(address) = call.result(0).filter(is_address) else { continue };
        let at = Llvm(host.acc.after(call));
        host.call_runtime(at, Runtime::Own, &[address, at.address_of("free")?])?;
    }
    Ok(())
}

fn calls_of<'a>(host: &HostModule<'a>, names: &[&str]) -> Vec<Op<'a>> {
    let is_wanted = |&op: &Op| external_callee(host, op).is_some_and(|it| names.contains(&&*it));
    host.op.descendants_where(is_wanted).collect()
}

/// The name of the function that `op` calls, if the module only declares that.
fn external_callee(host: &HostModule<'_>, op: Op<'_>) -> Option<String> {
    let name = op.text("callee").filter(|_| op.name() == "llvm.call")?;
    (!emit::is_defined(host.lookup(&name)?)).then(|| name.into())
}

#[derive(Default)]
struct Graph {
    /// For each node, those whose addresses it may carry.
    sources: FxHashMap<Node, Vec<Node>>,
    escapes: Vec<Node>,
}

impl Graph {
    fn of(host: &HostModule<'_>) -> Self {
        let mut users: FxHashMap<String, Vec<Op>> = FxHashMap::default();
        for op in host.op.descendants() {
            emit::reference(op)
                .inspect(|(_, name)| users.entry(name.to_string()).or_default().push(op));
        }
        let mut graph = Self::default();
        for function in emit::functions(host.op) {
            let users = users.get(&*emit::symbol_name(function)).map_or(&[][..], Vec::as_slice);
            function.walk(|op, _| graph.add(host, op, users));
        }
        graph
    }

    /// `users` are the operations that name the function in which `op` is.
    fn add<'a>(&mut self, host: &HostModule<'a>, op: Op<'a>, users: &[Op<'a>]) {
        let operands = Vec::from_iter(op.operands());
        match (op.name(), &operands[..]) {
            ("llvm.load", &[address]) => op.results().for_each(|value| self.load(address, value)),
            // Nothing can fail after this, which is how a C interface gives its result.
            ("llvm.store", _)
                if users.is_empty() && op.next().is_some_and(|it| it.name() == "llvm.return") => {}
            ("llvm.store", &[value, address]) => {
                self.store(op, value, &[Way::Is, Way::Holds], address)
            }
            (
                "llvm.intr.memcpy" | "llvm.intr.memcpy.inline" | "llvm.intr.memmove",
                &[to, from, ..],
            ) => self.store(op, from, &[Way::Holds], to),
            ("llvm.call", _) => self.call(host, op),
            ("llvm.return", &[value]) => users.iter().for_each(|user| match user.name() {
                "llvm.call" => user.results().for_each(|result| self.flow(value, result)),
                _ => self.escape(value),
            }),
            ("llvm.br" | "llvm.cond_br", _) => {
                // A conditional branch's condition comes first.
                let first = usize::from(op.name() == "llvm.cond_br");
                let arguments = op.successors().flat_map(|block| block.arguments());
                operands[first..].iter().zip(arguments).for_each(|(&from, to)| self.flow(from, to));
            }
            // Without these two, the sizes in a memref's descriptor would count as its address.
            ("llvm.extractvalue", _) if op.results().all(|it| it.r#type().is_integer()) => {}
            ("llvm.insertvalue", &[whole, part]) if part.r#type().is_integer() => {
                self.escape(part);
                op.results().for_each(|result| self.flow(whole, result));
            }
            ("llvm.atomicrmw" | "llvm.cmpxchg", &[address, ref values @ ..]) => {
                values.iter().for_each(|&value| self.escape(value));
                op.results().for_each(|value| self.load(address, value));
            }
            ("llvm.intr.masked.store" | "llvm.intr.masked.scatter", &[value, ..]) => {
                self.escape(value)
            }
            (name, _) if is_opaque(op, name) => {
                operands.iter().for_each(|&value| self.escape(value))
            }
            _ => {
                for result in op.results() {
                    operands.iter().for_each(|&operand| self.flow(operand, result));
                }
            }
        }
    }

    fn call<'a>(&mut self, host: &HostModule<'a>, call: Op<'a>) {
        let callee = call.text("callee");
        let body = callee.as_ref().and_then(|name| emit::body(host.lookup(name)?));
        let mut parameters = body.map(|body| body.arguments()).unwrap_or_default().into_iter();
        let borrows = callee
            .is_some_and(|name| BORROWERS.contains(&&*name) || Runtime::named(&name).is_some());
        for argument in call.operands() {
            match parameters.next() {
                Some(parameter) => self.flow(argument, parameter),
                // The host's address of data is its device address too, where memory is shared.
                None if borrows => call
                    .results()
                    .filter(|_| !is_allocation(call))
                    .for_each(|it| self.flow(argument, it)),
                None => self.escape(argument),
            }
        }
    }

    fn flow(&mut self, from: Value<'_>, to: Value<'_>) {
        if may_carry(from) && may_carry(to) {
            [Way::Is, Way::Holds]
                .into_iter()
                .for_each(|way| self.connect((from.key(), way), (to.key(), way)));
        }
    }

    fn load(&mut self, address: Value<'_>, value: Value<'_>) {
        for way in [Way::Is, Way::Holds].into_iter().filter(|_| may_carry(value)) {
            self.connect((address.key(), Way::Holds), (value.key(), way));
        }
    }

    /// Notes that `op` puts at `address` what `value` carries in `ways`.
    fn store(&mut self, op: Op<'_>, value: Value<'_>, ways: &[Way], mut address: Value<'_>) {
        while let Some(base) = Op::defining(address).filter(|it| it.name() == "llvm.getelementptr")
        {
            address = base.operand(0).expect("it has a base");
        }
        // A team's threads could hand an address to each other through their starter's stack.
        let is_own = |it: Op| it.name() == "llvm.alloca" && it.parent() == op.parent();
        for node in ways.iter().map(|&way| (value.key(), way)) {
            match Op::defining(address).is_some_and(is_own) {
                true => self.connect(node, (address.key(), Way::Holds)),
                false => self.escapes.push(node),
            }
        }
    }

    fn escape(&mut self, value: Value<'_>) {
        self.escapes.extend([Way::Is, Way::Holds].map(|way| (value.key(), way)));
    }

    fn connect(&mut self, from: Node, to: Node) {
        self.sources.entry(to).or_default().push(from);
    }

    fn escaped(mut self) -> FxHashSet<Node> {
        let mut escaped = FxHashSet::default();
        while let Some(node) = self.escapes.pop() {
            if escaped.insert(node) {
                self.escapes.extend(self.sources.remove(&node).unwrap_or_default());
            }
        }
        escaped
    }
}

fn is_allocation(call: Op<'_>) -> bool {
    call.text("callee").is_some_and(|name| ALLOCATORS.contains(&&*name))
}

/// Whether `op` may pass its operands on in a way that is not followed here.
fn is_opaque(op: Op<'_>, name: &str) -> bool {
    matches!(name, "llvm.inline_asm" | "llvm.invoke" | "llvm.call_intrinsic")
        || op.regions().len() > 0
        || op.successors().next().is_some()
}

fn may_carry(value: Value<'_>) -> bool {
    !value.r#type().is_float() && integer_width(value.r#type()).is_none_or(|bits| bits >= 64)
}
