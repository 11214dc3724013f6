//! Reads and builds the `llvm` dialect's addresses, memory accesses and aggregates.

use super::{Builder, constant_integer};
use crate::{
    DataLayout, Op, Result, Value,
    ffi::{attribute, llvm},
};
use melior::ir::{Type, TypeLike, ValueLike, attribute::DenseI64ArrayAttribute};

/// This marks, among the constant indices of a `getelementptr`, an index that is an operand.
pub const DYNAMIC_INDEX: i32 = i32::MIN;

/// An aggregate with more parts than this is not taken apart.
const MOST_PARTS: u64 = 256;

/// What one `llvm.getelementptr` adds to its base, in bytes.
pub struct Displacement<'a> {
    pub base: Value<'a>,
    pub constant: i64,
    pub subscripts: Vec<Scaled<'a>>,
}

/// A signed subscript, and the bytes from one element to the next.
pub struct Scaled<'a> {
    pub subscript: Value<'a>,
    pub stride: i64,
}

impl<'a> Displacement<'a> {
    pub fn of(address: Value<'a>, layout: &DataLayout<'a>) -> Option<Self> {
        let op = element_pointer(address)?;
        let (mut operands, mut selected) = (op.operands(), None::<Type>);
        let mut found = Self { base: operands.next()?, constant: 0, subscripts: Vec::new() };
        for index in attribute::i32_array(op.attribute("rawConstantIndices")?) {
            let subscript = if index == DYNAMIC_INDEX { operands.next() } else { None };
            let number = subscript.map_or(Some(index.into()), constant_integer);
            if let Some(fields) = selected.and_then(llvm::fields) {
                let field = usize::try_from(number?).ok()?;
                let offset = *layout.field_offsets(selected?)?.get(field)?;
                found.constant = found.constant.checked_add(offset as i64)?;
                selected = Some(fields[field]);
                continue;
            }
            let pointee = || llvm::type_in(op.attribute("elem_type")?);
            selected = selected.map_or_else(pointee, llvm::array_element);
            let stride = layout.size_of(selected?)? as i64;
            match number {
                Some(it) => found.constant = found.constant.checked_add(it.checked_mul(stride)?)?,
                None => found.subscripts.push(Scaled { subscript: subscript?, stride }),
            }
        }
        Some(found)
    }

    /// Sums the chain of `getelementptr`s that ends in `address`. With none, that is its own base.
    pub fn of_chain(address: Value<'a>, layout: &DataLayout<'a>) -> Self {
        let mut total = Self { base: address, constant: 0, subscripts: Vec::new() };
        // The limit also ends a cycle, which unreachable code may hold.
        for _ in 0..MOST_PARTS {
            let Some(step) = Self::of(total.base, layout) else { break };
            let Some(constant) = total.constant.checked_add(step.constant) else { break };
            (total.base, total.constant) = (step.base, constant);
            total.subscripts.extend(step.subscripts);
        }
        total
    }
}

/// The `llvm.getelementptr` that gives one address.
pub fn element_pointer(address: Value<'_>) -> Option<Op<'_>> {
    let op = Op::defining(address).filter(|op| op.name() == "llvm.getelementptr")?;
    address.r#type().is_llvm_pointer_type().then_some(op)
}

/// The address of a load or a store that is neither volatile nor atomic, and the value that moves.
pub fn plain_access(op: Op<'_>) -> Option<(Value<'_>, Value<'_>)> {
    let parts = match op.name() {
        "llvm.load" => op.operand(0).zip(op.result(0))?,
        "llvm.store" => op.operand(1).zip(op.operand(0))?,
        _ => return None,
    };
    (op.attribute("volatile_").is_none() && op.number("ordering").unwrap_or(0) == 0)
        .then_some(parts)
}

/// How many bytes `op` accesses at each address that it is given, if that is a constant.
pub fn accessed_bytes<'a>(op: Op<'a>, layout: &DataLayout<'a>) -> Option<u64> {
    match op.name() {
        "llvm.intr.memcpy" | "llvm.intr.memmove" | "llvm.intr.memset" => {
            constant_integer(op.operand(2)?)?.try_into().ok()
        }
        _ => layout.size_of(plain_access(op)?.1.r#type()),
    }
}

/// The way to the field that an `llvm.extractvalue` or an `llvm.insertvalue` is about.
pub fn position_of(op: Op<'_>) -> Vec<i64> {
    op.attribute("position").map(attribute::i64_array).unwrap_or_default()
}

/// Whether a value of this type is an `!llvm.ptr`, or a struct or an array with one in it.
pub fn holds_pointer(r#type: Type<'_>) -> bool {
    // A struct may name itself, or name one type very many times.
    let (mut pending, mut seen) = (vec![r#type], Vec::new());
    while let Some(r#type) = pending.pop() {
        if r#type.is_llvm_pointer_type() {
            return true;
        } else if !r#type.is_integer() && !r#type.is_float() && !seen.contains(&r#type) {
            seen.push(r#type);
            pending.extend(llvm::fields(r#type).into_iter().flatten());
            pending.extend(llvm::array_element(r#type));
        }
    }
    false
}

/// The fields of a struct or the elements of a short array, each with its offset.
pub fn parts_of<'a>(r#type: Type<'a>, layout: &DataLayout<'a>) -> Option<Vec<(i64, Type<'a>)>> {
    if let Some(fields) = llvm::fields(r#type) {
        let offsets = layout.field_offsets(r#type)?;
        return Some(offsets.into_iter().map(|offset| offset as i64).zip(fields).collect());
    }
    let element = llvm::array_element(r#type)?;
    let stride = layout.size_of(element)?;
    let count = layout.size_of(r#type)?.checked_div(stride).filter(|&it| it <= MOST_PARTS)?;
    Some((0..count).map(|index| ((index * stride) as i64, element)).collect())
}

/// A part of an aggregate, at any depth.
#[derive(Clone)]
pub struct Leaf<'a> {
    pub position: Vec<i64>,
    pub offset: i64,
    pub r#type: Type<'a>,
}

/// The parts of `whole` that are left once each aggregate for which `splits` holds is taken apart.
/// Returns none if they are too many.
pub fn leaves_of<'a>(
    whole: Type<'a>,
    layout: &DataLayout<'a>,
    splits: impl Fn(Type<'a>) -> bool,
) -> Option<Vec<Leaf<'a>>> {
    let mut leaves = Vec::new();
    let mut pending = vec![Leaf { position: Vec::new(), offset: 0, r#type: whole }];
    while let Some(leaf) = pending.pop() {
        if !is_aggregate(leaf.r#type) || !splits(leaf.r#type) {
            leaves.push(leaf);
            continue;
        }
        for (index, (offset, r#type)) in parts_of(leaf.r#type, layout)?.into_iter().enumerate() {
            let position = [&leaf.position[..], &[index as i64]].concat();
            pending.push(Leaf { position, offset: leaf.offset + offset, r#type });
        }
        if (leaves.len() + pending.len()) as u64 > MOST_PARTS {
            return None;
        }
    }
    leaves.reverse();
    Some(leaves)
}

/// Where the part at `position` starts in a value of the type `whole`.
pub fn offset_at<'a>(
    mut whole: Type<'a>,
    position: &[i64],
    layout: &DataLayout<'a>,
) -> Option<i64> {
    position.iter().try_fold(0, |total, &index| {
        let offset;
        (offset, whole) = *parts_of(whole, layout)?.get(index as usize)?;
        Some(total + offset)
    })
}

pub fn is_aggregate(r#type: Type<'_>) -> bool {
    llvm::fields(r#type).is_some() || llvm::array_element(r#type).is_some()
}

impl<'a> Builder<'a> {
    /// A new `llvm.alloca` of one value.
    pub(crate) fn allocate(&self, r#type: Type<'a>) -> Result<Value<'a>> {
        let alloca = self.op("llvm.alloca").operands(&[self.integer(self.integer_type(64), 1)?]);
        alloca.type_attribute("elem_type", r#type).value(self.acc().llvm_pointer_type())
    }

    /// Loads through an `!llvm.ptr`, or from a memref of rank 0.
    pub(crate) fn load_scalar(&self, variable: Value<'a>, r#type: Type<'a>) -> Result<Value<'a>> {
        let name = if variable.r#type().is_mem_ref() { "memref.load" } else { "llvm.load" };
        self.op(name).operands(&[variable]).value(r#type)
    }

    /// Stores through an `!llvm.ptr`, or to a memref of rank 0.
    pub(crate) fn store_scalar(&self, value: Value<'a>, variable: Value<'a>) -> Result<Op<'a>> {
        let name = if variable.r#type().is_mem_ref() { "memref.store" } else { "llvm.store" };
        self.op(name).operands(&[value, variable]).build()
    }

    /// The `!llvm.ptr` that is a constant number of bytes from `address`.
    pub(crate) fn displace(&self, address: Value<'a>, bytes: i64) -> Result<Value<'a>> {
        if bytes == 0 { Ok(address) } else { self.offset_address(address, self.index(bytes)?) }
    }

    /// Loads a value that may lie at any byte of its variable.
    pub(crate) fn load_at(
        &self,
        base: Value<'a>,
        offset: i64,
        r#type: Type<'a>,
    ) -> Result<Value<'a>> {
        let load = self.op("llvm.load").operands(&[self.displace(base, offset)?]);
        load.number("alignment", 1).value(r#type)
    }

    /// The part of `whole` at `position`, which is `whole` itself if that is empty.
    pub(crate) fn extract_value(
        &self,
        whole: Value<'a>,
        position: &[i64],
        r#type: Type<'a>,
    ) -> Result<Value<'a>> {
        if position.is_empty() {
            return Ok(whole);
        }
        let position = DenseI64ArrayAttribute::new(self.context(), position);
        self.op("llvm.extractvalue")
            .operands(&[whole])
            .attribute("position", position)
            .value(r#type)
    }

    /// `whole` with `part` at `position`, which is `part` itself if that is empty.
    pub(crate) fn insert_value(
        &self,
        whole: Value<'a>,
        position: &[i64],
        part: Value<'a>,
    ) -> Result<Value<'a>> {
        if position.is_empty() {
            return Ok(part);
        }
        let position = DenseI64ArrayAttribute::new(self.context(), position);
        let insertion = self.op("llvm.insertvalue").operands(&[whole, part]);
        insertion.attribute("position", position).value(whole.r#type())
    }
}
