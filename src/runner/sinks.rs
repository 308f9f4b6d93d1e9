//! Where attempts are recorded besides stdout and stderr: `--save`, `--log`, `--target`, fetched files, the
//! journal, `--events`, `--joblog`, `--failed`, `--stats` and failure messages.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;

use super::error_handler::ErrorHandler;
use super::failed_list::FailedList;
use super::job_monitor::JobMonitor;
use super::worker_replies::{WorkerKey, WorkerReplies};
use crate::artifacts::{
    FileTransaction, JobFiles, LogFile, ResultFiles, SavedOutput, TargetTransaction,
    expand_output_path,
};
use crate::config::OutputFiles;
use crate::event::{Outcome, Stream};
use crate::job::{Job, Slot};
use crate::journal::{CompletedJob, InputFileSnapshot, Journal};
use crate::output::{Output, SpillBuffer};
use crate::platform::Pid;
use crate::report::{AttemptRecord, EventLog, JobLog, OutputSummary, Reporter, SlotStatistics};
use crate::util::cstring_list::CStringList;
use crate::util::line_buffer::LineBuffer;

/// The sinks of a run. This is a struct of independent components, each with its own lock.
pub struct Sinks {
    pub output_files: &'static OutputFiles,
    pub reporter: &'static Reporter,
    pub error_handler: &'static ErrorHandler,
    pub job_files: Option<Arc<JobFiles>>,
    pub monitor: JobMonitor,
    pub journal: Option<Journal>,
    /// Set under `--worker`.
    pub worker_replies: Option<WorkerReplies>,
    pub event_log: Option<EventLog>,
    pub job_log: Option<JobLog>,
    pub failed_list: Option<&'static FailedList>,
    pub statistics: Option<Mutex<SlotStatistics>>,
    /// Each value of a job is a separate input.
    pub is_batched: bool,
    pub max_attempt_count: u32,
}

impl Sinks {
    /// Returns false if each attempt opens a file, or if its start and exit times are recorded.
    pub(super) fn allows_prefetch(&self) -> bool {
        let files = self.output_files;
        files.targets.paths.is_empty()
            && files.save.is_none()
            && files.log.is_none()
            && files.results.is_none()
            && self.event_log.is_none()
            && self.job_log.is_none()
            && self.statistics.is_none()
    }

    pub(super) fn record_attempt(&self, record: &AttemptRecord) {
        self.monitor.record_attempt(record);
        self.reporter.report_attempt(record, self.max_attempt_count);
        self.write_event(|event_log| event_log.write_job_ended(record));
        if let (Some(failed_list), Outcome::Succeeded) = (self.failed_list, record.outcome) {
            failed_list.remove_input(&record.job.input);
        }
        if let Some(job_log) = &self.job_log {
            self.error_handler.abort_on_error(job_log.write_row(record));
        }
        if let Some(statistics) = &self.statistics {
            statistics.lock().record_attempt(record);
        }
    }

    pub(super) fn record_job_start(
        &self,
        job: &Job,
        slot: &Slot,
        pid: Pid,
        format_command: impl FnOnce() -> Vec<u8>,
    ) {
        self.write_event(|event_log| {
            event_log.write_job_started(job, &format_command(), slot, pid)
        });
    }

    /// Fails if a later input names the output `path`.
    fn ensure_output_is_not_input(&self, path: &Path) -> Result<()> {
        (self.job_files.iter()).try_for_each(|files| files.ensure_output_is_not_input(path))
    }

    pub fn invalidate_worker_replies(&self, worker: WorkerKey) {
        if let Some(replies) = &self.worker_replies {
            (self.error_handler)
                .abort_on_error(replies.invalidate_replies(worker, self.journal.as_ref()));
        }
    }

    fn write_event(&self, write: impl FnOnce(&EventLog) -> Result<()>) {
        (self.error_handler).abort_on_error(self.event_log.as_ref().map_or(Ok(()), write));
    }
}

/// The sinks of one attempt.
pub(super) struct AttemptSinks {
    sinks: &'static Sinks,
    saved_output: Option<SavedOutput>,
    fetched_files: Option<FileTransaction>,
    log_file: Option<LogFile>,
    log_error: Option<anyhow::Error>,
    result_files: Option<Box<ResultFiles>>,
    targets: Option<Box<TargetTransaction>>,
    journal_stdout: Option<SpillBuffer>,
    input_files: InputFileSnapshot,
    worker: Option<WorkerKey>,
    output_summary: OutputSummary,
    /// For the event log. Indexed by `Stream`.
    line_buffers: [LineBuffer; 2],
}

impl AttemptSinks {
    pub fn new(sinks: &'static Sinks) -> AttemptSinks {
        AttemptSinks {
            sinks,
            saved_output: None,
            fetched_files: None,
            log_file: None,
            log_error: None,
            result_files: None,
            targets: None,
            journal_stdout: None,
            input_files: InputFileSnapshot::default(),
            worker: None,
            output_summary: OutputSummary::default(),
            line_buffers: Default::default(),
        }
    }

    pub fn open_files(&mut self, job: &Job, output: &Output) -> Result<()> {
        if let (Some(job_files), Some(_)) = (&self.sinks.job_files, &job.targets) {
            self.targets = Some(Box::new(job_files.begin_target_transaction(job)?));
        }
        if let Some(journal) = &self.sinks.journal {
            self.input_files = journal.snapshot_input_files(job);
        }
        if let Some(template) = &self.sinks.output_files.save {
            self.saved_output = Some(SavedOutput::create_file(expand_output_path(template, job))?);
        } else if self.sinks.journal.is_some() {
            self.journal_stdout = Some(output.create_spill_buffer());
        }
        if let Some(paths) = &self.sinks.output_files.results {
            self.result_files = Some(Box::new(ResultFiles::create_files(paths, job)?));
        }
        if let Some(template) = &self.sinks.output_files.log {
            let path = expand_output_path(template, job);
            self.log_file = Some(LogFile::open_for_attempt(path, job.attempt)?);
        }
        Ok(())
    }

    /// Assigns `job` the temporary paths of its targets. A remote host makes them absolute itself.
    pub fn assign_temporary_target_paths(&self, job: &mut Job, slot: &Slot) {
        if let Some(targets) = &self.targets {
            job.targets = Some(Arc::new(targets.create_job_targets(slot.host.is_none())));
        }
    }

    pub fn mark_job_started(&mut self) {
        // A later input can name the file by now. The job then fails in `commit_files`.
        if let Some(log_file) = &self.log_file
            && let Err(error) = self.sinks.ensure_output_is_not_input(log_file.get_path())
        {
            (self.log_file, self.log_error) = (None, Some(error));
        }
        let result = self.log_file.as_mut().map(LogFile::mark_job_started);
        (self.sinks.error_handler).abort_on_error(result.unwrap_or(Ok(())));
    }

    pub fn record_worker_key(&mut self, slot: &Slot, pid: Pid) {
        self.worker = (self.sinks.worker_replies.as_ref()).map(|_| (slot.host.clone(), pid));
    }

    /// Returns whether a sink must read the job's stdout.
    pub fn captures_stdout(&self) -> bool {
        self.sinks.output_files.captures_stdout() || self.sinks.job_log.is_some()
    }

    /// Returns whether `bytes` are also written to parun's own `stream`.
    pub fn write_chunk(&mut self, job: &Job, stream: Stream, bytes: &[u8]) -> bool {
        let error_handler = self.sinks.error_handler;
        self.output_summary.record_chunk(stream, bytes);
        if let Some(log_file) = &mut self.log_file {
            error_handler.abort_on_error(log_file.write_bytes(bytes));
        }
        self.sinks.write_event(|event_log| {
            let lines = self.line_buffers[stream as usize].extract_lines(bytes);
            event_log.write_output(job, stream, &lines)
        });
        if let Some(result_files) = &mut self.result_files {
            error_handler.abort_on_error(result_files.write_chunk(stream, bytes));
            return false;
        }
        if stream == Stream::Stderr {
            return true;
        }
        if let Some(journal_stdout) = &mut self.journal_stdout {
            journal_stdout.push(bytes);
        }
        if let Some(saved_output) = &mut self.saved_output {
            error_handler.abort_on_error(saved_output.write_bytes(bytes));
        }
        self.saved_output.is_none()
    }

    pub fn accept_files(&mut self, files: FileTransaction) {
        self.fetched_files = Some(files);
    }

    pub fn has_staged_files(&self) -> bool {
        self.saved_output.is_some()
            || self.fetched_files.is_some()
            || self.targets.is_some()
            || self.sinks.output_files.log.is_some()
    }

    pub fn commit_files(&mut self, job: &Job) -> Result<()> {
        self.log_error.take().map_or(Ok(()), Err)?;
        (self.log_file.iter()).try_for_each(LogFile::check_exclusive_use)?;
        let fetched_paths = self
            .fetched_files
            .iter()
            .flat_map(FileTransaction::list_paths);
        (fetched_paths.chain(self.saved_output.iter().map(SavedOutput::get_path)))
            .try_for_each(|path| self.sinks.ensure_output_is_not_input(path))?;
        if let (Some(job_files), Some(targets)) = (&self.sinks.job_files, &mut self.targets) {
            job_files.validate_targets(targets, job)?;
        }
        (self.fetched_files.take()).map_or(Ok(()), |files| files.commit_files(Path::new("")))?;
        (self.saved_output.as_mut()).map_or(Ok(()), SavedOutput::commit_file)?;
        (self.targets.take()).map_or(Ok(()), |targets| targets.commit_targets())
    }

    /// Must follow `commit_files`, so that the journal never records a job whose files are missing.
    pub fn record_success(&self, job: &Job, added_inputs: CStringList) -> Result<()> {
        let saved_file =
            (self.saved_output.as_ref()).map(|saved| (saved.get_path(), saved.get_byte_count()));
        if let (Some(replies), Some(worker), Some((path, _))) =
            (&self.sinks.worker_replies, &self.worker, saved_file)
        {
            replies.register_saved_file(worker.clone(), job, path)?;
        }
        let Some(journal) = &self.sinks.journal else {
            return Ok(());
        };
        let worker_id = (self.worker.as_ref())
            .map(|(host, pid)| journal.compute_worker_id(host.as_deref(), *pid));
        let completed_job = CompletedJob {
            job,
            is_batch: self.sinks.is_batched,
            input_files: &self.input_files,
            worker_id: worker_id.unwrap_or_default(),
            saved_file,
            added_inputs,
            stdout_length: self.journal_stdout.as_ref().map_or(0, SpillBuffer::len),
        };
        journal.append_record(completed_job, |writer| {
            (self.journal_stdout.iter())
                .try_for_each(|stdout| stdout.copy_chunks(|chunk| writer.write_all(chunk)))
        })
    }

    /// Writes the unterminated last lines as events, and discards uncommitted files.
    pub fn close_sinks(mut self, job: &Job) -> OutputSummary {
        for stream in [Stream::Stdout, Stream::Stderr] {
            self.sinks.write_event(|event_log| {
                let line = self.line_buffers[stream as usize].take_partial_line();
                event_log.write_output(job, stream, &line)
            });
        }
        (self.output_summary).with_log_path(self.log_file.and_then(LogFile::into_written_path))
    }
}
