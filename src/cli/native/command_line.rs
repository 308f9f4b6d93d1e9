//! Separates the options from the operands. Only the options are passed to clap, which is slow on
//! long input lists.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use anyhow::{Result, anyhow, bail, ensure};
use bstr::ByteSlice;
use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, Command, CommandFactory, FromArgMatches};

use super::options::Options;
use super::spellings::{is_misspelling, list_short_names, takes_separate_value};
use super::unsupported_options::reject_unsupported_option;
use crate::util::escape::escape_for_terminal;

/// Consecutive command-line arguments.
pub type ArgSlice<'a> = &'a [&'a [u8]];

#[derive(Default)]
pub struct CommandLine<'a> {
    pub options: Options,
    pub occurrences: Vec<OptionOccurrence>,
    /// The option arguments as typed, without those that the `--init` function adds.
    pub user_option_args: Vec<&'a [u8]>,
    pub operands: ArgSlice<'a>,
}

pub struct OptionOccurrence {
    /// The long name with its dashes, such as `--jobs`.
    pub long_name: String,
    /// The name as typed, such as `-P`.
    pub spelling: String,
}

impl<'a> CommandLine<'a> {
    pub fn from_args(args: ArgSlice<'a>) -> Result<CommandLine<'a>> {
        if !args.first().is_some_and(|arg| is_option(arg)) {
            return Ok(CommandLine {
                operands: args,
                ..CommandLine::default()
            });
        }
        let definition = Options::command();
        let mut command_line = CommandLine::scan_args(args, &definition)?;
        let option_args = &args[..args.len() - command_line.operands.len()];
        let mut matches = definition
            .try_get_matches_from(option_args.iter().map(|arg| OsStr::from_bytes(arg)))
            .map_err(convert_clap_error)?;
        command_line.options =
            Options::from_arg_matches_mut(&mut matches).map_err(convert_clap_error)?;
        Ok(command_line)
    }

    /// Sets every field except `options`, without parsing any option value.
    fn scan_args(mut args: ArgSlice<'a>, definition: &Command) -> Result<CommandLine<'a>> {
        let mut command_line = CommandLine::default();
        while let Some(&arg) = args.first().filter(|arg| is_option(arg)) {
            if arg == b"--" {
                command_line.user_option_args.push(arg);
                args = &args[1..];
                break;
            }
            let arg_count = match command_line.scan_option_arg(arg, definition)? {
                true => args.len().min(2),
                false => 1,
            };
            if !arg.starts_with(b"--caller") {
                command_line.user_option_args.extend(&args[..arg_count]);
            }
            args = &args[arg_count..];
        }
        if command_line.user_option_args.ends_with(&[b"--progress"])
            && let [value @ (b"auto" | b"always" | b"never"), ..] = *args
        {
            bail!(
                "the value of --progress follows an =, as in --progress={}",
                value.as_bstr()
            );
        }
        command_line.operands = args;
        Ok(command_line)
    }

    /// Returns `user_option_args` without the options that have one of `long_names`.
    pub fn list_option_args_except(&self, long_names: &[&str]) -> Result<Vec<Vec<u8>>> {
        let (definition, mut args) = (Options::command(), self.user_option_args.iter());
        let mut kept_args = Vec::new();
        while let Some(&arg) = args.next() {
            let mut scanned = CommandLine::default();
            let takes_value = arg != b"--" && scanned.scan_option_arg(arg, &definition)?;
            let value = takes_value.then(|| args.next()).flatten();
            match scanned.occurrences.split_last() {
                // Flags can precede the option in the same argument, as in `-ka FILE`.
                Some((option, flags)) if long_names.contains(&option.long_name.as_str()) => {
                    kept_args.extend(flags.iter().map(|flag| flag.spelling.clone().into_bytes()));
                }
                _ => kept_args.extend([&arg].into_iter().chain(value).map(|arg| arg.to_vec())),
            }
        }
        Ok(kept_args)
    }

    /// Records the options in `arg`, and returns whether the last one consumes the next argument.
    fn scan_option_arg(&mut self, arg: &[u8], definition: &Command) -> Result<bool> {
        let arg = arg.to_str_lossy();
        let after_dashes = arg.strip_prefix("--").unwrap_or(&arg[1..]);
        let name = after_dashes
            .split_once('=')
            .map_or(after_dashes, |(name, _)| name);
        let long_option = definition
            .get_arguments()
            .find(|option| option.get_long() == Some(name));
        if arg.starts_with("--") {
            let takes_value = self.record_occurrence(format!("--{name}"), long_option)?;
            return Ok(takes_value && name == after_dashes);
        }
        // `-dry-run` would parse as `-d ry-run`, and run the jobs.
        ensure!(
            long_option.is_none(),
            "-{name} requires two dashes: --{name}"
        );
        for (index, short_name) in arg.char_indices().skip(1) {
            let option = definition
                .get_arguments()
                .find(|option| list_short_names(option).any(|name| name == short_name));
            if self.record_occurrence(format!("-{short_name}"), option)? {
                return Ok(index + 1 == arg.len());
            }
            if option.is_none() {
                break;
            }
        }
        Ok(false)
    }

    /// Returns whether `option` takes a value. If it is `None`, and `spelling` is not an option of
    /// xargs or GNU parallel either, clap reports the error later.
    fn record_occurrence(&mut self, spelling: String, option: Option<&Arg>) -> Result<bool> {
        let Some(option) = option else {
            if self.user_option_args.ends_with(&[b"--slurm"]) {
                bail!("Slurm's own options follow an =, as in --slurm='-N4 -t 30'");
            }
            reject_unsupported_option(&spelling)?;
            return Ok(false);
        };
        self.occurrences.push(OptionOccurrence {
            long_name: format!("--{}", option.get_long().unwrap_or_default()),
            spelling,
        });
        Ok(takes_separate_value(option))
    }
}

fn is_option(arg: &[u8]) -> bool {
    arg.len() > 1 && arg[0] == b'-'
}

/// Returns whether `args` consists only of valid parun options and their values.
pub fn has_only_options(args: ArgSlice) -> bool {
    CommandLine::from_args(args).is_ok_and(|command_line| command_line.operands.is_empty())
}

/// Converts `error` to the format of parun's messages.
fn convert_clap_error(mut error: clap::Error) -> anyhow::Error {
    // `scan_args` skips an option in the position of a value, as in `--resume --jl`.
    if let Some(arg) = error.get(ContextKind::InvalidArg)
        && let Err(unsupported_option_error) = reject_unsupported_option(&arg.to_string())
    {
        return unsupported_option_error;
    }
    if let Some(arg) = error.get(ContextKind::InvalidArg)
        && let Some(suggestion) = error.get(ContextKind::SuggestedArg)
        && !is_misspelling(&arg.to_string(), &suggestion.to_string())
    {
        error.remove(ContextKind::SuggestedArg);
    }
    error.remove(ContextKind::Usage);
    let clap_message = error.to_string();
    let lines = clap_message
        .trim_start_matches("error: ")
        .lines()
        .filter(|line| !line.is_empty());
    let mut message = lines
        .map(escape_for_terminal)
        .collect::<Vec<_>>()
        .join("\n");
    if error.kind() == ErrorKind::UnknownArgument {
        message
            .push_str("\n  parun --help lists the options; those of the command go after its name");
    }
    anyhow!(message)
}
