//! What Fortran's rules and Flang's operations say of memory.

use super::{
    designator::DESIGNATE,
    dialect::Fir,
    ops::{carved_byte, is_variable},
};
use crate::{
    Behavior, Meaning, MemoryModel, Op, Provenance, Value, constant_integer,
    lang::fortran::{AddressKind, Dialect, Form, owns_memory},
    language::{bit_width, shims::flang::has_flag, type_name},
};
use melior::ir::{Type, TypeLike, ValueLike};

/// How the names start of the routines in Flang's library that have a state, or reach the system's.
const WITH_STATE: &str = "io Abort Chdir CpuTime DateAndTime Dsecnds Etime Execute Exit FailImage \
    fe Flush Fseek Ftell GetCwd GetEnv GetUnderflow Irand Pause Perror ProgramEnd PutEnv Rand Rename \
    Secnds SetUnderflow ShowDescriptor Signal Sleep Stop SystemClock time Unlink";

/// How the names start of the functions, in C's library and in LLVM, that reach the floating-point
/// environment.
const WITH_MODES: [&str; 5] = ["feget", "feset", "feupdate", "llvm.get.", "llvm.set."];

/// Routines of Flang's library that only read their arguments, without the type at a name's end.
const ONLY_READING: &str = "All Any CharacterCompare CharacterCompareScalar Count DotProduct \
    ExtendsTypeOf IAll IAny IParity Index IsContiguous LboundDim LenTrim Maxval Minval Norm Parity \
    PointerIsAssociated PointerIsAssociatedWith Product SameTypeAs Scan Size SizeDim Sum Verify \
    ioOutputAscii ioOutputDescriptor";

/// A unit attribute for the declaration of a host's variable that an internal procedure is passed as
/// an argument. That may be a private copy, so its name says nothing of its memory.
pub const IS_PASSED: &str = "acc.is_passed";

pub struct FortranRules;

impl MemoryModel for FortranRules {
    fn behavior<'a>(&self, op: Op<'a>) -> Option<Vec<Behavior<'a>>> {
        let variables = || op.operands().filter(|&operand| is_variable(operand));
        let reads = || variables().map(Behavior::Read);
        let name = op.name().strip_prefix("fir.").or_else(|| op.name().strip_prefix("hlfir."))?;
        Some(match name {
            "call" | "dispatch" => call(op),
            "assign" if assigns_plain_records(op) => {
                let source = op.operand(0).filter(|&source| is_variable(source));
                source
                    .map(Behavior::Read)
                    .into_iter()
                    .chain(op.operand(1).map(Behavior::Write))
                    .collect()
            }
            "yield" if is_assigned(op) => variables().map(Behavior::Write).collect(),
            "yield" | "select_case" => reads().collect(),
            "freemem" | "copy_out" | "do_concurrent.loop" => {
                reads().chain(variables().map(Behavior::Write)).collect()
            }
            "do_loop" | "iterate_while" | "do_concurrent" | "region_assign" | "where"
            | "elsewhere" | "forall" | "forall_mask" | "destroy" | "end_associate"
            | "parent_comp" | "use_stmt" => Vec::new(),
            _ => return None,
        })
    }

    fn provenance<'a>(&self, op: Op<'a>) -> Option<Provenance<'a>> {
        match op.name() {
            "hlfir.declare" | "fir.declare" => declaration(op),
            DESIGNATE => Some(Provenance::Field {
                name: op.text("component")?,
                record: record_in(op.operand(0)?.r#type()),
            }),
            "fir.convert" => {
                let byte = carved_byte(op)?;
                let storage = byte.operand(0).filter(|storage| is_bytes(storage.r#type()))?;
                let offset = constant_integer(byte.operand(1)?)?.try_into().ok()?;
                Some(Provenance::Within { storage, offset })
            }
            "fir.load" => {
                let holder = op.operand(0)?;
                match held_by(holder.r#type())? {
                    AddressKind::Heap => Some(Provenance::OwnedBy(holder)),
                    AddressKind::Pointer => Some(Provenance::TargetOf(holder)),
                    AddressKind::Reference => None,
                }
            }
            "hlfir.associate" | "hlfir.eval_in_mem" | "hlfir.forall_index" => {
                Some(Provenance::Temporary)
            }
            _ => None,
        }
    }

    fn meaning<'a>(&self, op: Op<'a>) -> Option<Meaning<'a>> {
        super::meaning::of(op)
    }

    fn owns_data(&self, variable: Type<'_>) -> bool {
        held_by(variable) == Some(AddressKind::Heap)
    }
}

pub fn flags_of(op: Op<'_>, attribute: &str) -> impl Fn(&str) -> bool {
    let flags = op.attribute(attribute);
    move |keyword| flags.is_some_and(|flags| has_flag(flags, keyword))
}

fn call(op: Op<'_>) -> Vec<Behavior<'_>> {
    let callee = op.text("callee").unwrap_or_default();
    let routine = callee.strip_prefix("_FortranA").unwrap_or_default();
    let has_output = WITH_STATE.split_whitespace().any(|start| routine.starts_with(start))
        || WITH_MODES.iter().any(|start| callee.starts_with(start));
    // A pure subroutine may write through the pointers in a record that it is given.
    let is_record =
        |operand: Value| matches!(Fir::form(record_in(operand.r#type())), Form::Record(..));
    let is_pure = flags_of(op, "procedure_attrs")("pure")
        && (op.results().len() > 0 || !op.operands().any(is_record));
    // A string result is written through a hidden argument.
    let is_string = |result: Value| type_name(result.r#type()) == "fir.boxchar";
    let is_function = op.result(0).is_some_and(|result| !is_string(result));
    let call = match is_pure {
        _ if is_function && (is_pure || only_reads(routine)) => Behavior::ReadingCall,
        true => Behavior::PureCall,
        false => Behavior::Call,
    };
    [call].into_iter().chain(has_output.then_some(Behavior::Output)).collect()
}

fn only_reads(routine: &str) -> bool {
    let name = routine.trim_end_matches(|last: char| last.is_ascii_digit() || last == '_');
    let types = ["Integer", "Unsigned", "Real", "Logical"];
    let name = types.iter().find_map(|r#type| name.strip_suffix(r#type)).unwrap_or(name);
    ONLY_READING.split_whitespace().any(|own| own == name)
}

/// Whether `assign` only copies the bits of records. Flang takes each assignment of records to
/// touch all memory, since it may finalize or allocate.
fn assigns_plain_records(assign: Op<'_>) -> bool {
    let is_plain = |variable: Value| {
        let record = record_in(variable.r#type());
        let is_polymorphic = |r#type| matches!(Fir::form(r#type), Form::Unsized(..));
        matches!(Fir::form(record), Form::Record(_))
            && !is_polymorphic(variable.r#type())
            && !owns_memory::<Fir>(record)
            && Fir::type_info(assign, record).is_some_and(|it| it.attribute("no_final").is_some())
    };
    assign.attribute("realloc").is_none() && assign.operand(1).is_some_and(is_plain)
}

/// Whether `hlfir.yield` gives the left side of an assignment, as in WHERE or FORALL.
fn is_assigned(op: Op<'_>) -> bool {
    const LEFT_SIDE: usize = 1;
    op.parent().is_some_and(|parent| match parent.name() {
        "hlfir.region_assign" => {
            op.block().is_some_and(|it| parent.blocks_in(LEFT_SIDE).contains(&it))
        }
        name => name == "hlfir.elemental_addr",
    })
}

fn declaration(op: Op<'_>) -> Option<Provenance<'_>> {
    let has = flags_of(op, "fortran_attrs");
    // A Cray pointer may hold any address, with TARGET or without.
    if has("cray_pointee") {
        return None;
    }
    let is_exclusive = !has("target");
    let is_shared = is_exclusive
        && (has("internal_assoc") || has("host_assoc"))
        && op.attribute(IS_PASSED).is_none();
    Some(Provenance::Variable {
        is_exclusive,
        is_read_only: has("parameter") || has("intent_in"),
        shared_name: op.text("uniq_name").filter(|_| is_shared),
    })
}

/// Whether `variable` is the address of an allocatable's descriptor or of a pointer's.
fn held_by(variable: Type<'_>) -> Option<AddressKind> {
    let Form::Address(_, held) = Fir::form(variable) else { return None };
    let Form::Descriptor(inner) = Fir::form(held).sized() else { return None };
    let Form::Address(kind, _) = Fir::form(inner) else { return None };
    Some(kind)
}

fn is_bytes(storage: Type<'_>) -> bool {
    let Form::Address(_, pointee) = Fir::form(storage) else { return false };
    let Form::Array(element, extents) = Fir::form(pointee) else { return false };
    extents.len() == 1 && element.is_integer() && bit_width(element) == Some(8)
}

fn record_in(mut r#type: Type<'_>) -> Type<'_> {
    while let Form::Address(_, inner) | Form::Descriptor(inner) | Form::Array(inner, _) =
        Fir::form(r#type).sized()
    {
        r#type = inner;
    }
    r#type
}
