//! Executes the actions of `--ctl` that print text.

use std::time::Duration;

use anyhow::Result;

use super::connection::{CONNECT_TIMEOUT, RunClient};
use super::dashboard::run_dashboard;
use super::status_text::{format_run_list, format_run_status};
use crate::config::{ControlAction, ControlCommand};
use crate::control::protocol::{OutputStream, Response, RunStatus, write_message};
use crate::control::socket_directory::SocketDirectory;
use crate::event::Stream;
use crate::output::WriteError;
use crate::terminal::{Terminal, TextStyle};

/// Returns the exit code.
pub fn execute_control_action(action: ControlAction) -> Result<u8> {
    let directory = &SocketDirectory::open_default()?;
    let terminal = Terminal::new(None);
    let create_client = |run| RunClient {
        directory,
        run,
        connect_timeout: CONNECT_TIMEOUT,
    };
    match &action {
        ControlAction::ListRuns => list_runs(directory, &terminal).map(|()| 0),
        ControlAction::ShowDashboard { run } if terminal.is_terminal(Stream::Stdout) => {
            run_dashboard(create_client(run)).map(|()| 0)
        }
        ControlAction::ShowDashboard { run } => print_responses(
            &create_client(run),
            ControlCommand::Status,
            false,
            &terminal,
        ),
        ControlAction::SendCommand {
            run,
            command,
            prints_json,
        } => print_responses(
            &create_client(run),
            command.clone(),
            *prints_json,
            &terminal,
        )
        .or_else(|error| match command {
            ControlCommand::Wait => directory.read_exit_code(run).ok_or(error),
            _ => Err(error),
        }),
    }
}

fn list_runs(directory: &SocketDirectory, terminal: &Terminal) -> Result<()> {
    let statuses: Vec<_> = (directory.list_runs().into_iter())
        .map(|pid| {
            let client = RunClient {
                directory,
                run: &pid.to_string(),
                connect_timeout: Duration::ZERO,
            };
            client.fetch_status().unwrap_or_else(|error| RunStatus {
                pid,
                command: format!("({error})"),
                ..RunStatus::default()
            })
        })
        .collect();
    if statuses.is_empty() {
        terminal.print_message(TextStyle::Dim, "no runs");
        return Ok(());
    }
    write_stdout(terminal, format_run_list(&statuses).as_bytes())
}

fn print_responses(
    client: &RunClient,
    command: ControlCommand,
    prints_json: bool,
    terminal: &Terminal,
) -> Result<u8> {
    let mut responses = client.send_command(command)?;
    loop {
        match responses.read_response()? {
            Response::Output {
                stream: OutputStream::Stdout,
                data,
            } => write_stdout(terminal, &data.0)?,
            Response::Output {
                stream: OutputStream::Stderr,
                data,
            } => {
                _ = terminal.write_output(Stream::Stderr, &data.0);
            }
            Response::Skipped { bytes } => {
                let message =
                    format_args!("skipped {bytes} bytes of output that were not read in time");
                terminal.print_message(TextStyle::Warning, message);
            }
            Response::Status(status) => {
                let mut text = Vec::new();
                match prints_json {
                    true => write_message(&mut text, &status)?,
                    false => text = format_run_status(&status).into(),
                }
                return write_stdout(terminal, &text).map(|()| 0);
            }
            Response::Exit { status, error } => {
                if let Some(cause) = error {
                    terminal
                        .print_message(TextStyle::Error, format_args!("the job failed: {cause}"));
                }
                return Ok(status);
            }
            Response::Added { .. } | Response::Ok | Response::Error { .. } => return Ok(0),
        }
    }
}

fn write_stdout(terminal: &Terminal, bytes: &[u8]) -> Result<()> {
    Ok(terminal
        .write_output(Stream::Stdout, bytes)
        .map_err(WriteError::from_stdout_error)?)
}
