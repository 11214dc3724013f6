//! The models of Fortran's variables, for any dialect that has addresses and descriptors.
//!
//! `firlike` and Flang's FIR each implement [`Dialect`], and share all the rest. This folder builds
//! no operation of either dialect itself: it asks the `Dialect`.

mod data;
mod dialect;
mod elements;
mod layout;
mod mappable;
mod pointer_like;
mod private;
mod records;
mod storage;

pub use dialect::{AddressKind, Dialect, Form};
pub use layout::{is_number, owns_memory};
#[cfg(feature = "flang")]
pub use {
    data::{Data, address_in},
    layout::Layout,
    records::{for_each_field, for_each_record, has_descriptors},
};

use crate::{Acc, Op, Result, Value};
use melior::ir::Type;
use std::{iter, marker::PhantomData};

/// Both models of all the address and descriptor types of `D`.
struct Model<D>(PhantomData<fn() -> D>);

/// Attaches the models, given one example of each address type and of each descriptor type.
pub fn attach<D: Dialect>(
    acc: Acc<'_>,
    addresses: &[Type<'_>],
    descriptors: &[Type<'_>],
) -> Result<()> {
    addresses
        .iter()
        .try_for_each(|&example| acc.replace_pointer_like(example, Model::<D>(PhantomData)))?;
    addresses
        .iter()
        .chain(descriptors)
        .try_for_each(|&example| acc.replace_mappable(example, Model::<D>(PhantomData)))
}

/// The operations that `variable` comes from as a whole, nearest first.
pub fn definitions<'a>(acc: Acc<'a>, variable: Value<'a>) -> impl Iterator<Item = Op<'a>> {
    let bases = acc.views(variable).take_while(|view| view.is_whole).map(|view| view.base);
    iter::once(variable).chain(bases).filter_map(Op::defining)
}
