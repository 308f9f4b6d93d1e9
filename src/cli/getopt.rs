//! An option parser with the rules of `getopt_long`, generic over its option table. Unlike clap, it
//! preserves the order of options and supports values that must be attached.

use std::fmt;

use bstr::ByteSlice;

use crate::util::escape::escape_for_terminal;

#[derive(Clone, Copy)]
pub enum ValueMode {
    NoValue,
    /// The value is attached, or is the next argument.
    Required,
    /// The value is attached, or is this default.
    Optional(&'static str),
    /// As `Optional`, but the next argument is the value if it satisfies the predicate.
    Conditional(&'static str, fn(&[u8]) -> bool),
}

/// One row of an option table: the short names (one byte each), the long names without dashes, the
/// identifier that the parser returns, and the value mode.
pub type OptionSpec<Id> = (&'static str, &'static [&'static str], Id, ValueMode);

/// One occurrence of an option on the command line.
#[derive(Debug)]
pub struct ParsedOption<'a, Id> {
    pub id: Id,
    /// The name as typed, with its dashes, escaped for a message.
    pub spelling: String,
    /// Empty for `ValueMode::NoValue`.
    pub value: &'a [u8],
}

/// Each variant starts with the spelling of the option.
#[derive(Debug, PartialEq)]
pub enum OptionError {
    Unknown(String),
    /// The abbreviation matches at least these two long names.
    Ambiguous(String, [&'static str; 2]),
    MissingValue(String),
    UnexpectedValue(String),
}

impl fmt::Display for OptionError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            OptionError::Unknown(spelling) => write!(formatter, "unknown option {spelling}"),
            OptionError::Ambiguous(spelling, [first, second]) => write!(
                formatter,
                "{spelling} could be --{first} or --{second}; use the full name"
            ),
            OptionError::MissingValue(spelling) => write!(formatter, "{spelling} requires a value"),
            OptionError::UnexpectedValue(spelling) => {
                write!(formatter, "{spelling} does not accept a value")
            }
        }
    }
}

impl std::error::Error for OptionError {}

/// Removes the leading options, and a `--` after them, from `args`, and returns them in order.
pub fn parse_options<'a, Id: Copy>(
    table: &[OptionSpec<Id>],
    args: &mut &[&'a [u8]],
) -> Result<Vec<ParsedOption<'a, Id>>, OptionError> {
    let mut options = Vec::new();
    while let [[b'-', after_dash @ ..], remaining_args @ ..] = *args
        && !after_dash.is_empty()
    {
        *args = remaining_args;
        match after_dash {
            b"-" => break,
            [b'-', text @ ..] => options.push(parse_long_option(table, text, args)?),
            mut bundle => {
                while !bundle.is_empty() {
                    options.push(parse_short_option(table, &mut bundle, args)?);
                }
            }
        }
    }
    Ok(options)
}

/// Removes the first option, with any attached value, from a `bundle` such as `rtn2`.
fn parse_short_option<'a, Id: Copy>(
    table: &[OptionSpec<Id>],
    bundle: &mut &'a [u8],
    args: &mut &[&'a [u8]],
) -> Result<ParsedOption<'a, Id>, OptionError> {
    let name = bundle.split_off(..1).unwrap_or_default();
    let spelling = format!("-{}", escape_for_terminal(name));
    let mut specs = table.iter();
    let Some(spec) = specs.find(|(short_names, ..)| short_names.as_bytes().contains_str(name))
    else {
        return Err(OptionError::Unknown(spelling));
    };
    let attached_value = match spec {
        (.., ValueMode::NoValue) => None,
        _ => Some(std::mem::take(bundle)).filter(|value| !value.is_empty()),
    };
    resolve_value(spec, spelling, attached_value, args)
}

/// Parses `text`, which is `NAME` or `NAME=VALUE`. An exact name has priority; otherwise `NAME`
/// must be a prefix of the names of exactly one option.
fn parse_long_option<'a, Id: Copy>(
    table: &[OptionSpec<Id>],
    text: &'a [u8],
    args: &mut &[&'a [u8]],
) -> Result<ParsedOption<'a, Id>, OptionError> {
    let (name, attached_value) = match text.split_once_str("=") {
        Some((name, value)) => (name, Some(value)),
        None => (text, None),
    };
    let spelling = format!("--{}", escape_for_terminal(name));
    let list_matches = |is_match: fn(&[u8], &[u8]) -> bool| {
        table.iter().filter_map(move |spec| {
            let (_, long_names, ..) = spec;
            let long_name = (long_names.iter()).find(|long| is_match(long.as_bytes(), name))?;
            Some((spec, *long_name))
        })
    };
    if let Some((spec, _)) = list_matches(|long_name, name| long_name == name).next() {
        return resolve_value(spec, spelling, attached_value, args);
    }
    let mut prefix_matches =
        list_matches(|long_name, name| !name.is_empty() && long_name.starts_with(name));
    match (prefix_matches.next(), prefix_matches.next()) {
        (Some((spec, _)), None) => resolve_value(spec, spelling, attached_value, args),
        (Some((_, first)), Some((_, second))) => {
            Err(OptionError::Ambiguous(spelling, [first, second]))
        }
        (None, _) => Err(OptionError::Unknown(spelling)),
    }
}

/// Takes the value from `attached_value`, the default or the first of `args`.
fn resolve_value<'a, Id: Copy>(
    &(_, _, id, value_mode): &OptionSpec<Id>,
    spelling: String,
    attached_value: Option<&'a [u8]>,
    args: &mut &[&'a [u8]],
) -> Result<ParsedOption<'a, Id>, OptionError> {
    let value = match (value_mode, attached_value) {
        (ValueMode::NoValue, Some(_)) => return Err(OptionError::UnexpectedValue(spelling)),
        (_, Some(value)) => value,
        (ValueMode::NoValue, None) => b"",
        (ValueMode::Optional(default), None) => default.as_bytes(),
        (ValueMode::Conditional(default, is_value), None)
            if !args.first().is_some_and(|argument| is_value(argument)) =>
        {
            default.as_bytes()
        }
        (ValueMode::Required | ValueMode::Conditional(..), None) => match args.split_off_first() {
            Some(value) => *value,
            None => return Err(OptionError::MissingValue(spelling)),
        },
    };
    Ok(ParsedOption {
        id,
        spelling,
        value,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const TABLE: &[OptionSpec<&str>] = &[
        ("jP", &["jobs"], "jobs", ValueMode::Required),
        (
            "k",
            &["keep-order", "keeporder"],
            "keep",
            ValueMode::NoValue,
        ),
        ("", &["tag-string"], "tag-string", ValueMode::Required),
        ("", &["tag"], "tag", ValueMode::NoValue),
        ("i", &["replace"], "replace", ValueMode::Optional("{}")),
    ];

    /// Returns `ID=VALUE` for each option, followed by the operands.
    fn parse_line(line: &str) -> Result<String, OptionError> {
        let args: Vec<&[u8]> = line.split(' ').map(str::as_bytes).collect();
        let mut operands = args.as_slice();
        let options = parse_options(TABLE, &mut operands)?.into_iter();
        let options = options.map(|option| format!("{}={}", option.id, option.value.as_bstr()));
        let operands = operands.iter().map(|operand| operand.as_bstr().to_string());
        Ok(options.chain(operands).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn short_options_in_bundle_keep_their_order() {
        assert_eq!(
            parse_line("-kj2 -kP 3").unwrap(),
            "keep= jobs=2 keep= jobs=3"
        );
    }

    #[test]
    fn optional_value_in_next_argument_is_operand() {
        assert_eq!(parse_line("-i% -i x").unwrap(), "replace=% replace={} x");
    }

    #[test]
    fn options_after_operand_or_double_dash_are_operands() {
        assert_eq!(parse_line("-k - -k").unwrap(), "keep= - -k");
        assert_eq!(parse_line("-- -k").unwrap(), "-k");
    }

    #[test]
    fn long_option_with_exact_name_overrides_prefix_match() {
        assert_eq!(parse_line("--tag x").unwrap(), "tag= x");
    }

    #[test]
    fn long_option_prefix_of_two_aliases_is_unambiguous() {
        assert_eq!(parse_line("--keep --jo=2").unwrap(), "keep= jobs=2");
    }

    #[test]
    fn invalid_option_returns_error_with_spelling() {
        for (line, expected) in [
            (
                "--ta",
                OptionError::Ambiguous("--ta".into(), ["tag-string", "tag"]),
            ),
            ("-kz", OptionError::Unknown("-z".into())),
            ("--=1", OptionError::Unknown("--".into())),
            ("--jobs", OptionError::MissingValue("--jobs".into())),
            ("--tag=1", OptionError::UnexpectedValue("--tag".into())),
        ] {
            assert_eq!(parse_line(line), Err(expected));
        }
    }
}
