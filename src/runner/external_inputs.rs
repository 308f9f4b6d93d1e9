//! The inputs that `--ctl` adds to a run or removes from it.

use std::mem::DropGuard;
use std::sync::mpsc::{self, Receiver};

use anyhow::{Result, ensure};
use parking_lot::Mutex;

use super::job_monitor::CallResult;
use super::job_submitter::JobSubmitter;
use crate::job::JobNumber;
use crate::report::Reporter;
use crate::scheduler::Dispatcher;

pub struct ExternalInputs {
    dispatcher: &'static Dispatcher,
    submitter: &'static JobSubmitter,
    reporter: &'static Reporter,
    /// The run reads a pipe or terminal, which may never end.
    is_input_streamed: bool,
    state: Mutex<InputState>,
}

#[derive(PartialEq)]
enum InputState {
    /// Inputs are accepted while the run has unfinished jobs.
    Open,
    /// `--serve`: a registered producer keeps the run open.
    Serving,
    Closed,
}

impl ExternalInputs {
    /// Must precede the end of the run's own input.
    pub fn new(
        dispatcher: &'static Dispatcher,
        submitter: &'static JobSubmitter,
        reporter: &'static Reporter,
        is_input_streamed: bool,
        is_service: bool,
    ) -> ExternalInputs {
        let is_serving = is_service
            && dispatcher.update_scheduler(|scheduler, _| scheduler.try_register_producer());
        let state = if is_serving {
            InputState::Serving
        } else {
            InputState::Open
        };
        ExternalInputs {
            dispatcher,
            submitter,
            reporter,
            is_input_streamed,
            state: Mutex::new(state),
        }
    }

    /// Keeps the run from finishing until the result is dropped.
    fn try_hold_run_open(&self) -> Option<impl Drop> {
        let dispatcher = self.dispatcher;
        let is_open = dispatcher.update_scheduler(|scheduler, _| scheduler.try_register_producer());
        is_open.then(|| {
            DropGuard::new((), |()| {
                dispatcher.update_scheduler(|scheduler, _| scheduler.unregister_producer())
            })
        })
    }

    fn begin_input_submission(&self) -> Result<impl Drop> {
        let state = self.state.lock();
        ensure!(
            *state != InputState::Closed,
            "cannot add an input: the input of the run is closed"
        );
        self.try_hold_run_open()
            .ok_or_else(|| anyhow::anyhow!("cannot add an input: the run is finishing"))
    }

    pub fn add_inputs<'a>(&self, values: impl Iterator<Item = &'a [u8]>) -> Result<Vec<JobNumber>> {
        let _producer = self.begin_input_submission()?;
        values
            .map(|value| self.submitter.submit_external_value(value, None))
            .collect()
    }

    /// Adds an input whose output and result go to the returned channel.
    pub fn add_call(&self, value: &[u8]) -> Result<(JobNumber, Receiver<CallResult>)> {
        let _producer = self.begin_input_submission()?;
        let (sender, receiver) = mpsc::channel();
        Ok((
            self.submitter.submit_external_value(value, Some(sender))?,
            receiver,
        ))
    }

    /// Returns false if the job is neither queued nor running.
    pub fn cancel_job(&self, job_number: JobNumber) -> bool {
        let _producer = self.try_hold_run_open();
        let (queued_job, is_terminating) = self.dispatcher.update_scheduler(|scheduler, now| {
            (
                scheduler.cancel_queued_job(job_number),
                scheduler.cancel_attempt(job_number, now),
            )
        });
        (queued_job.inspect(|job| self.submitter.report_cancellation(job))).is_some()
            || is_terminating
    }

    /// Rejects further inputs, and allows the run to finish after its queued jobs.
    pub fn close_inputs(&self) {
        let previous_state = std::mem::replace(&mut *self.state.lock(), InputState::Closed);
        if self.is_input_streamed && !self.submitter.is_input_closed() {
            (self.reporter).print_warning("closed by --ctl; the rest of the input is not read");
            self.submitter.close_input(Ok(()));
        }
        if previous_state == InputState::Serving {
            self.dispatcher
                .update_scheduler(|scheduler, _| scheduler.unregister_producer());
        }
    }

    /// Rejects further inputs after the last job.
    pub fn reject_inputs(&self) {
        *self.state.lock() = InputState::Closed;
    }
}
