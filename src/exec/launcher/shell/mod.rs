//! Launches shell code and functions: in the slot's warm shell if the job cannot observe the
//! difference, and otherwise in a cold shell, which runs only that job.

mod channel;
mod definitions;
mod interpreter;
mod marker;
mod message;
mod script;
mod selection;
mod sequence;
mod setup;
mod warm;

use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::time::Instant;

pub use self::interpreter::{InitialShellState, Interpreter};
use self::message::ShellReport;
pub use self::script::{BASH_STATE_SERIALIZER, FISH_STATE_SERIALIZER, ZSH_STATE_SERIALIZER};
use self::script::{Role, Script};
use self::selection::PathSelector;
pub use self::sequence::JobSequence;
use self::sequence::{FinalJob, Prefetcher, SequencePipes, set_sequence_values};
pub use self::setup::SetupShell;
use self::warm::WarmShell;
use super::interface::{Launcher, Stdio};
use crate::config::JobStdin;
use crate::event::{AttemptResult, Exit, SlotMessageSink};
use crate::exec::cpu_variables::CpuVariables;
use crate::exec::executor::JobObserver;
use crate::exec::job_directory::resolve_job_directory;
use crate::exec::plan::ExecutionPlan;
use crate::exec::spawn_error::classify_open_error;
use crate::job::{Job, Slot};
use crate::platform;
use crate::util::cstring_list::CStringList;

pub struct ShellLauncher {
    plan: Arc<ExecutionPlan>,
    slot: Slot,
    initial_state: InitialShellState,
    interpreter: Interpreter,
    selector: PathSelector,
    warm_shell: Option<WarmShell>,
    /// Present under `--no-subshell`.
    prefetcher: Option<Prefetcher>,
    /// The values in the environment of `warm_shell`.
    cpu_variables: CpuVariables,
    /// Whether the command has passed the syntax check of a shell.
    is_syntax_checked: bool,
    /// Whether `selector` has the definitions from the shell's startup files.
    has_startup_definitions: bool,
}

impl ShellLauncher {
    /// The file descriptors in addition to those of a direct job: the channel, the trigger pipe,
    /// and the read end of the job's stdin or the continue flag of a sequence.
    pub const DESCRIPTOR_COUNT: u64 = 6;

    pub fn new(
        plan: Arc<ExecutionPlan>,
        slot: Slot,
        initial_state: InitialShellState,
    ) -> Result<ShellLauncher, Exit> {
        Ok(ShellLauncher {
            interpreter: Interpreter::new(plan.clone())?,
            selector: PathSelector::new(&plan.task, &initial_state),
            prefetcher: (plan.task.is_shell_shared.then(Prefetcher::new).transpose())
                .map_err(classify_open_error)?,
            plan,
            slot,
            initial_state,
            warm_shell: None,
            cpu_variables: CpuVariables::default(),
            is_syntax_checked: false,
            has_startup_definitions: false,
        })
    }

    /// Returns the startup script and the additional environment variables of a new shell.
    fn prepare_shell_startup(&self, role: Role, job: &Job) -> (Script, CStringList) {
        let mut script = self
            .interpreter
            .build_startup_script(role, &self.initial_state);
        if !self.is_syntax_checked {
            script.append_command_check(&self.plan.task.command);
        }
        let mut env = CStringList::default();
        self.plan.append_job_variables(job, &self.slot, &mut env);
        (script, env)
    }

    /// Starts a new job generation, and appends it and the directory of `job` to `script`.
    fn begin_job(&mut self, job: &Job, script: &mut Script) -> Result<(), Exit> {
        let context = &self.initial_state.context;
        if let Some(directory) = resolve_job_directory(&self.plan.task, job, &self.slot, context)? {
            script.set_variable("parun_directory", directory.to_bytes());
        }
        script.set_job_generation(self.interpreter.get_channel().advance_job_generation());
        Ok(())
    }

    /// Starts a warm shell for `job`. Its output until it is ready is written to `stderr`.
    async fn start_warm_shell(
        &mut self,
        job: &Job,
        stderr: BorrowedFd<'_>,
        observer: &impl JobObserver,
    ) -> Result<WarmShell, Exit> {
        let (script, env) = self.prepare_shell_startup(Role::Warm, job);
        let (warm_shell, startup_definitions) = WarmShell::start_shell(
            &mut self.interpreter,
            &script,
            &self.initial_state,
            &env,
            stderr,
            &self.plan.task,
            observer,
        )
        .await?;
        self.is_syntax_checked = true;
        self.cpu_variables = self.plan.compute_cpu_variables(job);
        if !std::mem::replace(&mut self.has_startup_definitions, true) {
            (self.selector).add_definitions(&self.plan.task, &startup_definitions);
        }
        Ok(warm_shell)
    }

    /// Writes the script from which the warm shell runs `job`, and then `later_jobs` if it is shared.
    fn write_job_script<'a>(
        &mut self,
        job: &Job,
        later_jobs: impl Iterator<Item = &'a Job> + Clone,
        stdin: Option<BorrowedFd>,
        outputs: [BorrowedFd; 2],
    ) -> Result<(), Exit> {
        let mut script = Script::new(self.plan.task.shell.dialect);
        self.begin_job(job, &mut script)?;
        let task = &self.plan.task;
        if let Some(prefetcher) = &self.prefetcher {
            script.set_variable(
                "parun_continue_flag_path",
                prefetcher.get_continue_flag().get_path(),
            );
            set_sequence_values(&mut script, task, &self.slot, job, later_jobs);
        } else {
            script.set_job_numbers(job);
            script.set_job_values(&task.command, job, &self.slot);
            script.reseed_random_variable();
        }
        let cpu_variables = self.plan.compute_cpu_variables(job);
        let previous_variables = std::mem::replace(&mut self.cpu_variables, cpu_variables);
        script.export_numbers(cpu_variables.list_changes(previous_variables));
        let stdin_path = stdin.map(platform::get_descriptor_path);
        script.set_variable("parun_stdin", stdin_path.as_deref().unwrap_or("/dev/null"));
        script.set_output_paths(outputs);
        let channel = self.interpreter.get_channel();
        (channel.write_script(script.as_bytes())).map_err(classify_open_error)
    }

    /// Returns `Err` if the job did not start, and `None` if it requires a cold shell.
    async fn run_in_warm_shell(
        &mut self,
        job: &Job,
        [stdin, stdout, stderr]: [BorrowedFd<'_>; 3],
        observer: &impl JobObserver,
    ) -> Result<Option<Exit>, Exit> {
        let stdin = (self.plan.task.stdin != JobStdin::Null).then_some(stdin);
        while self.prefetcher.is_some() || self.selector.allows_fast_path(&self.plan.task, job) {
            if self.warm_shell.is_none() {
                self.warm_shell = Some(self.start_warm_shell(job, stderr, observer).await?);
                continue;
            }
            self.write_job_script(job, [].into_iter(), stdin, [stdout, stderr])?;
            let start_time = self.prefetcher.as_ref().map(|_| Instant::now());
            if let Some(shell) = self.warm_shell.take()
                && let job_handle = shell.get_group().clone()
                && let Some(shell) = shell.start_job(&self.slot, job_handle, observer).await
            {
                let exit;
                let channel = self.interpreter.get_channel();
                let result = shell.wait_for_job(channel, observer).await;
                (self.warm_shell, exit) = result.into_parts();
                if let Some((prefetcher, start_time)) = self.prefetcher.as_mut().zip(start_time) {
                    prefetcher.record_single_job(start_time.elapsed());
                }
                return Ok(Some(exit));
            }
        }
        Ok(None)
    }

    /// Returns the jobs that `run_sequence` should run after `job`, with their observers.
    pub fn prefetch_jobs<O: JobObserver>(&self, job: &Job, observer: &O) -> Vec<(Job, O)> {
        let is_eligible = |job: &Job| self.selector.allows_fast_path(&self.plan.task, job);
        match &self.prefetcher {
            Some(prefetcher) if self.warm_shell.is_some() && is_eligible(job) => {
                prefetcher.prefetch_jobs(observer, &self.slot, is_eligible)
            }
            _ => Vec::new(),
        }
    }

    /// Finishes all jobs of `sequence`, except for the returned one.
    pub async fn run_sequence<O: JobObserver>(
        &mut self,
        sequence: JobSequence<O>,
    ) -> Option<FinalJob<O>> {
        let pipes = SequencePipes::create_pipes().map_err(classify_open_error);
        let pipes = pipes.and_then(|pipes| {
            let ((job, later_jobs), outputs) = (sequence.list_jobs(), pipes.get_write_ends());
            self.write_job_script(job, later_jobs, None, outputs)?;
            Ok(pipes)
        });
        let (pipes, prefetcher) = match (pipes, &mut self.prefetcher) {
            (Ok(pipes), Some(prefetcher)) => (pipes, prefetcher),
            (pipes, _) => return sequence.abort_sequence(pipes.err().unwrap_or(Exit::NotStarted)),
        };
        let (shell, channel) = (&mut self.warm_shell, self.interpreter.get_channel());
        (sequence.run_jobs(shell, channel, pipes, prefetcher, &self.slot)).await
    }

    /// Returns `Err` if the job did not start.
    async fn run_in_cold_shell(
        &mut self,
        job: &Job,
        stdio: Stdio,
        observer: &impl JobObserver,
    ) -> Result<AttemptResult, Exit> {
        let (mut script, env) = self.prepare_shell_startup(Role::Cold, job);
        self.begin_job(job, &mut script)?;
        script.set_job_values(&self.plan.task.command, job, &self.slot);
        script.reseed_random_variable();
        let fds = stdio.each_ref().map(|fd| fd.as_ref().map(AsFd::as_fd));
        let shell = (self.interpreter).spawn_shell(&script, &self.initial_state, &env, fds)?;
        drop((script, stdio));

        observer
            .handle_event(shell.get_group().create_start_event(&self.slot))
            .await;
        let channel = self.interpreter.get_channel();
        let report = channel.wait_for_report(&shell, observer).await;
        let result = shell.wait_and_reap(self.plan.task.grace_period).await;
        if let Some(ShellReport::SyntaxError(error)) = report {
            return Err(Exit::Fatal(error));
        }
        self.is_syntax_checked = true;
        Ok(result)
    }

    pub async fn shut_down(mut self, message_sink: &SlotMessageSink) {
        if let Some(warm_shell) = self.warm_shell {
            (warm_shell.shut_down_slot(self.interpreter.get_channel(), message_sink)).await;
        }
        self.interpreter.into_channel().reserve_paths();
    }
}

impl Launcher for ShellLauncher {
    async fn launch_job(
        &mut self,
        job: &Job,
        stdio: Stdio,
        observer: &impl JobObserver,
    ) -> AttemptResult {
        // A warm shell reopens a job's streams by path, which is unsafe for inherited streams.
        if let [Some(stdin), Some(stdout), Some(stderr)] = &stdio {
            let fds = [stdin, stdout, stderr].map(AsFd::as_fd);
            if let Ok(Some(exit)) | Err(exit) = self.run_in_warm_shell(job, fds, observer).await {
                return exit.into();
            }
        }
        let result = self.run_in_cold_shell(job, stdio, observer).await;
        result.unwrap_or_else(AttemptResult::from)
    }
}
