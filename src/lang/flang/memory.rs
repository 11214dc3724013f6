//! What Fortran's rules and Flang's operations say of memory.

use super::{designator::DESIGNATE, dialect::Fir, ops::is_variable};
use crate::{
    Behavior, Meaning, MemoryModel, Op, Provenance, Value,
    lang::fortran::{AddressKind, Dialect, Form},
};
use melior::ir::{BlockLike, OperationRef, Type, ValueLike, operation::OperationLike};

/// Routines of Flang's library that have an effect outside their arguments.
const WITH_OUTPUT: [&str; 7] = ["io", "Abort", "Execute", "Exit", "Pause", "Random", "Stop"];

/// Routines of Flang's library that only read their arguments, without the type at a name's end.
const ONLY_READING: &str = "All Any CharacterCompare CharacterCompareScalar Count DotProduct \
    ExtendsTypeOf IAll IAny IParity Index IsContiguous LboundDim LenTrim Maxval Minval Norm Parity \
    PointerIsAssociated PointerIsAssociatedWith Product SameTypeAs Scan Size SizeDim Sum Verify \
    ioOutputAscii ioOutputDescriptor";

pub struct FortranRules;

impl MemoryModel for FortranRules {
    fn behavior<'a>(&self, op: Op<'a>) -> Option<Vec<Behavior<'a>>> {
        let variables = || op.operands().filter(|&operand| is_variable(operand));
        let reads = || variables().map(Behavior::Read);
        let name = op.name().strip_prefix("fir.").or_else(|| op.name().strip_prefix("hlfir."))?;
        Some(match name {
            "call" | "dispatch" => call(op),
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

fn flags_of(op: Op<'_>, attribute: &str) -> impl Fn(&str) -> bool {
    let text = op.attribute(attribute).map(|flags| flags.to_string()).unwrap_or_default();
    move |flag| text.split(['<', '>', ',', ' ']).any(|own| own == flag)
}

fn call(op: Op<'_>) -> Vec<Behavior<'_>> {
    let callee = op.text("callee").unwrap_or_default();
    let routine = callee.strip_prefix("_FortranA").unwrap_or_default();
    let has_output = WITH_OUTPUT.iter().any(|prefix| routine.starts_with(prefix));
    // A pure subroutine may write through the pointers in a record that it is given.
    let is_record =
        |operand: Value| matches!(Fir::form(record_in(operand.r#type())), Form::Record(..));
    let is_pure = flags_of(op, "procedure_attrs")("pure")
        && (op.results().len() > 0 || !op.operands().any(is_record));
    // A string result is written through a hidden argument.
    let is_string = |result: Value| result.r#type().to_string().starts_with("!fir.boxchar");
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

/// Whether `hlfir.yield` gives the left side of an assignment, as in WHERE or FORALL.
fn is_assigned(op: Op<'_>) -> bool {
    const LEFT_SIDE: usize = 1;
    op.parent().is_some_and(|parent| match parent.name() {
        "hlfir.region_assign" => {
            let (op, parent) = (OperationRef::from(op), OperationRef::from(parent));
            op.block().and_then(|block| block.parent_region()) == parent.region(LEFT_SIDE).ok()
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
    let is_shared = is_exclusive && (has("internal_assoc") || has("host_assoc"));
    Some(Provenance::Variable {
        is_exclusive,
        is_read_only: has("parameter") || has("intent_in"),
        shared_name: op.text("uniq_name").filter(|_| is_shared),
    })
}

/// For the address of an allocatable's or a pointer's descriptor, which of the two it is.
fn held_by(variable: Type<'_>) -> Option<AddressKind> {
    let Form::Address(_, held) = Fir::form(variable) else { return None };
    let Form::Descriptor(inner) = sized(Fir::form(held)) else { return None };
    let Form::Address(kind, _) = Fir::form(inner) else { return None };
    Some(kind)
}

fn record_in(mut r#type: Type<'_>) -> Type<'_> {
    while let Form::Address(_, inner) | Form::Descriptor(inner) | Form::Array(inner, _) =
        sized(Fir::form(r#type))
    {
        r#type = inner;
    }
    r#type
}

fn sized(form: Form<'_>) -> Form<'_> {
    match form {
        Form::Unsized(_, form) => *form,
        form => form,
    }
}
