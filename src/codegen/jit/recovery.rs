//! Prepares a module to return its failures to [`Program::call`](crate::jit::Program::call).
//!
//! [`melior_acc_recovery`] says how that works. The module gets the function that a failure lands
//! in, and tells of each thing that a jump must mind: teams of threads, calls that leave the module,
//! the lock, and memory.

use super::temporaries;
use crate::{
    Acc, Op, Result, Value,
    abi::Runtime,
    codegen::{
        emit::{self, Llvm},
        host_module::HostModule,
    },
    ffi::{Block, symbols::Library},
};
use std::{path::Path, sync::LazyLock};

/// C's own library. Its functions are not announced, which keeps a loop with `sin` in it fast.
static C_LIBRARY: LazyLock<Option<Library>> =
    LazyLock::new(|| Library::load(Path::new("libm.so.6")).ok());

/// The functions of that library that call back, and that must not be left by a jump.
const CALLERS_IN_C: [&str; 4] = ["call_once", "pthread_once", "qsort", "qsort_r"];

/// Returns the name of the landing function, or none if nothing in the module can fail.
/// `is_given` says whether the user has supplied a symbol.
pub fn prepare<'a>(
    acc: Acc<'a>,
    module: Op<'a>,
    is_given: impl Fn(&str) -> bool,
) -> Result<Option<String>> {
    let mut host = HostModule::new(acc, module);
    host.leave_assertions_to_library()?;
    let outward = Vec::from_iter(module.descendants_where(|&op| calls_out(&host, op, &is_given)));
    let may_lack_code = host.lookup(Runtime::LacksDeviceCode.symbol()).is_some();
    if outward.is_empty() && !host.uses_library() && !may_lack_code {
        return Ok(None);
    }
    temporaries::own(&mut host)?;
    outward.into_iter().try_for_each(|call| announce(&mut host, call))?;
    own_lock(&mut host)?;
    for team in module.descendants_where(|op| op.name() == "omp.parallel") {
        if has_no_barrier(team) {
            land_each_thread(&mut host, team)
        } else {
            bar(&mut host, team)
        }?;
    }
    if let Some(function) = host.lookup(Runtime::AwaitTurn.symbol()) {
        // The gang whose turn it is may have failed.
        for pause in emit::calls_of(function, "thrd_yield") {
            host.call_runtime(Llvm::before(acc, pause), Runtime::FollowTeam, &[])?;
        }
    }
    define_landing(&mut host).map(Some)
}

/// Whether `op` calls a function that is not the module's, and that may call compiled code or the
/// run-time library in turn.
fn calls_out(host: &HostModule<'_>, op: Op<'_>, is_given: impl Fn(&str) -> bool) -> bool {
    if op.name() != "llvm.call" {
        return false;
    }
    let Some(name) = op.text("callee") else { return true };
    let is_in_c = || {
        !CALLERS_IN_C.contains(&&*name)
            && C_LIBRARY.as_ref().is_some_and(|library| library.find(&name).is_some())
    };
    let is_harmless = || {
        Runtime::named(&name).is_some()
            || emit::is_intrinsic(&name)
            || name.starts_with("omp_")
            || is_in_c()
    };
    host.lookup(&name).is_some_and(|callee| !emit::is_defined(callee))
        && (is_given(&name) && Runtime::named(&name).is_none() || !is_harmless())
}

fn announce<'a>(host: &mut HostModule<'a>, call: Op<'a>) -> Result<()> {
    let at = Llvm::before(host.acc, call);
    let direct = call.text("callee").map(|name| at.address_of(&name)).transpose()?;
    let callee = direct.or(call.operand(0)).expect("an indirect call takes its callee first");
    host.call_runtime(at, Runtime::EnterCallee, &[callee])?;
    host.call_runtime(Llvm(host.acc.after(call)), Runtime::LeaveCallee, &[]).map(drop)
}

/// Has a failure give up the lock. A thread may take that again while it holds it, and only its
/// outermost hold, whose token is 0, counts.
fn own_lock(host: &mut HostModule<'_>) -> Result<()> {
    let [locks, unlocks] =
        [Runtime::Lock, Runtime::Unlock].map(|function| emit::calls_of(host.op, function.symbol()));
    if locks.len() == 0 {
        return Ok(());
    }
    let (top, release) = (host.top(), host.fresh_name("macc.release_lock"));
    let (_, inside, _) = top.define(&release, &[top.pointer()], top.void())?;
    inside.call(Runtime::Unlock.symbol(), &[inside.integer(64, 0)?]).build()?;
    inside.r#return(&[])?;
    for call in locks.chain(unlocks) {
        let at = Llvm(host.acc.after(call));
        let (token, release) = (call.result(0).or(call.operand(0)), at.address_of(&release)?);
        let token = token.expect("the one gives a token, and the other takes it");
        let hold = at.if_equal([token, at.integer(64, 0)?], release, at.zero(at.pointer())?)?;
        match call.result(0) {
            Some(_) => host.call_runtime(at, Runtime::Own, &[hold, release])?,
            None => host.call_runtime(at, Runtime::Disown, &[hold])?,
        };
    }
    Ok(())
}

/// Whether a thread may leave the team's region early without the others waiting for it.
fn has_no_barrier(team: Op<'_>) -> bool {
    let is_plain = |op: Op| match op.name() {
        "omp.parallel" | "omp.wsloop" if op.attribute("reduction_syms").is_some() => false,
        "omp.wsloop" => op.attribute("nowait").is_some(),
        "omp.parallel" | "omp.loop_nest" | "omp.yield" | "omp.terminator" => true,
        name => !name.starts_with("omp."),
    };
    is_plain(team) && team.descendants().into_iter().all(is_plain)
}

/// Keeps a failure from leaving a team that is the user's own, as it would not leave C's code.
fn bar<'a>(host: &mut HostModule<'a>, team: Op<'a>) -> Result<()> {
    let at = Llvm::before(host.acc, team);
    let foreign = host.declare_runtime(Runtime::EnterCallee)?;
    host.call_runtime(at, Runtime::EnterCallee, &[at.address_of(&emit::symbol_name(foreign))?])?;
    host.call_runtime(Llvm(host.acc.after(team)), Runtime::LeaveCallee, &[]).map(drop)
}

fn land_each_thread<'a>(host: &mut HostModule<'a>, team: Op<'a>) -> Result<()> {
    let acc = host.acc;
    let state = host.ask_runtime(Llvm::before(acc, team), Runtime::BeginTeam, &[])?;
    host.call_runtime(Llvm(acc.after(team)), Runtime::EndTeam, &[state])?;

    let exits = crate::ir::exits_of(team.region(0));
    let at = Llvm::at_entry(acc, team);
    let done = at.new_block();
    host.call_runtime(done, Runtime::LeaveTeam, &[state])?;
    done.0.op("omp.terminator").build()?;
    for exit in exits {
        Llvm::before(acc, exit).0.op("llvm.br").successors(&[done.block()]).build()?;
        exit.erase();
    }
    let at = Llvm::at_entry(acc, team);
    let ask = host.declare_external("omp_get_thread_num", &[], at.0.integer_type(32))?;
    let thread = at.call_function(ask, &[])?.result(0).expect("it gives a number");
    let join = host.call_runtime(at, Runtime::JoinTeam, &[state, thread])?;
    let work = emit::split_after(join);
    let end = Llvm(at.0.moved_to(join.after()));
    set_jump(host, end, join.result(0).expect("it gives a buffer"), [work, done.block()])
}

/// Defines what [`melior_acc_recovery::Land`] describes, and returns its name.
fn define_landing(host: &mut HostModule<'_>) -> Result<String> {
    let (top, name) = (host.top(), host.fresh_name("macc.land"));
    let (function, entry, given) =
        top.define(&name, &[top.pointer(); 3], top.0.integer_type(32))?;
    emit::set_linkage(host.acc, function, emit::EXTERNAL);
    let (work, landed) = (entry.new_block(), entry.new_block());
    work.call_pointer(given[1], &given[2..]).build()?;
    work.r#return(&[work.integer(32, 0)?])?;
    landed.r#return(&[landed.integer(32, 1)?])?;
    set_jump(host, entry, given[0], [work.block(), landed.block()]).map(|()| name)
}

/// Ends a block by going on to `work`, and has a failure come back to go to `landed`.
fn set_jump<'a>(
    host: &mut HostModule<'a>,
    at: Llvm<'a>,
    buffer: Value<'a>,
    [work, landed]: [Block<'a>; 2],
) -> Result<()> {
    let function = host.declare_external("_setjmp", &[at.pointer()], at.0.integer_type(32))?;
    function.set_attribute("passthrough", host.acc.own_attribute(r#"["returns_twice"]"#));
    let status = at.call_function(function, &[buffer])?.result(0).expect("it gives a number");
    at.branch(at.equal(status, at.integer(32, 0)?)?, work, landed)
}
