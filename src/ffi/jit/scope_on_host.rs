//! Takes the place of `scope` in a build with no run-time library, where all memory is the host's.

use super::{Argument, result::Form};
use crate::{Result, abi::DeviceType};
use std::{borrow::Cow, marker::PhantomData, ops::Range};

#[derive(Clone)]
pub enum Device {}

#[derive(Debug)]
pub enum DeviceMemory {}

pub fn choose<'d>(
    _: Option<&'d Device>,
    _: &[Argument],
    _: &[Form],
    _: &[DeviceType],
) -> Result<Option<Cow<'d, Device>>> {
    Ok(None)
}

pub struct Scope<'s, 'm>(PhantomData<&'s Argument<'m>>);

impl<'s, 'm> Scope<'s, 'm> {
    /// # Safety
    /// It asks for nothing in this build.
    pub unsafe fn begin(
        _: &str,
        _: Option<&Device>,
        _: &'s [Argument<'m>],
        _: &[Form],
        _: bool,
    ) -> Result<Self> {
        Ok(Self(PhantomData))
    }

    pub fn fetch(&self, _: Range<usize>) -> Result<()> {
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        Ok(())
    }
}
