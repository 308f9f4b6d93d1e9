//! Builds the `OutputFiles`: the paths of `--save`, `--log`, `--events`, `--joblog` and `--resume`.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use anyhow::Result;

use super::working_directory::find_job_directory;
use crate::cli::native::command_line::ArgSlice;
use crate::cli::native::options::Options;
use crate::config::{
    JobLogConfig, OutputFiles, PathOperation, RemoteConfig, ResumeConfig, TargetConfig, Task,
    Template, TemplatePart,
};
use crate::template::TemplateParser;
use crate::util::cstring_list::CStringList;

/// `parser` must have parsed the templates of the task, and no others.
pub fn build_output_files(
    options: &Options,
    command_words: ArgSlice,
    parser: &mut TemplateParser,
) -> Result<OutputFiles> {
    let parse_path =
        |parser: &mut TemplateParser, path: &OsString| parser.parse_path(path.as_bytes());
    let save = (options.output.save.as_ref())
        .map(|path| parse_path(parser, path))
        .transpose()?;
    // The remaining templates may change between the runs of one journal.
    let key_column_count = parser.count_named_columns();
    let log = (options.output.log.as_ref())
        .map(|path| parse_path(parser, path))
        .transpose()?;
    let mut parse_paths = |paths: &[OsString]| -> Result<Vec<Template>> {
        paths.iter().map(|path| parse_path(parser, path)).collect()
    };
    let targets = TargetConfig {
        paths: parse_paths(&options.output.target)?,
        dependencies: parse_paths(&options.output.depends)?,
        is_forced: options.output.force,
    };
    Ok(OutputFiles {
        completed_jobs: Default::default(),
        results: None,
        save,
        log,
        resume: options.failure.resume.clone().map(|path| ResumeConfig {
            path,
            command: build_journal_command(options, command_words, parser),
            allows_changed_command: options.failure.allow_changed_command,
            key_column_count,
            ..ResumeConfig::default()
        }),
        events: options.output.events.clone(),
        job_log: options.output.joblog.clone().map(|path| JobLogConfig {
            path,
            has_only_results: false,
            has_extra_columns: true,
            appends: options.failure.resume.is_some(),
        }),
        failed_list: None,
        targets,
    })
}

/// Adds the paths on which the journal's records depend.
pub fn add_resume_paths(resume: &mut ResumeConfig, task: &Task, remote: Option<&RemoteConfig>) {
    let mut templates = task.command.list_templates();
    if let Some(remote) = remote {
        templates.extend(&remote.send);
        resume.fetch_templates = remote.fetch.clone();
        resume.remote_directory = remote.working_directory.clone();
    }
    let is_plain_value = |template: &Template| {
        matches!(
            template.0[..],
            [TemplatePart::Value(_, PathOperation::None)]
        )
    };
    templates.retain(|template| template.uses_input() && !is_plain_value(template));
    resume.derived_path_templates = templates.into_iter().cloned().collect();
    resume.job_directory = task.working_directory.clone();
}

/// Returns what identifies a journal: the options that change a job or its result, followed by
/// `command_words`. Existing journals store these bytes, so their order must not change.
fn build_journal_command(
    options: &Options,
    command_words: ArgSlice,
    parser: &TemplateParser,
) -> CStringList {
    let flags = [
        ("--commands", options.command.commands),
        ("--worker", options.command.worker),
        ("--pipe", options.input.pipe),
        ("--each-host", options.remote.each_host),
    ];
    let mut journal_command: CStringList = flags
        .iter()
        .filter(|(_, is_set)| *is_set)
        .map(|(flag, _)| flag)
        .collect();
    for (option, value) in [
        ("--stdin", &options.command.stdin),
        ("--save", &options.output.save),
        ("-s", &options.command.code),
        ("--workdir", &find_job_directory(options, parser)),
    ] {
        if let Some(value) = value {
            journal_command.push(option.as_bytes());
            journal_command.push(value.as_bytes());
        }
    }
    if let Some(placeholder) = &options.command.replace {
        journal_command.push(b"-I");
        journal_command.push(placeholder);
    }
    journal_command.append(&command_words.iter().collect());
    journal_command
}
