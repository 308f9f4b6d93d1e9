//! The composition root: selects the action, constructs its components, and returns the exit status.

mod command_identity;
mod dry_run;
mod exit_status;
mod forwarder;
mod resources;
mod run;
mod semaphore;
mod shutdown;
mod then;

use std::ffi::OsString;
use std::io::Write;

use anyhow::Result;

use self::exit_status::{ExitStatus, RunResult};
use crate::cli::{self, Action};
use crate::config::ExitCodePolicy;
use crate::control;
use crate::event::Stream;
use crate::output::WriteError;
use crate::remote::agent;
use crate::runner::ErrorStatus;
use crate::terminal::{Terminal, TextStyle};
use crate::util::clock;

pub fn run_main(arguments: Vec<OsString>) -> ExitStatus {
    initialize_logging();
    let action = cli::parse_command_line(arguments);
    let exit_code_policy = match &action {
        Ok(Action::Run(config)) => config.exit_code_policy,
        _ => ExitCodePolicy::Native,
    };
    let result = action.and_then(execute_action).unwrap_or_else(|error| {
        let status = ErrorStatus::from_error(&error);
        if status != ErrorStatus::BrokenPipe {
            Terminal::new(None).print_message(TextStyle::Error, format_args!("{error:#}"));
        }
        RunResult::Error(status)
    });
    result.to_exit_status(exit_code_policy)
}

fn initialize_logging() {
    env_logger::Builder::from_env("PARUN_LOG")
        .format(|writer, record| {
            let seconds = clock::get_elapsed_time().as_secs_f64();
            let (level, target) = (record.level(), record.target());
            writeln!(writer, "[{seconds:.6} {level} {target}] {}", record.args())
        })
        .init();
}

fn execute_action(action: Action) -> Result<RunResult> {
    match action {
        Action::Print(text) => print_to_stdout(&text).map(|()| RunResult::Success),
        Action::Run(config) if config.dry_run => dry_run::print_commands(*config),
        Action::Run(config) => run::run_jobs(*config),
        Action::RunInSemaphore(request, config) => semaphore::run_in_slot(&request, *config),
        Action::WaitForSemaphore(name) => semaphore::wait_for_jobs(&name),
        Action::Forwarder => forwarder::run_forwarder().map(|()| RunResult::Success),
        Action::Control(action) => control::execute_control_action(action).map(RunResult::ExitCode),
        Action::Agent => agent::run_agent().map(|()| RunResult::Success),
    }
}

fn print_to_stdout(text: &[u8]) -> Result<()> {
    let result = Terminal::new(None).write_output(Stream::Stdout, text);
    Ok(result.map_err(WriteError::from_stdout_error)?)
}
