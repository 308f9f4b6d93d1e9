//! Builds the `Task`: the command, its shell and its standard streams.

use std::os::unix::ffi::OsStrExt;

use anyhow::Result;

use super::command::UnparsedCommand;
use super::shell::build_shell_config;
use super::working_directory::find_job_directory;
use crate::cli::environment::Environment;
use crate::cli::native::grammar::{Form, FormKind};
use crate::cli::native::options::Options;
use crate::config::{CaptureMode, DEFAULT_GRACE_PERIOD, JobStdin, PreloadConfig, Task, Template};
use crate::template::TemplateParser;

pub fn build_task(
    command: UnparsedCommand,
    options: &Options,
    form: &Form,
    parser: &mut TemplateParser,
    environment: &dyn Environment,
) -> Result<Task> {
    let shell = build_shell_config(options, command.get_function_shell(), environment)?;
    let stdin = match &options.command.stdin {
        Some(text) => JobStdin::Text(parser.parse_text(text.as_bytes())?),
        None if options.input.pipe => JobStdin::Block,
        None if options.command.tty => JobStdin::File("/dev/tty".into()),
        None => JobStdin::Null,
    };
    let is_input_on_stdin = match &stdin {
        JobStdin::Text(template) => template.uses_input(),
        JobStdin::Block => true,
        _ => options.command.worker,
    };
    let working_directory = find_job_directory(options, parser)
        .map(|directory| parser.parse_path(directory.as_bytes()))
        .transpose()?;
    let must_use_input = !is_input_on_stdin
        && form.kind != FormKind::NoInput
        && !working_directory.iter().any(Template::uses_input);
    let command = command.parse_placeholders(must_use_input, shell.dialect, parser)?;
    let [setup, teardown] = [&options.command.setup, &options.command.teardown]
        .map(|code| code.as_ref().map(|code| code.as_bytes().to_vec()));
    Ok(Task {
        is_worker: options.command.worker,
        preload: options.command.preload.then_some(PreloadConfig {
            import_timeout: options.failure.timeout,
        }),
        is_shell_shared: options.command.no_subshell,
        shell,
        // The teardown code runs once for each setup that ran, so it needs a setup.
        setup: setup.or_else(|| teardown.as_ref().map(|_| b"true".to_vec())),
        teardown,
        working_directory,
        is_foreground: options.command.tty,
        stdin,
        capture: match options.output.pty {
            true => CaptureMode::PseudoTerminals,
            false if options.command.tty => CaptureMode::Inherit,
            false => CaptureMode::Pipes,
        },
        slot_names: options.scheduling.slots.clone(),
        limits_threads: !options.scheduling.no_thread_limit,
        grace_period: options.failure.grace.unwrap_or(DEFAULT_GRACE_PERIOD),
        ..Task::new(command)
    })
}
