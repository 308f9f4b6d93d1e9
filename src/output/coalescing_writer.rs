//! Writes to a stream, and coalesces small consecutive writes: each write wakes the reader, which
//! costs more than a request to a worker.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use super::byte_sink::ByteSink;
use super::write_error::WriteError;
use crate::event::Stream;
use crate::platform;
use crate::terminal::Terminal;
use crate::util::clock::{self, ElapsedTime};

/// A write within this interval after the previous one is buffered for about this long.
pub(super) const COALESCE_INTERVAL: Duration = Duration::from_millis(1);

const MAX_COALESCED_BYTES: usize = 32 * 1024;

pub(super) struct CoalescingWriter {
    stream: Stream,
    terminal: &'static Terminal,
    /// If present, receives the output instead of `stream`.
    capture_file: Option<File>,
    /// False if the relative order of stdout and stderr is observable.
    is_coalescing_enabled: bool,
    buffer: Vec<u8>,
    /// A write before this time is buffered.
    coalesce_deadline: ElapsedTime,
    has_failed: bool,
    /// Whether a segment is the entire stdout of a job, and the terminal requires its bounds.
    reports_segments: bool,
    is_segment_open: bool,
}

impl CoalescingWriter {
    pub fn new(
        stream: Stream,
        terminal: &'static Terminal,
        capture_file: Option<File>,
    ) -> CoalescingWriter {
        CoalescingWriter {
            is_coalescing_enabled: stream == Stream::Stdout
                && (capture_file.is_some() || !terminal.is_stdout_shared()),
            stream,
            terminal,
            capture_file,
            buffer: Vec::new(),
            coalesce_deadline: ElapsedTime::ZERO,
            has_failed: false,
            reports_segments: false,
            is_segment_open: false,
        }
    }

    pub fn is_terminal(&self) -> bool {
        self.capture_file.is_none() && self.terminal.is_terminal(self.stream)
    }

    pub fn enable_segment_reports(&mut self) {
        self.reports_segments = self.capture_file.is_none();
    }

    pub fn has_buffered_bytes(&self) -> bool {
        !self.buffer.is_empty()
    }

    pub fn flush_buffer(&mut self) -> io::Result<()> {
        let buffer = std::mem::take(&mut self.buffer);
        self.write_unbuffered(&buffer)
    }

    fn write_unbuffered(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.has_failed || bytes.is_empty() {
            return Ok(());
        }
        let result = match &self.capture_file {
            Some(file) => platform::write_all(file.as_fd(), bytes),
            None => self.terminal.write_output(self.stream, bytes),
        };
        self.coalesce_deadline = clock::get_elapsed_time() + COALESCE_INTERVAL;
        result
    }

    /// Splices the contents of `pipe` to stdout. Returns the byte count: 0 if that is not possible.
    pub fn splice_from_pipe(&self, pipe: BorrowedFd) -> usize {
        if self.capture_file.is_some() || self.has_buffered_bytes() || self.has_failed {
            return 0;
        }
        let stdout = self.terminal.prepare_stdout_splice();
        stdout.map_or(0, |stdout| platform::splice_pipe(pipe, stdout))
    }

    /// Writes the stderr output that waits for the end of a stdout line or segment.
    pub fn release_stderr(&self) {
        self.terminal.end_stdout_segment();
    }

    /// Disables further writes, and returns `error` with the name of the destination.
    pub fn record_failure(&mut self, error: io::Error) -> WriteError {
        self.has_failed = true;
        let target = match self.stream {
            _ if self.capture_file.is_some() => "a temporary file",
            Stream::Stdout => "stdout",
            Stream::Stderr => "stderr",
        };
        WriteError {
            destination_name: target,
            error,
        }
    }
}

impl ByteSink for CoalescingWriter {
    fn write_bytes(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.reports_segments && !self.is_segment_open {
            self.is_segment_open = true;
            self.terminal.begin_stdout_segment();
        }
        if self.is_coalescing_enabled
            && self.buffer.len() + bytes.len() <= MAX_COALESCED_BYTES
            && (self.has_buffered_bytes() || clock::get_elapsed_time() < self.coalesce_deadline)
        {
            self.buffer.extend_from_slice(bytes);
            return Ok(());
        }
        self.flush_buffer()?;
        self.write_unbuffered(bytes)
    }

    fn end_segment(&mut self) {
        if std::mem::take(&mut self.is_segment_open) {
            self.release_stderr();
        }
    }
}
