//! Typed arrays that live on a device.

use super::{Device, DeviceMemory, Plain};
use crate::{Error, Result, Site};
use std::{fmt, marker::PhantomData};

/// What a [`DeviceArray`] can hold: anything [`Plain`], and `bool`.
///
/// # Safety
/// It has no padding, and [`Self::mend`] makes valid values of any bytes.
pub unsafe trait Storable: Copy + Send + Sync {
    /// Makes valid values of the bytes that a device has left.
    #[doc(hidden)]
    fn mend(_bytes: &mut [u8]) {}
}

// SAFETY: `Plain` promises that any bytes are valid already.
unsafe impl<T: Plain + Send + Sync> Storable for T {}

// SAFETY: a `bool` is one byte, of which only the lowest bit is kept.
unsafe impl Storable for bool {
    fn mend(bytes: &mut [u8]) {
        bytes.iter_mut().for_each(|byte| *byte &= 1);
    }
}

/// An owned, contiguous, row-major array in a device's memory, which is freed on drop.
///
/// ```
/// use melior_acc_runtime::{Device, DeviceType};
///
/// let device = Device::new(DeviceType::Check)?;
/// let matrix = device.upload(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0])?.reshape(&[2, 3])?;
/// assert_eq!(matrix.shape(), [2, 3]);
/// assert_eq!(matrix.to_vec()?[3], 4.0);
/// # Ok::<(), melior_acc_runtime::Error>(())
/// ```
///
/// Reading and dropping an array wait for the work that is on the device's queues.
pub struct DeviceArray<T> {
    memory: DeviceMemory,
    shape: Box<[usize]>,
    elements: PhantomData<T>,
}

impl Device {
    /// A new array of rank 1 that holds a copy of `values`.
    #[track_caller]
    pub fn upload<T: Storable>(&self, values: &[T]) -> Result<DeviceArray<T>> {
        let (site, start, bytes) = (Site::here(""), values.as_ptr() as usize, size_of_val(values));
        let memory = DeviceMemory::new(self, site, bytes)?;
        // SAFETY: the slice is readable, and the memory is as long.
        unsafe { memory.block.send(site, 0, start..start + bytes) }?;
        DeviceArray::from_memory(memory, &[values.len()])
    }
}

impl<T: Storable> DeviceArray<T> {
    /// The array of this shape in `memory`. It is an error unless that takes all the memory.
    #[track_caller]
    pub fn from_memory(memory: DeviceMemory, shape: &[usize]) -> Result<Self> {
        let count = shape.iter().try_fold(1_usize, |count, &extent| count.checked_mul(extent));
        let bytes = memory.host.len();
        if count.and_then(|count| count.checked_mul(size_of::<T>())) != Some(bytes) {
            let count = bytes / size_of::<T>().max(1);
            let message = format!("{count} elements cannot have the shape {shape:?}");
            return Err(Error::invalid(Site::here(""), message));
        }
        Ok(Self { memory, shape: shape.into(), elements: PhantomData })
    }

    /// The same elements with other extents, outermost first. Nothing moves.
    #[track_caller]
    pub fn reshape(self, shape: &[usize]) -> Result<Self> {
        Self::from_memory(self.memory, shape)
    }

    /// A copy of the elements, in row-major order.
    #[track_caller]
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut values = Vec::<T>::with_capacity(self.len());
        let (start, bytes) = (values.as_mut_ptr().cast::<u8>(), self.memory.host.len());
        self.memory.block.settle();
        // SAFETY: the vector has room for all the bytes, which `mend` then makes valid.
        unsafe {
            self.memory.block.fetch(Site::here(""), 0, start as usize..start as usize + bytes)?;
            T::mend(std::slice::from_raw_parts_mut(start, bytes));
            values.set_len(self.len());
        }
        Ok(values)
    }
}

impl<T> DeviceArray<T> {
    /// The extents, outermost first.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// The device that it is on.
    pub fn device(&self) -> &Device {
        self.memory.device()
    }

    /// The device's address of the first element, for other libraries: a `CUdeviceptr` in CUDA's
    /// primary context, or a pointer to OpenCL's shared virtual memory. It holds until the array is
    /// dropped.
    pub fn address(&self) -> *mut T {
        self.memory.block.address as *mut T
    }

    /// The memory, for a [`Call`](crate::Call).
    pub fn memory(&self) -> &DeviceMemory {
        &self.memory
    }
}

impl<T> fmt::Debug for DeviceArray<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = formatter.debug_struct("DeviceArray");
        fields.field("device", &self.device().device_type()).field("shape", &self.shape).finish()
    }
}

impl fmt::Debug for DeviceMemory {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = formatter.debug_struct("DeviceMemory");
        fields.field("device", self.device()).field("bytes", &self.host.len()).finish()
    }
}
