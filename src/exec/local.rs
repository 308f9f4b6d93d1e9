//! The executor for a slot on this machine: one process per job, or one worker per slot.

use std::sync::Arc;

use super::executor::{Executor, JobObserver};
use super::launcher::SlotLauncher;
use super::per_job::PerJobExecutor;
use super::plan::ExecutionPlan;
use super::worker::WorkerExecutor;
use crate::config::Task;
use crate::event::SlotMessageSink;
use crate::job::{Job, Slot};
use crate::process::ProcessContext;

/// The max number of file descriptors for the process and the streams of a slot's job.
const JOB_DESCRIPTOR_COUNT: u64 = 10;

pub enum LocalExecutor {
    PerJob(PerJobExecutor),
    Worker(WorkerExecutor),
}

impl LocalExecutor {
    /// Returns the max number of file descriptors that one executor for `task` holds open.
    pub fn count_descriptors(task: &Task) -> u64 {
        JOB_DESCRIPTOR_COUNT + SlotLauncher::count_descriptors(task)
    }

    pub fn new(
        plan: Arc<ExecutionPlan>,
        slot: Slot,
        message_sink: SlotMessageSink,
    ) -> LocalExecutor {
        LocalExecutor::with_context(ProcessContext::get_inherited(), plan, slot, message_sink)
    }

    /// Returns an executor whose `--setup` and jobs inherit `context` instead of parun's own.
    pub fn with_context(
        context: Arc<ProcessContext>,
        plan: Arc<ExecutionPlan>,
        slot: Slot,
        message_sink: SlotMessageSink,
    ) -> LocalExecutor {
        let launcher = SlotLauncher::new(context, plan.clone(), slot.clone(), message_sink.clone());
        if plan.task.is_worker {
            LocalExecutor::Worker(WorkerExecutor::new(launcher, plan, slot, message_sink))
        } else {
            LocalExecutor::PerJob(PerJobExecutor::new(launcher, plan, slot, message_sink))
        }
    }
}

impl Executor for LocalExecutor {
    async fn execute_job(&mut self, job: &Job, observer: impl JobObserver) {
        match self {
            LocalExecutor::PerJob(executor) => executor.execute_job(job, observer).await,
            LocalExecutor::Worker(executor) => executor.execute_job(job, observer).await,
        }
    }

    async fn shut_down(self) {
        match self {
            LocalExecutor::PerJob(executor) => executor.shut_down().await,
            LocalExecutor::Worker(executor) => executor.shut_down().await,
        }
    }
}
