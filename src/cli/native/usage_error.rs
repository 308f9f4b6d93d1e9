//! Formats a usage error with suggested fixes, each a corrected version of the user's command line.

use std::fmt::Write;

use super::command_line::ArgSlice;
use crate::util::escape::escape_for_terminal;
use crate::util::shell_quote::quote_for_sh;

/// A longer sequence of operands is abbreviated with `...`.
const MAX_LISTED_OPERANDS: usize = 6;

pub struct UsageError<'a> {
    user_option_args: ArgSlice<'a>,
    message: String,
}

impl<'a> UsageError<'a> {
    /// Every suggestion repeats `user_option_args`.
    pub fn new(message: String, user_option_args: ArgSlice<'a>) -> UsageError<'a> {
        UsageError {
            user_option_args,
            message,
        }
    }

    /// Appends `label` and a command line of `extra_options`, the user's options and `operands`.
    pub fn add_suggestion(
        self,
        label: &str,
        extra_options: ArgSlice,
        operands: &[ArgSlice],
    ) -> Self {
        self.append_command_line(label, "parun", extra_options, operands)
    }

    /// Like `add_suggestion`, for a command line that reads its inputs from a pipe.
    pub fn add_piped_suggestion(
        self,
        label: &str,
        extra_options: ArgSlice,
        operands: &[ArgSlice],
    ) -> Self {
        self.append_command_line(label, "... | parun", extra_options, operands)
    }

    pub fn into_message(self) -> String {
        self.message
    }

    fn append_command_line(
        mut self,
        label: &str,
        prefix: &str,
        extra_options: ArgSlice,
        operands: &[ArgSlice],
    ) -> Self {
        _ = write!(self.message, "\n  {label}:\n    {prefix}");
        self.append_args(extra_options);
        self.append_args(self.user_option_args);
        for args in operands {
            if args.len() > MAX_LISTED_OPERANDS {
                self.append_args(&args[..MAX_LISTED_OPERANDS / 2]);
                self.message.push_str(" ...");
                self.append_args(&args[args.len() - 1..]);
            } else {
                self.append_args(args);
            }
        }
        self
    }

    fn append_args(&mut self, args: ArgSlice) {
        for arg in args {
            self.message.push(' ');
            self.message.push_str(&quote_argument(arg));
        }
    }
}

/// Quotes `arg` for sh and escapes it for a terminal.
pub fn quote_argument(arg: &[u8]) -> String {
    if arg == b"{}" {
        return "{}".to_owned();
    }
    let mut quoted_arg = Vec::new();
    quote_for_sh(arg, &mut quoted_arg);
    escape_for_terminal(quoted_arg)
}
