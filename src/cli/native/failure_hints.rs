//! Detects likely mistakes that may also be intentional, such as syntax from GNU parallel. The
//! command line runs, and the hint is printed only if jobs fail.

use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;

use super::grammar::FormKind;
use super::lints::LintContext;
use super::lints::file_names::{get_extension, has_table_extension};
use super::usage_error::quote_argument;
use crate::cli::shell_syntax::{is_in_word_list, is_shell_code, is_shell_operator};

pub fn find_failure_hint(context: &LintContext) -> Option<String> {
    detect_operator_as_argument(context)
        .or_else(|| detect_jobs_option_as_input(context))
        .or_else(|| detect_table_read_as_lines(context))
        .or_else(|| detect_missing_zero_exit_code(context))
        .or_else(|| detect_script_without_path(context))
}

/// Detects `parun sort '<' {}`, which the lint for operators accepts.
fn detect_operator_as_argument(context: &LintContext) -> Option<String> {
    let command = context.form.command;
    let operator = command.iter().find(|word| is_shell_operator(word))?;
    let mut code = command.join(&b' ');
    if !(context.has_placeholder)(&code) {
        code.extend_from_slice(b" {}");
    }
    let hint = context.create_error(format!(
        "{} was passed as literal text, since a command of several words runs without a shell",
        quote_argument(operator)
    ));
    let label = "to use a shell, quote the command as one word";
    let hint = hint.add_suggestion(label, &[], &[&[&code], context.get_trailing_operands()]);
    Some(hint.into_message())
}

/// Detects `parun gzip ::: *.log -j4`.
fn detect_jobs_option_as_input(context: &LintContext) -> Option<String> {
    let (last_operand, other_operands) = context.command_line.operands.split_last()?;
    let is_jobs_option = matches!(last_operand, [b'-', b'j', b'0'..=b'9', ..]);
    (is_jobs_option && context.form.kind == FormKind::Separator).then(|| {
        let (command, inputs) = other_operands.split_at(context.form.command.len());
        context
            .create_error(format!(
                "{} was parsed as an input",
                quote_argument(last_operand)
            ))
            .add_suggestion(
                "parun's own options go first",
                &[last_operand],
                &[command, inputs],
            )
            .into_message()
    })
}

/// Detects `parun -a runs.csv train {rate}`.
fn detect_table_read_as_lines(context: &LintContext) -> Option<String> {
    let options = &context.command_line.options.input;
    let path = options.arg_file.first()?.as_os_str().as_bytes();
    let has_format = options.csv || options.jsonl || options.pipe || options.colsep.is_some();
    (has_table_extension(path) && !has_format).then(|| {
        format!(
            "each line of {} was an input, with any header and quotes; \
             for columns by name, use --csv or --jsonl",
            quote_argument(path)
        )
    })
}

/// Detects `parun --ok-status 1 grep x ::: *.log`.
fn detect_missing_zero_exit_code(context: &LintContext) -> Option<String> {
    let exit_codes = &context.command_line.options.failure.ok_status;
    let first_exit_code = exit_codes.first().filter(|_| !exit_codes.contains(&0))?;
    Some(format!(
        "exit code 0 is a success only if it is listed, as in --ok-status 0,{first_exit_code}"
    ))
}

/// Detects `parun 'flip.sh {} > {.}.log' *.jpg`.
fn detect_script_without_path(context: &LintContext) -> Option<String> {
    let code = match (
        &context.command_line.options.command.code,
        context.form.command,
    ) {
        (Some(code), _) => code.as_bytes(),
        (None, [word]) if is_shell_code(word, context.has_placeholder) => word,
        _ => return None,
    };
    let program = code.fields_with(char::is_whitespace).next()?;
    let is_script = is_in_word_list(get_extension(program)?, "sh bash py pl rb R js");
    (is_script && program.find_byteset("/=").is_none()).then(|| {
        let program = quote_argument(program);
        format!(
            "shell code looks for {program} only in PATH; \
             for a script in the current directory, write ./{program}"
        )
    })
}
