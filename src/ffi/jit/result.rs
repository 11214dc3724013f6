//! Rust's values as results, and who frees a memref that a function returns.

use super::{
    Argument, Scalar, Signature,
    scalar::Kind,
    scope::Scope,
    sealed::Sealed,
    signature::Parameter,
    view::{Allocation, Free, View},
};
use crate::Result;
use smallvec::SmallVec;
use std::{fmt, slice};

/// What MLIR gives a global as the address that would free it.
const GLOBAL: usize = 0xdead_beef;

/// One result: a [`Scalar`], or a memref of them as a `Vec`, a [`HostArray`] or a `DeviceArray`. A
/// `Vec` holds the elements in row-major order, whatever the rank.
pub trait Output: Sealed + Sized {
    #[doc(hidden)]
    const FORM: Form;
    #[doc(hidden)]
    fn take(returned: &mut Returned<'_, '_>) -> Result<Self>;
}

/// What a function returns: `()`, an [`Output`], or a tuple of up to 16.
pub trait Results: Sealed + Sized {
    #[doc(hidden)]
    const FORMS: &[Form];
    #[doc(hidden)]
    fn take_all(returned: &mut Returned<'_, '_>) -> Result<Self>;
}

/// An array in the host's memory, as a result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostArray<T> {
    /// The extents, outermost first.
    pub shape: Vec<usize>,
    /// The elements, in row-major order.
    pub elements: Vec<T>,
}

/// What a Rust type takes as a result.
#[derive(Clone, Copy)]
pub struct Form {
    pub kind: Kind,
    pub place: Place,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Register,
    Host,
    Device,
}

impl fmt::Display for Form {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.place {
            Place::Register => formatter.write_str(self.kind.name),
            Place::Host => write!(formatter, "[{}]", self.kind.name),
            Place::Device => write!(formatter, "DeviceArray<{}>", self.kind.name),
        }
    }
}

impl<T: Output> Results for T {
    const FORMS: &[Form] = &[T::FORM];

    fn take_all(returned: &mut Returned<'_, '_>) -> Result<Self> {
        T::take(returned)
    }
}

impl<T: Scalar> Output for T {
    const FORM: Form = Form { kind: T::KIND, place: Place::Register };

    fn take(returned: &mut Returned<'_, '_>) -> Result<Self> {
        Ok(T::from_bytes(&returned.scalars.pop().expect("the signature was checked")))
    }
}

impl<T: Scalar> Sealed for Vec<T> {}

impl<T: Scalar> Output for Vec<T> {
    const FORM: Form = Form { kind: T::KIND, place: Place::Host };

    fn take(returned: &mut Returned<'_, '_>) -> Result<Self> {
        HostArray::take(returned).map(|array| array.elements)
    }
}

impl<T: Scalar> Sealed for HostArray<T> {}

impl<T: Scalar> Output for HostArray<T> {
    const FORM: Form = Form { kind: T::KIND, place: Place::Host };

    fn take(returned: &mut Returned<'_, '_>) -> Result<Self> {
        let view = returned.next_view();
        returned.scope.fetch(view.span())?;
        let mut elements = Vec::with_capacity(view.bytes() / size_of::<T>());
        for run in view.runs() {
            // SAFETY: `Returned::new` was promised that the memref is live, and it is on the host now.
            let bytes = unsafe { slice::from_raw_parts(run.start as *const u8, run.len()) };
            elements.extend(bytes.chunks_exact(size_of::<T>()).map(T::from_bytes));
        }
        Ok(Self { shape: view.shape.to_vec(), elements })
    }
}

/// The results of a call that are still to be taken. The last of each list is the next.
pub struct Returned<'s, 'm> {
    /// This ends before the allocations are freed, since it may still copy to them.
    pub(super) scope: Scope<'s, 'm>,
    scalars: SmallVec<[[u8; 8]; 4]>,
    views: Vec<View>,
    allocations: Vec<Allocation>,
}

impl<'s, 'm> Returned<'s, 'm> {
    /// Reads C's struct of the results.
    ///
    /// # Safety
    /// A function of this signature has returned `words`. Each memref among them is live, and lies in
    /// one of `arguments`, in a global, or in memory that is the caller's to free.
    #[inline]
    pub(super) unsafe fn new(
        scope: Scope<'s, 'm>,
        signature: &Signature,
        words: &[u64],
        arguments: &[Argument],
        free: Option<Free>,
    ) -> Self {
        let mut returned =
            Self { scope, scalars: SmallVec::new(), views: Vec::new(), allocations: Vec::new() };
        let mut end = 0_usize;
        for result in &signature.results {
            let bytes = if let Parameter::Scalar(kind) = result { kind.bytes } else { 8 };
            let start = end.next_multiple_of(bytes);
            end = start + bytes * result.words();
            if let Parameter::MemRef { kind, .. } = result {
                returned.views.insert(0, View::new(&words[start / 8..end / 8], kind.bytes));
            } else {
                let mut word = words[start / 8].to_ne_bytes();
                word.rotate_left(start % 8);
                returned.scalars.insert(0, word);
            }
        }
        for address in returned.views.iter().map(|view| view.allocated) {
            let is_lent =
                arguments.iter().filter_map(Argument::array).any(|it| it.address == address);
            if address != GLOBAL
                && !is_lent
                && returned.allocations.iter().all(|it| it.address != address)
            {
                // SAFETY: the caller's promise, and each address is taken once.
                returned.allocations.push(unsafe { Allocation::new(address, free) });
            }
        }
        returned
    }

    pub(super) fn next_view(&mut self) -> View {
        self.views.pop().expect("the signature was checked")
    }

    /// Whether `view` is the last result to lie in an allocation that is the caller's.
    pub(super) fn owns(&self, view: &View) -> bool {
        self.allocations.iter().any(|it| it.address == view.allocated)
            && self.views.iter().all(|later| later.allocated != view.allocated)
    }

    /// Takes the allocation of a view that it [owns](Self::owns), which is then not freed with the rest.
    pub(super) fn keep(&mut self, view: &View) -> Option<Allocation> {
        self.allocations.extract_if(.., |it| it.address == view.allocated).next()
    }

    #[inline]
    pub(super) fn finish(self) -> Result<()> {
        self.scope.finish()
    }
}
