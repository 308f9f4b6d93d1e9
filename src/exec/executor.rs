//! The interface between a slot and the code that runs its jobs.

use std::os::fd::BorrowedFd;
use std::sync::Arc;

use crate::artifacts::FileTransaction;
use crate::event::{AttemptResult, Exit, JobEvent, JobHandle};
use crate::job::{Job, Slot};

/// Runs the jobs of one slot, one at a time. Has no queue, retry or timeout logic.
pub trait Executor {
    /// Runs `job`, and returns when the slot is free. `observer` may be finished later, if the
    /// job's output is still open.
    async fn execute_job(&mut self, job: &Job, observer: impl JobObserver);

    /// Terminates the processes that persist between jobs.
    async fn shut_down(self);
}

/// Receives the events of one attempt.
pub trait JobObserver: 'static {
    /// The executor reads no more output until this returns, which applies backpressure to the job.
    /// Dropping the future of a `Lock` request cancels the wait.
    async fn handle_event(&self, event: JobEvent<'_>);

    /// Moves stdout directly out of `pipe`, which saves two copies of each byte. Returns the number
    /// of bytes moved; after 0, the executor reads the pipe instead.
    fn splice_stdout(&self, _pipe: BorrowedFd) -> usize {
        0
    }

    /// Returns whether `exit` counts as a success under the run's policy.
    fn is_success_exit(&self, exit: &Exit) -> bool {
        *exit == Exit::Code(0)
    }

    /// Is called between the slot's `--setup` and the start of the job.
    fn notify_setup_finished(&self) {}

    /// Takes staged output files, to commit them if the attempt succeeds.
    fn accept_files(&self, _files: FileTransaction) {}

    /// Begins the attempts of up to `max_count` queued jobs, which `slot` will run after this one.
    /// `handle` must prevent their start. Finishing one with `Exit::NotStarted` requeues its job.
    fn prefetch_attempts(
        &self,
        _max_count: usize,
        _slot: &Slot,
        _handle: Arc<dyn JobHandle>,
    ) -> Vec<(Job, Self)>
    where
        Self: Sized,
    {
        Vec::new()
    }

    /// Receives the result, after all output.
    fn finish_attempt(self, result: AttemptResult);
}
