//! The dialect's types.

use super::wide_records;
use crate::{Acc, DynamicType, Error, ErrorKind, Parameter, Result, lang::fortran::is_number};
use melior::ir::Type;
use rustc_hash::FxHashSet;

/// A type of the dialect, taken apart. Numbers are MLIR's own integer, index, float and complex types.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum FirType<'a> {
    /// `!firlike.ref<T>`: the address of data or of a box.
    Ref(Type<'a>),
    /// `!firlike.heap<T>`: the address of data that was allocated on the heap.
    Heap(Type<'a>),
    /// `!firlike.ptr<T>`: the address of a pointer's target.
    Pointer(Type<'a>),
    /// `!firlike.box<T>`: an address with lower bounds, extents and strides. It holds data, or the
    /// `heap` of an allocatable, or the `ptr` of a pointer.
    Box(Type<'a>),
    /// `!firlike.array<T, [10, -1]>`: a column-major array, with none for a dynamic extent.
    Array(Type<'a>, Vec<Option<i64>>),
    /// `!firlike.record<"name", ["field"], [T]>`.
    Record(String, Vec<(String, Type<'a>)>),
    /// `!firlike.char<10>`: that many bytes of text.
    Character(u32),
    /// `!firlike.logical<4>`: a truth value in 1, 2, 4 or 8 bytes.
    Logical(u8),
    /// `!firlike.shape<2>`: the extents of an array of that rank.
    Shape(u8),
    /// `!firlike.shape_shift<2>`: its lower bounds and extents.
    ShapeShift(u8),
    /// `!firlike.shift<2>`: its lower bounds.
    Shift(u8),
    /// `!firlike.field`: the name of a record's field.
    Field,
}

/// What stands for a dynamic extent in text.
const DYNAMIC: i64 = -1;

/// How deep a type may nest, since types are checked, measured and lowered recursively.
const NESTING_LIMIT: usize = 100;

impl<'a> FirType<'a> {
    /// Returns none for a type of another dialect, and for a malformed one.
    pub fn of(r#type: Type<'a>) -> Option<Self> {
        Self::read_checked(r#type, 0, &mut FxHashSet::default()).ok()?
    }

    /// Fails if the parts do not fit, as in an array of references, or nest more than 100 deep.
    pub fn build(&self, acc: Acc<'a>) -> Result<Type<'a>> {
        use Parameter::{Integer, List, Text, Type};
        let (name, parameters) = match *self {
            Self::Ref(pointee) => ("ref", vec![Type(pointee)]),
            Self::Heap(pointee) => ("heap", vec![Type(pointee)]),
            Self::Pointer(pointee) => ("ptr", vec![Type(pointee)]),
            Self::Box(data) => ("box", vec![Type(data)]),
            Self::Array(element, ref extents) => (
                "array",
                vec![
                    Type(element),
                    List(extents.iter().map(|extent| Integer(extent.unwrap_or(DYNAMIC))).collect()),
                ],
            ),
            Self::Record(ref name, ref fields) => {
                let (names, types) =
                    fields.iter().map(|(name, r#type)| (Text(name.clone()), Type(*r#type))).unzip();
                ("record", vec![Text(name.clone()), List(names), List(types)])
            }
            Self::Character(length) => ("char", vec![Integer(length.into())]),
            Self::Logical(bytes) => ("logical", vec![Integer(bytes.into())]),
            Self::Shape(rank) => ("shape", vec![Integer(rank.into())]),
            Self::ShapeShift(rank) => ("shape_shift", vec![Integer(rank.into())]),
            Self::Shift(rank) => ("shift", vec![Integer(rank.into())]),
            Self::Field => ("field", Vec::new()),
        };
        let built = acc.dynamic_type("firlike", name, &parameters)?;
        Self::read_checked(built, 0, &mut FxHashSet::default())?
            .map(|_| built)
            .ok_or_else(|| malformed(built))
    }

    /// `seen` keeps a type that many fields share to one visit at each depth.
    fn read_checked(
        r#type: Type<'a>,
        depth: usize,
        seen: &mut FxHashSet<(Type<'a>, usize)>,
    ) -> Result<Option<Self>> {
        if depth > NESTING_LIMIT {
            let message = format!("a type is nested more than {NESTING_LIMIT} deep");
            return Err(Error::new(ErrorKind::LimitExceeded, message));
        }
        let Some(parts) = Self::read(r#type) else { return Ok(None) };
        if wide_records::is_known(r#type, depth) {
            return Ok(Some(parts));
        }
        for inner in parts.inner_types() {
            let is_new = !is_number(inner)
                && !wide_records::is_known(inner, depth + 1)
                && seen.insert((inner, depth));
            if is_new && Self::read_checked(inner, depth + 1, seen)?.is_none() {
                return Ok(None);
            }
        }
        let fits = parts.fits_together();
        if fits && let Self::Record(_, fields) = &parts {
            wide_records::remember(r#type, fields, depth);
        }
        Ok(fits.then_some(parts))
    }

    fn inner_types(&self) -> Vec<Type<'a>> {
        match *self {
            Self::Ref(inner)
            | Self::Heap(inner)
            | Self::Pointer(inner)
            | Self::Box(inner)
            | Self::Array(inner, _) => vec![inner],
            Self::Record(_, ref fields) => fields.iter().map(|&(_, field)| field).collect(),
            _ => Vec::new(),
        }
    }

    fn read(r#type: Type<'a>) -> Option<Self> {
        use Parameter::{Integer, List, Text, Type};
        let parts = DynamicType::of(r#type).filter(|parts| parts.dialect == "firlike")?;
        Some(match (&*parts.name, &parts.parameters[..]) {
            ("ref", &[Type(pointee)]) => Self::Ref(pointee),
            ("heap", &[Type(pointee)]) => Self::Heap(pointee),
            ("ptr", &[Type(pointee)]) => Self::Pointer(pointee),
            ("box", &[Type(data)]) => Self::Box(data),
            ("array", [Type(element), List(extents)]) => {
                let extent = |extent: &Parameter| {
                    if let &Integer(extent) = extent {
                        Some((extent != DYNAMIC).then_some(extent))
                    } else {
                        None
                    }
                };
                Self::Array(*element, extents.iter().map(extent).collect::<Option<_>>()?)
            }
            ("record", [Text(name), List(names), List(types)]) if names.len() == types.len() => {
                let field = |field: (&Parameter, &Parameter<'a>)| {
                    if let (Text(name), &Type(r#type)) = field {
                        Some((name.clone(), r#type))
                    } else {
                        None
                    }
                };
                Self::Record(
                    name.clone(),
                    names.iter().zip(types).map(field).collect::<Option<_>>()?,
                )
            }
            ("char", &[Integer(length)]) => Self::Character(length.try_into().ok()?),
            ("logical", &[Integer(bytes)]) => Self::Logical(bytes.try_into().ok()?),
            ("shape", &[Integer(rank)]) => Self::Shape(rank.try_into().ok()?),
            ("shape_shift", &[Integer(rank)]) => Self::ShapeShift(rank.try_into().ok()?),
            ("shift", &[Integer(rank)]) => Self::Shift(rank.try_into().ok()?),
            ("field", []) => Self::Field,
            _ => return None,
        })
    }

    fn fits_together(&self) -> bool {
        let is_data = |inner: Type<'a>| {
            Self::holds(inner, |inner| inner.is_element() || matches!(inner, Self::Array(..)))
        };
        match *self {
            Self::Ref(pointee) => Self::holds(pointee, |inner| !inner.is_synthetic()),
            Self::Heap(data) | Self::Pointer(data) => is_data(data),
            Self::Box(inner) => Self::holds(inner, |inner| {
                !inner.is_synthetic() && !matches!(inner, Self::Ref(_) | Self::Box(_))
            }),
            Self::Array(element, ref extents) => {
                Self::holds(element, Self::is_element)
                    && (1..=u8::MAX.into()).contains(&extents.len())
                    && extents.iter().flatten().all(|&extent| extent >= 0)
            }
            Self::Record(_, ref fields) => {
                let mut names = FxHashSet::default();
                fields.iter().all(|(name, r#type)| {
                    Self::holds(*r#type, Self::has_static_size) && names.insert(name)
                })
            }
            Self::Logical(bytes) => matches!(bytes, 1 | 2 | 4 | 8),
            Self::Shape(rank) | Self::ShapeShift(rank) | Self::Shift(rank) => rank > 0,
            Self::Character(_) | Self::Field => true,
        }
    }

    /// Whether `inner` is a number, or a type of the dialect that `accepts` does. That treats all
    /// records alike.
    pub(super) fn holds(inner: Type<'a>, accepts: impl FnOnce(&Self) -> bool) -> bool {
        if wide_records::is_known(inner, 0) {
            return accepts(&Self::Record(String::new(), Vec::new()));
        }
        is_number(inner) || Self::read(inner).is_some_and(|inner| accepts(&inner))
    }

    fn is_element(&self) -> bool {
        matches!(self, Self::Record(..) | Self::Character(_) | Self::Logical(_))
    }

    fn is_synthetic(&self) -> bool {
        matches!(self, Self::Shape(_) | Self::ShapeShift(_) | Self::Shift(_) | Self::Field)
    }

    pub(super) fn has_static_size(&self) -> bool {
        !self.is_synthetic() && !matches!(self, Self::Array(_, extents) if extents.contains(&None))
    }

    pub(super) fn is_variable(&self) -> bool {
        matches!(self, Self::Ref(_) | Self::Heap(_) | Self::Pointer(_) | Self::Box(_))
    }
}

pub fn malformed(r#type: Type<'_>) -> Error {
    Error::invalid(format!("`{type}` is malformed"))
}

/// What an address points to.
pub fn pointee_of(address: Type<'_>) -> Result<Type<'_>> {
    match FirType::of(address) {
        Some(FirType::Ref(pointee) | FirType::Heap(pointee) | FirType::Pointer(pointee)) => {
            Ok(pointee)
        }
        _ => Err(Error::invalid(format!("`{address}` is no well-formed address"))),
    }
}

/// The array or single element that an address or a box leads to.
pub struct Contents<'a> {
    pub is_boxed: bool,
    pub data: Type<'a>,
    pub element: Type<'a>,
    pub extents: Vec<Option<i64>>,
}

impl<'a> Contents<'a> {
    pub fn of(variable: Type<'a>) -> Result<Self> {
        match FirType::of(variable) {
            Some(FirType::Box(inner)) => {
                Ok(Self { is_boxed: true, ..Self::of_data(pointee_of(inner).unwrap_or(inner)) })
            }
            _ => pointee_of(variable).map(Self::of_data),
        }
    }

    pub fn of_data(data: Type<'a>) -> Self {
        match Some(data).filter(|&data| !wide_records::is_known(data, 0)).and_then(FirType::of) {
            Some(FirType::Array(element, extents)) => {
                Self { is_boxed: false, data, element, extents }
            }
            _ => Self { is_boxed: false, data, element: data, extents: Vec::new() },
        }
    }

    pub fn rank(&self) -> usize {
        self.extents.len()
    }

    /// The number and type of a field, if this is a record that has it.
    pub fn field(&self, name: &str) -> Result<(usize, Type<'a>)> {
        let found = match FirType::of(self.data) {
            Some(FirType::Record(_, fields)) if !self.is_boxed => {
                fields.into_iter().enumerate().find(|(_, field)| field.0 == name)
            }
            _ => return Err(Error::invalid("a field is selected from the address of a record")),
        };
        found
            .map(|(index, (_, r#type))| (index, r#type))
            .ok_or_else(|| Error::invalid(format!("`{}` has no field {name:?}", self.data)))
    }
}
