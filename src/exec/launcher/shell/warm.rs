//! A persistent shell that runs each job of a slot in a subshell, which costs a fork and no exec.
//! Under `--no-subshell` it runs them itself.

use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::time::Duration;

use super::channel::{ShellChannel, has_reader};
use super::interpreter::{InitialShellState, Interpreter};
use super::message::ShellReport;
use super::script::Script;
use crate::config::{Dialect, Task};
use crate::event::{Exit, FatalError, JobEvent, JobHandle, Signal, SlotMessageSink};
use crate::exec::executor::JobObserver;
use crate::exec::slot_output::SlotOutputForwarder;
use crate::exec::spawn_error::classify_open_error;
use crate::job::Slot;
use crate::process::{BackgroundProcessDetector, Child, PipeReader, PipeWriter, ProcessGroup};
use crate::util::cstring_list::CStringList;

pub struct WarmShell {
    child: Child,
    /// The shell's stdin. For each line, the shell sources the channel's script and runs one job.
    trigger_pipe: PipeWriter,
    grace_period: Duration,
    /// `--no-subshell`
    is_shared: bool,
    background_detector: BackgroundProcessDetector,
}

pub enum WarmShellResult {
    /// The job has finished, and the shell can run another.
    Reusable(WarmShell, Exit),
    /// The job has finished, and the shell has exited.
    ExitedWithJob(Exit),
}

impl WarmShellResult {
    pub fn into_parts(self) -> (Option<WarmShell>, Exit) {
        match self {
            WarmShellResult::Reusable(shell, exit) => (Some(shell), exit),
            WarmShellResult::ExitedWithJob(exit) => (None, exit),
        }
    }
}

impl WarmShell {
    /// Spawns a shell and waits until it is ready. Its output until then is written to
    /// `startup_output`. Also returns the listing of the functions and aliases that its startup
    /// files defined.
    pub async fn start_shell(
        interpreter: &mut Interpreter,
        script: &Script,
        initial_state: &InitialShellState,
        extra_env: &CStringList,
        startup_output: BorrowedFd<'_>,
        task: &Task,
        observer: &impl JobObserver,
    ) -> Result<(WarmShell, Vec<u8>), Exit> {
        let (trigger_pipe, stdin) = PipeWriter::create_pipe().map_err(classify_open_error)?;
        let stdio = [stdin.as_fd(), startup_output, startup_output].map(Some);
        let child = interpreter.spawn_shell(script, initial_state, extra_env, stdio)?;
        drop(stdin);
        let group = child.get_group().clone();
        let background_detector = BackgroundProcessDetector::new(group.get_id());
        group.set_job_input_pipe(trigger_pipe.as_fd());
        observer
            .handle_event(JobEvent::Pending(group.clone()))
            .await;

        let channel = interpreter.get_channel();
        let mut report = channel.wait_for_report(&child, observer).await;
        let mut startup_definitions = Vec::new();
        if let Some(ShellReport::Definitions(listing)) = report {
            startup_definitions = listing;
            report = channel.wait_for_report(&child, observer).await;
        }
        let shell = WarmShell {
            child,
            trigger_pipe,
            grace_period: task.grace_period,
            is_shared: task.is_shell_shared,
            background_detector,
        };
        if report == Some(ShellReport::Ready) && group.get_termination_signal().is_none() {
            return Ok((shell, startup_definitions));
        }
        let exit = shell.shut_down().await;
        Err(match (group.get_termination_signal(), report) {
            (Some(signal), _) => Exit::Signal(signal),
            (None, Some(ShellReport::SyntaxError(error))) => Exit::Fatal(error),
            (None, _) => Exit::Fatal(FatalError::from_message(format!(
                "the shell {} exited before it could run a job: {exit}",
                interpreter.format_path()
            ))),
        })
    }

    pub fn get_group(&self) -> &Arc<ProcessGroup> {
        self.child.get_group()
    }

    /// Starts the job that the channel's script describes. Returns `None` if the shell has exited
    /// before it received the job.
    pub async fn start_job(
        self,
        slot: &Slot,
        job_handle: Arc<dyn JobHandle>,
        observer: &impl JobObserver,
    ) -> Option<WarmShell> {
        let group = self.get_group();
        let is_ready = group.get_termination_signal().is_none() && has_reader(&self.trigger_pipe);
        if is_ready {
            let pid = group.get_id();
            observer
                .handle_event(JobEvent::Started {
                    slot,
                    pid,
                    job_handle,
                })
                .await;
        }
        // Until `Started`, a run that stops treats the job as pending and terminates its shell.
        if !is_ready || group.get_termination_signal().is_some() {
            self.shut_down().await;
            return None;
        }
        _ = self.trigger_pipe.write_all(b"\n").await;
        Some(self)
    }

    /// Waits until the shell has sent a message or has exited. Cancel safe.
    pub async fn wait_for_message(&self, channel: &mut ShellChannel) {
        channel.wait_for_message(&self.child).await;
    }

    /// Forwards the requests of the started job to `observer`, until that job has finished.
    pub async fn wait_for_job(
        mut self,
        channel: &mut ShellChannel,
        observer: &impl JobObserver,
    ) -> WarmShellResult {
        let group = self.get_group().clone();
        let report = channel.wait_for_report(&self.child, observer).await;
        group.notify_job_finished();

        let termination_signal = group.get_termination_signal();
        let exit_code = match report {
            Some(ShellReport::Declined) => {
                return WarmShellResult::Reusable(self, Exit::NotStarted);
            }
            Some(ShellReport::Finished(exit_code)) if termination_signal.is_none() => {
                if !self.background_detector.has_background_process() {
                    return WarmShellResult::Reusable(self, Exit::Code(exit_code));
                }
                // A signal for a later job in this process group would reach the background process.
                self.shut_down_with_output(channel, Script::new(Dialect::Sh))
                    .await;
                return WarmShellResult::ExitedWithJob(Exit::Code(exit_code));
            }
            Some(ShellReport::Finished(exit_code) | ShellReport::Signaled(exit_code)) => exit_code,
            // The job called `exit` or `exec`, or a signal terminated it.
            _ if self.is_shared => return WarmShellResult::ExitedWithJob(self.shut_down().await),
            _ => return WarmShellResult::ExitedWithJob(self.reap_crashed_shell().await),
        };
        self.shut_down().await;
        WarmShellResult::ExitedWithJob(match termination_signal {
            Some(signal) if exit_code == 0 || exit_code == 128 + signal.0 => Exit::Signal(signal),
            // The signal may have arrived before the job started, in which case it never ran.
            None if exit_code == 0 => Exit::Failed("its shell was terminated by a signal".into()),
            _ => Exit::Code(exit_code),
        })
    }

    /// Terminates the process group of a shell that exited without a report, and reaps the shell.
    async fn reap_crashed_shell(self) -> Exit {
        let group = self.child.get_group().clone();
        let was_terminated = group.get_termination_signal().is_some();
        if !was_terminated {
            group.terminate_job(Signal::TERM);
        }
        match self.shut_down().await {
            // The driver exits on its own only if a fork fails.
            Exit::Code(_) if !was_terminated => Exit::ResourceExhausted("process".into()),
            exit => exit,
        }
    }

    /// Sends the output of an EXIT trap that a job has left in a shared shell to `message_sink`.
    pub async fn shut_down_slot(self, channel: &mut ShellChannel, message_sink: &SlotMessageSink) {
        let Some(Ok((reader, write_end))) = self.is_shared.then(PipeReader::create_pipe) else {
            self.shut_down().await;
            return;
        };
        let mut script = Script::new(Dialect::Sh);
        script.set_output_paths([write_end.as_fd(); 2]);
        let shell_exit = self.shut_down_with_output(channel, script);
        let mut forwarder = SlotOutputForwarder::new(reader, message_sink.clone());
        forwarder.forward_until("EXIT trap", shell_exit).await;
    }

    /// As `shut_down`, but an EXIT trap that a job has left in a shared shell writes to the paths
    /// `parun_stdout` and `parun_stderr`, which `script` may change.
    async fn shut_down_with_output(self, channel: &mut ShellChannel, mut script: Script) {
        script.append_code(r#"\exec >>"$parun_stdout" 2>>"$parun_stderr"; \exit 0"#);
        if self.is_shared && channel.write_script(script.as_bytes()).is_ok() {
            _ = self.trigger_pipe.write_all(b"\n").await;
        }
        self.shut_down().await;
    }

    /// Closes the shell's stdin, and returns its exit.
    pub async fn shut_down(self) -> Exit {
        drop(self.trigger_pipe);
        self.child.wait_and_reap(self.grace_period).await.exit
    }
}
