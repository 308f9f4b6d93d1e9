//! The destination of the bytes that a `Sequencer` releases.

use std::io;

use crate::spill_buffer::SpillBuffer;

pub(super) trait ByteSink {
    fn write_bytes(&mut self, bytes: &[u8]) -> io::Result<()>;

    /// Marks a position between the segments of two jobs.
    fn end_segment(&mut self);

    fn write_buffer(&mut self, buffer: &SpillBuffer) -> io::Result<()> {
        buffer.copy_chunks(|bytes| self.write_bytes(bytes))
    }
}
