//! Lints for stdin: data that would not be read, or an implicit input source that is a terminal,
//! empty or partly read.

use super::context::{LintContext, MIN_GLOB_MATCH_COUNT, READ_STDIN_ARGS, SEPARATOR_ARGS};
use super::file_names::has_table_extension;
use crate::cli::environment::StdinFile;
use crate::cli::native::command_line::ArgSlice;
use crate::cli::native::grammar::{FormKind, SAMPLE_SIZE, has_stream_format_option};
use crate::cli::native::usage_error::{UsageError, quote_argument};

/// Returns the error for `seq 3 | parun echo hello`. `source_name` is "pipe" or "file".
pub fn build_unread_stdin_error<'a>(
    context: &LintContext<'a>,
    source_name: &str,
) -> UsageError<'a> {
    let (command, inputs) = (context.form.command, context.get_trailing_operands());
    let error = context.create_error(format!(
        "stdin is a {source_name}, but the inputs are the words from {} on",
        quote_argument(inputs[0])
    ));
    let label = format!("to read the inputs from the {source_name}");
    let error = match command {
        [] => error.add_piped_suggestion(&label, &[], &[]),
        _ => context.add_stdin_suggestion(error),
    };
    let label = format!("to leave the {source_name} unread");
    error.add_suggestion(&label, &[], &[command, SEPARATOR_ARGS, inputs])
}

/// Detects `parun bash job.sh < list`.
pub fn detect_unread_file<'a>(context: &LintContext<'a>) -> Option<UsageError<'a>> {
    (context.environment.classify_stdin_file() == StdinFile::Redirected)
        .then(|| build_unread_stdin_error(context, "file"))
}

/// Detects `parun bash job.sh < list` if the origin of the file is unknown. A single input suggests
/// that the input is part of the command.
pub fn detect_possibly_unread_file<'a>(context: &LintContext<'a>) -> Option<UsageError<'a>> {
    (context.form.kind == FormKind::Plain
        && context.get_trailing_operands().len() == 1
        && context.environment.classify_stdin_file() == StdinFile::SharedWithParent)
        .then(|| build_unread_stdin_error(context, "file"))
}

/// Detects `while read d; do parun rm "$d"/*.tmp; done < list` when the glob expands to nothing.
pub fn detect_partly_read_file<'a>(context: &LintContext<'a>) -> Option<UsageError<'a>> {
    let is_stdin_implicit = matches!(
        context.form.kind,
        FormKind::Stdin | FormKind::StdinWithPlaceholder | FormKind::StdinWithCommandOptions
    ) && !has_stream_format_option(&context.command_line.options.input);
    if !is_stdin_implicit || context.environment.classify_stdin_file() != StdinFile::PartlyRead {
        return None;
    }
    let operands = context.command_line.operands;
    let error = context.create_error(
        "the inputs would come from stdin, which is a file that another command has partly read"
            .into(),
    );
    let label = "if the inputs are arguments, of which there may be none";
    let error = match operands {
        [] | [_] => error.add_suggestion(label, &[b"--args"], &[operands, &[b"INPUT..."]]),
        _ => error.add_suggestion(
            &format!("{label} (for a one-word command, also --args)"),
            &[],
            &[operands, SEPARATOR_ARGS, &[b"INPUT..."]],
        ),
    };
    Some(error.add_suggestion("to read the rest of the file", READ_STDIN_ARGS, &[operands]))
}

/// Detects `parun convert {} {.}.png *.jpg` when stdin is a terminal or `/dev/null`.
pub fn detect_glob_in_command<'a>(context: &LintContext<'a>) -> Option<UsageError<'a>> {
    if !is_stdin_terminal_or_null(context) {
        return None;
    }
    let (command, files) = split_trailing_paths(context);
    (files.len() >= MIN_GLOB_MATCH_COUNT).then(|| {
        context
            .create_error("a command of several words requires ::: before its inputs".into())
            .add_suggestion("write", &[], &[command, SEPARATOR_ARGS, files])
    })
}

/// Detects `parun --csv runs.csv train {rate}` and `parun --csv train {rate} runs.csv`.
pub fn detect_table_in_command<'a>(context: &LintContext<'a>) -> Option<UsageError<'a>> {
    let (path, command) = match context.command_line.operands {
        [] | [_] => return None,
        [path, command @ ..] if has_table_extension(path) => (path, command),
        [command @ .., path] if has_table_extension(path) && is_stdin_terminal_or_null(context) => {
            (path, command)
        }
        _ => return None,
    };
    let message = format!("{} would be part of the command", quote_argument(path));
    let error = context.create_error(message);
    Some(error.add_suggestion("to read the inputs from it", &[b"-a", path], &[command]))
}

/// Detects `parun gzip -9` when stdin is a terminal.
pub fn detect_terminal_stdin<'a>(context: &LintContext<'a>) -> Option<UsageError<'a>> {
    if !context.environment.is_stdin_terminal() {
        return None;
    }
    let operands = context.command_line.operands;
    let (command, files) = split_trailing_paths(context);
    let requires_stream = has_stream_format_option(&context.command_line.options.input);
    let error =
        context.create_error("the inputs would come from stdin, which is a terminal".into());
    let error = match (requires_stream, files) {
        (true, [file]) => {
            let label = format!("to read them from {}", quote_argument(file));
            error.add_suggestion(&label, &[b"-a", file], &[command])
        }
        (true, _) => error,
        (false, [] | [_]) => error.add_suggestion(
            "to list them",
            &[],
            &[operands, SEPARATOR_ARGS, &[b"INPUT..."]],
        ),
        (false, _) => error.add_suggestion("to list them", &[], &[command, SEPARATOR_ARGS, files]),
    };
    Some(
        error
            .add_suggestion("to read them from a file", &[b"-a", b"FILE"], &[operands])
            .add_suggestion(
                "to type them, and end with Ctrl-D",
                READ_STDIN_ARGS,
                &[operands],
            ),
    )
}

fn is_stdin_terminal_or_null(context: &LintContext) -> bool {
    context.environment.is_stdin_terminal() || context.environment.is_stdin_dev_null()
}

/// Splits the operands before the existing paths at their end. If the last `SAMPLE_SIZE` operands
/// all exist, the paths are assumed to start at the first existing path.
fn split_trailing_paths<'a>(context: &LintContext<'a>) -> (ArgSlice<'a>, ArgSlice<'a>) {
    let operands = context.command_line.operands;
    let last_operands = operands.iter().skip(1).rev().take(SAMPLE_SIZE);
    let trailing_paths = last_operands.take_while(|word| context.environment.path_exists(word));
    operands.split_at(match trailing_paths.count() {
        SAMPLE_SIZE => 1 + context.find_first_path_index(&operands[1..]).unwrap_or(0),
        path_count => operands.len() - path_count,
    })
}
