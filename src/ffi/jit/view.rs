//! A memref that a function has returned, and the allocation that it lies in.

use super::argument::Extents;
use smallvec::SmallVec;
use std::{ffi::c_void, iter, mem, ops::Range};

unsafe extern "C" {
    fn free(address: *mut c_void);
}

/// The address of a module's own `free`.
#[derive(Clone, Copy)]
pub struct Free(pub usize);

/// Memory from the module's `malloc`, which is freed on drop.
pub struct Allocation {
    pub address: usize,
    free: Option<Free>,
}

impl Allocation {
    /// # Safety
    /// Nothing else frees the memory, and `free` is the function that does, or else C's.
    pub unsafe fn new(address: usize, free: Option<Free>) -> Self {
        Self { address, free }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        type Function = unsafe extern "C" fn(*mut c_void);
        // SAFETY: the promise that `new` was given.
        unsafe {
            let own = self.free.map(|free| mem::transmute::<usize, Function>(free.0));
            own.unwrap_or(free)(self.address as *mut c_void);
        }
    }
}

/// What MLIR's descriptor says.
pub struct View {
    /// The address that frees it.
    pub allocated: usize,
    first: usize,
    pub shape: Extents,
    /// The length in bytes of each contiguous run of elements.
    run: usize,
    /// The counts and the strides in bytes of the runs, innermost first.
    dimensions: SmallVec<[(usize, isize); 4]>,
}

impl View {
    pub fn new(descriptor: &[u64], element_bytes: usize) -> Self {
        let (sizes, strides) = descriptor[3..].split_at((descriptor.len() - 3) / 2);
        let shape = Extents::from_iter(sizes.iter().map(|&size| size as usize));
        let (mut run, mut dimensions) = (element_bytes, SmallVec::new());
        for (&count, &stride) in shape.iter().zip(strides).rev().filter(|&(&count, _)| count != 1) {
            let stride = (stride as isize).wrapping_mul(element_bytes as isize);
            match dimensions.is_empty() && stride == run as isize {
                true => run *= count,
                false => dimensions.push((count, stride)),
            }
        }
        if shape.contains(&0) {
            (run, dimensions) = (0, SmallVec::new());
        }
        let offset = (descriptor[2] as usize).wrapping_mul(element_bytes);
        let first = (descriptor[1] as usize).wrapping_add(offset);
        Self { allocated: descriptor[0] as usize, first, shape, run, dimensions }
    }

    pub fn is_contiguous(&self) -> bool {
        self.dimensions.is_empty()
    }

    /// The size of all its elements.
    pub fn bytes(&self) -> usize {
        self.dimensions.iter().fold(self.run, |bytes, &(count, _)| bytes * count)
    }

    /// From its lowest byte to its highest.
    pub fn span(&self) -> Range<usize> {
        let reaches =
            || self.dimensions.iter().map(|&(count, stride)| (count as isize - 1) * stride);
        let start = self.first.wrapping_add_signed(reaches().filter(|&it| it < 0).sum());
        start..(self.first + self.run).wrapping_add_signed(reaches().filter(|&it| it > 0).sum())
    }

    /// The contiguous runs of its elements, in row-major order.
    pub fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        let mut subscripts = Extents::from_elem(0, self.dimensions.len());
        let advance = move |&start: &usize| {
            let mut start = start;
            for (subscript, &(count, stride)) in subscripts.iter_mut().zip(&self.dimensions) {
                *subscript = (*subscript + 1) % count;
                if *subscript > 0 {
                    return Some(start.wrapping_add_signed(stride));
                }
                start = start.wrapping_add_signed((1 - count as isize) * stride);
            }
            None
        };
        iter::successors((self.run > 0).then_some(self.first), advance)
            .map(|start| start..start + self.run)
    }
}
