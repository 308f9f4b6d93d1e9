//! Lints for `FormKind::Plain`, where an argument of the command would become an input.

use super::context::{LintContext, MIN_GLOB_MATCH_COUNT, SEPARATOR_ARGS};
use super::file_names::{get_extension, get_parent_directory};
use crate::cli::native::command_line::{ArgSlice, has_only_options};
use crate::cli::native::grammar::{SAMPLE_SIZE, find_option_like_word, sample_both_ends};
use crate::cli::native::usage_error::{UsageError, quote_argument};
use crate::cli::shell_names::{get_unversioned_name, is_shell};
use crate::cli::shell_syntax::{is_in_word_list, requires_word_splitting};

/// Interpreters and command wrappers, whose first argument specifies what to execute.
const WRAPPER_PROGRAMS: &str = "python pypy perl ruby node nodejs deno bun php lua luajit Rscript \
    julia java tclsh awk gawk sudo doas env nice ionice nohup time timeout stdbuf setsid taskset \
    chrt flock strace valgrind xargs npx uv uvx";

/// Detects `parun *.log`, which would run the first file as a shell script.
pub fn detect_data_file_as_command<'a>(context: &LintContext<'a>) -> Option<UsageError<'a>> {
    let (program, inputs) = (get_bare_program(context)?, context.get_trailing_operands());
    if get_extension(program)? != get_extension(inputs[0])?
        || !context.environment.is_data_file(program)
    {
        return None;
    }
    let error = context.create_error(format!(
        "{} would be run as a script, but looks like one of the inputs",
        quote_argument(program)
    ));
    let with_command: [ArgSlice; 2] = [&[b"COMMAND"], context.command_line.operands];
    let with_separator = [context.form.command, SEPARATOR_ARGS, inputs];
    Some(
        error
            .add_suggestion("if the command is missing", &[], &with_command)
            .add_suggestion("if it is a script", &[], &with_separator),
    )
}

/// Detects `parun gzip -9 *.log` and `parun flip.sh *.jpg -j4`.
pub fn detect_options_among_files<'a>(context: &LintContext<'a>) -> Option<UsageError<'a>> {
    let (command, words) = (context.form.command, context.get_trailing_operands());
    let environment = context.environment;
    let option = find_option_like_word(words, environment)?;
    let (files_start, first_file) = sample_both_ends(words.iter().enumerate())
        .find(|(_, word)| environment.path_exists(word))?;
    let search_start = words.len().saturating_sub(SAMPLE_SIZE).max(files_start);
    let files_end = words[search_start..]
        .iter()
        .position(|word| word.starts_with(b"-") && !environment.path_exists(word))
        .map_or(words.len(), |offset| search_start + offset);
    let (prefix, suffix) = (&words[..files_start], &words[files_end..]);
    let files = &words[files_start..files_end];

    let (option, first_file) = (quote_argument(option), quote_argument(first_file));
    let mut error = context.create_error(format!(
        "{option} looks like an option and {first_file} is a file, \
         so it is unclear where the inputs are"
    ));
    if !suffix.is_empty() && has_only_options(suffix) {
        let separator = if prefix.is_empty() {
            &[]
        } else {
            SEPARATOR_ARGS
        };
        let label = "parun's own options go first";
        error = error.add_suggestion(label, suffix, &[command, prefix, separator, files]);
    }
    if command.is_empty() {
        let label = "if every word is an input";
        return Some(error.add_suggestion(label, &[], &[SEPARATOR_ARGS, words]));
    }
    let placeholder: ArgSlice = if suffix.is_empty() { &[] } else { &[b"{}"] };
    let error = error.add_suggestion(
        &format!("if {option} belongs to the command"),
        &[],
        &[command, prefix, placeholder, suffix, SEPARATOR_ARGS, files],
    );
    Some(match files.len() < MIN_GLOB_MATCH_COUNT {
        true => context.add_stdin_suggestion(error),
        false => error,
    })
}

/// Detects `parun python lint.py *.py`.
pub fn detect_wrapper_as_command<'a>(context: &LintContext<'a>) -> Option<UsageError<'a>> {
    let (program, inputs) = (get_bare_program(context)?, context.get_trailing_operands());
    let name = get_unversioned_name(program);
    let is_wrapper = is_shell(name) || is_in_word_list(name, WRAPPER_PROGRAMS);
    let is_worker = context.command_line.options.command.worker;
    if !is_wrapper || (inputs.len() < 2 && !is_worker) {
        return None;
    }
    let (program, first_input) = (quote_argument(program), quote_argument(inputs[0]));
    let error = context.create_error(format!(
        "{program} alone would be the command, with {first_input} as an input"
    ));
    if inputs.len() == 1 {
        return Some(context.add_stdin_suggestion(error));
    }
    let argument_count = context.find_first_path_index(inputs).unwrap_or(1).max(1);
    Some(add_separator_suggestions(context, error, argument_count))
}

/// Detects `parun grep ERROR *.log`.
pub fn detect_argument_before_glob<'a>(context: &LintContext<'a>) -> Option<UsageError<'a>> {
    let (program, inputs) = (get_bare_program(context)?, context.get_trailing_operands());
    if inputs.len() < 3 || get_extension(inputs[0]).is_some() {
        return None;
    }
    let files_start = (context.find_first_path_index(inputs)).filter(|&index| index > 0)?;
    let files = &inputs[files_start..];
    let is_glob = files.len() > 1
        && sample_both_ends(files.iter()).all(|file| context.environment.path_exists(file))
        && sample_both_ends(files.iter())
            .any(|file| get_extension(file).is_some() || get_parent_directory(file).is_some());
    let is_missing_file = get_parent_directory(inputs[0])
        .is_some_and(|directory| Some(directory) == get_parent_directory(files[0]));
    if !is_glob || is_missing_file {
        return None;
    }
    let (program, first_input) = (quote_argument(program), quote_argument(inputs[0]));
    let error = context.create_error(format!(
        "{first_input} is not a file like the words after it, but would be an input of {program} too"
    ));
    Some(add_separator_suggestions(context, error, files_start))
}

/// Returns the program name, or `None` if the command is a quoted string and therefore complete.
fn get_bare_program<'a>(context: &LintContext<'a>) -> Option<&'a [u8]> {
    let word = *context.form.command.last()?;
    (!requires_word_splitting(word) && !(context.has_placeholder)(word)).then_some(word)
}

/// Suggests both interpretations of the first `argument_count` inputs: as arguments of the command,
/// and as inputs.
fn add_separator_suggestions<'a>(
    context: &LintContext<'a>,
    error: UsageError<'a>,
    argument_count: usize,
) -> UsageError<'a> {
    let (command, inputs) = (context.form.command, context.get_trailing_operands());
    let (arguments, files) = inputs.split_at(argument_count);
    let label = format!("if {} belongs to the command", quote_argument(inputs[0]));
    error
        .add_suggestion(&label, &[], &[command, arguments, SEPARATOR_ARGS, files])
        .add_suggestion("if it is an input", &[], &[command, SEPARATOR_ARGS, inputs])
}
