//! Runs `--setup` and `--teardown` in a dedicated shell for each slot. That shell runs no job, so
//! no job can cause the setup to repeat or the teardown to be skipped.

use std::ffi::CString;
use std::fs::File;
use std::os::fd::AsFd;
use std::sync::Arc;

use bstr::ByteSlice;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::interpreter::{InitialShellState, Interpreter};
use super::message::ShellReport;
use super::script::Role;
use crate::config::Task;
use crate::event::{Exit, FatalError, JobEvent, SlotMessage, SlotMessageSink};
use crate::exec::executor::JobObserver;
use crate::exec::plan::ExecutionPlan;
use crate::exec::slot_output::SlotOutputForwarder;
use crate::exec::spawn_error::classify_open_error;
use crate::job::Slot;
use crate::process::{Child, PipeReader, ProcessContext};
use crate::util::cstring_list::CStringList;
use crate::util::escape::escape_for_terminal;

pub struct SetupShell {
    job_state: Result<InitialShellState, Exit>,
    plan: Arc<ExecutionPlan>,
    slot: Slot,
    message_sink: SlotMessageSink,
    interpreter: Interpreter,
    child: Child,
    /// Forwards the output of the setup's background processes, until `stop_sender` is dropped.
    forwarder_task: JoinHandle<SlotOutputForwarder>,
    stop_sender: oneshot::Sender<()>,
    is_waiting_for_teardown: bool,
}

impl SetupShell {
    /// The file descriptors of the channel, the process and its output pipe.
    pub const DESCRIPTOR_COUNT: u64 = 8;

    pub fn is_required(task: &Task) -> bool {
        task.setup.is_some() || task.teardown.is_some()
    }

    /// Fails only if the shell was not spawned. `get_job_state` returns a failure of the setup.
    pub async fn run_setup(
        plan: &Arc<ExecutionPlan>,
        slot: &Slot,
        initial_state: &InitialShellState,
        message_sink: &SlotMessageSink,
        observer: &impl JobObserver,
    ) -> Result<SetupShell, Exit> {
        let mut interpreter = Interpreter::new(plan.clone())?;
        let (child, reader) = spawn_setup_shell(&mut interpreter, plan, slot, initial_state)?;
        let group = child.get_group().clone();
        observer
            .handle_event(JobEvent::Pending(group.clone()))
            .await;

        let mut forwarder = SlotOutputForwarder::new(reader, message_sink.clone());
        let channel = interpreter.get_channel();
        let report = forwarder
            .forward_until("setup", channel.wait_for_report(&child, observer))
            .await;
        group.notify_job_finished();

        let is_waiting_for_teardown = matches!(report, Some(ShellReport::Finished(_)));
        let create_error = |cause: &str| {
            let slot_name = escape_for_terminal(&*slot.name);
            let message = format!("--setup failed in slot {slot_name}: {cause}");
            Exit::Fatal(FatalError::from_message(message))
        };
        let job_state = match (group.get_termination_signal(), report) {
            (Some(signal), _) => Err(Exit::Signal(signal)),
            (_, Some(ShellReport::SyntaxError(error))) => Err(Exit::Fatal(error)),
            (_, Some(ShellReport::Finished(0))) => (channel.take_script_contents().ok())
                .and_then(|contents| parse_shell_state(&contents))
                .ok_or_else(|| create_error("its variables could not be read")),
            (_, Some(ShellReport::Finished(exit_code))) => {
                Err(create_error(&Exit::Code(exit_code).to_string()))
            }
            _ => Err(create_error("its shell was killed, or replaced by exec")),
        };

        let (stop_sender, stop_receiver) = oneshot::channel();
        let forwarder_task = tokio::task::spawn_local(async move {
            _ = forwarder.forward_until("setup", stop_receiver).await;
            forwarder
        });
        Ok(SetupShell {
            job_state,
            plan: plan.clone(),
            slot: slot.clone(),
            message_sink: message_sink.clone(),
            interpreter,
            child,
            forwarder_task,
            stop_sender,
            is_waiting_for_teardown,
        })
    }

    /// Returns the state that jobs inherit from the setup, or their `Exit` if the setup failed.
    pub fn get_job_state(&self) -> Result<InitialShellState, Exit> {
        self.job_state.clone()
    }

    pub async fn run_teardown(self) {
        drop(self.stop_sender);
        let Ok(mut forwarder) = self.forwarder_task.await else {
            return;
        };
        let mut channel = self.interpreter.into_channel();
        channel.send_reply();
        let shell_exit = self.child.wait_and_reap(self.plan.task.grace_period);
        let exit = forwarder.forward_until("teardown", shell_exit).await.exit;
        forwarder.transfer_pipe_to_late_reader("setup");
        channel.reserve_paths();
        if self.is_waiting_for_teardown && exit != Exit::Code(0) {
            let slot_name = escape_for_terminal(&*self.slot.name);
            (self.message_sink)(SlotMessage::Error(FatalError {
                message: format!("--teardown failed in slot {slot_name}: {exit}"),
                exit_code: 1,
            }));
        }
    }
}

/// Returns the shell, and the reader of its combined stdout and stderr.
fn spawn_setup_shell(
    interpreter: &mut Interpreter,
    plan: &ExecutionPlan,
    slot: &Slot,
    initial_state: &InitialShellState,
) -> Result<(Child, PipeReader), Exit> {
    let task = &plan.task;
    let mut script = interpreter.build_startup_script(Role::Setup, initial_state);
    script.append_command_check(&task.command);
    for (option_name, code) in [("--setup", &task.setup), ("--teardown", &task.teardown)] {
        if let Some(code) = code {
            script.append_syntax_check(option_name, code);
        }
    }
    script.set_job_generation(interpreter.get_channel().advance_job_generation());
    let mut env = CStringList::default();
    plan.append_slot_variables(slot, &mut env);

    let stdin = File::open("/dev/null").map_err(classify_open_error)?;
    let (reader, write_end) = PipeReader::create_pipe().map_err(classify_open_error)?;
    let stdio = [stdin.as_fd(), write_end.as_fd(), write_end.as_fd()].map(Some);
    let child = interpreter.spawn_shell(&script, initial_state, &env, stdio)?;
    Ok((child, reader))
}

/// `contents` holds NUL-terminated fields: the shell state as code, the working directory, and
/// each environment variable.
fn parse_shell_state(contents: &[u8]) -> Option<InitialShellState> {
    let mut fields = contents.strip_suffix(b"\0")?.split_str("\0");
    let setup_state_code = Some(fields.next()?.into());
    let working_directory = Some(CString::new(fields.next()?).ok()?);
    let context = Arc::new(ProcessContext {
        env: fields.collect(),
        working_directory,
    });
    Some(InitialShellState {
        context,
        setup_state_code,
    })
}
