//! Runs a slot's `--setup` and `--teardown`, and selects the launcher for the task's command.

mod direct;
mod interface;
mod python;
mod shell;

use std::sync::Arc;

use self::direct::DirectLauncher;
pub use self::interface::{Launcher, Stdio};
use self::python::ForkServerLauncher;
pub use self::python::check_preload_command;
pub use self::shell::{
    BASH_STATE_SERIALIZER, FISH_STATE_SERIALIZER, JobSequence, ZSH_STATE_SERIALIZER,
};
use self::shell::{InitialShellState, Interpreter, SetupShell, ShellLauncher};
use super::executor::JobObserver;
use super::plan::ExecutionPlan;
use crate::config::{Command, Task};
use crate::event::{AttemptResult, Exit, FatalError, SlotMessageSink};
use crate::job::{Job, Slot};
use crate::process::ProcessContext;

/// Fails if the task of `plan` needs a shell that cannot run on this machine.
pub fn check_shell(plan: &Arc<ExecutionPlan>) -> Result<(), FatalError> {
    let needs_shell = plan.task.command.runs_in_shell() || SetupShell::is_required(&plan.task);
    if needs_shell && let Err(Exit::Fatal(error)) = Interpreter::new(plan.clone()) {
        return Err(error);
    }
    Ok(())
}

/// Launches the jobs of one slot. Starts no process before the first job.
pub struct SlotLauncher {
    plan: Arc<ExecutionPlan>,
    slot: Slot,
    message_sink: SlotMessageSink,
    /// The state before `--setup`.
    initial_state: InitialShellState,
    setup_shell: Option<Box<SetupShell>>,
    command_launcher: Option<CommandLauncher>,
}

enum CommandLauncher {
    Direct(DirectLauncher),
    ForkServer(Box<ForkServerLauncher>),
    Shell(Box<ShellLauncher>),
}

impl SlotLauncher {
    /// Returns the max number of file descriptors that the shells and the server of one slot hold open.
    pub fn count_descriptors(task: &Task) -> u64 {
        u64::from(task.command.runs_in_shell()) * ShellLauncher::DESCRIPTOR_COUNT
            + u64::from(SetupShell::is_required(task)) * SetupShell::DESCRIPTOR_COUNT
            + u64::from(task.preload.is_some()) * ForkServerLauncher::DESCRIPTOR_COUNT
    }

    pub fn new(
        context: Arc<ProcessContext>,
        plan: Arc<ExecutionPlan>,
        slot: Slot,
        message_sink: SlotMessageSink,
    ) -> SlotLauncher {
        SlotLauncher {
            plan,
            slot,
            message_sink,
            initial_state: InitialShellState::new(context),
            setup_shell: None,
            command_launcher: None,
        }
    }

    /// Runs `--setup` first, unless it has already run.
    async fn create_command_launcher(
        &mut self,
        observer: &impl JobObserver,
    ) -> Result<CommandLauncher, Exit> {
        let (plan, slot) = (self.plan.clone(), self.slot.clone());
        if self.setup_shell.is_none() && SetupShell::is_required(&plan.task) {
            let (state, message_sink) = (&self.initial_state, &self.message_sink);
            let shell = SetupShell::run_setup(&plan, &slot, state, message_sink, observer).await?;
            self.setup_shell = Some(Box::new(shell));
            observer.notify_setup_finished();
        }
        let state = match &self.setup_shell {
            Some(setup_shell) => setup_shell.get_job_state()?,
            None => self.initial_state.clone(),
        };
        let plan = plan.adapt_to_context(&state.context);
        Ok(match &self.plan.task.command {
            Command::Program(argv) if plan.task.preload.is_some() => {
                let message_sink = self.message_sink.clone();
                let launcher =
                    ForkServerLauncher::new(plan, argv, slot, state.context, message_sink);
                CommandLauncher::ForkServer(Box::new(launcher))
            }
            Command::Program(argv) => {
                let launcher = DirectLauncher::new(plan, argv.clone(), slot, state.context);
                CommandLauncher::Direct(launcher)
            }
            _ => CommandLauncher::Shell(Box::new(ShellLauncher::new(plan, slot, state)?)),
        })
    }

    /// Returns the launcher that can run a `JobSequence`, under `--no-subshell`.
    pub fn get_shared_shell(&mut self) -> Option<&mut ShellLauncher> {
        match &mut self.command_launcher {
            Some(CommandLauncher::Shell(launcher)) if self.plan.task.is_shell_shared => {
                Some(launcher)
            }
            _ => None,
        }
    }

    /// Waits for the warm shell to exit, then runs `--teardown`.
    pub async fn shut_down(&mut self) {
        if let Some(CommandLauncher::Shell(launcher)) = self.command_launcher.take() {
            launcher.shut_down(&self.message_sink).await;
        }
        if let Some(setup_shell) = self.setup_shell.take() {
            setup_shell.run_teardown().await;
        }
    }
}

impl Launcher for SlotLauncher {
    async fn launch_job(
        &mut self,
        job: &Job,
        stdio: Stdio,
        observer: &impl JobObserver,
    ) -> AttemptResult {
        let command_launcher = match &mut self.command_launcher {
            Some(launcher) => launcher,
            None => match Box::pin(self.create_command_launcher(observer)).await {
                Ok(launcher) => self.command_launcher.insert(launcher),
                Err(exit) => return exit.into(),
            },
        };
        match command_launcher {
            CommandLauncher::Direct(launcher) => launcher.launch_job(job, stdio, observer).await,
            CommandLauncher::ForkServer(launcher) => {
                Box::pin(launcher.launch_job(job, stdio, observer)).await
            }
            CommandLauncher::Shell(launcher) => launcher.launch_job(job, stdio, observer).await,
        }
    }
}
