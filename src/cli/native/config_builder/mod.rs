//! Maps the parsed options to a `Config`. Each file builds the field that it is named after.

mod argv;
mod command;
mod display;
mod failed_list;
mod inputs;
mod output_files;
mod remote;
mod resources;
mod scheduling;
mod shell;
mod task;
mod working_directory;

use std::os::unix::ffi::OsStrExt;

use anyhow::Result;

use self::command::UnparsedCommand;
pub use self::failed_list::build_failed_list;
use super::grammar::Form;
use super::options::Options;
use crate::cli::environment::Environment;
use crate::config::{Concurrency, Config, ShellCode};
use crate::template::{ColumnLayout, TemplateParser};

pub fn build_config(
    options: &Options,
    form: &Form,
    environment: &dyn Environment,
) -> Result<Config> {
    let mut parser = build_template_parser(options, form.has_multiple_lists());
    let command = UnparsedCommand::from_words(form.command, options, &parser, environment)?;
    let task = task::build_task(command, options, form, &mut parser, environment)?;
    let mut output_files = output_files::build_output_files(options, form.command, &mut parser)?;
    let remote = remote::build_remote_config(options, &mut parser)?;
    let label = display::parse_label(options, &mut parser)?;
    let resources = resources::build_resource_templates(options, &mut parser)?;
    if let Some(resume) = &mut output_files.resume {
        output_files::add_resume_paths(resume, &task, remote.as_ref());
    }
    // The required columns are known only after every template is parsed.
    parser.validate_column_numbers(
        options.input.max_args.map(usize::from),
        form.has_multiple_lists(),
    )?;
    let inputs = inputs::build_inputs(options, form, parser);
    Ok(Config {
        concurrency: match options.command.tty {
            true => Concurrency::Exactly(1),
            false => scheduling::resolve_concurrency(&options.scheduling, environment)?,
        },
        policy: scheduling::build_scheduling_policy(options, &task, resources),
        display: display::build_display_config(options, label),
        output_files,
        control: crate::config::ControlConfig {
            name: options.control.name.clone(),
            is_service: options.control.serve,
        },
        then: options.command.then.as_ref().map(|code| ShellCode {
            dialect: task.shell.dialect,
            text: code.as_bytes().to_vec(),
            variables: Vec::new(),
            layout: None,
        }),
        remote,
        dry_run: options.command.dry_run,
        confirm: options.command.interactive,
        ..Config::new(task, inputs)
    })
}

/// Returns a parser that accepts the placeholders that are valid with `options`.
pub fn build_template_parser(options: &Options, has_multiple_lists: bool) -> TemplateParser {
    let input = &options.input;
    let columns = if input.pipe {
        ColumnLayout::Single
    } else if input.csv || input.jsonl {
        ColumnLayout::Named
    } else if input.colsep.is_some() || has_multiple_lists {
        ColumnLayout::Numbered
    } else if input.max_args.is_some() || input.fill {
        ColumnLayout::Batch
    } else {
        ColumnLayout::Single
    };
    // With named columns, `--match` is a usage error.
    let pattern = input
        .pattern
        .iter()
        .filter(|_| columns != ColumnLayout::Named);
    let group_names = pattern.flat_map(|pattern| pattern.capture_names().flatten());
    TemplateParser::new(options.command.replace.clone(), columns)
        .with_target_count(options.output.target.len())
        .with_group_names(group_names.map(String::from).collect())
}
