//! Rust's references and tuples as arguments.

use super::{
    Results, Scalar,
    scalar::{Kind, next_field},
    sealed::Sealed,
};
use std::{marker::PhantomData, ptr};

/// One argument, made with `from` of a [`Scalar`], a raw pointer, or a reference to [`Data`].
#[derive(Debug)]
pub struct Argument<'m> {
    pub(super) given: Given,
    /// What [`Self::shape`] asked for.
    pub(super) shape: Option<Vec<usize>>,
    memory: PhantomData<&'m mut ()>,
}

#[derive(Debug)]
pub enum Given {
    Scalar { kind: Kind, word: u64 },
    Pointer(*const ()),
    Array { kind: Kind, address: *const (), extents: Vec<usize> },
}

impl Argument<'_> {
    fn new(given: Given) -> Self {
        Self { given, shape: None, memory: PhantomData }
    }

    pub(super) fn scalar(kind: Kind, word: u64) -> Self {
        Self::new(Given::Scalar { kind, word })
    }

    /// Passes the elements as a row-major array with these extents, outermost first. The call fails
    /// unless that takes all of them.
    #[must_use]
    pub fn shape(self, extents: &[usize]) -> Self {
        Self { shape: Some(extents.to_vec()), ..self }
    }
}

impl<'m, D: Data + ?Sized> From<&'m D> for Argument<'m> {
    fn from(data: &'m D) -> Self {
        let address = ptr::from_ref(data).cast();
        Self::new(Given::Array { kind: D::KIND, address, extents: data.extents() })
    }
}

impl<'m, D: Data + ?Sized> From<&'m mut D> for Argument<'m> {
    fn from(data: &'m mut D) -> Self {
        let extents = data.extents();
        let address = ptr::from_mut(data).cast_const().cast();
        Self::new(Given::Array { kind: D::KIND, address, extents })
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
    fn extents(&self) -> Vec<usize>;
}

/// A [`Scalar`], or an array of elements, which adds a dimension.
pub trait Element: Data + Sized {
    #[doc(hidden)]
    fn fixed_extents() -> Vec<usize>;
}

impl<E: Element> Sealed for [E] {}

impl<E: Element> Data for [E] {
    const KIND: Kind = E::KIND;

    fn extents(&self) -> Vec<usize> {
        [vec![self.len()], E::fixed_extents()].concat()
    }
}

impl<E: Element, const N: usize> Sealed for [E; N] {}

impl<E: Element, const N: usize> Data for [E; N] {
    const KIND: Kind = E::KIND;

    fn extents(&self) -> Vec<usize> {
        Self::fixed_extents()
    }
}

impl<E: Element, const N: usize> Element for [E; N] {
    fn fixed_extents() -> Vec<usize> {
        [vec![N], E::fixed_extents()].concat()
    }
}

/// The arguments of a call: a tuple of up to 16 values that convert to an [`Argument`], or a `Vec` of
/// those.
pub trait Arguments<'m>: Sealed {
    #[doc(hidden)]
    fn into_list(self) -> Vec<Argument<'m>>;
}

impl Sealed for Vec<Argument<'_>> {}

impl<'m> Arguments<'m> for Vec<Argument<'m>> {
    fn into_list(self) -> Self {
        self
    }
}

/// Implements the traits for the tuple of these types, and for each shorter one.
macro_rules! tuples {
    (@one $($type:ident)*) => {
        impl<$($type),*> Sealed for ($($type,)*) {}

        #[allow(non_snake_case)]
        impl<'m, $($type: Into<Argument<'m>>),*> Arguments<'m> for ($($type,)*) {
            fn into_list(self) -> Vec<Argument<'m>> {
                let ($($type,)*) = self;
                vec![$($type.into()),*]
            }
        }

        #[allow(unused, clippy::unused_unit)]
        impl<$($type: Scalar),*> Results for ($($type,)*) {
            const KINDS: &[Kind] = &[$($type::KIND),*];

            fn decode(bytes: &[u8]) -> Self {
                let mut end = 0;
                ($(next_field::<$type>(bytes, &mut end),)*)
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
