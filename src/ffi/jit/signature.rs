//! What an exported function takes and returns, kept apart from its context.

use super::{
    Argument,
    argument::{Array, Given},
    result::{Form, Place},
    scalar::Kind,
};
use crate::{
    Error, Result,
    ffi::{
        DataLayout, Op, context, llvm,
        types::{Dimensions, MemRef},
    },
};
use melior::ir::{Type, TypeLike, r#type::FunctionType};
use smallvec::SmallVec;

/// The words of a call's arguments, in a row. The usual number of them takes no allocation.
pub type Words = SmallVec<[u64; 32]>;

pub struct Signature {
    text: String,
    parameters: Vec<(String, Parameter)>,
    pub(super) results: Vec<Parameter>,
    is_supported: bool,
    /// Whether a call goes through MLIR's C interface, and not straight to the function.
    pub(super) has_c_interface: bool,
    /// Whether the results are written as a struct, through a pointer that comes first.
    pub(super) returns_by_address: bool,
}

pub(super) enum Parameter {
    Scalar(Kind),
    Pointer,
    /// A struct of a pointer and a 64-bit length.
    Slice,
    MemRef {
        kind: Kind,
        shape: Dimensions,
        strides: Dimensions,
        offset: Option<i64>,
    },
    Unsupported,
}

impl Signature {
    /// None unless `function`, which is verified, is an exported definition.
    pub fn of(function: Op<'_>) -> Option<Self> {
        let is_exported = function.name() == "func.func"
            && function.attribute("llvm.emit_c_interface").is_some()
            && function.region(0).entry().is_some();
        let r#type = llvm::type_in(function.attribute("function_type").filter(|_| is_exported)?)?;
        Self::of_type(function, r#type)
    }

    /// The signature of the C interface of `function`, which has or had this type.
    pub(super) fn of_type(function: Op<'_>, r#type: Type<'_>) -> Option<Self> {
        let signature = FunctionType::try_from(r#type).ok()?;
        let handle = r#type.context();
        let index = Type::index(context::borrow(&handle));
        // A module's own layout may make `index`, and so each descriptor, narrower than a word.
        let has_words = DataLayout::at(Some(function)).size_of(index) == Some(8);
        let inputs = (0..signature.input_count()).flat_map(|at| signature.input(at));
        let results = (0..signature.result_count()).flat_map(|at| signature.result(at));
        let parameter =
            |one: Type| Parameter::of(one).filter(|_| has_words).unwrap_or(Parameter::Unsupported);
        let parameters = Vec::from_iter(inputs.map(|one| (one.to_string(), parameter(one))));
        Some(Self::new(r#type.to_string(), parameters, results.map(parameter).collect()))
    }

    pub(super) fn new(
        text: String,
        parameters: Vec<(String, Parameter)>,
        results: Vec<Parameter>,
    ) -> Self {
        let is_supported = !parameters.iter().any(|(_, one)| matches!(one, Parameter::Unsupported))
            && !results.iter().any(|one| {
                matches!(one, Parameter::Unsupported | Parameter::Pointer | Parameter::Slice)
            });
        let returns_by_address = results.len() > 1 || results.iter().any(Parameter::is_memref);
        Self { text, parameters, results, is_supported, has_c_interface: true, returns_by_address }
    }

    pub(super) fn parameters(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters.iter().map(|(_, parameter)| parameter)
    }

    /// Checks a call, and adds the words of each argument to `words`.
    pub(super) fn encode(
        &self,
        arguments: &[Argument],
        results: &[Form],
        words: &mut Words,
    ) -> Result<()> {
        let Self { text, parameters, .. } = self;
        if !self.is_supported {
            let message = format!("`{text}` has a type that no Rust value stands for");
            return Err(Error::unsupported(message));
        }
        if arguments.len() != parameters.len() {
            let (wanted, given) = (parameters.len(), arguments.len());
            return Err(Error::invalid(format!("`{text}` takes {wanted} arguments, not {given}")));
        }
        let mut pairs = self.results.iter().zip(results);
        if results.len() != self.results.len() || !pairs.all(|(own, &given)| own.returns(given)) {
            let given = Vec::from_iter(results.iter().map(Form::to_string)).join(", ");
            return Err(Error::invalid(format!("`{text}` does not return `({given})`")));
        }
        for (index, ((name, parameter), argument)) in parameters.iter().zip(arguments).enumerate() {
            parameter.encode(argument, words).map_err(|given| {
                Error::invalid(format!("argument {index} must be a `{name}`, and is {given}"))
            })?;
        }
        Ok(())
    }
}

impl Parameter {
    pub fn of(r#type: Type<'_>) -> Option<Self> {
        let is_pointer = |r#type| llvm::pointer_address_space(r#type) == Some(0);
        let is_length =
            |r#type: Type| r#type.is_integer() && Kind::of(r#type).is_some_and(|it| it.bytes == 8);
        let Some(memref) = MemRef::of(r#type) else {
            return match llvm::fields(r#type).as_deref() {
                Some(&[data, length]) if is_pointer(data) && is_length(length) => Some(Self::Slice),
                _ if is_pointer(r#type) => Some(Self::Pointer),
                _ => Kind::of(r#type).map(Self::Scalar),
            };
        };
        let (strides, offset) = memref.strides_and_offset().filter(|_| memref.space().is_none())?;
        let kind = Kind::of(memref.element())?;
        Some(Self::MemRef { kind, shape: memref.shape(), strides, offset })
    }

    pub fn is_memref(&self) -> bool {
        matches!(self, Self::MemRef { .. })
    }

    /// How many words hold it. A memref has two addresses, an offset, its sizes and its strides.
    pub fn words(&self) -> usize {
        match self {
            Self::MemRef { shape, .. } => 3 + 2 * shape.len(),
            Self::Slice => 2,
            _ => 1,
        }
    }

    fn returns(&self, form: Form) -> bool {
        match self {
            Self::Scalar(kind) => form.place == Place::Register && kind.accepts(form.kind),
            Self::MemRef { kind, .. } => form.place != Place::Register && kind.accepts(form.kind),
            Self::Pointer | Self::Slice | Self::Unsupported => false,
        }
    }

    /// The error says what the argument is.
    fn encode(&self, argument: &Argument, words: &mut Words) -> Result<(), String> {
        match (&argument.given, &argument.shape, self) {
            (Given::Scalar { .. } | Given::Pointer(_), Some(_), _) => {
                return Err("no array, but has a shape".into());
            }
            (&Given::Scalar { kind, word }, _, Self::Scalar(own)) if own.accepts(kind) => {
                words.push(word)
            }
            (Given::Scalar { kind, .. }, ..) => return Err(format!("`{}`", kind.name)),
            (Given::Pointer(address), _, Self::Pointer) => {
                words.push(address.expose_provenance() as u64)
            }
            (Given::Pointer(_), ..) => return Err("a raw pointer".into()),
            (Given::Array(Array { address, extents, .. }), None, Self::Slice)
                if !extents.is_empty() =>
            {
                words.extend([*address as u64, extents[0] as u64])
            }
            (Given::Array(array @ Array { kind, extents, .. }), shape, _) => {
                if let Some(shape) = shape.as_ref().filter(|shape| count(shape) != count(extents)) {
                    return Err(format!("given the shape {shape:?} for its {extents:?}"));
                }
                let shape = shape.as_deref().unwrap_or(extents);
                self.describe(array, shape, words).ok_or_else(|| {
                    format!("a contiguous array of `{}` with the shape {shape:?}", kind.name)
                })?;
            }
        }
        Ok(())
    }

    /// Adds MLIR's descriptor of a row-major array, if this is a memref that can be one.
    fn describe(&self, array: &Array, extents: &[usize], words: &mut Words) -> Option<()> {
        let Self::MemRef { kind, shape, strides, offset } = self else { return None };
        let fits = |fixed: Option<i64>, actual: usize| {
            i64::try_from(actual).is_ok_and(|actual| fixed.unwrap_or(actual) == actual)
        };
        (kind.accepts(array.kind) && shape.len() == extents.len() && fits(*offset, 0))
            .then_some(())?;
        words.extend([array.address as u64, array.address as u64, 0]);
        for (&fixed, &extent) in shape.iter().zip(extents) {
            words.push(fits(fixed, extent).then_some(extent as u64)?);
        }
        for (dimension, &fixed) in strides.iter().enumerate() {
            let step = count(&extents[dimension + 1..])?;
            words.push((fits(fixed, step) || extents.contains(&0)).then_some(step as u64)?);
        }
        Some(())
    }
}

fn count(extents: &[usize]) -> Option<usize> {
    extents.iter().try_fold(1_usize, |count, &extent| count.checked_mul(extent))
}
