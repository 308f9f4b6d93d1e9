//! Lints for a mistyped `:::`, and for an option of parun among the inputs.

use bstr::ByteSlice;

use super::context::{LintContext, SEPARATOR_ARGS};
use crate::cli::environment::{StdinFile, StdinPipe};
use crate::cli::native::command_line::{ArgSlice, has_only_options};
use crate::cli::native::grammar::{FormKind, LIST_SEPARATORS};
use crate::cli::native::usage_error::{UsageError, quote_argument};
use crate::cli::shell_syntax::is_text_option;

/// Detects `parun gzip -9 :::*.log` and `parun rm :: a b`.
pub fn detect_mistyped_separator<'a>(context: &LintContext<'a>) -> Option<UsageError<'a>> {
    let operands = context.command_line.operands;
    let (index, corrected_words) = (operands.iter().enumerate())
        .filter(|(_, word)| word.starts_with(b"::") || word.ends_with(b":::"))
        .find_map(|(index, word)| {
            Some((index, correct_separator(word, &operands[index + 1..])?))
        })?;
    let (before, word, after) = (&operands[..index], operands[index], &operands[index + 1..]);
    let environment = context.environment;
    let is_mistake = match context.form.kind {
        FormKind::Plain => true,
        // The command expects a list that is missing.
        FormKind::Separator => {
            index > context.form.command.len()
                && context.form.list_groups.iter().flatten().count() == 1
                && (context.form.command.iter()).any(|word| word.contains_str("{2"))
        }
        FormKind::Stdin | FormKind::StdinWithPlaceholder | FormKind::StdinWithCommandOptions => {
            (after.first()).is_some_and(|word| environment.path_exists(word))
                || (environment.classify_stdin_pipe() == StdinPipe::NoneOrInherited
                    && environment.classify_stdin_file() != StdinFile::Redirected)
        }
        _ => false,
    };
    let is_option_value = before.last().is_some_and(|word| is_text_option(word));
    if !is_mistake || is_option_value || environment.path_exists(word) {
        return None;
    }
    let error = context.create_error(format!(
        "{} is not the separator :::, which is a separate word of three colons",
        quote_argument(word)
    ));
    let label = "if the inputs start there";
    let error = error.add_suggestion(label, &[], &[before, &corrected_words, after]);
    Some(match context.form.kind {
        FormKind::Plain => error.add_suggestion("if it is an input", &[b"--args"], &[operands]),
        FormKind::Separator => error,
        _ => context.add_stdin_suggestion(error),
    })
}

/// Returns the words that `word` was probably intended as. `after` are the words that follow it.
fn correct_separator<'a>(word: &'a [u8], after: ArgSlice) -> Option<Vec<&'a [u8]>> {
    if LIST_SEPARATORS.contains(&word) {
        return None;
    }
    if word.iter().all(|&byte| byte == b':') {
        // `::` is also an IPv6 address, and a pattern that precedes options or a placeholder.
        let is_input = |word: &&[u8]| !word.starts_with(b"-") && word.find_byteset(b":{").is_none();
        return (after.first().is_some_and(is_input) && !after.contains(&&b"{}"[..]))
            .then(|| SEPARATOR_ARGS.to_vec());
    }
    let mut separators = LIST_SEPARATORS.into_iter().rev();
    separators.find_map(|separator| match word.strip_prefix(separator) {
        Some(input) => Some(vec![separator, input]),
        None if after.is_empty() => None,
        None => Some(vec![word.strip_suffix(separator)?, separator]),
    })
}

/// Detects `parun --commands 'echo a' --tag` and `parun -s CODE a --tag`.
pub fn detect_option_as_input<'a>(context: &LintContext<'a>) -> Option<UsageError<'a>> {
    let command_line = context.command_line;
    let is_checked = match context.form.kind {
        FormKind::Plain => context.form.command.is_empty(),
        FormKind::Separator => command_line.options.command.commands,
        _ => false,
    };
    if !is_checked || command_line.user_option_args.ends_with(&[b"--"]) {
        return None;
    }
    let is_option = |word: &&[u8]| matches!(word, [b'-', byte, ..] if !byte.is_ascii_digit());
    let index = command_line.operands.iter().position(is_option)?;
    let (inputs, options) = command_line.operands.split_at(index);
    if context.environment.path_exists(options[0]) {
        return None;
    }
    let error = context.create_error(format!(
        "{} would be an input, because parun's options end at the first input",
        quote_argument(options[0])
    ));
    match (
        has_only_options(options),
        command_line.options.command.commands,
    ) {
        (true, _) => Some(
            error
                .add_suggestion("parun's own options go first", options, &[inputs])
                .add_suggestion("if it is an input", &[b"--args"], &[inputs, options]),
        ),
        // No command starts with a dash.
        (false, true) => Some(error),
        (false, false) => None,
    }
}
