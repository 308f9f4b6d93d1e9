//! Collects this process's stdout and stderr in temporary files, to write each contiguously later.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek};
use std::os::fd::{AsFd, OwnedFd};

use rustix::stdio::{dup2_stderr, dup2_stdout, stderr, stdout};

use crate::platform;

const COPY_BUFFER_BYTES: usize = 64 << 10;

/// Both arrays hold stdout and then stderr.
pub struct DeferredOutput {
    buffers: [File; 2],
    destinations: [OwnedFd; 2],
}

impl DeferredOutput {
    pub fn new() -> io::Result<DeferredOutput> {
        Ok(DeferredOutput {
            buffers: [tempfile::tempfile()?, tempfile::tempfile()?],
            destinations: [
                stdout().try_clone_to_owned()?,
                stderr().try_clone_to_owned()?,
            ],
        })
    }

    pub fn redirect_streams(&self) -> io::Result<()> {
        dup2_stdout(&self.buffers[0])?;
        Ok(dup2_stderr(&self.buffers[1])?)
    }

    /// Restores stdout and stderr, and writes the collected bytes to them. If there are any, it
    /// holds the result of `lock_output` meanwhile.
    pub fn flush_streams(self, lock_output: impl FnOnce() -> io::Result<File>) -> io::Result<()> {
        dup2_stdout(&self.destinations[0])?;
        dup2_stderr(&self.destinations[1])?;
        let [stdout_buffer, stderr_buffer] = self.buffers;
        if stdout_buffer.metadata()?.len() + stderr_buffer.metadata()?.len() == 0 {
            return Ok(());
        }
        let _output_lock = lock_output()?;
        copy_buffer(stdout_buffer, stdout()).and(copy_buffer(stderr_buffer, stderr()))
    }
}

/// Unlike `io::copy`, it supports a non-blocking `destination`.
fn copy_buffer(mut buffer: File, destination: impl AsFd) -> io::Result<()> {
    buffer.rewind()?;
    let mut reader = BufReader::with_capacity(COPY_BUFFER_BYTES, buffer);
    while let chunk @ [_, ..] = reader.fill_buf()? {
        platform::write_all(destination.as_fd(), chunk)?;
        let byte_count = chunk.len();
        reader.consume(byte_count);
    }
    Ok(())
}
