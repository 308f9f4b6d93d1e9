//! The native front end. `command_line` parses the options, `grammar` classifies the operands,
//! `conflicts` and `lints` report usage errors, and `config_builder` builds the `Config`.
//!
//! To add an option, declare it in `options`, map it to its `Config` field in `config_builder`, and
//! list any incompatible options in `conflicts`. Help, the man page and completions are generated.

mod command_line;
pub(super) mod completions;
mod config_builder;
mod conflicts;
mod failure_hints;
mod grammar;
pub(super) mod help;
mod init;
mod lints;
mod match_pattern;
pub(super) mod options;
mod semaphore;
pub(super) mod spellings;
mod target_conflicts;
mod unsupported_options;
mod usage_error;

use anyhow::{Result, bail};

use self::command_line::CommandLine;
use self::lints::LintContext;
use super::action::{Action, VERSION_LINE};
use super::environment::Environment;
use crate::config::Config;

/// Parses the arguments after the program name.
pub fn parse_arguments(args: &[&[u8]], environment: &dyn Environment) -> Result<Action> {
    let command_line = CommandLine::from_args(args)?;
    let options = &command_line.options.other;
    Ok(if options.short_help {
        Action::Print(help::render_short_help().into_bytes())
    } else if options.help {
        Action::Print(help::render_long_help().into_bytes())
    } else if options.version {
        Action::Print(VERSION_LINE.into())
    } else if let Some(shell) = options.init {
        Action::Print(init::generate_init_script(shell, options.prll)?)
    } else if let Some(shell) = options.completions {
        Action::Print(completions::generate_completion_script(shell).into_bytes())
    } else if options.prll {
        bail!("--prll requires --init, as in: parun --init bash --prll")
    } else if options.parallel {
        bail!(
            "--parallel must be the first argument, since it changes what every other option means"
        )
    } else if options.xargs {
        bail!("--xargs must be the first argument, since it changes what every other option means")
    } else if command_line.options.control.ctl {
        bail!("--ctl must be the first argument, as in: parun --ctl RUN status")
    } else if options.agent {
        Action::Agent
    } else if command_line.options.semaphore.semaphore.is_some() {
        semaphore::build_semaphore_action(command_line, environment)?
    } else if command_line.options.semaphore.wait || command_line.options.semaphore.foreground {
        bail!("--wait and --foreground require --semaphore NAME")
    } else {
        Action::Run(Box::new(build_validated_config(
            &command_line,
            environment,
        )?))
    })
}

fn build_validated_config(
    command_line: &CommandLine,
    environment: &dyn Environment,
) -> Result<Config> {
    // Only forms that are selected without regard to placeholders can have multiple input lists.
    let parser = config_builder::build_template_parser(&command_line.options, false);
    let has_placeholder = &|word: &[u8]| parser.has_placeholder(word);
    let form = grammar::parse_form(command_line, has_placeholder, environment)?;
    conflicts::check_option_conflicts(command_line, &form)?;
    let context = LintContext {
        command_line,
        form: &form,
        has_placeholder,
        environment,
    };
    let unread_stdin_hint = lints::run_lints(&context)?;

    let mut config = config_builder::build_config(&command_line.options, &form, environment)?;
    config.output_files.failed_list = config_builder::build_failed_list(command_line, &form)?;
    config.unread_stdin_hint = unread_stdin_hint;
    config.display.failure_hint = failure_hints::find_failure_hint(&context);
    target_conflicts::check_target_conflicts(&config)?;
    conflicts::check_value_conflicts(&config)?;
    Ok(config)
}
