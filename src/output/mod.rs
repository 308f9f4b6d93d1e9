//! The sole owner of stdout and of the jobs' stderr: line prefixes, ordering and buffering.

mod block_filter;
mod byte_sink;
mod coalescing_writer;
mod completion_queue;
mod job_output;
mod line_formatter;
mod line_style;
mod retraction;
mod sequencer;
mod shared_stream;
mod verbatim_output;
mod write_error;

use std::collections::BTreeMap;
use std::fs::File;

use parking_lot::Mutex;

use self::block_filter::BlockFilter;
use self::coalescing_writer::CoalescingWriter;
pub use self::job_output::JobOutput;
use self::line_style::LineStyle;
pub use self::retraction::RetractionError;
use self::shared_stream::{InterleaveMode, SharedStream};
use self::verbatim_output::{VerbatimContext, VerbatimOutput};
pub use self::write_error::WriteError;
use crate::config::{DisplayConfig, OutputMode};
use crate::event::{LateSource, Outcome, Stream};
use crate::job::{Input, Job, JobNumber, Slot};
pub use crate::spill_buffer::SpillBuffer;
use crate::terminal::Terminal;
use crate::util::escape::escape_for_terminal;

/// The number of initial jobs whose labels are measured before they produce output.
const LABEL_LOOKAHEAD_JOB_COUNT: u64 = 256;

const MAX_MEASURED_LABEL_BYTES: usize = 2048;

pub struct Output {
    terminal: &'static Terminal,
    block_filter: Option<BlockFilter>,
    /// Indexed by `Stream`.
    streams: [SharedStream; 2],
    verbatim_context: Option<VerbatimContext>,
    /// The open segments of late output, by job, attempt and stream index.
    late_outputs: Mutex<BTreeMap<(JobNumber, u32, usize), JobOutput>>,
}

impl Output {
    /// If `capture_file` is specified, it receives the jobs' stdout, grouped by job and in input
    /// order.
    pub fn new(
        config: &DisplayConfig,
        terminal: &'static Terminal,
        capture_file: Option<File>,
    ) -> Output {
        let spill_storage = terminal.get_spill_storage();
        let is_ordered = config.keep_order || capture_file.is_some();
        let stdout_writer = CoalescingWriter::new(Stream::Stdout, terminal, capture_file);
        let stderr_writer = CoalescingWriter::new(Stream::Stderr, terminal, None);
        let is_stdout_terminal = stdout_writer.is_terminal();
        let default_mode = if is_stdout_terminal || config.tag == Some(true) {
            OutputMode::Lines
        } else {
            OutputMode::Grouped
        };
        let mode = config.mode.unwrap_or(default_mode);

        let block_filter = BlockFilter::from_mode(mode, terminal);
        if block_filter.is_some() {
            terminal.lock_screen().hide_partial_lines();
        }
        if mode != OutputMode::Raw && terminal.has_merged_streams() {
            terminal.lock_screen().buffer_stderr_lines();
        }

        let is_line_mode = mode == OutputMode::Lines;
        let is_stdout_tagged = config.tag.unwrap_or(is_stdout_terminal && is_line_mode);
        let stdout_style =
            (is_stdout_tagged || is_line_mode || block_filter.is_some()).then(|| LineStyle {
                is_terminal: is_stdout_terminal,
                is_tagged: is_stdout_tagged,
                palette: terminal.get_palette(Stream::Stdout),
            });
        let stderr_style = (mode != OutputMode::Raw).then(|| LineStyle {
            is_terminal: stderr_writer.is_terminal(),
            is_tagged: config.tag != Some(false),
            palette: terminal.get_palette(Stream::Stderr),
        });
        let stdout_mode = match mode {
            _ if is_ordered => InterleaveMode::InputOrder,
            OutputMode::Grouped | OutputMode::Blocks | OutputMode::Failed | OutputMode::Status => {
                InterleaveMode::PerJob
            }
            OutputMode::Lines | OutputMode::Raw => InterleaveMode::PerWrite,
        };
        let stderr_mode = match config.verbatim {
            Some(_) => stdout_mode,
            None => InterleaveMode::PerWrite,
        };
        Output {
            terminal,
            block_filter,
            streams: [
                SharedStream::new(
                    Stream::Stdout,
                    stdout_writer,
                    stdout_style,
                    stdout_mode,
                    spill_storage,
                ),
                SharedStream::new(
                    Stream::Stderr,
                    stderr_writer,
                    stderr_style,
                    stderr_mode,
                    spill_storage,
                ),
            ],
            verbatim_context: (config.verbatim.clone())
                .map(|style| VerbatimContext::new(style, terminal)),
            late_outputs: Mutex::default(),
        }
    }

    fn get_stdout(&self) -> &SharedStream {
        &self.streams[Stream::Stdout as usize]
    }

    /// Returns whether the jobs' stdout is written in input order.
    pub fn is_stdout_ordered(&self) -> bool {
        self.get_stdout().get_interleave_mode() == InterleaveMode::InputOrder
    }

    /// Returns whether the jobs' stdout is written to a terminal.
    pub fn is_stdout_terminal(&self) -> bool {
        self.get_stdout().is_terminal()
    }

    /// Measures the label of `job` before it runs, which aligns the first prefixes on a terminal,
    /// and reveals the parts that distinguish them.
    pub fn reserve_label_width(&self, job: &Job) {
        if job.number.0 <= LABEL_LOOKAHEAD_JOB_COUNT
            && self.streams.iter().any(SharedStream::is_terminal)
        {
            let label = job.get_display_label();
            let label = label.get(..MAX_MEASURED_LABEL_BYTES).unwrap_or(&label);
            line_style::register_label_for_alignment(&escape_for_terminal(label), || {
                self.terminal.get_width()
            });
        }
    }

    /// Returns an empty buffer that shares the memory limit of all buffered output.
    pub fn create_spill_buffer(&self) -> SpillBuffer {
        SpillBuffer::new(self.terminal.get_spill_storage())
    }

    /// Blocks while a write to stdout is in progress.
    pub fn wait_for_stdout(&self) {
        self.get_stdout().wait_until_unlocked();
    }

    /// Returns the output handler for one attempt of `job`. If `may_be_retried` and stdout is not
    /// a terminal, the attempt's stdout is buffered until `JobOutput::finish_attempt`.
    pub fn create_job_output(&'static self, job: &Job, may_be_retried: bool) -> JobOutput {
        let is_provisional = may_be_retried && !self.is_stdout_terminal();
        JobOutput::new(
            self.terminal,
            &self.streams,
            job.clone(),
            is_provisional,
            self.block_filter,
        )
    }

    /// As `create_job_output`, for an attempt that runs in `slot`.
    pub fn create_attempt_output(
        &'static self,
        job: &Job,
        slot: &Slot,
        may_be_retried: bool,
    ) -> JobOutput {
        let verbatim_output = (self.verbatim_context.as_ref())
            .map(|context| Box::new(VerbatimOutput::new(context, &self.streams, job, slot)));
        self.create_job_output(job, may_be_retried)
            .with_verbatim_output(verbatim_output)
    }

    /// Returns a handler for output that belongs to no attempt, and therefore to no block.
    fn create_detached_output(&'static self, job: Job) -> JobOutput {
        JobOutput::new(self.terminal, &self.streams, job, false, None)
    }

    /// Calls `restart` unless stdout of the running `job` has reached the pipe or file. If that
    /// returns true, discards all stdout of the attempt.
    pub fn retract_running_job(
        &self,
        job: JobNumber,
        restart: impl FnOnce() -> bool,
    ) -> Result<bool, RetractionError> {
        self.get_stdout().retract_open_segment(job, restart)
    }

    /// As `retract_running_job`, for a `job` that has stdout and has finished with `outcome`.
    pub fn retract_finished_job(
        &self,
        job: JobNumber,
        outcome: Outcome,
        restart: impl FnOnce() -> bool,
    ) -> Result<bool, RetractionError> {
        match self.block_filter {
            Some(filter) if !filter.accepts_attempt(outcome, true) => Ok(restart()),
            _ => self.get_stdout().retract_closed_segment(job, restart),
        }
    }

    /// Writes `lines` that belong to no job to stderr, with `label` as their prefix.
    pub fn write_slot_output(&'static self, label: &str, lines: &[u8]) -> Result<(), WriteError> {
        let placeholder_job = Job::new(JobNumber(0), Input::from_value(label.as_bytes()));
        let mut job_output = self.create_detached_output(placeholder_job);
        let write_result = job_output.write_chunk(Stream::Stderr, lines);
        write_result.and(job_output.finish_attempt(false))
    }

    /// Appends `bytes` to the segment of `source`, or closes that segment if `bytes` is empty.
    pub fn write_late_output(
        &'static self,
        source: LateSource,
        bytes: &[u8],
    ) -> Result<(), WriteError> {
        let Some(stream) = source.destination else {
            return Ok(());
        };
        let key = (source.job.number, source.job.attempt, stream as usize);
        let open_output = self.late_outputs.lock().remove(&key);
        let mut job_output = open_output.unwrap_or_else(|| {
            let mut job_output = self.create_detached_output(source.job.clone());
            if !source.is_labeled {
                job_output.disable_prefix(stream);
            }
            job_output
        });
        if bytes.is_empty() {
            return job_output.finish_attempt(false);
        }
        let result = job_output.write_chunk(stream, bytes);
        self.late_outputs.lock().insert(key, job_output);
        result
    }

    /// Records that `job` produces no output, which unblocks the ordered output of later jobs.
    pub fn skip_job(&self, job: JobNumber) -> Result<(), WriteError> {
        if self.verbatim_context.is_some() {
            self.streams[Stream::Stderr as usize].close_segment(job, false)?;
        }
        self.get_stdout().close_segment(job, false)
    }

    /// Writes the coalesced stdout bytes immediately. Called when no output may follow soon.
    pub fn flush_stdout(&self) -> Result<(), WriteError> {
        self.get_stdout().flush_writer()
    }

    /// Must be polled while jobs run. Returns only if a write fails.
    pub async fn run_flush_loop(&self) -> Result<(), WriteError> {
        self.get_stdout().run_flush_loop().await
    }

    /// Writes all remaining buffered output.
    pub fn flush_all(&self) -> Result<(), WriteError> {
        // A lost host has not closed its segments.
        let late_outputs = std::mem::take(&mut *self.late_outputs.lock());
        (late_outputs.into_values()).try_for_each(|output| output.finish_attempt(false))?;
        if self.is_stdout_ordered()
            && self
                .verbatim_context
                .as_ref()
                .is_some_and(VerbatimContext::has_discarded_job)
        {
            return self.flush_stdout();
        }
        self.streams.iter().try_for_each(SharedStream::flush_all)
    }
}
