//! The observer of an attempt on an agent: forwards its events to the agent's scheduler and to the
//! coordinator, and sends its `--fetch` files.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, bail, ensure};
use tokio::sync::OwnedMutexGuard;

use super::attempt::AgentAttempt;
use super::context::AgentContext;
use super::scratch_directory::{JobFilesGuard, SlotDirectory};
use super::termination_signal::is_sigterm_pending;
use crate::artifacts::FileError;
use crate::event::{AttemptResult, Exit, FatalError, JobEvent, JobRequest, SlotMessage};
use crate::exec::JobObserver;
use crate::job::Job;
use crate::remote::file_transfer::{FilePart, convert_to_path, send_file};
use crate::remote::protocol::{AttemptTimings, MAX_CHUNK_BYTES, Priority, RemoteJobEvent};
use crate::remote::tree_transfer::send_trees;
use crate::scheduler::{AttemptDecision, NodeId, Scheduler};

pub struct AgentObserver {
    context: Arc<AgentContext>,
    node: NodeId,
    /// The job as represented in the agent's scheduler. See `AttemptTable`.
    scheduler_job: Job,
    attempt: Arc<AgentAttempt>,
    dequeue_time: Instant,
    staged_files: Option<StagedFiles>,
}

/// The field order matters: the files are removed before the directory is unlocked.
struct StagedFiles {
    files: JobFilesGuard,
    directory: OwnedMutexGuard<SlotDirectory>,
}

impl AgentObserver {
    pub fn new(
        context: Arc<AgentContext>,
        node: NodeId,
        scheduler_job: Job,
        attempt: Arc<AgentAttempt>,
    ) -> AgentObserver {
        AgentObserver {
            context,
            node,
            scheduler_job,
            attempt,
            dequeue_time: Instant::now(),
            staged_files: None,
        }
    }

    /// Moves the attempt's uploaded files into `directory`, which stays locked until it finishes.
    pub fn stage_files(
        &mut self,
        directory: OwnedMutexGuard<SlotDirectory>,
    ) -> Result<(), FileError> {
        let uploaded_files = self.attempt.take_uploaded_files();
        let mut output_paths = self.attempt.get_fetch_paths().clone();
        if let Some(targets) = &self.attempt.get_job().targets {
            output_paths.append(&targets.paths);
            output_paths.append(&targets.output_roots);
        }
        let files = directory.stage_job_files(uploaded_files, &output_paths)?;
        self.staged_files = Some(StagedFiles { files, directory });
        Ok(())
    }

    /// Applies `event` to the scheduler, and returns the priority of its message.
    fn record_event(&self, event: &JobEvent) -> Priority {
        self.context.dispatcher.update_scheduler(|scheduler, now| {
            scheduler.record_event(self.scheduler_job.number, event, now);
            self.select_priority(scheduler)
        })
    }

    /// Events can share a write while enough jobs are queued to keep the slots busy. `Started`
    /// follows the same rule as `Finished`; otherwise the job's measured time would be too short.
    fn select_priority(&self, scheduler: &Scheduler) -> Priority {
        match scheduler.count_queued_jobs() > scheduler.get_capacity(self.node).get_slot_limit() {
            true => Priority::Coalesced,
            false => Priority::Immediate,
        }
    }

    /// Sends the `--fetch` files in `directory`, after the job has finished with `exit`.
    async fn send_fetch_files(&self, directory: &Path, exit: &Exit) -> Result<()> {
        let (attempt, dispatcher) = (&self.attempt, &self.context.dispatcher);
        // A job that parun has signaled may exit with 0 and leave a partial file.
        let job_number = self.scheduler_job.number;
        ensure!(
            dispatcher.update_scheduler(|scheduler, _| scheduler.confirm_success(job_number, exit)),
            "terminated before its files were fetched"
        );
        // The transfer does not count toward the job's timeout.
        attempt.send_event(RemoteJobEvent::Exited, Priority::Coalesced);
        let send_part = async |part: FilePart<'_>| {
            let (event, payload) = match part {
                FilePart::Header { mode } => (RemoteJobEvent::FileHeader { mode }, &[][..]),
                FilePart::Data(chunk) => (RemoteJobEvent::FileData, chunk),
            };
            attempt.send_flow_controlled_event(event, payload).await;
        };
        for path in attempt.get_fetch_paths().iter().map(convert_to_path) {
            let should_continue = || !attempt.is_aborted();
            if let Err(error) = send_file(&directory.join(path), should_continue, &send_part).await
            {
                let hint = match error.kind() {
                    ErrorKind::NotFound => "; --fetch must specify a path that the job writes",
                    _ => "",
                };
                bail!("{}{hint}", FileError::new("fetch", path, &error));
            }
        }
        if let Some(roots) = attempt.get_output_roots() {
            let send_event = async |event, payload: &[u8]| {
                attempt.send_flow_controlled_event(event, payload).await;
            };
            send_trees(directory, roots, || !attempt.is_aborted(), send_event).await?;
        }
        Ok(())
    }

    /// Sends the `Finished` event, and removes the attempt.
    fn report_result(mut self, mut result: AttemptResult) {
        self.staged_files = None;
        let (attempt, context, job) = (&self.attempt, &self.context, &self.scheduler_job);
        // An aborted job has not completed its work, whatever its exit code.
        if attempt.is_aborted() || is_sigterm_pending() {
            result.exit = match attempt.has_started() {
                true => Exit::Lost,
                false => Exit::NotStarted,
            };
        }
        // This update reports a reduced slot count, which must precede the returned job.
        let (decision, busy_slot_count, priority) =
            context.dispatcher.update_scheduler(|scheduler, now| {
                let decision = scheduler.classify_attempt(job, &result.exit, now);
                let busy_slot_count = scheduler.get_capacity(self.node).get_busy_slot_count();
                (decision, busy_slot_count, self.select_priority(scheduler))
            });
        if matches!(result.exit, Exit::ResourceExhausted(_)) {
            self.report_exhausted_resource(&result.exit, decision, busy_slot_count);
            result.exit = Exit::NotStarted;
        }
        let timings = AttemptTimings {
            queue_time: self.dequeue_time - attempt.get_receive_time(),
            run_time: self.dequeue_time.elapsed(),
        };
        attempt.send_event(RemoteJobEvent::Finished(result, timings), priority);
        context.attempts.remove_attempt(attempt.get_id());
        (context.dispatcher).update_scheduler(|scheduler, _| scheduler.remove_attempt(job.number));
    }

    fn report_exhausted_resource(
        &self,
        exit: &Exit,
        decision: AttemptDecision,
        busy_slot_count: usize,
    ) {
        match decision {
            AttemptDecision::Throttle(slot_limit) if busy_slot_count > 0 => {
                if self.context.warned_limits.lock().insert(exit.to_string()) {
                    let warning =
                        format!("{exit}: reducing concurrency to {slot_limit}; see ulimit -a");
                    (self.context.slot_message_sender).send_message(SlotMessage::Warning(warning));
                }
            }
            AttemptDecision::AbortRun => {
                let cause = format!("cannot start any job: {exit}; see ulimit -a on that host");
                _ = (self.context.abort_sender).send(FatalError::from_message(cause));
            }
            _ => {}
        }
    }
}

impl JobObserver for AgentObserver {
    async fn handle_event(&self, event: JobEvent<'_>) {
        let attempt = &self.attempt;
        match event {
            JobEvent::Pending(_) => _ = self.record_event(&event),
            JobEvent::Started {
                slot,
                pid,
                ref job_handle,
            } => {
                attempt.record_start(job_handle.clone());
                let (slot_number, priority) = (slot.number, self.record_event(&event));
                attempt.send_event(RemoteJobEvent::Started { slot_number, pid }, priority);
            }
            JobEvent::Output(stream, bytes) => {
                for chunk in bytes.chunks(MAX_CHUNK_BYTES) {
                    let event = RemoteJobEvent::Output(stream);
                    attempt.send_flow_controlled_event(event, chunk).await;
                }
            }
            JobEvent::Request(request) => {
                let is_stop_request = request == JobRequest::Stop;
                attempt.send_request(request).await;
                if is_stop_request {
                    self.context.drain_queue();
                }
            }
            JobEvent::OutputPending {
                ref job_handle,
                is_success,
            } => {
                attempt.replace_handle(job_handle.clone());
                let priority = self.record_event(&event);
                attempt.send_event(RemoteJobEvent::OutputPending { is_success }, priority);
            }
            JobEvent::Exited => {
                attempt.send_event(RemoteJobEvent::Exited, self.record_event(&event));
            }
        }
    }

    fn notify_setup_finished(&self) {
        if let Some(staged_files) = &self.staged_files {
            (staged_files.directory).record_setup_entries(&staged_files.files);
        }
    }

    fn is_success_exit(&self, exit: &Exit) -> bool {
        self.context.success_exits.matches_exit(exit)
    }

    fn finish_attempt(self, result: AttemptResult) {
        let has_fetch_files = (!self.attempt.get_fetch_paths().is_empty()
            || self.attempt.get_output_roots().is_some())
            && self.is_success_exit(&result.exit);
        let Some(staged_files) = self.staged_files.as_ref().filter(|_| has_fetch_files) else {
            return self.report_result(result);
        };
        let directory = staged_files.directory.get_path().to_owned();
        tokio::task::spawn_local(async move {
            match self.send_fetch_files(&directory, &result.exit).await {
                Ok(()) => self.report_result(result),
                Err(error) => self.report_result(Exit::Failed(format!("{error:#}")).into()),
            }
        });
    }
}
