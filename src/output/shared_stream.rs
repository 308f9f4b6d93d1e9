//! stdout or stderr under a lock, shared by all slots.

use std::io;
use std::os::fd::BorrowedFd;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;
use tokio::time::timeout;

use super::coalescing_writer::{COALESCE_INTERVAL, CoalescingWriter};
use super::line_style::LineStyle;
use super::retraction::{RetractionError, RetractionState};
use super::sequencer::Sequencer;
use super::write_error::WriteError;
use crate::event::Stream;
use crate::job::JobNumber;
use crate::spill_buffer::{SpillBuffer, SpillStorage};
use crate::terminal::{Terminal, TextStyle};
use crate::util::backpressure;

/// The max wait for full spill storage before its memory limit is raised.
const INITIAL_CAPACITY_TIMEOUT: Duration = Duration::from_secs(2);

/// The max wait at the raised limit before the run fails.
const FINAL_CAPACITY_TIMEOUT: Duration = Duration::from_mins(1);

/// The max wait of a restart for a write in progress.
const RETRACTION_LOCK_TIMEOUT: Duration = Duration::from_millis(500);

/// The granularity at which the output of different jobs is interleaved.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum InterleaveMode {
    PerWrite,
    PerJob,
    /// As `PerJob`, and sorted by job number.
    InputOrder,
}

pub(super) struct SharedStream {
    /// With `None`, bytes are written unmodified.
    line_style: Option<LineStyle>,
    interleave_mode: InterleaveMode,
    is_terminal: bool,
    spill_storage: &'static SpillStorage,
    /// Locked during a write, so a slow reader blocks the slots. This provides backpressure.
    state: Mutex<StreamState>,
    sequencer_changed: Notify,
    flush_needed: Notify,
    /// Whether `RetractionState::committed_jobs` is maintained.
    tracks_committed_jobs: bool,
    /// Set by the first retraction. Until then, `discarded_jobs` needs no cleanup.
    has_retracted_output: AtomicBool,
}

struct StreamState {
    sequencer: Sequencer,
    writer: CoalescingWriter,
    retraction: RetractionState,
}

impl SharedStream {
    pub fn new(
        stream: Stream,
        mut writer: CoalescingWriter,
        line_style: Option<LineStyle>,
        interleave_mode: InterleaveMode,
        spill_storage: &'static SpillStorage,
    ) -> SharedStream {
        let is_ordered = interleave_mode == InterleaveMode::InputOrder;
        let sequencer = Sequencer::new(spill_storage, is_ordered);
        let is_per_write = interleave_mode == InterleaveMode::PerWrite;
        if !is_per_write {
            writer.enable_segment_reports();
        }
        SharedStream {
            tracks_committed_jobs: stream == Stream::Stdout
                && is_per_write
                && !writer.is_terminal(),
            has_retracted_output: AtomicBool::new(false),
            line_style,
            interleave_mode,
            is_terminal: writer.is_terminal(),
            spill_storage,
            state: Mutex::new(StreamState {
                sequencer,
                writer,
                retraction: RetractionState::default(),
            }),
            sequencer_changed: Notify::new(),
            flush_needed: Notify::new(),
        }
    }

    pub fn get_line_style(&self) -> Option<LineStyle> {
        self.line_style
    }

    pub fn get_interleave_mode(&self) -> InterleaveMode {
        self.interleave_mode
    }

    pub fn is_terminal(&self) -> bool {
        self.is_terminal
    }

    /// Runs `operation` under the lock. Disables the writer if it fails, and schedules a flush if
    /// it starts buffering.
    fn run_locked(
        &self,
        operation: impl FnOnce(
            &mut Sequencer,
            &mut CoalescingWriter,
            &mut RetractionState,
        ) -> io::Result<()>,
    ) -> Result<(), WriteError> {
        let StreamState {
            sequencer,
            writer,
            retraction,
        } = &mut *self.state.lock();
        let had_buffered_bytes = writer.has_buffered_bytes();
        let result =
            operation(sequencer, writer, retraction).map_err(|error| writer.record_failure(error));
        if writer.has_buffered_bytes() && !had_buffered_bytes {
            self.flush_needed.notify_one();
        }
        result
    }

    pub fn wait_until_unlocked(&self) {
        drop(self.state.lock());
    }

    /// Appends `bytes` to the segment of `job`, and closes that segment if `is_segment_end`.
    pub fn write_bytes(
        &self,
        job: JobNumber,
        bytes: &[u8],
        is_segment_end: bool,
    ) -> Result<(), WriteError> {
        self.run_locked(|sequencer, writer, retraction| {
            if retraction.discarded_jobs.contains(&job) {
                return Ok(());
            }
            if self.tracks_committed_jobs {
                retraction.committed_jobs.insert(job);
            }
            let write_result = sequencer.write_bytes(job, bytes, writer);
            if !is_segment_end {
                return write_result;
            }
            self.sequencer_changed.notify_waiters();
            write_result.and(sequencer.close_segment(job, false, writer))
        })
    }

    /// Splices the contents of `pipe` to the stream, and returns the byte count. Returns 0 if the
    /// output of `job` must be buffered or formatted, or if the kernel cannot splice it.
    pub fn splice_from_pipe(&self, job: JobNumber, pipe: BorrowedFd) -> usize {
        let state = self.state.lock();
        let is_unbuffered =
            self.interleave_mode == InterleaveMode::PerWrite || state.sequencer.is_streaming(job);
        if is_unbuffered
            && self.line_style.is_none()
            && !state.retraction.discarded_jobs.contains(&job)
        {
            state.writer.splice_from_pipe(pipe)
        } else {
            0
        }
    }

    /// Appends `buffer` to the segment of `job`.
    pub fn write_buffer(&self, job: JobNumber, buffer: SpillBuffer) -> Result<(), WriteError> {
        self.run_locked(|sequencer, writer, _| sequencer.write_buffer(job, buffer, writer))
    }

    /// `is_restartable` allows `retract_closed_segment` while the segment is buffered.
    pub fn close_segment(&self, job: JobNumber, is_restartable: bool) -> Result<(), WriteError> {
        self.run_locked(|sequencer, writer, _| {
            self.sequencer_changed.notify_waiters();
            sequencer.close_segment(job, is_restartable, writer)
        })
    }

    fn lock_for_retraction(&self) -> Result<MutexGuard<'_, StreamState>, RetractionError> {
        (self.state.try_lock_for(RETRACTION_LOCK_TIMEOUT)).ok_or(RetractionError::StdoutBlocked)
    }

    /// Calls `restart` unless output of the running `job` has been written. If that returns true,
    /// discards the job's buffered output, and its further output until `finish_retraction`.
    pub fn retract_open_segment(
        &self,
        job: JobNumber,
        restart: impl FnOnce() -> bool,
    ) -> Result<bool, RetractionError> {
        let mut state = self.lock_for_retraction()?;
        if state.sequencer.has_streamed_job(job) || state.retraction.committed_jobs.contains(&job) {
            return Err(RetractionError::AlreadyWritten);
        }
        // The scheduler's lock, which `restart` takes, orders this before the end of the attempt.
        self.has_retracted_output.store(true, Relaxed);
        let is_restarting = restart();
        if is_restarting {
            state.sequencer.discard_open_segment(job);
            state.retraction.discarded_jobs.insert(job);
        }
        Ok(is_restarting)
    }

    /// Calls `restart` if the output of the finished `job` is still buffered, and discards that
    /// output if it returns true.
    pub fn retract_closed_segment(
        &self,
        job: JobNumber,
        restart: impl FnOnce() -> bool,
    ) -> Result<bool, RetractionError> {
        let mut state = self.lock_for_retraction()?;
        let queue = state.sequencer.get_completion_queue_mut();
        if !queue.has_segment(job) {
            return Err(RetractionError::AlreadyWritten);
        }
        let is_restarting = restart();
        if is_restarting {
            queue.remove_segment(job);
        }
        Ok(is_restarting)
    }

    /// Removes the retraction state of an attempt of `job`, after its last call of `write_bytes`.
    pub fn finish_retraction(&self, job: JobNumber, has_written_bytes: bool) {
        if (self.tracks_committed_jobs && has_written_bytes)
            || self.has_retracted_output.load(Relaxed)
        {
            let retraction = &mut self.state.lock().retraction;
            retraction.committed_jobs.remove(&job);
            retraction.discarded_jobs.remove(&job);
        }
    }

    pub fn set_running(&self, job: JobNumber, is_running: bool) {
        if self.interleave_mode == InterleaveMode::InputOrder {
            self.state.lock().sequencer.set_running(job, is_running);
            self.sequencer_changed.notify_waiters();
        }
    }

    /// Waits while the spill storage is full and another running job blocks the output of `job`.
    /// That job may itself be waiting for `job`, so a long wait raises the memory limit, and a long
    /// wait at the raised limit fails.
    pub async fn wait_for_capacity(
        &self,
        job: JobNumber,
        terminal: &Terminal,
    ) -> Result<(), WriteError> {
        while self.spill_storage.is_full() {
            let _blocking_guard = backpressure::begin_blocking();
            let is_limit_raised = self.spill_storage.is_memory_limit_raised();
            let duration = match is_limit_raised {
                false => INITIAL_CAPACITY_TIMEOUT,
                true => FINAL_CAPACITY_TIMEOUT,
            };
            let wait = Box::pin(timeout(duration, self.wait_until_unblocked(job)));
            if wait.await.is_ok() {
                break;
            }
            let error = WriteError {
                destination_name: "a temporary file",
                error: self.spill_storage.create_write_error(),
            };
            if is_limit_raised {
                self.spill_storage.remove_memory_limit();
                return Err(error);
            }
            if self.spill_storage.raise_memory_limit() {
                let message = format_args!("{error}; buffering output in memory");
                terminal.print_message(TextStyle::Warning, message);
            }
        }
        Ok(())
    }

    async fn wait_until_unblocked(&self, job: JobNumber) {
        while self.spill_storage.is_full() {
            let sequencer_change = self.sequencer_changed.notified();
            if !self.state.lock().sequencer.is_blocked_by_running_job(job) {
                return;
            }
            sequencer_change.await;
        }
    }

    pub fn flush_writer(&self) -> Result<(), WriteError> {
        self.run_locked(|_, writer, _| writer.flush_buffer())
    }

    /// Flushes the writer `COALESCE_INTERVAL` after it starts buffering. Returns only if a write
    /// fails.
    pub async fn run_flush_loop(&self) -> Result<(), WriteError> {
        loop {
            self.flush_needed.notified().await;
            tokio::time::sleep(COALESCE_INTERVAL).await;
            self.flush_writer()?;
        }
    }

    /// Writes all closed segments and flushes the writer.
    pub fn flush_all(&self) -> Result<(), WriteError> {
        self.run_locked(|sequencer, writer, _| {
            sequencer.flush_closed_segments(writer)?;
            writer.release_stderr();
            writer.flush_buffer()
        })
    }
}
