//! Builds the `Config` for GNU parallel's options and operands.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::blocks::build_block_shape;
use super::command::{WHOLE_INPUT, build_command, create_unquoted_template, repeat_context};
use super::direct_execution::parse_plain_command;
use super::options::Options;
use super::output_files::build_output_files;
use super::replacement_strings::ReplacementParser;
use super::shell::find_shell;
use super::sources::{build_pipeline, create_file_source, split_operands, take_column_names};
use crate::config::{
    Argv, CaptureMode, Command, Config, DisplayConfig, ExitCodePolicy, Fragment, HaltThreshold,
    InputShape, Inputs, JobStdin, MessageLevel, OutputMode, SchedulingPolicy, Task, Template,
    TemplatePart, VerbatimStyle, Word,
};

/// The time between the first SIGTERM and the SIGKILL of the default `--term-seq`.
const GRACE_PERIOD: Duration = Duration::from_millis(350);

pub fn build_config(options: &Options, operands: &[&[u8]]) -> Result<Config> {
    ensure!(
        !options.is_round_robin || options.reads_blocks(),
        "--round-robin requires --pipe or --pipepart"
    );
    let (words, mut groups) = split_operands(operands, options);
    let mut column_names = Vec::new();
    if !options.reads_blocks() {
        if groups.is_empty() {
            groups.push(vec![create_file_source(b"-", options)]);
        }
        if options.has_header {
            column_names = take_column_names(&mut groups, options)?;
        }
    }
    let parser = ReplacementParser::new(options, &column_names);
    let command = build_command(words, options, &parser)?;
    let tag = match &options.tag_string {
        Some(text) if options.repeats_context() => Some(repeat_context(parser.parse_text(text)?)),
        Some(text) => Some(parser.parse_text(text)?),
        None => options.is_tagged.then(|| vec![WHOLE_INPUT]),
    };
    let directory = options
        .working_directory
        .map(|text| parser.parse_text(text))
        .transpose()?;

    let fragment_lists = [&command.fragments]
        .into_iter()
        .chain(&tag)
        .chain(&directory);
    let results = options
        .results
        .map(|text| parser.parse_text(text))
        .transpose()?;
    let uses_job_count = fragment_lists
        .chain(&results)
        .flatten()
        .any(is_job_count_required);
    let shape = if options.reads_blocks() {
        ensure!(
            !uses_job_count,
            "{{##}} and {{0#}} are not supported with --pipe or --pipepart"
        );
        build_block_shape(&groups, options)?
    } else {
        let pipeline = build_pipeline(options, uses_job_count)?;
        InputShape::Rows { groups, pipeline }
    };
    let line_prefix = (tag.filter(|_| !is_ungrouped(options)))
        .map(|tag| append_literal(create_unquoted_template(tag), b"\t"));
    let code = Template::from_spliced_text(command);
    let mut task = build_task(code.clone(), words, options)?;
    task.working_directory = directory.map(create_unquoted_template);
    if let (true, Some(prefix)) = (options.is_dry_run, &line_prefix) {
        task.displayed_command = Some(Template([&prefix.0[..], &code.0].concat()));
    }
    Ok(Config {
        concurrency: options.get_concurrency(),
        policy: SchedulingPolicy {
            timeout: options.timeout,
            retries: options.retry_count,
            halt_conditions: options.halt_condition.into_iter().collect(),
            min_start_interval: options.delay,
            min_free_bytes: options.min_free_bytes,
            ..SchedulingPolicy::default()
        },
        exit_code_policy: select_exit_code_policy(options),
        display: build_display(options, line_prefix, &code),
        output_files: build_output_files(options, &shape, &parser)?,
        dry_run: options.is_dry_run,
        ..Config::new(task, Inputs::new(shape))
    })
}

fn is_job_count_required(fragment: &Fragment) -> bool {
    match fragment {
        Fragment::PerValue(fragments) => fragments.iter().any(is_job_count_required),
        fragment => matches!(fragment, Fragment::JobCount | Fragment::PaddedJobNumber),
    }
}

fn is_ungrouped(options: &Options) -> bool {
    options.is_ungrouped || options.is_tty
}

fn build_task(code: Template, words: &[&[u8]], options: &Options) -> Result<Task> {
    let shell = find_shell()?;
    // These options change the meaning of `{}`, of the words or of a relative path.
    let requires_shell = options.reads_blocks()
        || options.quotes_command
        || options.working_directory.is_some()
        || !options.renamed_strings.is_empty();
    let plain_argv = (!requires_shell).then(|| parse_plain_command(&words.join(&b' '), &shell));
    let mut argv = plain_argv.flatten().unwrap_or_else(|| {
        vec![
            Template::from_literal(&shell),
            Template::from_literal(b"-c"),
            code.clone(),
        ]
    });
    // `--nice` is absolute, and an unprivileged process cannot lower its niceness.
    if let Some(niceness) = options.niceness
        && let increment @ 1.. =
            niceness.saturating_sub(rustix::process::getpriority_process(None)?)
    {
        let prefix = ["nice", "-n", &increment.to_string()]
            .map(|word| Template::from_literal(word.as_bytes()));
        argv.splice(..0, prefix);
    }
    let command = Command::Program(Argv {
        env: build_environment(options),
        words: argv.into_iter().map(Word::Text).collect(),
    });
    let has_terminal = options.is_tty && crate::terminal::Tty::open_controlling().is_ok();
    let is_captured = !is_ungrouped(options) || options.prints_commands;
    Ok(Task {
        displayed_command: Some(code),
        creates_working_directory: true,
        is_foreground: has_terminal,
        stdin: match options.reads_blocks() {
            true => JobStdin::Block,
            false if has_terminal => JobStdin::File("/dev/tty".into()),
            false => JobStdin::Null,
        },
        capture: if is_captured {
            CaptureMode::Pipes
        } else {
            CaptureMode::Inherit
        },
        slot_variable: options
            .slot_variable
            .map(|name| OsStr::from_bytes(name).to_owned()),
        grace_period: GRACE_PERIOD,
        ..Task::new(command)
    })
}

fn build_environment(options: &Options) -> Vec<Template> {
    let inherited_directory = std::env::var_os("TMPDIR").map(OsString::into_encoded_bytes);
    let inherited_directory = inherited_directory
        .as_deref()
        .filter(|path| !path.is_empty());
    let temporary_directory = options
        .temporary_directory
        .or(inherited_directory)
        .unwrap_or(b"/tmp");
    let variables = [
        ("PARALLEL_SEQ=", TemplatePart::JobNumber),
        ("PARALLEL_JOBSLOT=", TemplatePart::Slot),
        (
            "PARALLEL_PID=",
            TemplatePart::Literal(std::process::id().to_string().into()),
        ),
        (
            "TMPDIR=",
            TemplatePart::Literal(temporary_directory.to_vec()),
        ),
    ];
    (variables.into_iter())
        .map(|(prefix, value)| Template(vec![TemplatePart::Literal(prefix.into()), value]))
        .collect()
}

fn select_exit_code_policy(options: &Options) -> ExitCodePolicy {
    match options.halt_condition.map(|condition| condition.threshold) {
        Some(HaltThreshold::FailureCount(1) | HaltThreshold::CompletionCount(1)) => {
            ExitCodePolicy::HaltingJob
        }
        Some(HaltThreshold::FailurePercentage(_)) => ExitCodePolicy::FailurePercentage,
        _ => ExitCodePolicy::FailureCount,
    }
}

fn build_display(
    options: &Options,
    line_prefix: Option<Template>,
    code: &Template,
) -> DisplayConfig {
    let header = options
        .prints_commands
        .then(|| append_literal(code.clone(), b"\n"));
    DisplayConfig {
        mode: Some(OutputMode::Raw),
        tag: Some(false),
        verbatim: Some(VerbatimStyle {
            line_prefix,
            header,
            is_line_buffered: options.is_line_buffered || is_ungrouped(options),
        }),
        keep_order: options.keeps_order && !is_ungrouped(options),
        progress: Some(options.shows_progress),
        message_level: MessageLevel::Minimal,
        trace: options.traces_commands,
        ..DisplayConfig::default()
    }
}

fn append_literal(mut template: Template, text: &[u8]) -> Template {
    template.0.push(TemplatePart::Literal(text.to_vec()));
    template
}
