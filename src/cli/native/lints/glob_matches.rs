//! Lints for a file name from a glob expansion that would change the form of the command line.

use super::context::LintContext;
use crate::cli::native::grammar::{LIST_SEPARATORS, sample_both_ends};
use crate::cli::native::usage_error::{UsageError, quote_argument};

/// Detects `parun rm *` in a directory with a file named `:::`.
pub fn detect_separator_file<'a>(context: &LintContext<'a>) -> Option<UsageError<'a>> {
    let separator = LIST_SEPARATORS.into_iter().find(|separator| {
        context.command_line.operands.contains(separator)
            && context.environment.path_exists(separator)
    })?;
    Some(build_glob_match_error(
        context,
        separator,
        "separates inputs",
    ))
}

/// Detects `parun rm *` in a directory with a file named `{}`.
pub fn detect_placeholder_file<'a>(context: &LintContext<'a>) -> Option<UsageError<'a>> {
    let words = context.command_line.operands[1..]
        .iter()
        .filter(|word| (context.has_placeholder)(word));
    let word = sample_both_ends(words).find(|word| context.environment.path_exists(word))?;
    let error = build_glob_match_error(context, word, "contains a placeholder");
    Some(context.add_stdin_suggestion(error))
}

fn build_glob_match_error<'a>(
    context: &LintContext<'a>,
    word: &[u8],
    syntax_description: &str,
) -> UsageError<'a> {
    let error = context.create_error(format!(
        "{} {syntax_description}, but is also an existing file, which a glob may have matched",
        quote_argument(word)
    ));
    let label = "if it is an input like the others";
    error.add_suggestion(label, &[b"--args"], &[context.command_line.operands])
}
