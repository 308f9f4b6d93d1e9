//! Buffers both streams of one attempt, and changes no byte of them apart from a line prefix.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bstr::ByteSlice;

use super::shared_stream::{InterleaveMode, SharedStream};
use super::write_error::WriteError;
use crate::config::{Template, VerbatimStyle};
use crate::event::Stream;
use crate::job::{Job, JobNumber, Slot};
use crate::spill_buffer::SpillBuffer;
use crate::terminal::Terminal;

/// The state that all attempts of a run share.
pub(super) struct VerbatimContext {
    style: VerbatimStyle,
    terminal: &'static Terminal,
    has_discarded_job: AtomicBool,
}

impl VerbatimContext {
    pub fn new(style: VerbatimStyle, terminal: &'static Terminal) -> VerbatimContext {
        VerbatimContext {
            style,
            terminal,
            has_discarded_job: AtomicBool::new(false),
        }
    }

    /// Returns whether ordered output has a gap, after which nothing may be written.
    pub fn has_discarded_job(&self) -> bool {
        self.has_discarded_job.load(Relaxed)
    }

    /// If both streams are the same file, one sequencer keeps the two parts of a job adjacent.
    fn get_destination(&self, stream: Stream) -> Stream {
        let is_terminal = |stream| self.terminal.is_terminal(stream);
        let is_same_file = self.terminal.is_stdout_shared()
            && is_terminal(Stream::Stdout) == is_terminal(Stream::Stderr);
        if is_same_file { Stream::Stdout } else { stream }
    }

    fn create_buffer(&self) -> SpillBuffer {
        SpillBuffer::new(self.terminal.get_spill_storage())
    }
}

/// All arrays are indexed by `Stream`.
pub(super) struct VerbatimOutput {
    context: &'static VerbatimContext,
    streams: &'static [SharedStream; 2],
    job_number: JobNumber,
    prefix: Vec<u8>,
    buffers: [SpillBuffer; 2],
    is_at_line_start: [bool; 2],
    is_interrupted: bool,
}

impl VerbatimOutput {
    pub fn new(
        context: &'static VerbatimContext,
        streams: &'static [SharedStream; 2],
        job: &Job,
        slot: &Slot,
    ) -> VerbatimOutput {
        let expand_template = |template: &Option<Template>| {
            let mut text = Vec::new();
            (template.iter()).for_each(|template| template.write_expansion(job, slot, &mut text));
            text
        };
        let mut output = VerbatimOutput {
            context,
            streams,
            job_number: job.number,
            prefix: expand_template(&context.style.line_prefix),
            buffers: [context.create_buffer(), context.create_buffer()],
            is_at_line_start: [true; 2],
            is_interrupted: false,
        };
        output.buffer_bytes(Stream::Stdout, &expand_template(&context.style.header));
        output
    }

    pub fn write_chunk(&mut self, stream: Stream, mut bytes: &[u8]) -> Result<(), WriteError> {
        if self.context.style.is_line_buffered
            && let Some(newline_index) = bytes.rfind_byte(b'\n')
        {
            self.buffer_bytes(stream, &bytes[..=newline_index]);
            self.write_buffer(stream)?;
            self.close_segments(|mode| mode != InterleaveMode::InputOrder)?;
            bytes = &bytes[newline_index + 1..];
        }
        self.buffer_bytes(stream, bytes);
        Ok(())
    }

    fn buffer_bytes(&mut self, stream: Stream, bytes: &[u8]) {
        let buffer = &mut self.buffers[stream as usize];
        if self.prefix.is_empty() {
            return buffer.push(bytes);
        }
        // A carriage return also starts a line, so that a redrawn progress line keeps its prefix.
        let is_terminator = |byte: &u8| matches!(byte, b'\n' | b'\r');
        for line in bytes.split_inclusive(is_terminator) {
            if std::mem::replace(
                &mut self.is_at_line_start[stream as usize],
                line.last().is_some_and(is_terminator),
            ) {
                buffer.push(&self.prefix);
            }
            buffer.push(line);
        }
    }

    fn write_buffer(&mut self, stream: Stream) -> Result<(), WriteError> {
        let buffer = &mut self.buffers[stream as usize];
        if buffer.is_empty() {
            return Ok(());
        }
        let buffer = std::mem::replace(buffer, self.context.create_buffer());
        let destination = &self.streams[self.context.get_destination(stream) as usize];
        destination.write_buffer(self.job_number, buffer)
    }

    fn close_segments(
        &self,
        should_close: impl Fn(InterleaveMode) -> bool,
    ) -> Result<(), WriteError> {
        (self.streams.iter())
            .filter(|stream| should_close(stream.get_interleave_mode()))
            .try_for_each(|stream| stream.close_segment(self.job_number, false))
    }

    pub fn mark_interrupted(&mut self) {
        self.is_interrupted = true;
    }

    /// Writes stdout and then stderr, unless the attempt was interrupted or is not `is_final`.
    pub fn finish_attempt(mut self, is_final: bool) -> Result<(), WriteError> {
        self.streams[Stream::Stdout as usize].set_running(self.job_number, false);
        if self.is_interrupted {
            self.context.has_discarded_job.store(true, Relaxed);
        }
        if self.is_interrupted || !is_final {
            return Ok(());
        }
        let result = self
            .write_buffer(Stream::Stdout)
            .and(self.write_buffer(Stream::Stderr));
        result.and(self.close_segments(|_| true))
    }
}
