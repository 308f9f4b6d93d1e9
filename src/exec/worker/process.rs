//! The life cycle of one worker process: startup, exchanges of lines, and shutdown.

use std::cell::Cell;
use std::os::fd::AsFd;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::{Instant, Sleep, sleep};

use super::errors::report_unexpected_output;
use super::launcher_event::{LauncherEvent, LauncherEventReceiver, create_event_channel};
use crate::event::{
    Exit, FatalError, JobEvent, JobHandle, Signal, SlotMessage, SlotMessageSink, Stream,
};
use crate::exec::executor::JobObserver;
use crate::exec::launcher::{Launcher, SlotLauncher};
use crate::exec::plan::ExecutionPlan;
use crate::exec::slot_output::SlotOutputForwarder;
use crate::exec::spawn_error::classify_open_error;
use crate::exec::streams::OutputReaders;
use crate::job::{Input, Job};
use crate::process::{PipeReader, PipeWriter, ProcessGroup};

/// The interval between checks of whether a worker that has not replied is blocked on its stdin.
const DEADLOCK_CHECK_INTERVAL: Duration = Duration::from_millis(500);

/// The number of checks after which a worker that has read its first request, and has not replied,
/// causes a warning.
const CHECKS_BEFORE_WARNING: u32 = 6;

/// The time after the end of a worker's stdin at which parun warns that it is still running, or
/// sends SIGKILL if it has already been signaled.
const WORKER_EXIT_TIMEOUT: Duration = Duration::from_secs(3);

const SLOW_EXIT_WARNING: &str = "waiting for a worker to exit at the end of its input";

/// Equal to the max length of an input.
pub const MAX_REPLY_BYTES: usize = 64 << 20;

pub struct WorkerProcess {
    group: Arc<ProcessGroup>,
    has_replied: bool,
    /// Whether the worker runs in a shell, which defines `parun_add` and the other helpers.
    can_send_requests: bool,
    stdin: PipeWriter,
    readers: OutputReaders,
    events: LauncherEventReceiver,
    deadlock_timer: Pin<Box<Sleep>>,
}

pub enum ExchangeResult {
    Replied,
    /// The worker wrote to stdout before it had read the request.
    UnexpectedOutput,
    /// The worker is blocked on its stdin, so it will not reply.
    Deadlocked,
    Exited {
        exit: Exit,
        has_read_request: bool,
    },
}

impl WorkerProcess {
    /// Spawns a task that launches the worker, and waits until the worker has started.
    pub async fn start_worker(
        launcher: &Rc<Mutex<SlotLauncher>>,
        plan: &ExecutionPlan,
        job: &Job,
        observer: &impl JobObserver,
    ) -> Result<WorkerProcess, Exit> {
        let (stdin, child_stdin) = PipeWriter::create_pipe().map_err(classify_open_error)?;
        let (readers, [child_stdout, child_stderr]) =
            OutputReaders::open_streams(plan.task.capture).map_err(classify_open_error)?;
        let (sender, mut events) = create_event_channel();
        let launcher = launcher.clone();
        let job = Job {
            input: Input::default().into(),
            ..job.clone()
        };
        tokio::task::spawn_local(async move {
            let stdio = [Some(child_stdin), child_stdout, child_stderr];
            let result = launcher.lock().await.launch_job(&job, stdio, &sender).await;
            sender.finish_attempt(result);
        });
        loop {
            match events.receive_event().await {
                Some(LauncherEvent::Pending(handle)) => {
                    observer.handle_event(JobEvent::Pending(handle)).await
                }
                Some(LauncherEvent::Started(pid)) => {
                    let Some(group) = ProcessGroup::find_by_id(pid) else {
                        continue;
                    };
                    group.set_job_input_pipe(stdin.as_fd());
                    return Ok(WorkerProcess {
                        group,
                        has_replied: false,
                        can_send_requests: plan.task.command.runs_in_shell(),
                        stdin,
                        readers,
                        events,
                        deadlock_timer: Box::pin(sleep(DEADLOCK_CHECK_INTERVAL)),
                    });
                }
                Some(LauncherEvent::Request(..)) => {}
                Some(LauncherEvent::Exited(Exit::Code(exit_code))) => {
                    let message = format!("the worker exited with code {exit_code}");
                    return Err(Exit::Failed(message));
                }
                Some(LauncherEvent::Exited(exit)) => return Err(exit),
                None => return Err(Exit::Lost),
            }
        }
    }

    pub fn get_group(&self) -> &Arc<ProcessGroup> {
        &self.group
    }

    /// Returns whether the worker has replied to any request.
    pub fn has_replied(&self) -> bool {
        self.has_replied
    }

    /// Returns whether parun has sent the worker a terminating signal.
    pub fn is_terminated(&self) -> bool {
        self.group.get_termination_signal().is_some()
    }

    /// Writes `request`, and reads into `reply` until it contains a complete line. Calls
    /// `warn_no_reply` if the worker's first reply is overdue.
    pub async fn exchange_lines(
        &mut self,
        request: &[u8],
        reply: &mut Vec<u8>,
        observer: &impl JobObserver,
        warn_no_reply: impl Fn(),
    ) -> ExchangeResult {
        let stdout = self.readers.get_reader(Stream::Stdout);
        let mut result = match stdout.read_available_bytes(reply) {
            0 => (self.wait_for_reply(request, reply, observer, warn_no_reply)).await,
            _ => ExchangeResult::UnexpectedOutput,
        };
        if let ExchangeResult::Replied = result {
            if self.stdin.count_unread_bytes() >= request.len() {
                result = ExchangeResult::UnexpectedOutput;
            } else {
                self.has_replied = true;
            }
        }
        if self.can_send_requests {
            self.events.forward_pending_requests(observer).await;
        }
        self.readers.drain_stream(Stream::Stderr, observer).await;
        self.group.notify_job_finished();
        result
    }

    /// Writes `request` while it reads the output, so that a full pipe cannot block both sides.
    async fn wait_for_reply(
        &mut self,
        request: &[u8],
        reply: &mut Vec<u8>,
        observer: &impl JobObserver,
        warn_no_reply: impl Fn(),
    ) -> ExchangeResult {
        let has_write_failed = Cell::new(false);
        let mut write_request = pin!(async {
            has_write_failed.set(self.stdin.write_all(request).await.is_err());
            std::future::pending::<()>().await;
        });
        let (mut check_count, mut was_blocked) = (0, false);
        loop {
            tokio::select! {
                biased;
                () = &mut write_request => {}
                stream = self.readers.wait_until_readable() => match stream {
                    Stream::Stdout if read_reply(&mut self.readers, reply) => {
                        return ExchangeResult::Replied;
                    }
                    Stream::Stdout => {}
                    Stream::Stderr => _ = self.readers.forward_chunk(stream, observer).await,
                },
                event = self.events.receive_event() => {
                    match event.unwrap_or(LauncherEvent::Exited(Exit::Code(0))) {
                        LauncherEvent::Request(job_request, _ack_sender) => {
                            observer.handle_event(JobEvent::Request(job_request)).await;
                        }
                        // The worker may have replied just before it exited.
                        LauncherEvent::Exited(_) if read_reply(&mut self.readers, reply) => {
                            return ExchangeResult::Replied;
                        }
                        LauncherEvent::Exited(exit) => {
                            let has_read_request = !has_write_failed.get()
                                && self.stdin.count_unread_bytes() < request.len();
                            return ExchangeResult::Exited { exit, has_read_request };
                        }
                        LauncherEvent::Pending(_) | LauncherEvent::Started(_) => {}
                    }
                }
                () = &mut self.deadlock_timer => {
                    self.deadlock_timer.as_mut().reset(Instant::now() + DEADLOCK_CHECK_INTERVAL);
                    // A worker that has not read the request may still be starting.
                    let has_read_request = self.stdin.count_unread_bytes() == 0;
                    let is_blocked =
                        has_read_request && !self.is_terminated() && self.group.is_idle();
                    // A single sample may fall between two stages of a pipeline.
                    if is_blocked && was_blocked {
                        return ExchangeResult::Deadlocked;
                    }
                    was_blocked = is_blocked;
                    check_count += u32::from(has_read_request);
                    if check_count == CHECKS_BEFORE_WARNING && !self.has_replied {
                        warn_no_reply();
                    }
                }
            }
        }
    }

    /// Closes the worker's stdin and waits for its exit, because it may have state to save.
    pub async fn shut_down(self, message_sink: &SlotMessageSink) {
        let WorkerProcess {
            group,
            stdin,
            mut readers,
            mut events,
            ..
        } = self;
        drop(stdin);
        let was_terminated = group.get_termination_signal().is_some();
        let stderr =
            std::mem::replace(readers.get_reader(Stream::Stderr), PipeReader::new_closed());
        let stdout = readers.get_reader(Stream::Stdout);
        let mut unexpected_output = Vec::new();
        let wait_for_exit = async {
            let mut worker_exit_timer = pin!(sleep(WORKER_EXIT_TIMEOUT));
            let mut has_timed_out = false;
            loop {
                tokio::select! {
                    1.. = stdout.read_next_chunk(&mut unexpected_output),
                        if unexpected_output.is_empty() => group.terminate_job(Signal::KILL),
                    event = events.receive_event() => match event {
                        Some(LauncherEvent::Exited(exit)) => break exit,
                        Some(_) => {}
                        None => break Exit::Code(0),
                    },
                    () = &mut worker_exit_timer, if !has_timed_out => {
                        has_timed_out = true;
                        if was_terminated {
                            group.terminate_job(Signal::KILL);
                        } else {
                            message_sink(SlotMessage::Warning(SLOW_EXIT_WARNING.into()));
                        }
                    }
                }
            }
        };
        let mut forwarder = SlotOutputForwarder::new(stderr, message_sink.clone());
        let exit = forwarder.forward_until("worker", wait_for_exit).await;
        forwarder.transfer_pipe_to_late_reader("worker");
        stdout.read_available_bytes(&mut unexpected_output);
        if was_terminated {
            return;
        }
        if !unexpected_output.is_empty() {
            let error = report_unexpected_output(&unexpected_output, group.get_id(), message_sink);
            message_sink(SlotMessage::Error(error));
        } else if exit != Exit::Code(0) {
            message_sink(SlotMessage::Error(FatalError {
                message: format!("a worker failed after its last reply: {exit}"),
                exit_code: 1,
            }));
        }
    }
}

/// Appends the available stdout to `reply`. Returns whether `reply` now contains a complete line
/// or exceeds `MAX_REPLY_BYTES`.
fn read_reply(readers: &mut OutputReaders, reply: &mut Vec<u8>) -> bool {
    loop {
        match readers
            .get_reader(Stream::Stdout)
            .read_available_bytes(reply)
        {
            0 => return false,
            byte_count if reply[reply.len() - byte_count..].contains(&b'\n') => return true,
            _ if reply.len() > MAX_REPLY_BYTES => return true,
            _ => {}
        }
    }
}
