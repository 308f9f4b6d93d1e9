//! `--then`: one more job, with the stdout of all other jobs as its stdin.

use std::fs::File;
use std::os::fd::AsFd;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use tokio::sync::oneshot;

use super::exit_status::RunResult;
use crate::config::{CaptureMode, Command, JobStdin, SchedulingPolicy, ShellCode, Task};
use crate::event::{AttemptResult, Exit, JobEvent, Signal, SlotMessageSink};
use crate::exec::{ExecutionPlan, Executor, JobObserver, LocalExecutor};
use crate::interrupt::InterruptHandler;
use crate::job::{Input, Job, JobNumber, Slot};
use crate::platform;
use crate::scheduler::{Dispatcher, NodeLimits, Scheduler, SlotId};
use crate::util::clock;
use crate::util::escape::format_io_error;

pub struct ThenCommand {
    code: ShellCode,
    collected_stdout: File,
}

impl ThenCommand {
    /// Also returns the file that must receive the stdout of the jobs.
    pub fn new(code: ShellCode) -> Result<(ThenCommand, File)> {
        let files = tempfile::tempfile().and_then(|file| Ok((file.try_clone()?, file)));
        let (collected_stdout, writer) = files.map_err(|error| {
            anyhow!(
                "--then requires a temporary file: {}; set TMPDIR to a writable directory with free \
                 space",
                format_io_error(&error)
            )
        })?;
        Ok((
            ThenCommand {
                code,
                collected_stdout,
            },
            writer,
        ))
    }

    /// Has the shell parse the code, so that a syntax error is reported before any job runs.
    pub fn check_syntax(&self, task: &Task, message_sink: SlotMessageSink) -> Result<()> {
        let code = ShellCode {
            text: [b"exit 0; ", &*self.code.text].concat(),
            ..self.code.clone()
        };
        let task = create_task(task, code, JobStdin::Null);
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build_local(Default::default())?;
        runtime
            .block_on(execute_task(task, None, message_sink))
            .map(drop)
    }

    /// Runs the command on a new scheduler, which forwards signals but has none of the jobs' limits.
    pub async fn run_command(
        self,
        task: &Task,
        dispatcher: &'static Dispatcher,
        interrupt_handler: &InterruptHandler,
        message_sink: SlotMessageSink,
    ) -> Result<RunResult> {
        let mut scheduler = Scheduler::new(SchedulingPolicy::default(), task.grace_period, Some(1));
        let job = Job::new(JobNumber::FIRST, Input::from_value(b"--then"));
        scheduler.submit_job(job, clock::get_elapsed_time());
        dispatcher.restart_with_scheduler(scheduler);
        // This task is the node's only slot.
        let node = dispatcher.add_node(NodeLimits::from_slot_limit(1), Box::new(|_| true));
        let job = dispatcher
            .wait_for_job(SlotId { node, index: 0 }, || ())
            .await;
        // A signal before the restart has stopped only the previous scheduler.
        if job.is_none() || interrupt_handler.get_first_signal().is_some() {
            return Ok(RunResult::JobsFailed);
        }
        let stdin_path = platform::get_descriptor_path(self.collected_stdout.as_fd());
        let task = create_task(task, self.code, JobStdin::File(stdin_path.into()));
        match execute_task(task, Some(dispatcher), message_sink).await? {
            Exit::Code(exit_code) => Ok(RunResult::ExitCode(exit_code as u8)),
            Exit::Signal(Signal::PIPE) => Ok(RunResult::Signal(Signal::PIPE)),
            Exit::Signal(signal) => Ok(RunResult::ExitCode(signal.to_shell_code())),
            exit => Err(anyhow!("cannot run --then: {exit}")),
        }
    }
}

/// Returns a task that runs `code` in the shell of `job_task`, with parun's stdout and stderr.
fn create_task(job_task: &Task, code: ShellCode, stdin: JobStdin) -> Task {
    Task {
        command: Command::Code(code),
        is_worker: false,
        preload: None,
        is_shell_shared: false,
        setup: None,
        teardown: None,
        working_directory: None,
        stdin,
        capture: CaptureMode::Inherit,
        ..job_task.clone()
    }
}

async fn execute_task(
    task: Task,
    dispatcher: Option<&'static Dispatcher>,
    message_sink: SlotMessageSink,
) -> Result<Exit> {
    let plan = Arc::new(ExecutionPlan::new(task)?);
    let mut executor = LocalExecutor::new(plan, Slot::new(1, &[]), message_sink);
    let (exit_sender, exit_receiver) = oneshot::channel();
    let job = Job::new(JobNumber::FIRST, Input::default());
    executor
        .execute_job(
            &job,
            ThenObserver {
                dispatcher,
                exit_sender,
            },
        )
        .await;
    executor.shut_down().await;
    match exit_receiver.await? {
        Exit::Fatal(error) => Err(error).context("--then"),
        exit => Ok(exit),
    }
}

struct ThenObserver {
    /// `None` for the syntax check, which is not a job.
    dispatcher: Option<&'static Dispatcher>,
    exit_sender: oneshot::Sender<Exit>,
}

impl JobObserver for ThenObserver {
    async fn handle_event(&self, event: JobEvent<'_>) {
        if let Some(dispatcher) = self.dispatcher {
            dispatcher.update_scheduler(|scheduler, now| {
                scheduler.record_event(JobNumber::FIRST, &event, now);
            });
        }
    }

    fn finish_attempt(self, result: AttemptResult) {
        if let Some(dispatcher) = self.dispatcher {
            dispatcher.update_scheduler(|scheduler, _| scheduler.remove_attempt(JobNumber::FIRST));
        }
        _ = self.exit_sender.send(result.exit);
    }
}
