//! Formats the output of one attempt, and forwards it to the shared stdout and stderr.

use std::cell::Cell;
use std::os::fd::BorrowedFd;

use super::block_filter::BlockFilter;
use super::line_formatter::LineFormatter;
use super::shared_stream::{InterleaveMode, SharedStream};
use super::verbatim_output::VerbatimOutput;
use super::write_error::WriteError;
use crate::event::{Outcome, Stream};
use crate::job::Job;
use crate::spill_buffer::SpillBuffer;
use crate::terminal::{Palette, Terminal};

/// The max input per formatting step. It keeps short lines with a long prefix in the CPU cache.
const FORMAT_CHUNK_BYTES: usize = 32 * 1024;

thread_local! {
    static FORMAT_BUFFER: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// All arrays are indexed by `Stream`.
pub struct JobOutput {
    terminal: &'static Terminal,
    streams: &'static [SharedStream; 2],
    job: Job,
    /// Created on the first output to a stream.
    formatters: [Option<LineFormatter>; 2],
    is_partial_line_displayed: [bool; 2],
    /// If present, buffers stdout, which is discarded if the job is retried.
    provisional_stdout: Option<SpillBuffer>,
    /// If present, `provisional_stdout` also receives stderr, and is written after `block_header`.
    block_filter: Option<BlockFilter>,
    /// `None` discards the block.
    block_header: Option<String>,
    is_stdout_segment_open: bool,
    /// If present, receives all output.
    verbatim_output: Option<Box<VerbatimOutput>>,
    has_written_stdout: bool,
    /// Whether `--ctl` can restart the job after it has finished.
    is_restartable: bool,
}

impl JobOutput {
    pub(super) fn new(
        terminal: &'static Terminal,
        streams: &'static [SharedStream; 2],
        job: Job,
        is_provisional: bool,
        block_filter: Option<BlockFilter>,
    ) -> JobOutput {
        JobOutput {
            terminal,
            streams,
            job,
            formatters: [None, None],
            is_partial_line_displayed: [false; 2],
            provisional_stdout: (is_provisional || block_filter.is_some())
                .then(|| SpillBuffer::new(terminal.get_spill_storage())),
            block_filter,
            block_header: None,
            has_written_stdout: false,
            is_restartable: false,
            is_stdout_segment_open: false,
            verbatim_output: None,
        }
    }

    pub(super) fn with_verbatim_output(mut self, output: Option<Box<VerbatimOutput>>) -> JobOutput {
        self.verbatim_output = output;
        self
    }

    fn get_shared_stream(&self, stream: Stream) -> &'static SharedStream {
        &self.streams[stream as usize]
    }

    /// Returns the stream to which the job's `stream` is written.
    fn get_destination(&self, stream: Stream) -> Stream {
        self.block_filter.map_or(stream, |_| Stream::Stdout)
    }

    /// Omits the prefix from the lines of `stream`. It must precede the first write.
    pub(super) fn disable_prefix(&mut self, stream: Stream) {
        self.formatters[stream as usize] = Some(LineFormatter::new(Vec::new(), false));
    }

    pub fn mark_started(&self) {
        let stdout = self.get_shared_stream(Stream::Stdout);
        stdout.set_running(self.job.number, true);
    }

    pub fn write_chunk(&mut self, stream: Stream, bytes: &[u8]) -> Result<(), WriteError> {
        if let Some(output) = &mut self.verbatim_output {
            return output.write_chunk(stream, bytes);
        }
        let Some(style) = self
            .get_shared_stream(self.get_destination(stream))
            .get_line_style()
        else {
            return self.forward_bytes(stream, bytes, true);
        };
        self.formatters[stream as usize].get_or_insert_with(|| {
            let prefix = style.format_prefix(&self.job, || self.terminal.get_width());
            LineFormatter::new(prefix, style.is_terminal)
        });
        bytes.chunks(FORMAT_CHUNK_BYTES).try_for_each(|chunk| {
            self.write_formatted_lines(stream, |formatter, output| {
                formatter.format_chunk(chunk, output);
            })
        })
    }

    /// Splices the contents of `pipe` to stdout, and returns the byte count. If it is 0, the caller
    /// must read `pipe` and call `write_chunk`.
    pub fn splice_stdout(&self, pipe: BorrowedFd) -> usize {
        if self.provisional_stdout.is_some() || self.verbatim_output.is_some() {
            return 0;
        }
        let stdout = self.get_shared_stream(Stream::Stdout);
        stdout.splice_from_pipe(self.job.number, pipe)
    }

    /// Waits until more output may be written to `stream`.
    pub fn wait_for_capacity(
        &self,
        stream: Stream,
    ) -> impl Future<Output = Result<(), WriteError>> + use<> {
        self.get_shared_stream(self.get_destination(stream))
            .wait_for_capacity(self.job.number, self.terminal)
    }

    /// Forwards the bytes that `format_lines` produces, and updates the partial line in the status
    /// area.
    fn write_formatted_lines(
        &mut self,
        stream: Stream,
        format_lines: impl FnOnce(&mut LineFormatter, &mut Vec<u8>),
    ) -> Result<(), WriteError> {
        let is_terminal = self.get_shared_stream(stream).is_terminal();
        let Some(formatter) = &mut self.formatters[stream as usize] else {
            return Ok(());
        };
        let mut formatted_bytes = FORMAT_BUFFER.take();
        formatted_bytes.clear();
        format_lines(formatter, &mut formatted_bytes);
        let partial_line = is_terminal
            .then(|| formatter.format_partial_line())
            .flatten();
        let result = self.forward_bytes(stream, &formatted_bytes, formatted_bytes.ends_with(b"\n"));
        FORMAT_BUFFER.set(formatted_bytes);
        let is_displayed = &mut self.is_partial_line_displayed[stream as usize];
        if *is_displayed || partial_line.is_some() {
            *is_displayed = partial_line.is_some();
            let mut screen = self.terminal.lock_screen();
            screen.set_partial_line(self.job.number, stream, partial_line);
        }
        result
    }

    /// `is_at_boundary` states that another job's output may follow `bytes`.
    fn forward_bytes(
        &mut self,
        stream: Stream,
        bytes: &[u8],
        is_at_boundary: bool,
    ) -> Result<(), WriteError> {
        if bytes.is_empty() {
            return Ok(());
        }
        let shared_stream = self.get_shared_stream(stream);
        let is_segment_end =
            is_at_boundary && shared_stream.get_interleave_mode() == InterleaveMode::PerWrite;
        if self.get_destination(stream) == Stream::Stdout {
            if let Some(buffer) = &mut self.provisional_stdout {
                buffer.push(bytes);
                return Ok(());
            }
            self.is_stdout_segment_open = !is_segment_end;
            self.has_written_stdout = true;
        }
        shared_stream.write_bytes(self.job.number, bytes, is_segment_end)
    }

    /// Must precede `finish_attempt`. Calls `format_block_header` if a block is to be written.
    pub fn record_outcome(
        &mut self,
        outcome: Outcome,
        is_final: bool,
        format_block_header: impl FnOnce(Palette) -> String,
    ) {
        if let (Some(output), Outcome::Interrupted) = (&mut self.verbatim_output, outcome) {
            output.mark_interrupted();
        }
        self.is_restartable = is_final && outcome != Outcome::Succeeded;
        self.block_header = (self.block_filter)
            .filter(|filter| filter.accepts_attempt(outcome, is_final))
            .map(|_| format_block_header(self.terminal.get_palette(Stream::Stdout)));
    }

    /// Returns the block or the provisional stdout, unless it is discarded.
    fn take_buffered_output(&mut self, is_final: bool) -> Option<SpillBuffer> {
        let buffer = self.provisional_stdout.take()?;
        if self.block_filter.is_none() {
            return (is_final && !buffer.is_empty()).then_some(buffer);
        }
        let mut block = SpillBuffer::new(self.terminal.get_spill_storage());
        block.push(self.block_header.as_ref()?.as_bytes());
        block.append(buffer);
        Some(block)
    }

    /// Writes the attempt's remaining output. Discards the provisional stdout unless `is_final`.
    pub fn finish_attempt(mut self, is_final: bool) -> Result<(), WriteError> {
        if let Some(output) = self.verbatim_output {
            return output.finish_attempt(is_final);
        }
        let (stdout, job_number) = (self.get_shared_stream(Stream::Stdout), self.job.number);
        let mut result = self
            .write_formatted_lines(Stream::Stdout, LineFormatter::finish_last_line)
            .and(self.write_formatted_lines(Stream::Stderr, LineFormatter::finish_last_line));
        if let Some(buffer) = self.take_buffered_output(is_final) {
            self.is_stdout_segment_open = true;
            result = result.and(stdout.write_buffer(job_number, buffer));
        }
        stdout.set_running(job_number, false);
        let should_close_segment = match stdout.get_interleave_mode() {
            InterleaveMode::InputOrder => is_final,
            InterleaveMode::PerWrite | InterleaveMode::PerJob => self.is_stdout_segment_open,
        };
        if should_close_segment {
            result = result.and(stdout.close_segment(job_number, self.is_restartable));
        }
        stdout.finish_retraction(job_number, self.has_written_stdout);
        result
    }
}
