//! The data and helpers that lints and failure hints share.

use crate::cli::environment::Environment;
use crate::cli::native::command_line::{ArgSlice, CommandLine};
use crate::cli::native::grammar::{Form, SAMPLE_SIZE};
use crate::cli::native::usage_error::UsageError;

/// This many consecutive existing paths are assumed to be a glob expansion, and not arguments of
/// the command.
pub const MIN_GLOB_MATCH_COUNT: usize = 3;

pub const SEPARATOR_ARGS: ArgSlice = &[b":::"];
pub const READ_STDIN_ARGS: ArgSlice = &[b"-a", b"-"];

pub struct LintContext<'a> {
    pub command_line: &'a CommandLine<'a>,
    pub form: &'a Form<'a>,
    pub has_placeholder: &'a dyn Fn(&[u8]) -> bool,
    pub environment: &'a dyn Environment,
}

impl<'a> LintContext<'a> {
    pub fn create_error(&self, message: String) -> UsageError<'a> {
        UsageError::new(message, &self.command_line.user_option_args)
    }

    /// Returns the operands after the command, which are the inputs in `FormKind::Plain`.
    pub fn get_trailing_operands(&self) -> ArgSlice<'a> {
        &self.command_line.operands[self.form.command.len()..]
    }

    /// Returns the index of the first existing path in the first `SAMPLE_SIZE` of `words`.
    pub fn find_first_path_index(&self, words: ArgSlice) -> Option<usize> {
        words
            .iter()
            .take(SAMPLE_SIZE)
            .position(|word| self.environment.path_exists(word))
    }

    /// Suggests using all operands as the command, and reading the inputs from stdin.
    pub fn add_stdin_suggestion(&self, error: UsageError<'a>) -> UsageError<'a> {
        if self.form.command.is_empty() {
            return error;
        }
        let label = "if all the words are the command, and the inputs come from stdin";
        error.add_piped_suggestion(label, READ_STDIN_ARGS, &[self.command_line.operands])
    }
}
