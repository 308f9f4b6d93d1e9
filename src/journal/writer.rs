//! Appends frames to a journal.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use super::frame::write_frame;

pub(super) struct FrameWriter {
    file: BufWriter<File>,
    file_length: u64,
}

impl FrameWriter {
    /// `file` must be open for appending.
    pub fn new(file: File, file_length: u64) -> FrameWriter {
        let file = BufWriter::new(file);
        FrameWriter { file, file_length }
    }

    pub fn get_file_length(&self) -> u64 {
        self.file_length
    }

    /// Appends a frame whose body is `fields`, followed by the `stdout_length` bytes that
    /// `write_stdout` writes.
    pub fn append_frame(
        &mut self,
        fields: &[u8],
        stdout_length: u64,
        write_stdout: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let body_length = fields.len() as u64 + stdout_length;
        self.file_length = write_frame(&mut self.file, self.file_length, body_length, |body| {
            body.write_all(fields)?;
            write_stdout(body)
        })?;
        // Each record is flushed to the kernel, so SIGKILL loses only the running jobs.
        self.file.flush()
    }

    /// Appends `body` twice, because the loss of its record would affect many jobs.
    pub fn append_redundant_frames(&mut self, body: &[u8]) -> io::Result<()> {
        (0..2).try_for_each(|_| self.append_frame(body, 0, |_| Ok(())))
    }
}
