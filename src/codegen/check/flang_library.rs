//! Flang's run-time library has no device version, so its callers check what they give it, and
//! adopt what it allocates.

use super::{
    accesses::{Access, Size},
    address,
};
use crate::{
    Op, Result, Value,
    codegen::{emit::Llvm, output::Output},
    ffi::{ValueExt, llvm},
    ir::integer_width,
};
use melior::ir::Type;
use std::borrow::Cow;

/// These read a descriptor and not its data, which may be absent from the device, or gone.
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

/// These allocate for the argument at that position, which may describe anything until then.
const ALLOCATIONS: [(&str, usize); 6] = [
    ("AllocatableAllocate", 0),
    ("CopyInAssign", 0),
    ("PointerAllocate", 0),
    ("PopValue", 1),
    ("ShallowCopy", 0),
    ("ValueAt", 2),
];

/// The name of the library's function that `op` calls, without the prefix.
fn function_name(op: Op<'_>) -> Option<&str> {
    match op.text("callee").filter(|_| op.name() == "llvm.call")? {
        Cow::Borrowed(name) => name.strip_prefix("_FortranA"),
        Cow::Owned(_) => None,
    }
}

/// The characters that a call is given as an address and a length.
pub fn text_accesses(op: Op<'_>) -> impl Iterator<Item = Access<'_>> {
    let name = function_name(op).unwrap_or_default();
    let positions: &[(usize, usize)] = match name {
        "ioOutputAscii" | "ioInputAscii" => &[(1, 2)],
        "CharacterCompareScalar1" => &[(0, 2), (1, 3)],
        "Index1" | "Scan1" | "Verify1" => &[(0, 1), (2, 3)],
        "LenTrim1" => &[(0, 1)],
        _ => &[],
    };
    positions.iter().filter_map(move |&(address, length)| {
        let (address, size) = (op.operand(address)?, Size::of_length(op.operand(length)?));
        Some(Access { op, address, size, is_store: name == "ioInputAscii" })
    })
}

pub fn guard_descriptors<'a>(output: &mut Output<'a>, op: Op<'a>) -> Result<()> {
    let Some(name) = function_name(op) else { return Ok(()) };
    let reads_data = !INQUIRIES.iter().any(|inquiry| name.starts_with(inquiry));
    let may_allocate = reads_data && !name.starts_with("io");
    let (before, after) = (Llvm::before(output.acc, op), Llvm(output.acc.after(op)));
    for (index, argument) in op.operands().enumerate() {
        let is_assignment = name.starts_with("Assign") && index < 2;
        let is_item = name.starts_with("io") && name.ends_with("putDescriptor") && index == 1;
        let is_allocated =
            ALLOCATIONS.iter().any(|&(known, at)| at == index && name.starts_with(known));
        if !(is_assignment || is_item || is_allocated || is_descriptor(argument)) {
            continue;
        }
        if reads_data && !is_allocated {
            let is_store = is_assignment && index == 0 || is_item && name.starts_with("ioIn");
            let site = output.site(before, &described_name(op, argument))?;
            let arguments = [argument, site, before.integer(32, is_store.into())?];
            output.call(before, "macc.check_described", &arguments)?.build()?;
        }
        if may_allocate || is_allocated {
            output.call(after, "macc.adopt_described", &[argument])?.build()?;
        }
    }
    Ok(())
}

/// Whether the function allocates or indexes `address` as a descriptor.
fn is_descriptor(address: Value<'_>) -> bool {
    let users = address.uses().into_iter().filter(|r#use| r#use.index == 0).map(|r#use| r#use.user);
    let offsets = users.filter(|user| user.name() == "llvm.getelementptr");
    let alloca = Op::defining(address).filter(|op| op.name() == "llvm.alloca");
    let mut types =
        offsets.chain(alloca).filter_map(|op| llvm::type_in(op.attribute("elem_type")?));
    types.any(is_descriptor_type)
}

fn is_descriptor_type(r#type: Type<'_>) -> bool {
    let header = [None, Some(64), Some(32), Some(8), Some(8), Some(8), Some(8)];
    let fields = llvm::fields(r#type).unwrap_or_default();
    fields.into_iter().map(integer_width).take(header.len()).eq(header)
}

/// A descriptor that was made for the call has no name, but the address that it was made from may.
fn described_name<'a>(call: Op<'a>, descriptor: Value<'a>) -> String {
    let own = address::variable_name(call, descriptor);
    let stores = descriptor.uses().into_iter().map(|r#use| r#use.user);
    let stored = stores.filter(|op| op.name() == "llvm.store").filter_map(|op| op.operand(0));
    // Flang inserts the address last.
    let inserts = stored.filter_map(Op::defining).filter(|op| op.name() == "llvm.insertvalue");
    let names = inserts.filter_map(|op| Some(address::variable_name(call, op.operand(1)?)));
    [own].into_iter().chain(names).find(|name| !name.is_empty()).unwrap_or_default()
}
