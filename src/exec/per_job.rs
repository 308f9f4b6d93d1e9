//! Runs each job as its own process: opens its streams, launches it and forwards its output.

use std::pin::pin;
use std::sync::Arc;

use super::executor::{Executor, JobObserver};
use super::launcher::{JobSequence, Launcher, SlotLauncher};
use super::output_wait::OutputWait;
use super::plan::ExecutionPlan;
use super::spawn_error::classify_open_error;
use super::streams::{OutputReaders, open_stdin};
use crate::event::{AttemptResult, SlotMessageSink};
use crate::job::{Job, Slot};

pub struct PerJobExecutor {
    launcher: SlotLauncher,
    plan: Arc<ExecutionPlan>,
    slot: Slot,
    message_sink: SlotMessageSink,
}

impl PerJobExecutor {
    pub(super) fn new(
        launcher: SlotLauncher,
        plan: Arc<ExecutionPlan>,
        slot: Slot,
        message_sink: SlotMessageSink,
    ) -> Self {
        PerJobExecutor {
            launcher,
            plan,
            slot,
            message_sink,
        }
    }
}

impl Executor for PerJobExecutor {
    async fn execute_job(&mut self, job: &Job, observer: impl JobObserver) {
        if let Some(shell) = self.launcher.get_shared_shell()
            && let prefetched_jobs = shell.prefetch_jobs(job, &observer)
            && !prefetched_jobs.is_empty()
        {
            let sequence = JobSequence::new(job.clone(), observer, prefetched_jobs);
            if let Some(last) = Box::pin(shell.run_sequence(sequence)).await {
                (self.finish_job(&last.job, last.readers, last.observer, last.exit.into())).await;
            }
            return;
        }
        let task = &self.plan.task;
        let streams = open_stdin(&task.stdin, job, &self.slot)
            .and_then(|stdin| Ok((stdin, OutputReaders::open_streams(task.capture)?)));
        let ((stdin, write_stdin), (mut readers, [stdout, stderr])) = match streams {
            Ok(streams) => streams,
            Err(error) => return observer.finish_attempt(classify_open_error(error).into()),
        };

        let result = {
            let stdio = [stdin, stdout, stderr];
            let mut launch = pin!(self.launcher.launch_job(job, stdio, &observer));
            let mut write_stdin = pin!(async {
                write_stdin.await;
                std::future::pending::<()>().await;
            });
            loop {
                tokio::select! {
                    biased;
                    result = &mut launch => break result,
                    () = &mut write_stdin => {}
                    stream = readers.wait_until_readable() => {
                        readers.forward_chunk(stream, &observer).await;
                    }
                }
            }
        };
        self.finish_job(job, readers, observer, result).await;
    }

    async fn shut_down(mut self) {
        self.launcher.shut_down().await;
    }
}

impl PerJobExecutor {
    /// Forwards the remaining output of `job`, which has exited, and finishes its attempt.
    async fn finish_job(
        &self,
        job: &Job,
        mut readers: OutputReaders,
        observer: impl JobObserver,
        result: AttemptResult,
    ) {
        readers.drain_streams(&observer).await;
        if readers.are_closed() {
            return observer.finish_attempt(result);
        }
        let is_success = observer.is_success_exit(&result.exit);
        let (plan, message_sink) = (self.plan.clone(), self.message_sink.clone());
        let output_wait = OutputWait::new(readers, job.clone(), plan, message_sink);
        let finish_attempt = Box::pin(output_wait.finish_attempt(observer, result));
        if is_success {
            tokio::task::spawn_local(finish_attempt);
        } else {
            // A failure may halt the run, so it must be reported before the slot takes another job.
            finish_attempt.await;
        }
    }
}
