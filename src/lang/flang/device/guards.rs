//! Tells the `check` device what the functions of Flang's library read, write and allocate.

use super::short_name;
use crate::{
    Builder, Op, Result, Value,
    language::{Access, CheckedCall, llvm, uses},
};
use melior::ir::{Type, ValueLike, attribute::DenseI64ArrayAttribute, r#type::IntegerType};

/// The size of a descriptor of rank 0.
const HEADER_BYTES: i64 = 24;

/// These functions read a descriptor and not its data, which may be absent from the device, or gone.
const INQUIRIES: [&str; 14] = [
    "ClassIs",
    "CopyAndUpdateDescriptor",
    "DescriptorAt",
    "ExtendsTypeOf",
    "IsAssumedSize",
    "IsContiguous",
    "Lbound",
    "Pointer",
    "PopDescriptor",
    "PushDescriptor",
    "SameTypeAs",
    "Shape",
    "Size",
    "Ubound",
];

/// These functions allocate for the argument at that position, which may describe anything until then.
const ALLOCATIONS: [(&str, usize); 6] = [
    ("AllocatableAllocate", 0),
    ("CopyInAssign", 0),
    ("PointerAllocate", 0),
    ("PopValue", 1),
    ("ShallowCopy", 0),
    ("ValueAt", 2),
];

pub fn guard(call: &mut CheckedCall<'_, '_>) -> Result<()> {
    let name = short_name(call.callee()).to_owned();
    check_texts(call, &name)?;
    guard_descriptors(call, &name)
}

/// Checks the characters that a call is given as an address and a length.
fn check_texts(call: &mut CheckedCall<'_, '_>, name: &str) -> Result<()> {
    let positions: &[(usize, usize)] = match name {
        "ioOutputAscii" | "ioInputAscii" => &[(1, 2)],
        "CharacterCompareScalar1" => &[(0, 2), (1, 3)],
        "Index1" | "Scan1" | "Verify1" => &[(0, 1), (2, 3)],
        "LenTrim1" => &[(0, 1)],
        _ => &[],
    };
    let access = if name == "ioInputAscii" { Access::Write } else { Access::Read };
    for &(address, length) in positions {
        if let (Some(address), Some(length)) =
            (call.op().operand(address), call.op().operand(length))
        {
            call.check(access, address, length, &call.variable_name(address))?;
        }
    }
    Ok(())
}

fn guard_descriptors(call: &mut CheckedCall<'_, '_>, name: &str) -> Result<()> {
    let reads_data = !INQUIRIES.iter().any(|inquiry| name.starts_with(inquiry));
    let may_allocate = reads_data && !name.starts_with("io");
    for (index, argument) in call.op().operands().enumerate() {
        let is_assignment = name.starts_with("Assign") && index < 2;
        let is_item = name.starts_with("io") && name.ends_with("putDescriptor") && index == 1;
        let is_allocated =
            ALLOCATIONS.iter().any(|&(known, at)| at == index && name.starts_with(known));
        if !(is_assignment || is_item || is_allocated || is_descriptor(argument)) {
            continue;
        }
        if reads_data && !is_allocated {
            let is_written = is_assignment && index == 0 || is_item && name.starts_with("ioIn");
            check_described(call, argument, if is_written { Access::Write } else { Access::Read })?;
        }
        if may_allocate || is_allocated {
            let [lowest, bytes] = span(call, call.after(), argument)?;
            call.adopt(lowest, bytes)?;
        }
    }
    Ok(())
}

/// Checks a descriptor, which may be absent, and then the data that it describes.
fn check_described<'a>(
    call: &mut CheckedCall<'_, 'a>,
    descriptor: Value<'a>,
    access: Access,
) -> Result<()> {
    let (before, name) = (call.before(), described_name(call, descriptor));
    let null = before.op("llvm.mlir.zero").value(descriptor.r#type())?;
    let is_absent = before.op("llvm.icmp").operands(&[descriptor, null]).number("predicate", 0);
    let [none, header] =
        [llvm::constant(&before, 64, 0)?, llvm::constant(&before, 64, HEADER_BYTES)?];
    let choice = [is_absent.value(before.integer_type(1))?, none, header];
    let bytes = before.op("llvm.select").operands(&choice).value(header.r#type())?;
    call.check(Access::Read, descriptor, bytes, &name)?;
    let [lowest, bytes] = span(call, before, descriptor)?;
    call.check(access, lowest, bytes, &name)
}

/// The lowest address and the length of what a descriptor describes.
fn span<'a>(
    call: &mut CheckedCall<'_, 'a>,
    builder: Builder<'a>,
    descriptor: Value<'a>,
) -> Result<[Value<'a>; 2]> {
    let span = Vec::from_iter(call.call_helper(&builder, "span", &[descriptor])?.results());
    let field = |index, r#type| {
        let position = DenseI64ArrayAttribute::new(builder.context(), &[index]);
        builder
            .op("llvm.extractvalue")
            .operands(&span)
            .attribute("position", position)
            .value(r#type)
    };
    Ok([field(0, descriptor.r#type())?, field(1, builder.integer_type(64))?])
}

/// Whether the function allocates or indexes `address` as a descriptor.
pub fn is_descriptor(address: Value<'_>) -> bool {
    let users = uses(address).into_iter().filter(|r#use| r#use.index == 0).map(|r#use| r#use.user);
    let offsets = users.filter(|user| user.name() == "llvm.getelementptr");
    let alloca = Op::defining(address).filter(|op| op.name() == "llvm.alloca");
    let mut types =
        offsets.chain(alloca).filter_map(|op| llvm::type_in(op.attribute("elem_type")?));
    types.any(is_descriptor_type)
}

fn is_descriptor_type(r#type: Type<'_>) -> bool {
    let header = [None, Some(64), Some(32), Some(8), Some(8), Some(8), Some(8)];
    let width = |field| IntegerType::try_from(field).ok().map(|integer| integer.width());
    let fields = llvm::fields(r#type).unwrap_or_default();
    fields.into_iter().map(width).take(header.len()).eq(header)
}

/// A descriptor that was made for the call has no name, but the address that it was made from may.
fn described_name<'a>(call: &CheckedCall<'_, 'a>, descriptor: Value<'a>) -> String {
    let own = call.variable_name(descriptor);
    let stores = uses(descriptor).into_iter().map(|r#use| r#use.user);
    let stored = stores.filter(|op| op.name() == "llvm.store").filter_map(|op| op.operand(0));
    // Flang inserts the address last.
    let inserts = stored.filter_map(Op::defining).filter(|op| op.name() == "llvm.insertvalue");
    let names = inserts.filter_map(|op| Some(call.variable_name(op.operand(1)?)));
    [own].into_iter().chain(names).find(|name| !name.is_empty()).unwrap_or_default()
}
