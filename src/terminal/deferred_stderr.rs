//! The stderr bytes that cannot be written yet, because stdout and stderr are the same file.

use crate::spill_buffer::{SpillBuffer, SpillStorage};

pub(super) struct DeferredStderr {
    /// Output that waits for the end of an unterminated stdout line.
    pub output: SpillBuffer,
    /// The start of a job's line, which stdout could split if it were written in parts.
    pub partial_line: SpillBuffer,
    /// parun's messages, which wait for the end of the streaming job's stdout.
    pub messages: SpillBuffer,
}

impl DeferredStderr {
    pub fn new(storage: &'static SpillStorage) -> DeferredStderr {
        DeferredStderr {
            output: SpillBuffer::new(storage),
            partial_line: SpillBuffer::new(storage),
            messages: SpillBuffer::new(storage),
        }
    }

    /// Appends the lines that `bytes` completes to `output`, and the remainder to `partial_line`.
    pub fn push_line_parts(&mut self, bytes: &[u8]) {
        let split_index = memchr::memrchr(b'\n', bytes).map_or(0, |index| index + 1);
        let (complete_lines, remainder) = bytes.split_at(split_index);
        if !complete_lines.is_empty() {
            self.output.append(self.partial_line.take_contents());
            self.output.push(complete_lines);
        }
        self.partial_line.push(remainder);
    }
}
