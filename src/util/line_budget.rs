//! Limits the memory of unterminated lines: for each line, and for all jobs together.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub const MAX_LINE_BYTES: usize = 1 << 20;
const MAX_TOTAL_BYTES: usize = 8 << 20;

/// A line of up to this length is always buffered, and does not count toward `MAX_TOTAL_BYTES`.
const UNCOUNTED_LINE_BYTES: usize = 4096;

static TOTAL_BYTES: AtomicUsize = AtomicUsize::new(0);

/// One buffer's share of `MAX_TOTAL_BYTES`.
#[derive(Default)]
pub struct LineBudget {
    reserved_bytes: usize,
}

impl LineBudget {
    /// Sets the share to `line_length`. Returns false and releases the share if that exceeds a limit.
    pub fn try_reserve(&mut self, line_length: usize) -> bool {
        self.release_share();
        if line_length <= UNCOUNTED_LINE_BYTES {
            return true;
        }
        let add_line = |total| Some(total + line_length).filter(|&sum| sum <= MAX_TOTAL_BYTES);
        let is_reserved = line_length <= MAX_LINE_BYTES
            && TOTAL_BYTES.try_update(Relaxed, Relaxed, add_line).is_ok();
        if is_reserved {
            self.reserved_bytes = line_length;
        }
        is_reserved
    }

    fn release_share(&mut self) {
        if self.reserved_bytes > 0 {
            TOTAL_BYTES.fetch_sub(std::mem::take(&mut self.reserved_bytes), Relaxed);
        }
    }
}

impl Drop for LineBudget {
    fn drop(&mut self) {
        self.release_share();
    }
}
