//! Work is done only when something waits for it.

use crate::{Fixture, assert_fails};
use ptx_interpreter::{Settings, Shape, Status, Stream};

/// Each launch adds one to the first word.
fn counter() -> Fixture {
    Fixture::new(Settings::default(), "", "red.add.u32 [%data], 1;")
}

impl Fixture {
    fn count(&mut self, stream: Stream) {
        self.launch(stream, Shape::new(1, 1));
    }

    fn seen_by(&mut self, stream: Stream) -> u32 {
        self.words(stream).unwrap()[0]
    }
}

#[test]
fn a_stream_does_not_see_anothers_work_until_that_is_waited_for() {
    let mut fixture = counter();
    let [first, second] = [true; 2].map(|is_blocking| fixture.device.create_stream(is_blocking));
    fixture.count(first);
    assert_eq!(fixture.seen_by(second), 0);
    fixture.device.synchronize(first).unwrap();
    assert_eq!(fixture.seen_by(second), 1);
}

#[test]
fn the_default_stream_keeps_order_with_blocking_streams_alone() {
    let mut fixture = counter();
    let [blocking, free] =
        [true, false].map(|is_blocking| fixture.device.create_stream(is_blocking));
    fixture.count(Stream::DEFAULT);
    assert_eq!([fixture.seen_by(free), fixture.seen_by(blocking)], [0, 1]);
    fixture.count(blocking);
    fixture.count(free);
    assert_eq!(fixture.seen_by(Stream::DEFAULT), 2);
    fixture.device.synchronize_all().unwrap();
    assert_eq!(fixture.seen_by(Stream::DEFAULT), 3);
}

#[test]
fn an_event_stands_for_the_work_before_it_was_recorded() {
    let mut fixture = counter();
    let [first, second] = [false; 2].map(|is_blocking| fixture.device.create_stream(is_blocking));
    let event = fixture.device.create_event();
    fixture.count(first);
    fixture.device.record(event, first).unwrap();
    fixture.count(first);
    fixture.device.wait_for(second, event).unwrap();
    fixture.device.record(event, first).unwrap();
    assert_eq!(fixture.seen_by(second), 1);
    fixture.device.synchronize_event(event).unwrap();
    assert_eq!(fixture.seen_by(second), 2);
}

#[test]
fn polling_ends_and_freeing_waits() {
    let mut fixture = counter();
    let [stream, observer] =
        [false; 2].map(|is_blocking| fixture.device.create_stream(is_blocking));
    fixture.count(stream);
    assert_eq!([(); 2].map(|()| fixture.device.query(stream).unwrap()), [false, true]);
    fixture.count(stream);
    fixture.device.destroy_stream(stream).unwrap();
    let other = fixture.device.allocate(1).unwrap();
    assert_eq!(fixture.seen_by(observer), 1);
    fixture.device.free(other).unwrap();
    assert_eq!(fixture.seen_by(observer), 2);
    assert_fails(fixture.device.synchronize(stream), Status::InvalidHandle, "no stream");
}

#[test]
fn an_upload_is_staged_at_once_and_a_download_waits() {
    let Fixture { mut device, data, .. } = counter();
    let mut byte = [5];
    device.upload(Stream::DEFAULT, data, &byte).unwrap();
    byte[0] = 6;
    let pointer = byte.as_mut_ptr();
    // SAFETY: the byte outlives the wait, and the copy runs on this thread, so no read overlaps it.
    unsafe {
        device.download(Stream::DEFAULT, pointer, data, 1).unwrap();
        assert_eq!(pointer.read_volatile(), 6);
        device.synchronize(Stream::DEFAULT).unwrap();
        assert_eq!(pointer.read_volatile(), 5);
    }
}

#[test]
fn bad_arguments_are_refused_and_leave_the_device_usable() {
    let mut fixture = Fixture::new(Settings { memory: 5000, ..Settings::default() }, "", "");
    let Fixture { device, kernel, data } = &mut fixture;
    let (stream, invalid) = (Stream::DEFAULT, Status::InvalidValue);
    assert_eq!(device.available_memory(), 5000 - 4096);
    assert_fails(device.allocate(1000), Status::OutOfMemory, "");
    assert_fails(device.upload(stream, *data + 4090, &[0; 7]), invalid, "past the end");
    assert_fails(device.free(*data + 4), invalid, "not the start");
    assert_fails(
        device.launch(stream, *kernel, Shape::new(1, 1), &[0; 16]),
        invalid,
        "takes 8 bytes",
    );
    for shape in
        [Shape::new(0, 1), Shape::new(1, 1025), Shape { shared_bytes: 50_000, ..Shape::new(1, 1) }]
    {
        assert_fails(device.launch(stream, *kernel, shape, &[0; 8]), invalid, "`k` in");
    }
    fixture.run(Shape::new(1, 1)).unwrap();
}
