//! Converts a command line with `--semaphore` to an `Action`.

use std::os::unix::ffi::OsStrExt;

use anyhow::{Result, bail, ensure};

use super::command_line::CommandLine;
use super::grammar::{Form, FormKind};
use super::{config_builder, conflicts};
use crate::cli::action::Action;
use crate::cli::environment::Environment;
use crate::cli::shell_syntax::is_in_word_list;
use crate::config::{CaptureMode, JobStdin, SemaphoreRequest};
use crate::platform;

/// The options that apply to a single job without an input.
const SUPPORTED_OPTIONS: &str = "--semaphore --wait --foreground --jobs --code --shell --workdir \
    --timeout --grace --retries --retry-delay --ok-status --verbose --quiet --dry-run \
    --no-thread-limit --caller --caller-fd --caller-function";

pub fn build_semaphore_action(
    mut command_line: CommandLine,
    environment: &dyn Environment,
) -> Result<Action> {
    // No argument can contain NUL, so no text is a placeholder.
    command_line.options.command.replace = Some(vec![0]);
    for option in &command_line.occurrences {
        ensure!(
            is_in_word_list(option.long_name.as_bytes(), SUPPORTED_OPTIONS),
            "--semaphore cannot be used with {}: each call runs one local job without an input",
            option.spelling
        );
    }
    let options = &command_line.options;
    let name = (options.semaphore.semaphore.as_deref()).unwrap_or_default();
    let name = name.as_bytes().to_vec();
    ensure!(!name.is_empty(), "--semaphore requires a non-empty name");
    let form = Form {
        kind: FormKind::NoInput,
        command: command_line.operands,
        list_groups: Vec::new(),
    };
    conflicts::check_option_conflicts(&command_line, &form)?;
    let has_code = options.command.code.is_some();
    match (options.semaphore.wait, has_code, !form.command.is_empty()) {
        (true, false, false) => return Ok(Action::WaitForSemaphore(name)),
        (true, ..) => bail!("--wait takes no command; to wait for one command, use --foreground"),
        (_, true, true) => bail!("--semaphore takes either -s or a command, not both"),
        (_, false, false) => {
            bail!("--semaphore requires a name and then a command or --wait")
        }
        _ => {}
    }

    let mut config = Box::new(config_builder::build_config(options, &form, environment)?);
    if config.dry_run {
        return Ok(Action::Run(config));
    }
    let is_background = !options.semaphore.foreground;
    if !is_background {
        (config.task.stdin, config.task.capture) = (JobStdin::Inherit, CaptureMode::Inherit);
    }
    let request = SemaphoreRequest {
        name,
        slot_limit: match is_background || options.scheduling.jobs.is_some() {
            true => (config.concurrency).resolve_slot_count(platform::count_usable_cpus),
            false => 1,
        },
        timeout: None,
        is_background,
        records_failure: is_background,
    };
    Ok(Action::RunInSemaphore(request, config))
}
