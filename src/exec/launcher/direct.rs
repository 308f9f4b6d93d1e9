//! Launches a program without a shell.

use std::borrow::Cow;
use std::ffi::CString;
use std::os::fd::AsFd;
use std::sync::Arc;

use super::interface::{Launcher, Stdio};
use crate::config::Argv;
use crate::event::{AttemptResult, Exit, FatalError};
use crate::exec::executor::JobObserver;
use crate::exec::job_directory::resolve_job_directory;
use crate::exec::plan::{ExecutionPlan, get_literal_program_name};
use crate::exec::spawn_error::classify_spawn_error;
use crate::job::{Job, Slot};
use crate::platform::SpawnRequest;
use crate::process::{Child, ProcessContext, Program, Spawner};
use crate::util::cstring_list::CStringList;
use crate::util::escape::escape_for_terminal;

pub struct DirectLauncher {
    plan: Arc<ExecutionPlan>,
    argv: Argv,
    slot: Slot,
    context: Arc<ProcessContext>,
    spawner: Spawner,
}

/// The command of one job.
pub struct ResolvedCommand<'a> {
    pub program: Cow<'a, Program>,
    /// The expanded words of the command line.
    pub words: CStringList,
    /// The argv of `program`.
    pub args: CStringList,
    /// The variables in addition to those of the `ProcessContext`.
    pub env: CStringList,
    /// Overrides the working directory of the `ProcessContext`.
    pub job_directory: Option<CString>,
}

impl DirectLauncher {
    pub fn new(
        plan: Arc<ExecutionPlan>,
        argv: Argv,
        slot: Slot,
        context: Arc<ProcessContext>,
    ) -> DirectLauncher {
        DirectLauncher {
            plan,
            argv,
            slot,
            context,
            spawner: Spawner::default(),
        }
    }

    fn find_program(&self, name: &[u8], env: &CStringList) -> Result<Program, FatalError> {
        let directory = self.context.get_working_directory();
        let program = Program::find_executable(name, self.context.get_search_path(env), directory)?;
        Ok(match self.plan.task.working_directory {
            Some(_) => program.into_absolute(directory),
            None => program,
        })
    }

    pub fn resolve_command(&self, job: &Job) -> Result<ResolvedCommand<'_>, Exit> {
        let (mut words, mut env) = (CStringList::default(), CStringList::default());
        self.plan.append_job_variables(job, &self.slot, &mut env);
        let job_directory = resolve_job_directory(&self.plan.task, job, &self.slot, &self.context)?;
        if let Some(directory) = &job_directory {
            env.push(&[b"PWD=", directory.to_bytes()].concat());
        }
        self.argv.expand_into(job, &self.slot, &mut words, &mut env);

        let program_name = words.iter().next().unwrap_or_default();
        let program = match &self.plan.program {
            Some(program) => Cow::Borrowed(program),
            None => self
                .find_program(program_name, &env)
                .map(Cow::Owned)
                .map_err(Exit::Fatal)?,
        };
        let mut args = program.get_argv_prefix().clone();
        args.append_without_first(&words);
        Ok(ResolvedCommand {
            program,
            words,
            args,
            env,
            job_directory,
        })
    }

    fn spawn_program(&self, job: &Job, stdio: &Stdio) -> Result<Child, Exit> {
        let command = self.resolve_command(job)?;
        let program_name = command.words.iter().next().unwrap_or_default();
        let request = SpawnRequest {
            path: command.program.get_path(),
            args: &command.args,
            env: &self.context.env,
            extra_env: &command.env,
            working_directory: (command.job_directory.as_deref())
                .or(self.context.working_directory.as_deref()),
            stdio: stdio.each_ref().map(|fd| fd.as_ref().map(AsFd::as_fd)),
        };
        self.spawner
            .spawn_child(&request)
            .map_err(|error| classify_spawn_error(&escape_for_terminal(program_name), &error))
    }
}

impl Launcher for DirectLauncher {
    async fn launch_job(
        &mut self,
        job: &Job,
        mut stdio: Stdio,
        observer: &impl JobObserver,
    ) -> AttemptResult {
        let child = match self.spawn_program(job, &stdio) {
            Ok(child) => child,
            // If the input names the program, the error affects only this job.
            Err(Exit::Fatal(error)) if get_literal_program_name(&self.argv).is_none() => {
                return Exit::Failed(error.message).into();
            }
            Err(exit) => return exit.into(),
        };
        // Many programs close their output just before they exit. Holding the write ends open
        // avoids a wake-up for that. The end of file of a worker must be detected, though.
        stdio[0] = None;
        let _write_ends = (!self.plan.task.is_worker).then_some(stdio);
        observer
            .handle_event(child.get_group().create_start_event(&self.slot))
            .await;
        child.wait_and_reap(self.plan.task.grace_period).await
    }
}
