//! What an exported function takes and returns, kept apart from its context.

use super::{Argument, argument::Given, scalar::Kind};
use crate::{
    Error, Result,
    ffi::{
        DataLayout, Op, context, llvm,
        types::{Dimensions, MemRef},
    },
};
use melior::ir::{Type, TypeLike, r#type::FunctionType};

pub struct Signature {
    text: String,
    parameters: Vec<(String, Parameter)>,
    results: Vec<Option<Kind>>,
}

enum Parameter {
    Scalar(Kind),
    Pointer,
    MemRef { kind: Kind, shape: Dimensions, strides: Dimensions, offset: Option<i64> },
    Unsupported,
}

impl Signature {
    /// None unless `function`, which is verified, is an exported definition.
    pub fn of(function: Op<'_>) -> Option<Self> {
        let is_exported = function.name() == "func.func"
            && function.attribute("llvm.emit_c_interface").is_some()
            && function.region(0).entry().is_some();
        let r#type = llvm::type_in(function.attribute("function_type").filter(|_| is_exported)?)?;
        let signature = FunctionType::try_from(r#type).ok()?;
        let handle = r#type.context();
        let index = Type::index(context::borrow(&handle));
        // A module's own layout may make `index`, and so each descriptor, narrower than a word.
        let has_words = DataLayout::at(Some(function)).size_of(index) == Some(8);
        let inputs = (0..signature.input_count()).flat_map(|at| signature.input(at));
        let results = (0..signature.result_count()).flat_map(|at| signature.result(at));
        let parameter = |input: Type| Parameter::of(input).filter(|_| has_words);
        Some(Self {
            text: r#type.to_string(),
            parameters: inputs
                .map(|one| (one.to_string(), parameter(one).unwrap_or(Parameter::Unsupported)))
                .collect(),
            results: results.map(|one| Kind::of(one).filter(|_| has_words)).collect(),
        })
    }

    /// Whether each parameter is a memref.
    pub(super) fn memrefs(&self) -> impl Iterator<Item = bool> {
        self.parameters.iter().map(|(_, one)| matches!(one, Parameter::MemRef { .. }))
    }

    /// Checks a call, and gives the words of each argument.
    pub(super) fn encode(&self, arguments: &[Argument], results: &[Kind]) -> Result<Vec<Vec<u64>>> {
        let Self { text, parameters, .. } = self;
        let is_unsupported = |(_, one): &(_, Parameter)| matches!(one, Parameter::Unsupported);
        if parameters.iter().any(is_unsupported) || self.results.iter().any(Option::is_none) {
            let message = format!("`{text}` has a type that no Rust value stands for");
            return Err(Error::unsupported(message));
        }
        if arguments.len() != parameters.len() {
            let (wanted, given) = (parameters.len(), arguments.len());
            return Err(Error::invalid(format!("`{text}` takes {wanted} arguments, not {given}")));
        }
        let mut pairs = self.results.iter().flatten().zip(results);
        if results.len() != self.results.len() || !pairs.all(|(own, &given)| own.accepts(given)) {
            let given = Vec::from_iter(results.iter().map(|kind| kind.name)).join(", ");
            return Err(Error::invalid(format!("`{text}` does not return `({given})`")));
        }
        let encode = |(index, ((name, parameter), argument)): (_, (&(_, Parameter), _))| {
            parameter.encode(argument).map_err(|given| {
                Error::invalid(format!("argument {index} must be a `{name}`, and is {given}"))
            })
        };
        parameters.iter().zip(arguments).enumerate().map(encode).collect()
    }
}

impl Parameter {
    fn of(r#type: Type<'_>) -> Option<Self> {
        let Some(memref) = MemRef::of(r#type) else {
            let is_pointer = llvm::pointer_address_space(r#type) == Some(0);
            return if is_pointer {
                Some(Self::Pointer)
            } else {
                Kind::of(r#type).map(Self::Scalar)
            };
        };
        let (strides, offset) = memref.strides_and_offset().filter(|_| memref.space().is_none())?;
        let kind = Kind::of(memref.element())?;
        Some(Self::MemRef { kind, shape: memref.shape(), strides, offset })
    }

    /// The error says what the argument is.
    fn encode(&self, argument: &Argument) -> Result<Vec<u64>, String> {
        match (&argument.given, &argument.shape, self) {
            (Given::Scalar { .. } | Given::Pointer(_), Some(_), _) => {
                Err("no array, but has a shape".into())
            }
            (&Given::Scalar { kind, word }, _, Self::Scalar(own)) if own.accepts(kind) => {
                Ok(vec![word])
            }
            (Given::Scalar { kind, .. }, ..) => Err(format!("`{}`", kind.name)),
            (Given::Pointer(address), _, Self::Pointer) => {
                Ok(vec![address.expose_provenance() as u64])
            }
            (Given::Pointer(_), ..) => Err("a raw pointer".into()),
            (Given::Array { kind, address, extents }, shape, _) => {
                let shape = shape.as_ref().unwrap_or(extents);
                if count(shape) != count(extents) {
                    return Err(format!("given the shape {shape:?} for its {extents:?}"));
                }
                self.describe(*kind, address.expose_provenance(), shape).ok_or_else(|| {
                    format!("a contiguous array of `{}` with the shape {shape:?}", kind.name)
                })
            }
        }
    }

    /// MLIR's descriptor of a row-major array, if this is a memref that can be one.
    fn describe(&self, given: Kind, address: usize, extents: &[usize]) -> Option<Vec<u64>> {
        let Self::MemRef { kind, shape, strides, offset } = self else { return None };
        let sizes = extents.iter().map(|&size| size.try_into().ok()).collect::<Option<Vec<_>>>()?;
        let step = |dimension: usize| count(&extents[dimension + 1..])?.try_into().ok();
        let steps = (0..sizes.len()).map(step).collect::<Option<Vec<_>>>()?;
        let allows = |fixed: &[Option<i64>], actual: &[i64]| {
            fixed.len() == actual.len()
                && fixed.iter().zip(actual).all(|(fixed, &one)| fixed.unwrap_or(one) == one)
        };
        let fits = kind.accepts(given)
            && allows(shape, &sizes)
            && (allows(strides, &steps) || sizes.contains(&0))
            && allows(&[*offset], &[0]);
        let numbers = sizes.into_iter().chain(steps).map(i64::cast_unsigned);
        fits.then(|| [address as u64, address as u64, 0].into_iter().chain(numbers).collect())
    }
}

fn count(extents: &[usize]) -> Option<usize> {
    extents.iter().try_fold(1_usize, |count, &extent| count.checked_mul(extent))
}
