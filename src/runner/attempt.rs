//! Routes the events of one attempt to the scheduler, the output and the sinks.

use std::cell::RefCell;
use std::os::fd::BorrowedFd;
use std::sync::Arc;

use super::error_handler::ErrorHandler;
use super::job_submitter::JobSubmitter;
use super::named_locks::{NamedLockGuard, NamedLocks};
use super::sinks::{AttemptSinks, Sinks};
use crate::artifacts::FileTransaction;
use crate::config::{Command, SchedulingPolicy, Task};
use crate::event::{
    AttemptResult, Exit, FatalError, JobEvent, JobHandle, JobRequest, Outcome, Stream,
};
use crate::exec::JobObserver;
use crate::foreground::ForegroundArbiter;
use crate::job::{Job, Slot};
use crate::output::{JobOutput, Output};
use crate::platform::Pid;
use crate::report::{AttemptRecord, format_block_header};
use crate::scheduler::{AttemptDecision, Dispatcher, SlotId, StopReason};
use crate::template;
use crate::terminal::Terminal;
use crate::util::clock::ElapsedTime;
use crate::util::cstring_list::CStringList;
use crate::util::escape::escape_lines_for_terminal;

/// The components that every attempt of a run uses.
pub struct AttemptContext {
    task: &'static Task,
    policy: &'static SchedulingPolicy,
    dispatcher: &'static Dispatcher,
    output: &'static Output,
    sinks: &'static Sinks,
    submitter: &'static JobSubmitter,
    error_handler: &'static ErrorHandler,
    /// Where `-t` prints each command.
    trace_terminal: Option<&'static Terminal>,
    /// Set if each job is moved to the foreground when it starts.
    foreground_arbiter: Option<&'static ForegroundArbiter>,
    named_locks: NamedLocks,
}

impl AttemptContext {
    pub fn new(
        task: &'static Task,
        policy: &'static SchedulingPolicy,
        dispatcher: &'static Dispatcher,
        output: &'static Output,
        sinks: &'static Sinks,
        submitter: &'static JobSubmitter,
        trace_terminal: Option<&'static Terminal>,
    ) -> AttemptContext {
        AttemptContext {
            task,
            policy,
            dispatcher,
            output,
            sinks,
            submitter,
            error_handler: sinks.error_handler,
            trace_terminal,
            foreground_arbiter: None,
            named_locks: NamedLocks::default(),
        }
    }

    /// Uses `arbiter` if the task's jobs run in the foreground.
    pub fn with_arbiter(self, arbiter: &'static ForegroundArbiter) -> AttemptContext {
        AttemptContext {
            foreground_arbiter: self.task.is_foreground.then_some(arbiter),
            ..self
        }
    }

    /// Flushes stdout when the slot becomes idle: the writer of the input may wait for a reply.
    pub(super) async fn wait_for_job(&self, slot_id: SlotId) -> Option<Job> {
        self.output.wait_for_stdout();
        let flush_stdout = || {
            self.error_handler
                .abort_on_error(self.output.flush_stdout())
        };
        loop {
            let job = self.dispatcher.wait_for_job(slot_id, flush_stdout).await?;
            if !self.submitter.reject_oversized_job(&job) {
                return Some(job);
            }
        }
    }

    /// Returns `None` if the attempt has already failed because its files cannot be created.
    /// Otherwise `job` receives the temporary paths of its targets.
    pub(super) fn begin_attempt(
        &'static self,
        job: &mut Job,
        slot: &Slot,
    ) -> Option<AttemptObserver> {
        let may_be_retried = job.attempt <= self.policy.retries;
        let mut sinks = AttemptSinks::new(self.sinks);
        let open_result = sinks.open_files(job, self.output);
        let observer = AttemptObserver {
            context: self,
            job: job.clone(),
            host: slot.host.clone(),
            allows_prefetch: false,
            state: RefCell::new(AttemptState {
                start: None,
                exit_time: None,
                output: self.output.create_attempt_output(job, slot, may_be_retried),
                sinks,
                held_locks: Vec::new(),
                added_values: CStringList::default(),
            }),
        };
        if let Err(error) = open_result {
            observer.finish_attempt(Exit::Failed(error.to_string()).into());
            return None;
        }
        if slot.host.is_none() {
            self.trace_command(job, slot);
        }
        observer
            .state
            .borrow()
            .sinks
            .assign_temporary_target_paths(job, slot);
        Some(observer)
    }

    fn format_command(&self, job: &Job, slot: &Slot) -> Vec<u8> {
        let mut command = Vec::new();
        template::write_command_line(self.task, job, slot, &mut command);
        command
    }

    fn trace_command(&self, job: &Job, slot: &Slot) {
        let Some(terminal) = self.trace_terminal else {
            return;
        };
        let mut line = self.format_command(job, slot);
        if let Command::Program(_) | Command::Function(_) = self.task.command
            && self.task.displayed_command.is_none()
        {
            line = template::quote_control_bytes(&line);
        }
        if terminal.is_terminal(Stream::Stderr) {
            line = escape_lines_for_terminal(&line).into_bytes();
        }
        line.push(b'\n');
        line.splice(..0, job.format_stale_comment().unwrap_or_default().bytes());
        terminal.lock_screen().write_message(&line);
    }

    /// Reports an attempt whose failure affects the entire run.
    fn report_run_error(&self, decision: AttemptDecision, exit: &Exit) {
        match (decision, exit) {
            (_, Exit::Fatal(error)) => self.error_handler.stop_scheduling_with_error(error.clone()),
            (AttemptDecision::AbortRun, _) => {
                let error = FatalError::from_message(format_args!("cannot start any job: {exit}"));
                self.error_handler.stop_scheduling_with_error(error);
            }
            (AttemptDecision::Throttle(slot_limit), Exit::ResourceExhausted(resource)) => {
                self.error_handler.warn_resource_limit(resource, slot_limit);
            }
            _ => {}
        }
    }
}

pub(super) struct AttemptObserver {
    context: &'static AttemptContext,
    job: Job,
    host: Option<Arc<str>>,
    allows_prefetch: bool,
    state: RefCell<AttemptState>,
}

struct AttemptState {
    start: Option<(Slot, ElapsedTime)>,
    exit_time: Option<ElapsedTime>,
    output: JobOutput,
    sinks: AttemptSinks,
    held_locks: Vec<(Vec<u8>, NamedLockGuard)>,
    /// The arguments of `parun_add`.
    added_values: CStringList,
}

impl AttemptObserver {
    /// Enables `prefetch_attempts`, unless the run must observe each job as it starts.
    pub(super) fn allow_prefetch(&mut self) {
        self.allows_prefetch =
            self.context.trace_terminal.is_none() && self.context.sinks.allows_prefetch();
    }

    /// Passes `event` to the scheduler, and returns its time.
    fn record_event(&self, event: &JobEvent) -> ElapsedTime {
        self.context.dispatcher.update_scheduler(|scheduler, now| {
            scheduler.record_event(self.job.number, event, now);
            now
        })
    }

    fn handle_start(&self, slot: &Slot, pid: Pid, now: ElapsedTime) {
        let (context, job, mut state) = (self.context, &self.job, self.state.borrow_mut());
        if let Some(arbiter) = context.foreground_arbiter {
            arbiter.move_to_foreground(pid);
        }
        state.output.mark_started();
        state.sinks.record_worker_key(slot, pid);
        state.sinks.mark_job_started();
        // A job starts twice if its first worker exited without reading it.
        if state.start.replace((slot.clone(), now)).is_some() {
            return;
        }
        // A remote job is traced only now, because it could still have moved to another host.
        if self.host.is_some() {
            context.trace_command(job, slot);
        }
        (context.sinks).record_job_start(job, slot, pid, || context.format_command(job, slot));
    }

    /// The future resolves when the output can take more bytes.
    fn write_output(&self, stream: Stream, bytes: &[u8]) -> impl Future<Output = ()> + use<> {
        let state = &mut *self.state.borrow_mut();
        let should_forward_output = state.sinks.write_chunk(&self.job, stream, bytes);
        if (self.context.sinks.monitor).record_output(
            self.job.number,
            stream,
            bytes,
            should_forward_output,
        ) {
            (self.context.error_handler).abort_on_error(state.output.write_chunk(stream, bytes));
        }
        let (capacity, context) = (state.output.wait_for_capacity(stream), self.context);
        async move { context.error_handler.abort_on_error(capacity.await) }
    }

    async fn handle_request(&self, request: JobRequest) {
        let context = self.context;
        match request {
            JobRequest::Stop => context.dispatcher.update_scheduler(|scheduler, now| {
                scheduler.stop_scheduling(StopReason::RequestedByJob, None, now);
            }),
            JobRequest::AddInput(value) => {
                let result = (context.submitter).submit_added_value(self.job.number, &value);
                context.error_handler.abort_on_error(result);
                self.state.borrow_mut().added_values.push(&value);
            }
            JobRequest::Lock(name) if self.holds_lock(&name) => {}
            JobRequest::Lock(name) => {
                let guard = context.named_locks.acquire_lock(&name).await;
                self.state.borrow_mut().held_locks.push((name, guard));
            }
            JobRequest::Unlock(name) => {
                (self.state.borrow_mut().held_locks).retain(|(held_name, _)| *held_name != name);
            }
        }
    }

    fn holds_lock(&self, name: &[u8]) -> bool {
        (self.state.borrow().held_locks.iter()).any(|(held_name, _)| held_name == name)
    }

    /// Commits the staged files if `exit` is a success. A failed commit fails the attempt.
    fn commit_files(&self, exit: &mut Exit) {
        let sinks = &mut self.state.borrow_mut().sinks;
        if sinks.has_staged_files()
            && (self.context.dispatcher)
                .update_scheduler(|scheduler, _| scheduler.confirm_success(self.job.number, exit))
            && let Err(error) = sinks.commit_files(&self.job)
        {
            *exit = Exit::Failed(error.to_string());
        }
    }
}

impl JobObserver for AttemptObserver {
    async fn handle_event(&self, event: JobEvent<'_>) {
        match event {
            JobEvent::Pending(_) => _ = self.record_event(&event),
            JobEvent::Started { slot, pid, .. } => {
                self.handle_start(slot, pid, self.record_event(&event));
            }
            JobEvent::Output(stream, bytes) => self.write_output(stream, bytes).await,
            JobEvent::Request(request) => self.handle_request(request).await,
            JobEvent::OutputPending { .. } | JobEvent::Exited => {
                let mut state = self.state.borrow_mut();
                state.exit_time = Some(self.record_event(&event));
                state.held_locks.clear();
            }
        }
    }

    fn splice_stdout(&self, pipe: BorrowedFd) -> usize {
        let state = self.state.borrow();
        match state.sinks.captures_stdout()
            || self
                .context
                .sinks
                .monitor
                .requires_stdout_recording(self.job.number)
        {
            true => 0,
            false => {
                let byte_count = state.output.splice_stdout(pipe);
                if byte_count > 0 {
                    (self.context.sinks.monitor).record_splice(self.job.number, byte_count);
                }
                byte_count
            }
        }
    }

    fn is_success_exit(&self, exit: &Exit) -> bool {
        self.context.policy.success_exits.matches_exit(exit)
    }

    fn accept_files(&self, files: FileTransaction) {
        self.state.borrow_mut().sinks.accept_files(files);
    }

    fn prefetch_attempts(
        &self,
        max_count: usize,
        slot: &Slot,
        handle: Arc<dyn JobHandle>,
    ) -> Vec<(Job, Self)> {
        if !self.allows_prefetch {
            return Vec::new();
        }
        let jobs = self.context.dispatcher.update_scheduler(|scheduler, now| {
            scheduler.prefetch_jobs(&self.job, max_count, &handle, now)
        });
        let begin_attempt =
            |mut job| (self.context.begin_attempt(&mut job, slot)).map(|observer| (job, observer));
        jobs.into_iter().filter_map(begin_attempt).collect()
    }

    fn finish_attempt(self, mut result: AttemptResult) {
        self.commit_files(&mut result.exit);
        let (context, job, mut state) = (self.context, &self.job, self.state.into_inner());
        let (decision, now) = context.dispatcher.update_scheduler(|scheduler, now| {
            (scheduler.classify_attempt(job, &result.exit, now), now)
        });
        state.held_locks.clear();
        context.report_run_error(decision, &result.exit);
        let is_final = matches!(decision, AttemptDecision::Finish(_));
        if decision == AttemptDecision::Finish(Outcome::Succeeded) {
            let journal_result = state.sinks.record_success(job, state.added_values);
            context.error_handler.abort_on_error(journal_result);
        } else if !is_final {
            (context.submitter).record_added_values(job.number, &state.added_values);
        }
        let output_summary = state.sinks.close_sinks(job);
        let record = match decision {
            AttemptDecision::Finish(outcome) | AttemptDecision::Retry(outcome, _) => {
                Some(AttemptRecord {
                    job,
                    start: state.start.as_ref(),
                    host: self.host.as_deref(),
                    exit_time: state.exit_time.unwrap_or(now),
                    result: &result,
                    output: &output_summary,
                    outcome,
                    retry_delay: decision.get_retry_delay(),
                })
            }
            _ => None,
        };
        if let Some(record) = &record {
            (state.output).record_outcome(record.outcome, is_final, |palette| {
                format_block_header(record, palette)
            });
        } else {
            context.sinks.monitor.record_requeue(job.number);
        }
        (context.error_handler).abort_on_error(state.output.finish_attempt(is_final));
        if let Some(record) = &record {
            context.sinks.record_attempt(record);
        }
        context.dispatcher.update_scheduler(|scheduler, now| {
            scheduler.release_attempt(job.number, decision, now);
        });
    }
}
