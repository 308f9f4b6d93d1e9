//! The GNU parallel front end: converts its command line to a `Config`, and rejects by name every
//! feature that parun cannot reproduce.

mod blocks;
mod command;
mod config_builder;
mod direct_execution;
mod option_table;
mod options;
mod output_files;
mod perl_regex;
mod profiles;
mod replacement_strings;
mod shell;
mod sources;
mod values;

use anyhow::{Result, anyhow, bail, ensure};
use bstr::ByteSlice;

use self::option_table::{OPTION_TABLE, OptionId};
use self::options::Options;
pub(super) use self::profiles::read_profiles;
pub(super) use self::shell::find_shell;
pub(super) use self::values::parse_concurrency;
use super::action::{Action, VERSION_LINE};
use super::getopt::{self, OptionError, ParsedOption};
use crate::event::FatalError;
use crate::util::escape::escape_for_terminal;

/// The release of GNU parallel that `--version` and `--minversion` report.
const COMPATIBLE_VERSION: u64 = 20260922;

/// Parses the arguments after `parallel` or `--parallel`. A usage error has exit code 255.
pub fn parse_arguments(args: &[&[u8]]) -> Result<Action> {
    select_action(args).map_err(|error| {
        anyhow!(FatalError {
            exit_code: 255,
            ..FatalError::from_message(error)
        })
    })
}

fn select_action(mut args: &[&[u8]]) -> Result<Action> {
    let command_line_options = parse_options(&mut args)?;
    let is_plain = (command_line_options.iter()).any(|option| option.id == OptionId::Plain);
    let profiles = match is_plain {
        true => Vec::new(),
        false => read_profiles()?,
    };
    let (mut parsed_options, mut operands) = (Vec::new(), Vec::new());
    for profile in &profiles {
        let words: Vec<&[u8]> = profile.iter().map(String::as_bytes).collect();
        let mut words = &words[..];
        parsed_options.extend(parse_options(&mut words)?);
        operands.extend_from_slice(words);
    }
    operands.extend_from_slice(args);

    let mut options = Options::default();
    for option in parsed_options.into_iter().chain(command_line_options) {
        let (spelling, value) = (&option.spelling, escape_for_terminal(option.value));
        match option.id {
            OptionId::Help => {
                return Ok(Action::Print(include_str!("../text/parallel.txt").into()));
            }
            OptionId::Version => {
                let version = VERSION_LINE.trim_end();
                let line =
                    format!("{version}, compatible with GNU parallel {COMPATIBLE_VERSION}\n");
                return Ok(Action::Print(line.into()));
            }
            OptionId::MinVersion => return check_min_version(option.value),
            OptionId::Unsupported("") => bail!("GNU parallel's {spelling} is not supported"),
            OptionId::Unsupported(alternative) => bail!(
                "GNU parallel's {spelling} is not supported; parun's own command line has \
                 {alternative}"
            ),
            id => (options.set_option(id, option.value))
                .map_err(|cause| anyhow!("{spelling} cannot be '{value}': {cause}"))?,
        }
    }
    let config = config_builder::build_config(&options, &operands)?;
    Ok(Action::Run(Box::new(config)))
}

fn parse_options<'a>(args: &mut &[&'a [u8]]) -> Result<Vec<ParsedOption<'a, OptionId>>> {
    getopt::parse_options(OPTION_TABLE, args).map_err(|error| match error {
        OptionError::Unknown(spelling) => anyhow!(
            "the option {spelling} is not supported; parun --parallel --help lists the options"
        ),
        error => anyhow!(error),
    })
}

fn check_min_version(value: &[u8]) -> Result<Action> {
    let Some(min_version) = values::parse_number::<u64>(value) else {
        bail!(
            "--minversion cannot be '{}': expected a date such as 20221122",
            value.as_bstr()
        );
    };
    ensure!(
        min_version <= COMPATIBLE_VERSION,
        "--minversion {min_version} exceeds the compatible version, {COMPATIBLE_VERSION}"
    );
    Ok(Action::Print(format!("{COMPATIBLE_VERSION}\n").into()))
}
