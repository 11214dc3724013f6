//! Modules, their kernels, and launches.

use super::{Out, give, give_text, in_context, stream};
use crate::{
    Device, Function, Module, Result, Shape, Status,
    failure::{invalid, lacking},
};
use std::{
    ffi::{CStr, c_char},
    ptr, slice,
};

const CU_JIT_ERROR_LOG_BUFFER: u32 = 5;
const CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES: u32 = 6;
const CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: u32 = 0;
const CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: u32 = 1;
const CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: u32 = 3;
const CU_LAUNCH_PARAM_END: usize = 0;
const CU_LAUNCH_PARAM_BUFFER_POINTER: usize = 1;
const CU_LAUNCH_PARAM_BUFFER_SIZE: usize = 2;

export! {
    fn cuModuleLoadData(handle: Out<u64>, image: *const c_char) = in_context(|device| {
        // SAFETY: the caller's PTX ends in a NUL.
        give(handle, device.load(unsafe { text(image) }?)?.0)
    });
    fn cuModuleLoadDataEx(
        handle: Out<u64>,
        image: *const c_char,
        count: u32,
        options: *const u32,
        values: *mut usize,
    ) = in_context(|device| {
        // SAFETY: the caller's PTX ends in a NUL.
        let loaded = unsafe { text(image) }.and_then(|text| device.load(text));
        if let (Err(failure), 1..) = (&loaded, count as usize) {
            // SAFETY: the caller gives this many options and values, and a log of the size it says.
            unsafe {
                let options = slice::from_raw_parts(options, count as usize);
                write_log(options, slice::from_raw_parts_mut(values, options.len()), &failure.text);
            }
        }
        give(handle, loaded?.0)
    });
    fn cuModuleUnload(module: u64) = in_context(|device| device.unload(Module(module)));
    fn cuModuleGetFunction(
        handle: Out<u64>,
        module: u64,
        name: *const c_char,
    ) = in_context(|device| {
        // SAFETY: the caller's name ends in a NUL.
        give(handle, device.function(Module(module), unsafe { text(name) }?)?.0)
    });
    fn cuModuleGetGlobal_v2(
        address: Out<u64>,
        bytes: Out<u64>,
        module: u64,
        name: *const c_char,
    ) = in_context(|device| {
        // SAFETY: the caller's name ends in a NUL.
        let range = device.variable(Module(module), unsafe { text(name) }?)?;
        // Both results are optional.
        address.map(|address| address.write(range.start));
        bytes.map(|bytes| bytes.write(range.end - range.start));
        Ok(())
    });
    fn cuFuncGetAttribute(value: Out<u32>, which: u32, function: u64) = in_context(|device| {
        give(value, attribute(device, Function(function), which)?)
    });
    fn cuLaunchKernel(
        function: u64,
        grid_x: u32,
        grid_y: u32,
        grid_z: u32,
        block_x: u32,
        block_y: u32,
        block_z: u32,
        shared_bytes: u32,
        queue: u64,
        list: *const *const u8,
        extra: *const usize,
    ) = in_context(|device| {
        let (grid, block) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
        let shape = Shape { grid, block, shared_bytes: shared_bytes as usize };
        // SAFETY: the caller gives the kernel's arguments in one of the two ways.
        let arguments = unsafe { arguments(device, Function(function), list, extra) }?;
        device.launch(stream(queue)?, Function(function), shape, &arguments)
    });
}

/// # Safety
/// The pointer is null, or to bytes that end in a NUL and outlive the result.
unsafe fn text<'a>(start: *const c_char) -> Result<&'a str> {
    if start.is_null() {
        return Err(Status::InvalidValue.because("the text's pointer is null"));
    }
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(start) }.to_str().map_err(|_| invalid("it is not text"))
}

/// # Safety
/// If the options give a buffer for errors and its size, it is that large.
unsafe fn write_log(options: &[u32], values: &mut [usize], text: &str) {
    let index_of = |wanted| options.iter().position(|&option| option == wanted);
    if let Some((buffer, size)) =
        index_of(CU_JIT_ERROR_LOG_BUFFER).zip(index_of(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES))
    {
        let (buffer, capacity) =
            (ptr::with_exposed_provenance_mut(values[buffer]), values[size] as u32);
        // SAFETY: the caller's promise.
        values[size] = unsafe { give_text(buffer, capacity as usize, text) };
    }
}

fn attribute(device: &Device, function: Function, which: u32) -> Result<u32> {
    let (program, kernel) = device.kernel(function)?;
    match which {
        CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK => Ok(kernel.most_threads),
        CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES => Ok(kernel.shared_bytes as u32),
        CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES => {
            Ok(program.functions[kernel.function].frame_bytes as u32)
        }
        _ => Err(lacking(format!("the function's attribute {which}"))),
    }
}

/// # Safety
/// `list` is null or has a pointer to each argument. `extra` is null or as [`buffer`] needs it.
unsafe fn arguments(
    device: &Device,
    function: Function,
    list: *const *const u8,
    extra: *const usize,
) -> Result<Vec<u8>> {
    let (program, kernel) = device.kernel(function)?;
    let function = &program.functions[kernel.function];
    match (list.is_null(), extra.is_null()) {
        (true, true) => Ok(vec![]),
        (false, false) => Err(Status::InvalidValue.because("the arguments are given twice")),
        // SAFETY: the caller's promise.
        (true, false) => unsafe { buffer(extra) },
        (false, true) => {
            let mut bytes = vec![0; function.parameter_bytes()];
            for (index, range) in function.parameters.iter().enumerate() {
                // SAFETY: the caller's promise. An argument is as large as its parameter.
                let argument = unsafe { slice::from_raw_parts(*list.add(index), range.len()) };
                bytes[range.clone()].copy_from_slice(argument);
            }
            Ok(bytes)
        }
    }
}

/// # Safety
/// `extra` has pairs of a marker and a valid pointer, and then the marker for the end.
unsafe fn buffer(mut extra: *const usize) -> Result<Vec<u8>> {
    let (mut start, mut bytes) = (ptr::null::<u8>(), 0);
    // SAFETY: the caller's promise.
    unsafe {
        loop {
            match *extra {
                CU_LAUNCH_PARAM_END if start.is_null() => return Ok(vec![]),
                CU_LAUNCH_PARAM_END => return Ok(slice::from_raw_parts(start, bytes).into()),
                CU_LAUNCH_PARAM_BUFFER_POINTER => {
                    start = ptr::with_exposed_provenance(*extra.add(1))
                }
                CU_LAUNCH_PARAM_BUFFER_SIZE => bytes = *ptr::with_exposed_provenance(*extra.add(1)),
                marker => {
                    return Err(Status::InvalidValue.because(format!("{marker} is no marker")));
                }
            }
            extra = extra.add(2);
        }
    }
}
