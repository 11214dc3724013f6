//! The routines of `openacc.h` for devices and queues.

use super::{
    ASYNC_SYNC, DEFAULT_QUEUE, init, list_symbols, on_device, on_queue, queue_from, routine,
    set_default_queue, set_device, shutdown,
};
use crate::{
    Device, DeviceType, Queue, Site,
    backend::{self, check::kernel},
    fatal::or_stop,
    select,
};
use std::{
    ffi::{CStr, c_char, c_int},
    ptr,
};

list_symbols![
    acc_get_num_devices,
    acc_set_device_type,
    acc_get_device_type,
    acc_set_device_num,
    acc_get_device_num,
    acc_get_property,
    acc_get_property_string,
    acc_init,
    acc_init_device,
    acc_shutdown,
    acc_shutdown_device,
    acc_async_test,
    acc_async_test_device,
    acc_async_test_all,
    acc_async_test_all_device,
    acc_wait,
    acc_wait_device,
    acc_wait_async,
    acc_wait_device_async,
    acc_wait_all,
    acc_wait_all_device,
    acc_wait_all_async,
    acc_wait_all_device_async,
    acc_wait_any,
    acc_wait_any_device,
    acc_async_wait,
    acc_async_wait_all,
    acc_get_default_async,
    acc_set_default_async,
    acc_on_device,
];

const PROPERTY_MEMORY: c_int = 1;
const PROPERTY_FREE_MEMORY: c_int = 2;
const PROPERTY_SHARED_MEMORY_SUPPORT: c_int = 3;
const PROPERTY_NAME: c_int = 0x10001;
const PROPERTY_VENDOR: c_int = 0x10002;
const PROPERTY_DRIVER: c_int = 0x10003;

/// For the routines that answer, rather than fail, when there is no such device.
fn find(code: c_int, number: c_int) -> Option<&'static Device> {
    let site = Site::new("", "");
    let device_type = select::resolve(site, code).ok()?;
    let is_usable = select::is_usable(device_type) && number == 0;
    is_usable.then(|| or_stop(|| select::usable(site, device_type, number)))
}

#[unsafe(no_mangle)]
extern "C" fn acc_get_num_devices(code: c_int) -> c_int {
    match code {
        select::NOT_HOST => (select::usable_types().count() - 1) as c_int,
        _ => find(code, 0).is_some().into(),
    }
}

#[unsafe(no_mangle)]
extern "C" fn acc_set_device_type(code: c_int) {
    set_device(routine("acc_set_device_type"), code, -1);
}

#[unsafe(no_mangle)]
extern "C" fn acc_get_device_type() -> c_int {
    on_device(|device| Ok(device.device_type() as c_int))
}

#[unsafe(no_mangle)]
extern "C" fn acc_set_device_num(number: c_int, code: c_int) {
    // No type means all types.
    let code = if code == select::NONE { select::CURRENT } else { code };
    set_device(routine("acc_set_device_num"), code, number);
}

#[unsafe(no_mangle)]
extern "C" fn acc_get_device_num(code: c_int) -> c_int {
    find(code, 0).map_or(-1, |_| 0)
}

#[unsafe(no_mangle)]
extern "C" fn acc_get_property(number: c_int, code: c_int, property: c_int) -> usize {
    find(code, number).map_or(0, |device| match property {
        PROPERTY_MEMORY => device.total_memory(),
        PROPERTY_FREE_MEMORY => device.free_memory(),
        PROPERTY_SHARED_MEMORY_SUPPORT => (!device.has_separate_memory()).into(),
        _ => 0,
    })
}

pub fn text_property(number: c_int, code: c_int, property: c_int) -> Option<&'static CStr> {
    let device_type = find(code, number)?.device_type();
    let gpu = backend::identity(device_type);
    match property {
        PROPERTY_NAME => Some(gpu.map_or(device_type.c_name(), |gpu| &gpu.name)),
        PROPERTY_VENDOR => Some(gpu.map_or(c"melior-acc", |gpu| &gpu.vendor)),
        PROPERTY_DRIVER => Some(gpu.map_or(c"melior-acc-runtime", |gpu| &gpu.driver)),
        _ => None,
    }
}

#[unsafe(no_mangle)]
extern "C" fn acc_get_property_string(
    number: c_int,
    code: c_int,
    property: c_int,
) -> *const c_char {
    text_property(number, code, property).map_or(ptr::null(), CStr::as_ptr)
}

#[unsafe(no_mangle)]
extern "C" fn acc_init(code: c_int) {
    init(routine("acc_init"), code, -1);
}

#[unsafe(no_mangle)]
extern "C" fn acc_init_device(number: c_int, code: c_int) {
    init(routine("acc_init_device"), code, number);
}

#[unsafe(no_mangle)]
extern "C" fn acc_shutdown(code: c_int) {
    shutdown(routine("acc_shutdown"), code, -1);
}

#[unsafe(no_mangle)]
extern "C" fn acc_shutdown_device(number: c_int, code: c_int) {
    shutdown(routine("acc_shutdown_device"), code, number);
}

/// Each type has one device, so a routine for a device number checks it and uses the current one.
pub fn require_number(name: &'static str, number: c_int) {
    on_device(|device| select::check_number(routine(name), device.device_type(), number));
}

#[unsafe(no_mangle)]
extern "C" fn acc_async_test(queue: c_int) -> c_int {
    on_queue(routine("acc_async_test"), queue, |device, queue| Ok(device.is_done(queue).into()))
}

#[unsafe(no_mangle)]
extern "C" fn acc_async_test_device(queue: c_int, number: c_int) -> c_int {
    require_number("acc_async_test_device", number);
    acc_async_test(queue)
}

#[unsafe(no_mangle)]
extern "C" fn acc_async_test_all() -> c_int {
    on_device(|device| Ok(device.is_all_done().into()))
}

#[unsafe(no_mangle)]
extern "C" fn acc_async_test_all_device(number: c_int) -> c_int {
    require_number("acc_async_test_all_device", number);
    acc_async_test_all()
}

#[unsafe(no_mangle)]
extern "C" fn acc_wait(awaited: c_int) {
    on_queue(routine("acc_wait"), awaited, |device, awaited| device.wait(Queue::Sync, awaited));
}

#[unsafe(no_mangle)]
extern "C" fn acc_wait_device(awaited: c_int, number: c_int) {
    require_number("acc_wait_device", number);
    acc_wait(awaited);
}

#[unsafe(no_mangle)]
extern "C" fn acc_wait_async(awaited: c_int, queue: c_int) {
    let site = routine("acc_wait_async");
    on_queue(site, queue, |device, queue| device.wait(queue, queue_from(site, awaited.into())?));
}

#[unsafe(no_mangle)]
extern "C" fn acc_wait_device_async(awaited: c_int, queue: c_int, number: c_int) {
    require_number("acc_wait_device_async", number);
    acc_wait_async(awaited, queue);
}

#[unsafe(no_mangle)]
extern "C" fn acc_wait_all() {
    on_device(|device| device.wait_all(Queue::Sync));
}

#[unsafe(no_mangle)]
extern "C" fn acc_wait_all_device(number: c_int) {
    require_number("acc_wait_all_device", number);
    acc_wait_all();
}

#[unsafe(no_mangle)]
extern "C" fn acc_wait_all_async(queue: c_int) {
    on_queue(routine("acc_wait_all_async"), queue, |device, queue| device.wait_all(queue));
}

#[unsafe(no_mangle)]
extern "C" fn acc_wait_all_device_async(queue: c_int, number: c_int) {
    require_number("acc_wait_all_device_async", number);
    acc_wait_all_async(queue);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn acc_wait_any(count: c_int, arguments: *const c_int) -> c_int {
    on_device(|device| {
        // SAFETY: there are `count` arguments.
        let arguments = (0..count).map(|index| unsafe { *arguments.add(index as usize) });
        let queues = arguments.map(|argument| queue_from(routine("acc_wait_any"), argument.into()));
        let index = device.wait_any(&queues.collect::<Result<Vec<_>, _>>()?);
        Ok(index.map_or(-1, |index| index as c_int))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn acc_wait_any_device(
    count: c_int,
    arguments: *const c_int,
    number: c_int,
) -> c_int {
    require_number("acc_wait_any_device", number);
    // SAFETY: the same promise.
    unsafe { acc_wait_any(count, arguments) }
}

#[unsafe(no_mangle)]
extern "C" fn acc_async_wait(awaited: c_int) {
    acc_wait(awaited);
}

#[unsafe(no_mangle)]
extern "C" fn acc_async_wait_all() {
    acc_wait_all();
}

#[unsafe(no_mangle)]
extern "C" fn acc_get_default_async() -> c_int {
    match DEFAULT_QUEUE.get() {
        Queue::Sync => ASYNC_SYNC as c_int,
        Queue::Async(number) => number as c_int,
    }
}

#[unsafe(no_mangle)]
extern "C" fn acc_set_default_async(queue: c_int) {
    set_default_queue(routine("acc_set_default_async"), queue.into());
}

#[unsafe(no_mangle)]
extern "C" fn acc_on_device(code: c_int) -> c_int {
    let here = if kernel::is_running() { DeviceType::Check } else { DeviceType::Host };
    (code == here as c_int || code == select::NOT_HOST && here != DeviceType::Host).into()
}
