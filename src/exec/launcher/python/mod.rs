//! `--preload`: forks each job from a Python interpreter that has imported the script's libraries.

mod channel;
mod command;
mod server;
mod startup;

use std::sync::{Arc, Once};

use bstr::ByteSlice;

use self::command::{PythonCommand, parse_python_command};
use self::server::ForkServer;
use self::startup::{StartupError, start_server};
use super::direct::DirectLauncher;
use super::interface::{Launcher, Stdio};
use crate::config::{Argv, Command, PRELOAD_REQUIREMENT, Template, TemplatePart, Word};
use crate::event::{AttemptResult, Exit, FatalError, SlotMessage, SlotMessageSink};
use crate::exec::executor::JobObserver;
use crate::exec::plan::{ExecutionPlan, get_literal_program_name};
use crate::job::{Job, Slot};
use crate::process::ProcessContext;
use crate::util::cstring_list::CStringList;
use crate::util::escape::escape_for_terminal;

pub struct ForkServerLauncher {
    plan: Arc<ExecutionPlan>,
    slot: Slot,
    context: Arc<ProcessContext>,
    message_sink: SlotMessageSink,
    direct_launcher: DirectLauncher,
    /// Whether `direct_launcher` runs all further jobs.
    is_disabled: bool,
    /// The command of the slot's first job.
    command: Option<PythonCommand>,
    /// The server, and the result of `list_import_variables` for which it was started.
    server: Option<(ForkServer, CStringList)>,
}

impl ForkServerLauncher {
    /// The file descriptors in addition to those of a direct job: the server's process and its
    /// socket, and the request pipe or, during the startup, the server's streams.
    pub const DESCRIPTOR_COUNT: u64 = 9;

    pub fn new(
        plan: Arc<ExecutionPlan>,
        argv: &Argv,
        slot: Slot,
        context: Arc<ProcessContext>,
        message_sink: SlotMessageSink,
    ) -> ForkServerLauncher {
        let direct_launcher =
            DirectLauncher::new(plan.clone(), argv.clone(), slot.clone(), context.clone());
        let mut launcher = ForkServerLauncher {
            plan,
            slot,
            context,
            message_sink,
            direct_launcher,
            is_disabled: false,
            command: None,
            server: None,
        };
        if get_literal_program_name(argv).is_none() {
            launcher.disable_preloading("the program name contains a placeholder");
        } else if argv.env.iter().any(is_job_specific) {
            launcher.disable_preloading("an environment variable depends on the input");
        } else if launcher
            .plan
            .task
            .working_directory
            .iter()
            .any(is_job_specific)
        {
            launcher.disable_preloading("the working directory depends on the input");
        }
        launcher
    }

    fn disable_preloading(&mut self, reason: &str) {
        static WARNING: Once = Once::new();
        (self.is_disabled, self.server) = (true, None);
        WARNING.call_once(|| {
            let message = format!("running jobs without --preload: {reason}");
            (self.message_sink)(SlotMessage::Warning(message));
        });
    }

    /// Starts a server that can run `job`, unless one is running, and returns the job's request.
    async fn prepare_server(
        &mut self,
        job: &Job,
        observer: &impl JobObserver,
    ) -> Result<CStringList, StartupError> {
        let resolved =
            (self.direct_launcher.resolve_command(job)).map_err(StartupError::JobExit)?;
        let path = resolved.program.get_path().to_bytes();
        let (command, arguments) = match (parse_python_command(path, &resolved.args), &self.command)
        {
            (Some(parsed), first) if first.as_ref().is_none_or(|first| *first == parsed.0) => {
                parsed
            }
            (None, None) => {
                let error = create_usage_error(&resolved.words);
                return Err(StartupError::JobExit(Exit::Fatal(error)));
            }
            _ => {
                let reason = "the script or the interpreter's options depend on the input";
                return Err(StartupError::Unavailable(reason.into()));
            }
        };
        let command = self.command.insert(command);
        let import_variables = list_import_variables(&resolved.env);
        (self.server)
            .take_if(|(server, variables)| *variables != import_variables || server.has_exited());
        if self.server.is_none() {
            let task = &self.plan.task;
            let server = start_server(task, command, &self.context, &resolved, observer).await?;
            self.server = Some((server, import_variables));
        }
        let variables = resolved.env.iter().filter(|entry| is_parun_variable(entry));
        Ok(variables
            .chain([&b""[..]])
            .chain(arguments.iter())
            .collect())
    }
}

impl Launcher for ForkServerLauncher {
    async fn launch_job(
        &mut self,
        job: &Job,
        stdio: Stdio,
        observer: &impl JobObserver,
    ) -> AttemptResult {
        let mut request = CStringList::default();
        if !self.is_disabled {
            match self.prepare_server(job, observer).await {
                Ok(job_request) => request = job_request,
                Err(StartupError::Unavailable(reason)) => self.disable_preloading(&reason),
                Err(StartupError::JobExit(exit)) => return exit.into(),
            }
        }
        match (&self.server, stdio) {
            (Some((server, _)), [Some(stdin), Some(stdout), Some(stderr)]) => {
                let (stdio, grace_period) = ([stdin, stdout, stderr], self.plan.task.grace_period);
                let result = server.run_job(&request, stdio, &self.slot, grace_period, observer);
                result.await.unwrap_or_else(|exit| {
                    self.server = None;
                    exit.into()
                })
            }
            (_, stdio) => self.direct_launcher.launch_job(job, stdio, observer).await,
        }
    }
}

/// Fails if `plan` has `--preload`, and a program that runs no Python script for any input.
pub fn check_preload_command(plan: &ExecutionPlan) -> Result<(), FatalError> {
    let (Command::Program(argv), Some(program), Some(_)) =
        (&plan.task.command, &plan.program, plan.task.preload)
    else {
        return Ok(());
    };
    let words = CStringList::from_iter(argv.words.iter().map(|word| match word {
        Word::Text(template) => template.as_literal().unwrap_or(b"{}"),
        Word::Script(code) => &code.text,
    }));
    let mut args = program.get_argv_prefix().clone();
    args.append_without_first(&words);
    match parse_python_command(program.get_path().to_bytes(), &args) {
        Some(_) => Ok(()),
        None => Err(create_usage_error(&words)),
    }
}

fn is_job_specific(template: &Template) -> bool {
    template.uses_input() || template.0.contains(&TemplatePart::JobNumber)
}

fn is_parun_variable(entry: &[u8]) -> bool {
    entry.starts_with(b"PARUN_")
}

/// Returns the part of `env` that must not change during the life of a server, because a library
/// may have read it. A job sets the values of parun's own variables after the fork.
fn list_import_variables(env: &CStringList) -> CStringList {
    env.iter()
        .map(|entry| match entry.split_once_str("=") {
            Some((name, _)) if is_parun_variable(entry) => name,
            _ => entry,
        })
        .collect()
}

fn create_usage_error(words: &CStringList) -> FatalError {
    let command_line = escape_for_terminal(bstr::join(" ", words.iter()));
    let message = format!("{PRELOAD_REQUIREMENT}; found: {command_line}");
    FatalError::from_message(message)
}
