//! The front end of `parun --ctl`.

use std::ffi::{OsStr, OsString};
use std::num::NonZeroUsize;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use anyhow::{Result, anyhow};
use clap::{Parser, Subcommand};

use super::action::Action;
use crate::config::{ControlAction, ControlCommand};
use crate::job::JobNumber;
use crate::util::escape::escape_lines_for_terminal;
use crate::util::json_bytes::JsonBytes;

/// Keeps the socket's path below the limit of about 100 bytes.
const MAX_NAME_BYTES: usize = 64;

/// Inspect and control a run from another terminal.
///
/// With no arguments, lists your runs. With only RUN, opens its dashboard. JOB is a job number, as printed by status.
#[derive(Parser)]
#[command(
    name = "parun --ctl",
    no_binary_name = true,
    disable_help_subcommand = true,
    override_usage = "parun --ctl [RUN [COMMAND]]"
)]
struct ControlOptions {
    /// The run's --name or process ID
    #[arg(value_parser = parse_run_reference)]
    run: Option<String>,
    #[command(subcommand)]
    command: Option<CommandArguments>,
}

#[derive(Subcommand)]
enum CommandArguments {
    /// Print the counts, and the running and failed jobs
    Status {
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Print the recent output of JOB, and follow it until the job finishes
    Tail { job: u64 },
    /// Terminate JOB without a retry, or remove it from the queue
    Cancel { job: u64 },
    /// Run JOB again, while it is running or after it has failed
    Restart { job: u64 },
    /// Start no new jobs until resume
    Pause,
    /// Undo pause
    Resume,
    /// Set the concurrency of each node to COUNT
    Jobs { count: NonZeroUsize },
    /// Append inputs
    Add {
        #[arg(required = true, allow_hyphen_values = true)]
        inputs: Vec<OsString>,
    },
    /// Add one input, wait for its job, print its output and exit with its exit code
    Call {
        #[arg(allow_hyphen_values = true)]
        input: OsString,
    },
    /// End the input; the remaining jobs still run
    Close,
    /// Wait for the run, and exit with its exit code
    Wait,
}

/// Parses the arguments after `--ctl`.
pub fn parse_arguments(args: &[&[u8]]) -> Result<Action> {
    let options =
        match ControlOptions::try_parse_from(args.iter().map(|arg| OsStr::from_bytes(arg))) {
            Ok(options) => options,
            Err(help) if !help.use_stderr() => return Ok(Action::Print(help.to_string().into())),
            Err(error) => {
                let message = escape_lines_for_terminal(error.to_string().trim().as_bytes());
                return Err(anyhow!("{}", message.trim_start_matches("error: ")));
            }
        };
    Ok(Action::Control(match (options.run, options.command) {
        (None, None) => ControlAction::ListRuns,
        (None, Some(_)) => {
            return Err(anyhow!(
                "--ctl requires a run's name or process ID before the command; parun --ctl lists the runs"
            ));
        }
        (Some(run), None) => ControlAction::ShowDashboard { run },
        (Some(run), Some(arguments)) => ControlAction::SendCommand {
            run,
            prints_json: matches!(arguments, CommandArguments::Status { json: true }),
            command: build_command(arguments),
        },
    }))
}

fn build_command(arguments: CommandArguments) -> ControlCommand {
    let encode_input = |input: OsString| JsonBytes(input.into_vec());
    match arguments {
        CommandArguments::Status { .. } => ControlCommand::Status,
        CommandArguments::Tail { job } => ControlCommand::Tail {
            job: JobNumber(job),
        },
        CommandArguments::Cancel { job } => ControlCommand::Cancel {
            job: JobNumber(job),
        },
        CommandArguments::Restart { job } => ControlCommand::Restart {
            job: JobNumber(job),
        },
        CommandArguments::Pause => ControlCommand::Pause,
        CommandArguments::Resume => ControlCommand::Resume,
        CommandArguments::Jobs { count } => ControlCommand::Jobs { count },
        CommandArguments::Add { inputs } => ControlCommand::Add {
            inputs: inputs.into_iter().map(encode_input).collect(),
        },
        CommandArguments::Call { input } => ControlCommand::Call {
            input: encode_input(input),
        },
        CommandArguments::Close => ControlCommand::Close,
        CommandArguments::Wait => ControlCommand::Wait,
    }
}

/// Parses the value of `--name`. It becomes a file name, and must differ from any process ID.
pub fn parse_run_name(text: &str) -> Result<String, String> {
    let is_valid = text.len() <= MAX_NAME_BYTES
        && text.starts_with(|first: char| first.is_ascii_alphabetic())
        && (text.bytes()).all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    if !is_valid {
        return Err(format!(
            "expected up to {MAX_NAME_BYTES} letters, digits, '.', '_' and '-', starting with a letter"
        ));
    }
    match CommandArguments::has_subcommand(text) {
        true => Err("expected a name that is not a command of --ctl".into()),
        false => Ok(text.into()),
    }
}

fn parse_run_reference(text: &str) -> Result<String, String> {
    (text.parse::<u32>().map(|pid| pid.to_string())).or_else(|_| parse_run_name(text))
}
