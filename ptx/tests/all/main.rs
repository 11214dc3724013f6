//! The interpreter's tests, on small kernels that are written by hand.

mod arithmetic;
mod control;
mod counts;
mod driver;
mod faults;
mod loading;
mod races;
mod streams;
mod warps;

use ptx_interpreter::{Device, Function, Result, Settings, Shape, Status, Stream};
use std::fmt::Debug;

const HEADER: &str = ".version 7.8\n.target sm_90\n.address_size 64\n";
/// The length of the array that each kernel is given.
const WORDS: usize = 1024;

/// A module with the kernel `k`, whose parameter is an array of 32-bit words.
///
/// Five instructions come before the body. They set `%data` to the array, `%t` and `%b` to the
/// numbers of the thread and the block, and `%own` to the address of word `%t`.
fn module(declarations: &str, body: &str) -> String {
    format!(
        "{HEADER}{declarations}
        .entry k(.param .u64 data) {{
            .reg .pred %p<4>; .reg .b16 %h<4>; .reg .b32 %t, %b, %r<8>; .reg .b64 %data, %own, %d<8>;
            ld.param.u64 %data, [data]; mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x;
            mul.wide.u32 %own, %t, 4; add.u64 %own, %own, %data;
            {body}
            ret;
        }}"
    )
}

/// A device with a kernel, and an array of zeros for it.
struct Fixture {
    device: Device,
    kernel: Function,
    data: u64,
}

impl Fixture {
    fn new(settings: Settings, declarations: &str, body: &str) -> Self {
        let mut device = Device::new(settings).unwrap();
        let module = device.load(&module(declarations, body)).unwrap();
        let (kernel, data) =
            (device.function(module, "k").unwrap(), device.allocate(4 * WORDS).unwrap());
        device.fill(Stream::DEFAULT, data, &[0; 4], WORDS).unwrap();
        device.synchronize_all().unwrap();
        Self { device, kernel, data }
    }

    fn launch(&mut self, stream: Stream, shape: Shape) {
        self.device.launch(stream, self.kernel, shape, &self.data.to_le_bytes()).unwrap();
    }

    fn words(&mut self, stream: Stream) -> Result<Vec<u32>> {
        let bytes = self.device.read(stream, self.data, 4 * WORDS)?;
        Ok(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect())
    }

    fn run(&mut self, shape: Shape) -> Result<Vec<u32>> {
        self.launch(Stream::DEFAULT, shape);
        self.words(Stream::DEFAULT)
    }
}

/// The array after a launch of so many blocks and threads.
fn run(blocks: u32, threads: u32, declarations: &str, body: &str) -> Result<Vec<u32>> {
    Fixture::new(Settings::default(), declarations, body).run(Shape::new(blocks, threads))
}

fn seeded(seed: u64) -> Settings {
    Settings { seed, ..Settings::default() }
}

#[track_caller]
fn assert_fails<T: Debug>(result: Result<T>, status: Status, text: &str) {
    let Err(failure) = result else { panic!("it should have failed with: {text}") };
    assert!(failure.status == status && failure.text.contains(text), "{failure}");
}
