//! Streams and events.

use super::{Out, give, in_context, stream};
use crate::{Event, Result, Status};

const CU_STREAM_NON_BLOCKING: u32 = 1;

export! {
    fn cuStreamCreate(handle: Out<u64>, flags: u32) = in_context(|device| {
        give(handle, device.create_stream(flags & CU_STREAM_NON_BLOCKING == 0).0)
    });
    fn cuStreamDestroy_v2(queue: u64) = in_context(|device| device.destroy_stream(stream(queue)?));
    fn cuStreamSynchronize(queue: u64) = in_context(|device| device.synchronize(stream(queue)?));
    fn cuStreamQuery(queue: u64) = in_context(|device| ready(device.query(stream(queue)?)?));
    fn cuStreamWaitEvent(queue: u64, event: u64, _: u32) = in_context(|device| {
        device.wait_for(stream(queue)?, Event(event))
    });

    fn cuEventCreate(handle: Out<u64>, _: u32) = in_context(|device| {
        give(handle, device.create_event().0)
    });
    fn cuEventDestroy_v2(event: u64) = in_context(|device| device.destroy_event(Event(event)));
    fn cuEventRecord(event: u64, queue: u64) = in_context(|device| {
        device.record(Event(event), stream(queue)?)
    });
    fn cuEventSynchronize(event: u64) = in_context(|device| device.synchronize_event(Event(event)));
    fn cuEventQuery(event: u64) = in_context(|device| ready(device.query_event(Event(event))?));
}

fn ready(is_ready: bool) -> Result {
    if is_ready { Ok(()) } else { Err(Status::NotReady.into()) }
}
