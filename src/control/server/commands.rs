//! Executes the commands of the control protocol on a run.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::status::build_run_status;
use super::streaming::{forward_chunks, send_call_result, send_output};
use crate::config::ControlCommand;
use crate::control::handle::RunHandle;
use crate::control::protocol::{OutputStream, Request, Response};
use crate::event::Outcome;
use crate::job::JobNumber;
use crate::output::{Output, RetractionError};
use crate::runner::{ExternalInputs, JobMonitor};
use crate::scheduler::Dispatcher;
use crate::util::escape::escape_for_terminal;
use crate::util::json_bytes::JsonBytes;

pub struct CommandExecutor {
    run_name: Option<String>,
    run_handle: &'static RunHandle,
    dispatcher: &'static Dispatcher,
    output: &'static Output,
    monitor: &'static JobMonitor,
    inputs: &'static ExternalInputs,
}

impl CommandExecutor {
    pub fn new(
        run_name: Option<String>,
        run_handle: &'static RunHandle,
        dispatcher: &'static Dispatcher,
        output: &'static Output,
        monitor: &'static JobMonitor,
        inputs: &'static ExternalInputs,
    ) -> CommandExecutor {
        CommandExecutor {
            run_name,
            run_handle,
            dispatcher,
            output,
            monitor,
            inputs,
        }
    }

    /// Returns the last response. Earlier ones are written to `client`. The caller handles `Wait`.
    pub(super) fn execute_request(
        &self,
        request: Request,
        client: &UnixStream,
    ) -> Result<Response> {
        let check_input =
            |input: &JsonBytes| check_input_value(&input.0, request.directory.as_ref());
        match &request.command {
            ControlCommand::Status => {
                let status = build_run_status(self.dispatcher, self.monitor, self.run_name.clone());
                return Ok(Response::Status(status));
            }
            ControlCommand::Add { inputs } => {
                inputs.iter().try_for_each(check_input)?;
                let jobs = self
                    .inputs
                    .add_inputs(inputs.iter().map(|input| &input.0[..]))?;
                return Ok(Response::Added { jobs });
            }
            ControlCommand::Call { input } => {
                check_input(input)?;
                let (job_number, results) = self.inputs.add_call(&input.0)?;
                return send_call_result(client, &results, || _ = self.cancel_job(job_number));
            }
            ControlCommand::Tail { job } => self.tail_job(*job, client)?,
            ControlCommand::Cancel { job } => self.cancel_job(*job)?,
            ControlCommand::Restart { job } => self.restart_job(*job)?,
            ControlCommand::Pause => self.set_paused(true),
            ControlCommand::Resume => self.set_paused(false),
            ControlCommand::Jobs { count } => self.run_handle.set_slot_limits(count.get()),
            ControlCommand::Close => self.inputs.close_inputs(),
            ControlCommand::Wait => {}
        }
        Ok(Response::Ok)
    }

    pub(super) fn disconnect_subscribers(&self) {
        self.monitor.remove_all_jobs();
    }

    fn set_paused(&self, is_paused: bool) {
        (self.dispatcher).update_scheduler(|scheduler, now| scheduler.set_paused(is_paused, now));
    }

    fn is_job_unfinished(&self, job_number: JobNumber) -> bool {
        (self.dispatcher).read_scheduler(|scheduler, _| scheduler.has_unfinished_job(job_number))
    }

    fn tail_job(&self, job_number: JobNumber, client: &UnixStream) -> Result<()> {
        if self.is_job_unfinished(job_number) {
            let chunks = self.monitor.subscribe_to_output(job_number);
            // The job can have finished before the subscription.
            if self.monitor.lock_history().find_job(job_number).is_none() {
                return Ok(forward_chunks(client, &chunks, || {
                    self.is_job_unfinished(job_number)
                })?);
            }
        }
        let finished_job = self.monitor.lock_history().find_job(job_number).cloned();
        let finished_job = finished_job.with_context(|| self.describe_unknown_job(job_number))?;
        Ok(send_output(
            client,
            OutputStream::Stdout,
            &finished_job.recent_output,
        )?)
    }

    fn cancel_job(&self, job_number: JobNumber) -> Result<()> {
        ensure!(
            self.inputs.cancel_job(job_number),
            "{}",
            self.describe_unknown_job(job_number)
        );
        Ok(())
    }

    fn restart_job(&self, job_number: JobNumber) -> Result<()> {
        let describe_refusal =
            |error: RetractionError| anyhow!("cannot restart job {job_number}: {error}");
        let restart_attempt = || {
            (self.dispatcher)
                .update_scheduler(|scheduler, now| scheduler.restart_attempt(job_number, now))
        };
        let is_stdout_repeatable = self.output.is_stdout_terminal();
        let is_restarting = match is_stdout_repeatable {
            true => restart_attempt(),
            false => (self
                .monitor
                .restart_if_no_stdout_forwarded(job_number, restart_attempt))
            .map_or_else(
                || self.output.retract_running_job(job_number, restart_attempt),
                Ok,
            )
            .map_err(describe_refusal)?,
        };
        if is_restarting {
            return Ok(());
        }
        let mut history = self.monitor.lock_history();
        let Some(finished) = history.find_job(job_number) else {
            ensure!(
                !self.is_job_unfinished(job_number),
                "job {job_number} is not running"
            );
            bail!(self.describe_unknown_job(job_number));
        };
        ensure!(
            finished.outcome != Outcome::Succeeded,
            "job {job_number} has already succeeded"
        );
        ensure!(
            !finished.is_rejected,
            "cannot restart job {job_number}: it was rejected before its start; add its input again"
        );
        // A job enters the history before the scheduler releases its attempt.
        ensure!(
            !self.is_job_unfinished(job_number),
            "cannot restart job {job_number}: its result is still being written; retry the command"
        );
        ensure!(
            !self.output.is_stdout_ordered(),
            "cannot restart job {job_number}: it has finished, and stdout is in input order"
        );
        let requeue_job = || {
            self.dispatcher.update_scheduler(|scheduler, _| {
                scheduler.requeue_finished_job(finished.job.clone(), finished.outcome)
            })
        };
        let is_requeued = match is_stdout_repeatable || !finished.has_forwarded_stdout {
            true => requeue_job(),
            false => (self
                .output
                .retract_finished_job(job_number, finished.outcome, requeue_job))
            .map_err(describe_refusal)?,
        };
        ensure!(
            is_requeued,
            "cannot restart job {job_number}: the run is finishing"
        );
        history.remove_unsuccessful_job(job_number);
        Ok(())
    }

    fn describe_unknown_job(&self, job_number: JobNumber) -> String {
        let counts = self
            .dispatcher
            .read_scheduler(|scheduler, _| scheduler.get_counts());
        match (1..=counts.submitted).contains(&job_number.0) {
            true => format!("job {job_number} has already finished"),
            false => format!("job {job_number} has not been queued; status lists the job numbers"),
        }
    }
}

/// Rejects an input that no argument can hold, and a relative path that names one file for the client
/// and another, or none, for the run.
fn check_input_value(value: &[u8], client_directory: Option<&JsonBytes>) -> Result<()> {
    ensure!(!value.contains(&0), "an input cannot contain a NUL byte");
    let Some(directory) = client_directory.filter(|_| !value.is_empty()) else {
        return Ok(());
    };
    let run_path = Path::new(OsStr::from_bytes(value));
    let client_path = Path::new(OsStr::from_bytes(&directory.0)).join(run_path);
    let get_file_id = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    ensure!(
        get_file_id(&client_path).is_none_or(|file_id| get_file_id(run_path) == Some(file_id)),
        "{} is a relative path, and the run has another working directory; specify {}",
        escape_for_terminal(value),
        escape_for_terminal(client_path.as_os_str().as_bytes())
    );
    Ok(())
}
