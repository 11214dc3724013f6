//! One thread's local memory.

use crate::{Result, Status, address::STACK_BOTTOM, program::MOST_LOCAL_BYTES};

/// Bytes exist only up to the highest that was touched, so an idle thread pays for no frame.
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

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn check(&self, address: u64, bytes: usize) -> Result {
        if address < STACK_BOTTOM || address.saturating_add(bytes as u64) > self.top() {
            let text = format!("outside the thread's {} bytes of local memory", self.size);
            return Err(Status::IllegalAddress.because(text));
        }
        Ok(())
    }

    /// Makes the bytes at an offset exist, and returns whether they are in the stack.
    #[inline]
    pub fn touch(&mut self, offset: usize, bytes: usize) -> bool {
        let end = offset.saturating_add(bytes);
        if end > self.bytes.len() && end <= self.size {
            self.bytes.resize(self.size.min(end.next_multiple_of(256)), 0);
        }
        end <= self.size
    }

    #[inline]
    pub fn touched(&mut self) -> &mut [u8] {
        &mut self.bytes
    }

    pub fn copy(&mut self, to: u64, from: u64, bytes: usize) -> Result {
        self.check(to.max(from), bytes)?;
        let [to, from] = [to, from].map(|address| (address - STACK_BOTTOM) as usize);
        self.touch(to.max(from), bytes);
        self.bytes.copy_within(from..from + bytes, to);
        Ok(())
    }
}
