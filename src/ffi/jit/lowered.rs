//! The signature of an `llvm.func`, which a front end wrote or a conversion made of a `func.func`.

use super::{
    scalar::Kind,
    signature::{Parameter, Signature},
};
use crate::ffi::{DataLayout, Op, Value, ValueExt, llvm, types::type_name};
use melior::ir::{Type, ValueLike};

/// The attribute in which an exported function keeps its type through the conversion to LLVM.
pub const OWN_TYPE: &str = "melior_acc_signature";

impl Signature {
    /// None unless `function` is a definition. `interface` is its C interface, if it has one.
    pub fn of_llvm(function: Op<'_>, interface: Option<Op<'_>>) -> Option<Self> {
        let (mut inputs, result) = llvm::signature(function)?;
        function.region(0).entry()?;
        if let Some(own) = interface.and(function.attribute(OWN_TYPE)).and_then(llvm::type_in) {
            return Self::of_type(function, own);
        }
        let fields = llvm::fields(result);
        let mut parameters = Vec::from_iter(inputs.iter().map(|&input| parameter(input)));
        if let Some(interface) = interface {
            // Such an interface writes a struct of results through its first argument.
            let arguments = interface.region(0).entry()?.arguments();
            let arguments = arguments.get(usize::from(fields.is_some())..)?;
            inputs = arguments.iter().map(|it| descriptor_at(*it).unwrap_or(it.r#type())).collect();
            let own =
                |it: &Value| descriptor_at(*it).map_or_else(|| parameter(it.r#type()), memref);
            parameters = arguments.iter().map(own).collect();
        }
        let is_void = type_name(result) == "llvm.void";
        let results =
            fields.clone().unwrap_or_else(|| Vec::from_iter((!is_void).then_some(result)));
        let is_plain = fields.as_ref().is_none_or(|it| has_natural_layout(function, result, it));
        let result = |one| if is_plain { scalar(one) } else { Parameter::Unsupported };
        let names = Vec::from_iter(inputs.iter().map(Type::to_string));
        let text = format!(
            "({}) -> ({})",
            names.join(", "),
            Vec::from_iter(results.iter().map(Type::to_string)).join(", ")
        );
        let mut signature = Self::new(
            text,
            names.into_iter().zip(parameters).collect(),
            results.into_iter().map(result).collect(),
        );
        (signature.has_c_interface, signature.returns_by_address) =
            (interface.is_some(), interface.is_some() && fields.is_some());
        Some(signature)
    }
}

/// The `llvm` dialect has no `index`, so its `i64` stands for that too.
fn scalar(r#type: Type<'_>) -> Parameter {
    Kind::of(r#type).map_or(Parameter::Unsupported, |kind| Parameter::Scalar(kind.or_index()))
}

fn parameter(r#type: Type<'_>) -> Parameter {
    match Parameter::of(r#type) {
        Some(Parameter::Scalar(_)) | None => scalar(r#type),
        Some(other) => other,
    }
}

/// Results are read as a struct that is not packed.
fn has_natural_layout<'a>(function: Op<'a>, whole: Type<'a>, fields: &[Type<'a>]) -> bool {
    let layout = DataLayout::at(Some(function));
    let is_aligned = |(offset, &field): (u64, _)| {
        layout.size_of(field).is_some_and(|size| offset.is_multiple_of(size))
    };
    layout
        .field_offsets(whole)
        .is_some_and(|offsets| offsets.into_iter().zip(fields).all(is_aligned))
}

/// The type of the memref's descriptor that a C interface loads through `argument`, if it does.
fn descriptor_at(argument: Value<'_>) -> Option<Type<'_>> {
    let [only] = argument.uses()[..] else { return None };
    Some(only.user.result(0).filter(|_| only.user.name() == "llvm.load")?.r#type())
}

/// A descriptor tells only the rank of its memref.
fn memref(descriptor: Type<'_>) -> Parameter {
    let layout = DataLayout::at(None);
    let fields = llvm::fields(descriptor).unwrap_or_default();
    let is_ranked = matches!(fields[..], [_, data, offset, ..]
        if llvm::pointer_address_space(data) == Some(0) && layout.size_of(offset) == Some(8));
    let rank = fields.get(3).map_or(Some(0), |&sizes| layout.size_of(sizes)).map(|bytes| bytes / 8);
    let Some(rank) = rank.filter(|_| is_ranked) else { return Parameter::Unsupported };
    let unknown = || (0..rank).map(|_| None).collect();
    Parameter::MemRef { kind: Kind::ANY, shape: unknown(), strides: unknown(), offset: None }
}
