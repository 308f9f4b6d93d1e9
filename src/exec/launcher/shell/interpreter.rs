//! Finds the shell executable of a slot, and spawns it with a startup script.

use std::os::fd::BorrowedFd;
use std::os::unix::ffi::OsStrExt;
use std::rc::Rc;
use std::sync::Arc;

use super::channel::ShellChannel;
use super::script::{Role, Script, build_bootstrap_command};
use crate::config::{Dialect, ShellConfig};
use crate::event::{Exit, FatalError};
use crate::exec::plan::ExecutionPlan;
use crate::exec::spawn_error::{classify_open_error, classify_spawn_error};
use crate::platform::SpawnRequest;
use crate::process::{Child, ProcessContext, Program, Spawner};
use crate::util::cstring_list::CStringList;
use crate::util::escape::escape_for_terminal;

/// The environment, working directory and shell state with which the jobs of a slot start.
#[derive(Clone)]
pub struct InitialShellState {
    pub context: Arc<ProcessContext>,
    /// The shell state after `--setup`, as code. It includes the state of the calling shell.
    pub setup_state_code: Option<Rc<[u8]>>,
}

impl InitialShellState {
    pub fn new(context: Arc<ProcessContext>) -> InitialShellState {
        InitialShellState {
            context,
            setup_state_code: None,
        }
    }

    /// Returns the code that restores the state after `--setup`, or else that of the calling shell.
    pub(super) fn get_state_code<'a>(&'a self, shell: &'a ShellConfig) -> &'a [u8] {
        self.setup_state_code.as_deref().unwrap_or(&shell.state)
    }
}

pub struct Interpreter {
    channel: ShellChannel,
    plan: Arc<ExecutionPlan>,
    program: Program,
    spawner: Spawner,
}

impl Interpreter {
    pub fn new(plan: Arc<ExecutionPlan>) -> Result<Interpreter, Exit> {
        Ok(Interpreter {
            program: find_shell(&plan.task.shell).map_err(Exit::Fatal)?,
            channel: ShellChannel::open_channel().map_err(classify_open_error)?,
            plan,
            spawner: Spawner::default(),
        })
    }

    pub fn get_channel(&mut self) -> &mut ShellChannel {
        &mut self.channel
    }

    pub fn into_channel(self) -> ShellChannel {
        self.channel
    }

    /// Returns the path of the shell executable, escaped for a message.
    pub fn format_path(&self) -> String {
        escape_for_terminal(self.program.get_path().to_bytes())
    }

    /// Returns a script for `spawn_shell`, to which the caller appends checks and job values.
    pub fn build_startup_script(&self, role: Role, initial_state: &InitialShellState) -> Script {
        let task = &self.plan.task;
        let shell_path = self.program.get_path().to_bytes();
        let state_code = initial_state.get_state_code(&task.shell);
        Script::for_startup(task, state_code, role, shell_path, &self.channel)
    }

    pub fn spawn_shell(
        &mut self,
        script: &Script,
        initial_state: &InitialShellState,
        extra_env: &CStringList,
        stdio: [Option<BorrowedFd>; 3],
    ) -> Result<Child, Exit> {
        self.channel.discard_stale_reports();
        (self.channel.write_script(script.as_bytes())).map_err(classify_open_error)?;

        let shell = &self.plan.task.shell;
        let mut args = self.program.get_argv_prefix().clone();
        if shell.dialect == Dialect::Fish && !initial_state.get_state_code(shell).is_empty() {
            // The state already includes the effects of the configuration files.
            args.push(b"--no-config");
        }
        args.push(b"-c");
        let script_path = self.channel.get_script_path();
        args.push(build_bootstrap_command(shell.dialect, &script_path).as_bytes());
        if shell.dialect != Dialect::Fish {
            args.push(b"parun");
        }
        let request = SpawnRequest {
            path: self.program.get_path(),
            args: &args,
            env: &initial_state.context.env,
            extra_env,
            working_directory: initial_state.context.working_directory.as_deref(),
            stdio,
        };
        self.spawner
            .spawn_child(&request)
            .map_err(|error| classify_spawn_error(&self.format_path(), &error))
    }
}

fn find_shell(shell: &ShellConfig) -> Result<Program, FatalError> {
    // The path must remain valid after `--setup` changes the working directory.
    let current_directory = std::env::current_dir().ok();
    let find_executable =
        |name: &[u8]| Program::find_executable(name, None, current_directory.as_deref());
    let shell_name = shell.program.as_deref().map(OsStrExt::as_bytes);
    let program = match shell_name {
        Some(shell_name) => find_executable(shell_name),
        None => find_executable(b"bash").or_else(|_| find_executable(b"/bin/sh")),
    };
    program.map_err(|error| match error.exit_code {
        127 => FatalError::from_message(format!(
            "cannot find the shell {}; install it, or specify another with --shell",
            escape_for_terminal(shell_name.unwrap_or(b"sh"))
        )),
        _ => FatalError::from_message(error),
    })
}
