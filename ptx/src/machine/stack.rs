//! One thread's local memory.

use crate::{Result, Status, address::STACK_BOTTOM, program::MOST_LOCAL_BYTES};

/// Bytes exist only up to the highest that was touched, so a large frame costs an idle thread nothing.
#[derive(Default)]
pub struct Stack {
    bytes: Vec<u8>,
    size: usize,
}

impl Stack {
    #[inline]
    pub fn reset(&mut self, size: usize) {
        self.bytes.clear();
        self.size = size;
    }

    pub fn top(&self) -> u64 {
        STACK_BOTTOM + self.size as u64
    }

    /// Returns the local address of new, poisoned bytes.
    pub fn push(&mut self, bytes: u64, alignment: u64) -> Result<u64> {
        let start = self.top().next_multiple_of(alignment);
        let size = (start - STACK_BOTTOM).saturating_add(bytes) as usize;
        if size > MOST_LOCAL_BYTES {
            return Err(Status::StackError.because("the thread needs over 512 KiB of local memory"));
        }
        self.size = size;
        Ok(start)
    }

    pub fn pop_to(&mut self, top: u64) -> Result {
        if !(STACK_BOTTOM..=self.top()).contains(&top) {
            return Err(Status::StackError.because(format!("{top:#x} is not in the stack")));
        }
        self.size = (top - STACK_BOTTOM) as usize;
        self.bytes.truncate(self.size);
        Ok(())
    }

    #[inline]
    pub fn at(&mut self, address: u64, bytes: usize) -> Result<&mut [u8]> {
        let start = address.wrapping_sub(STACK_BOTTOM) as usize;
        let end = start.saturating_add(bytes);
        if end > self.bytes.len() {
            self.touch_up_to(end)?;
        }
        Ok(&mut self.bytes[start..end])
    }

    pub fn copy(&mut self, to: u64, from: u64, bytes: usize) -> Result {
        self.at(to, bytes)?;
        self.at(from, bytes)?;
        let [to, from] = [to, from].map(|address| (address - STACK_BOTTOM) as usize);
        self.bytes.copy_within(from..from + bytes, to);
        Ok(())
    }

    fn touch_up_to(&mut self, end: usize) -> Result {
        if end > self.size {
            let text = format!("outside the thread's {} bytes of local memory", self.size);
            return Err(Status::IllegalAddress.because(text));
        }
        self.bytes.resize(self.size.min(end.next_multiple_of(256)), 0);
        Ok(())
    }
}
