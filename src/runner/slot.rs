//! The only loop that takes a job and executes it.

use crate::exec::{Executor, JobObserver};
use crate::job::Job;

/// Supplies the attempts of one slot.
pub trait JobSource {
    type Observer: JobObserver;

    /// Returns `None` if the slot will get no more jobs.
    async fn wait_for_attempt(&mut self) -> Option<(Job, Self::Observer)>;
}

pub async fn run_slot(mut source: impl JobSource, mut executor: impl Executor) {
    while let Some((job, observer)) = source.wait_for_attempt().await {
        executor.execute_job(&job, observer).await;
    }
    executor.shut_down().await;
}
