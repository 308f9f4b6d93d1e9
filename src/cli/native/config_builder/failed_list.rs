//! Builds the `FailedListConfig`: the format of `--failed`, and the command line that reads it.

use std::os::unix::ffi::OsStrExt;

use anyhow::Result;
use bstr::ByteSlice;

use crate::cli::native::command_line::CommandLine;
use crate::cli::native::grammar::{Form, InputList};
use crate::cli::native::options::InputOptions;
use crate::cli::native::usage_error::quote_argument;
use crate::config::{FailedListConfig, ListFormat};
use crate::input::is_text_line;
use crate::template::quote_control_bytes;
use crate::util::escape::escape_for_terminal;
use crate::util::shell_quote::quote_for_sh;

/// The options that `-a` replaces.
const SOURCE_OPTIONS: [&str; 3] = ["--arg-file", "--args", "--serve"];

pub fn build_failed_list(
    command_line: &CommandLine,
    form: &Form,
) -> Result<Option<FailedListConfig>> {
    let options = &command_line.options;
    let Some(path) = &options.output.failed else {
        return Ok(None);
    };
    let (format, format_args) = select_format(&options.input, form);
    let option_args = command_line.list_option_args_except(&SOURCE_OPTIONS)?;
    let args = ([&b"-a"[..], path.as_os_str().as_bytes()].into_iter())
        .chain(format_args.iter().map(|arg| arg.as_bytes()))
        .chain(option_args.iter().map(Vec::as_slice))
        .chain(form.command.iter().copied());
    let mut rerun_command = String::from("parun");
    for arg in args.clone() {
        rerun_command.push(' ');
        // A terminal cannot show a control character within plain single quotes.
        rerun_command += &match arg.iter().any(u8::is_ascii_control) {
            true => format_with_escapes(arg),
            false => quote_argument(arg),
        };
    }
    if options.failure.resume.is_none() && { args }.any(|arg| arg.contains_str("{#}")) {
        rerun_command += "  # {#} restarts at 1";
    }
    Ok(Some(FailedListConfig {
        path: path.clone(),
        format,
        rerun_command,
    }))
}

fn format_with_escapes(arg: &[u8]) -> String {
    let mut word = Vec::new();
    quote_for_sh(arg, &mut word);
    escape_for_terminal(quote_control_bytes(&word))
}

/// Also returns the arguments that reading this format requires in addition to the user's.
fn select_format(options: &InputOptions, form: &Form) -> (ListFormat, Vec<&'static str>) {
    let mut format_args = Vec::new();
    if options.csv {
        return (ListFormat::Csv, format_args);
    }
    let lists = form.list_groups.iter().flatten();
    let mut arguments = lists.flat_map(|list| match list {
        InputList::Arguments(args) => *args,
        InputList::Stream(_) => &[],
    });
    let mut delimiter = options.null.then(|| vec![0]).or(options.delimiter.clone());
    if delimiter.is_none() && !arguments.clone().all(|value| is_text_line(value)) {
        delimiter = Some(vec![0]);
        format_args.push("-0");
    }
    let mut column_separator = options.colsep.clone();
    if form.has_multiple_lists() {
        // With a tab as the separator, `--colsep` rejects values that look like quoted CSV.
        let (separator, spelling) =
            match arguments.any(|value| value.find_byteset("\t\"").is_some()) {
                true => (0x1f, r"\x1f"),
                false => (b'\t', r"\t"),
            };
        column_separator = Some(vec![separator]);
        format_args.extend(["--colsep", spelling]);
    }
    (
        ListFormat::Records {
            delimiter,
            column_separator,
        },
        format_args,
    )
}
