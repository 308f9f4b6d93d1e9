//! Rejects command lines that are valid but probably mistakes, and suggests corrections. No lint
//! reads stdin, or looks up more than a constant number of operands in the file system.

mod context;
pub mod file_names;
mod glob_matches;
mod operators;
mod plain_form;
mod separators;
mod stdin;

use anyhow::{Result, bail};

pub use self::context::LintContext;
use super::grammar::FormKind;
use crate::cli::environment::StdinPipe;

/// Returns the first usage error as `Err`. `Ok` holds the value of `Config::unread_stdin_hint`,
/// which is set if stdin is a pipe or file that may have been intended as the input source.
pub fn run_lints(context: &LintContext) -> Result<Option<String>> {
    let stdin_pipe = match context.form.kind {
        FormKind::Plain => context.environment.classify_stdin_pipe(),
        _ => StdinPipe::NoneOrInherited,
    };
    let build_pipe_error = || stdin::build_unread_stdin_error(context, "pipe");
    let detect_form_error = || match context.form.kind {
        FormKind::Verbatim | FormKind::ArgFile | FormKind::NoInput => None,
        FormKind::Separator => glob_matches::detect_separator_file(context),
        FormKind::Plain => plain_form::detect_options_among_files(context)
            .or_else(|| (stdin_pipe == StdinPipe::Direct).then(build_pipe_error))
            .or_else(|| stdin::detect_unread_file(context))
            .or_else(|| plain_form::detect_wrapper_as_command(context))
            .or_else(|| plain_form::detect_argument_before_glob(context))
            .or_else(|| plain_form::detect_data_file_as_command(context)),
        FormKind::StdinWithPlaceholder => glob_matches::detect_placeholder_file(context)
            .or_else(|| stdin::detect_glob_in_command(context))
            .or_else(|| stdin::detect_terminal_stdin(context)),
        FormKind::Stdin => stdin::detect_table_in_command(context)
            .or_else(|| stdin::detect_terminal_stdin(context)),
        FormKind::StdinWithCommandOptions => stdin::detect_terminal_stdin(context),
    };
    let usage_error = separators::detect_mistyped_separator(context)
        .or_else(|| operators::detect_quoted_operator(context))
        .or_else(detect_form_error)
        .or_else(|| separators::detect_option_as_input(context))
        .or_else(|| stdin::detect_partly_read_file(context));
    if let Some(usage_error) = usage_error {
        bail!(usage_error.into_message());
    }
    let hint = (stdin_pipe == StdinPipe::UnknownOrigin)
        .then(build_pipe_error)
        .or_else(|| stdin::detect_possibly_unread_file(context));
    Ok(hint.map(|hint| hint.into_message()))
}
