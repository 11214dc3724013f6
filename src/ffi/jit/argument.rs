//! Rust's references and tuples as arguments.

use super::{
    Output, Results,
    result::{Form, Returned},
    scalar::Kind,
    scope::DeviceMemory,
    sealed::Sealed,
};
use crate::Result;
use smallvec::{SmallVec, smallvec};
use std::{marker::PhantomData, ptr};

/// The extents of an array, outermost first.
pub type Extents = SmallVec<[usize; 4]>;

/// The arguments of a call. The usual number of them takes no allocation.
pub type List<'m> = SmallVec<[Argument<'m>; 6]>;

/// One argument, made with `from` of a [`Scalar`](super::Scalar), a raw pointer, or a reference to [`Data`] or to a
/// `DeviceArray`.
#[derive(Debug)]
pub struct Argument<'m> {
    pub(super) given: Given<'m>,
    /// What [`Self::shape`] asked for.
    pub(super) shape: Option<Box<[usize]>>,
    memory: PhantomData<&'m mut ()>,
}

#[derive(Debug)]
pub enum Given<'m> {
    Scalar { kind: Kind, word: u64 },
    Pointer(*const ()),
    Array(Array<'m>),
}

#[derive(Debug)]
pub struct Array<'m> {
    pub kind: Kind,
    /// The address that the function is given.
    pub address: usize,
    pub extents: Extents,
    pub is_read_only: bool,
    pub on_device: Option<&'m DeviceMemory>,
}

impl<'m> Argument<'m> {
    pub(super) fn new(given: Given<'m>) -> Self {
        Self { given, shape: None, memory: PhantomData }
    }

    fn on_host<D: Data + ?Sized>(extents: Extents, data: *const D, is_read_only: bool) -> Self {
        let address = data.expose_provenance();
        Self::new(Given::Array(Array {
            kind: D::KIND,
            address,
            extents,
            is_read_only,
            on_device: None,
        }))
    }

    pub(super) fn array(&self) -> Option<&Array<'m>> {
        if let Given::Array(array) = &self.given { Some(array) } else { None }
    }

    pub(super) fn scalar(kind: Kind, word: u64) -> Self {
        Self::new(Given::Scalar { kind, word })
    }

    /// Passes the elements as a row-major array with these extents, outermost first. The call fails
    /// unless that takes all of them.
    #[must_use]
    pub fn shape(self, extents: &[usize]) -> Self {
        Self { shape: Some(extents.into()), ..self }
    }
}

impl<'m, D: Data + ?Sized> From<&'m D> for Argument<'m> {
    fn from(data: &'m D) -> Self {
        Self::on_host(data.extents(), data, true)
    }
}

impl<'m, D: Data + ?Sized> From<&'m mut D> for Argument<'m> {
    fn from(data: &'m mut D) -> Self {
        Self::on_host(data.extents(), ptr::from_mut(data), false)
    }
}

impl<'m, E: Element> From<&'m Vec<E>> for Argument<'m> {
    fn from(data: &'m Vec<E>) -> Self {
        data.as_slice().into()
    }
}

impl<'m, E: Element> From<&'m mut Vec<E>> for Argument<'m> {
    fn from(data: &'m mut Vec<E>) -> Self {
        data.as_mut_slice().into()
    }
}

impl<T> From<*const T> for Argument<'_> {
    fn from(pointer: *const T) -> Self {
        Self::new(Given::Pointer(pointer.cast()))
    }
}

impl<T> From<*mut T> for Argument<'_> {
    fn from(pointer: *mut T) -> Self {
        pointer.cast_const().into()
    }
}

/// What a memref can refer to: an [`Element`], or a slice of them.
pub trait Data: Sealed {
    #[doc(hidden)]
    const KIND: Kind;
    #[doc(hidden)]
    fn extents(&self) -> Extents;
}

/// A [`Scalar`](super::Scalar), or an array of elements, which adds a dimension.
pub trait Element: Data + Sized {
    #[doc(hidden)]
    fn fixed_extents() -> Extents;
}

impl<E: Element> Sealed for [E] {}

impl<E: Element> Data for [E] {
    const KIND: Kind = E::KIND;

    fn extents(&self) -> Extents {
        [self.len()].into_iter().chain(E::fixed_extents()).collect()
    }
}

impl<E: Element, const N: usize> Sealed for [E; N] {}

impl<E: Element, const N: usize> Data for [E; N] {
    const KIND: Kind = E::KIND;

    fn extents(&self) -> Extents {
        Self::fixed_extents()
    }
}

impl<E: Element, const N: usize> Element for [E; N] {
    fn fixed_extents() -> Extents {
        [N].into_iter().chain(E::fixed_extents()).collect()
    }
}

/// The arguments of a call: a tuple of up to 16 values that convert to an [`Argument`], or a `Vec` of
/// those.
pub trait Arguments<'m>: Sealed {
    #[doc(hidden)]
    fn into_list(self) -> List<'m>;
}

impl Sealed for Vec<Argument<'_>> {}

impl<'m> Arguments<'m> for Vec<Argument<'m>> {
    fn into_list(self) -> List<'m> {
        self.into()
    }
}

/// Implements the traits for the tuple of these types, and for each shorter one.
macro_rules! tuples {
    (@one $($type:ident)*) => {
        impl<$($type),*> Sealed for ($($type,)*) {}

        #[allow(non_snake_case)]
        impl<'m, $($type: Into<Argument<'m>>),*> Arguments<'m> for ($($type,)*) {
            fn into_list(self) -> List<'m> {
                let ($($type,)*) = self;
                smallvec![$($type.into()),*]
            }
        }

        #[allow(unused, clippy::unused_unit)]
        impl<$($type: Output),*> Results for ($($type,)*) {
            const FORMS: &[Form] = &[$($type::FORM),*];

            fn take_all(returned: &mut Returned<'_, '_>) -> Result<Self> {
                Ok(($($type::take(returned)?,)*))
            }
        }
    };
    () => { tuples!(@one); };
    ($first:ident $($rest:ident)*) => {
        tuples!(@one $first $($rest)*);
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L M N O P);
