//! The xargs front end: converts a POSIX or GNU xargs command line to a `Config`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use anyhow::{Result, anyhow, ensure};
use bstr::ByteSlice;

use super::action::{Action, VERSION_LINE};
use super::getopt::{self, OptionError, OptionSpec, ValueMode};
use crate::config::{
    Argv, BatchLimits, CaptureMode, Command, Concurrency, Config, DisplayConfig, ExitCodePolicy,
    ExitMatcher, InputShape, InputSource, Inputs, JobStdin, MessageLevel, RecordSeparator,
    SchedulingPolicy, StreamSource, Task, Template, Word,
};
use crate::event::FatalError;
use crate::platform;
use crate::template::{ColumnLayout, TemplateParser};
use crate::util::escape::escape_for_terminal;

/// The maximum size of a command without `-s`, as in GNU xargs.
const DEFAULT_MAX_COMMAND_BYTES: usize = 128 << 10;

#[derive(Clone, Copy)]
enum OptionId {
    ArgFile,
    Delimiter,
    EofString,
    Exit,
    Help,
    Interactive,
    MaxArgs,
    MaxChars,
    MaxLines,
    MaxProcs,
    NoRunIfEmpty,
    Null,
    OpenTty,
    Replace,
    ShowLimits,
    SlotVariable,
    Verbose,
    Version,
}

#[rustfmt::skip]
const OPTION_TABLE: &[OptionSpec<OptionId>] = &[
    ("0", &["null"], OptionId::Null, ValueMode::NoValue),
    ("a", &["arg-file"], OptionId::ArgFile, ValueMode::Required),
    ("d", &["delimiter"], OptionId::Delimiter, ValueMode::Required),
    ("E", &[], OptionId::EofString, ValueMode::Required),
    ("e", &["eof"], OptionId::EofString, ValueMode::Optional("")),
    ("I", &[], OptionId::Replace, ValueMode::Required),
    ("i", &["replace"], OptionId::Replace, ValueMode::Optional("{}")),
    ("L", &[], OptionId::MaxLines, ValueMode::Required),
    ("l", &["max-lines"], OptionId::MaxLines, ValueMode::Optional("1")),
    ("n", &["max-args"], OptionId::MaxArgs, ValueMode::Required),
    ("o", &["open-tty"], OptionId::OpenTty, ValueMode::NoValue),
    ("P", &["max-procs"], OptionId::MaxProcs, ValueMode::Required),
    ("p", &["interactive"], OptionId::Interactive, ValueMode::NoValue),
    ("r", &["no-run-if-empty"], OptionId::NoRunIfEmpty, ValueMode::NoValue),
    ("s", &["max-chars"], OptionId::MaxChars, ValueMode::Required),
    ("t", &["verbose"], OptionId::Verbose, ValueMode::NoValue),
    ("x", &["exit"], OptionId::Exit, ValueMode::NoValue),
    ("", &["process-slot-var"], OptionId::SlotVariable, ValueMode::Required),
    ("", &["show-limits"], OptionId::ShowLimits, ValueMode::NoValue),
    ("", &["help"], OptionId::Help, ValueMode::NoValue),
    ("", &["version"], OptionId::Version, ValueMode::NoValue),
];

/// Parses the arguments after `xargs` or `--xargs`. A usage error has exit code 1, as in xargs.
pub fn parse_arguments(args: &[&[u8]]) -> Result<Action> {
    select_action(args).map_err(|error| {
        anyhow!(FatalError {
            exit_code: 1,
            ..FatalError::from_message(error)
        })
    })
}

fn select_action(mut args: &[&[u8]]) -> Result<Action> {
    let parsed_options =
        getopt::parse_options(OPTION_TABLE, &mut args).map_err(|error| match error {
            OptionError::Unknown(spelling) => {
                anyhow!("xargs has no option {spelling}; parun --xargs --help lists the options")
            }
            error => anyhow!(error),
        })?;
    let mut options = XargsOptions::default();
    for option in parsed_options {
        match option.id {
            OptionId::Help => return Ok(Action::Print(include_str!("text/xargs.txt").into())),
            OptionId::Version => return Ok(Action::Print(VERSION_LINE.into())),
            OptionId::ShowLimits => {
                ensure!(
                    args.is_empty(),
                    "--show-limits runs nothing; use it without a command"
                );
                return Ok(Action::Print(format_limits().into()));
            }
            id => options.set_option(id, option.value).map_err(|cause| {
                let value = escape_for_terminal(option.value);
                anyhow!("{} cannot be '{value}': {cause}", option.spelling)
            })?,
        }
    }
    Ok(Action::Run(Box::new(options.build_config(args)?)))
}

fn format_limits() -> String {
    format!(
        "Maximum bytes for a command and its environment: {}\n\
         Maximum bytes for a command without -s: {DEFAULT_MAX_COMMAND_BYTES}\n",
        platform::get_argument_limit()
    )
}

/// How inputs are grouped into jobs. The last of `-n`, `-L` and `-I` takes effect.
#[derive(Clone, Copy, Default)]
enum BatchMode<'a> {
    #[default]
    FillCommandLine,
    MaxArgs(usize),
    MaxLines(usize),
    /// One job per line, which replaces this placeholder.
    Replace(&'a [u8]),
}

#[derive(Default)]
struct XargsOptions<'a> {
    batch_mode: BatchMode<'a>,
    input_path: Option<&'a OsStr>,
    delimiter: Option<u8>,
    eof_string: Option<&'a [u8]>,
    max_command_bytes: Option<usize>,
    concurrency: Option<Concurrency>,
    slot_variable: Option<&'a OsStr>,
    require_full_batch: bool,
    no_run_if_empty: bool,
    open_tty: bool,
    interactive: bool,
    verbose: bool,
}

impl<'a> XargsOptions<'a> {
    /// The error describes the values that the option accepts.
    fn set_option(&mut self, id: OptionId, value: &'a [u8]) -> Result<(), &'static str> {
        let parse_integer = || value.to_str().ok()?.trim_start().parse::<usize>().ok();
        let parse_nonzero_count = || {
            let count = parse_integer().filter(|&count| count > 0);
            count.ok_or("expected an integer, 1 or more")
        };
        match id {
            OptionId::Null => self.delimiter = Some(0),
            OptionId::Delimiter => {
                let message = r"expected one byte, or an escape such as \n, \x1e or \036";
                self.delimiter = Some(parse_delimiter(value).ok_or(message)?);
            }
            OptionId::ArgFile => {
                self.input_path = (value != b"-").then(|| OsStr::from_bytes(value));
            }
            OptionId::EofString => self.eof_string = (!value.is_empty()).then_some(value),
            OptionId::Replace if value.is_empty() => return Err("expected the text to replace"),
            OptionId::Replace => self.batch_mode = BatchMode::Replace(value),
            OptionId::MaxLines => self.batch_mode = BatchMode::MaxLines(parse_nonzero_count()?),
            OptionId::MaxArgs => match (parse_nonzero_count()?, self.batch_mode) {
                (1, BatchMode::Replace(_)) => {}
                (count, _) => self.batch_mode = BatchMode::MaxArgs(count),
            },
            OptionId::MaxChars => self.max_command_bytes = Some(parse_nonzero_count()?),
            OptionId::MaxProcs => {
                let count = parse_integer().ok_or("expected a non-negative integer")?;
                self.concurrency = Some(match count {
                    0 => Concurrency::Unlimited,
                    count => Concurrency::Exactly(count),
                });
            }
            OptionId::SlotVariable if value.is_empty() || value.contains(&b'=') => {
                return Err("expected the name of an environment variable");
            }
            OptionId::SlotVariable => self.slot_variable = Some(OsStr::from_bytes(value)),
            OptionId::Exit => self.require_full_batch = true,
            OptionId::NoRunIfEmpty => self.no_run_if_empty = true,
            OptionId::OpenTty => self.open_tty = true,
            OptionId::Interactive => self.interactive = true,
            OptionId::Verbose => self.verbose = true,
            OptionId::Help | OptionId::Version | OptionId::ShowLimits => {}
        }
        Ok(())
    }

    fn build_config(&self, operands: &[&[u8]]) -> Result<Config> {
        let command = match operands {
            [] => &[&b"echo"[..]],
            _ => operands,
        };
        let command_bytes = command.iter().map(|word| word.len() + 1).sum::<usize>();
        ensure!(
            command_bytes <= self.max_command_bytes.unwrap_or(usize::MAX),
            "the command without inputs requires {command_bytes} bytes, which exceeds -s; increase -s"
        );
        Ok(Config {
            concurrency: self.concurrency.unwrap_or(Concurrency::Exactly(1)),
            policy: SchedulingPolicy {
                halting_exits: ExitMatcher {
                    exit_codes: vec![255],
                    matches_any_signal: true,
                },
                ..SchedulingPolicy::default()
            },
            display: DisplayConfig {
                tag: Some(false),
                progress: Some(false),
                trace: self.verbose,
                message_level: MessageLevel::Minimal,
                ..DisplayConfig::default()
            },
            exit_code_policy: ExitCodePolicy::Xargs,
            confirm: self.interactive,
            ..Config::new(self.build_task(command)?, self.build_inputs())
        })
    }

    fn build_task(&self, command: &[&[u8]]) -> Result<Task> {
        let mut templates: Vec<_> = command
            .iter()
            .map(|word| Template::from_literal(word))
            .collect();
        if let BatchMode::Replace(placeholder) = self.batch_mode {
            let mut parser = TemplateParser::new(Some(placeholder.to_vec()), ColumnLayout::Single);
            // xargs does not replace the placeholder in the program name.
            for (template, word) in templates.iter_mut().zip(command).skip(1) {
                *template = parser.parse_text(word)?;
            }
        } else {
            templates.push(Template::for_whole_input());
        }
        Ok(Task {
            stdin: match self.input_path {
                _ if self.open_tty => JobStdin::File("/dev/tty".into()),
                Some(_) => JobStdin::Inherit,
                None => JobStdin::Null,
            },
            capture: CaptureMode::Inherit,
            slot_variable: self.slot_variable.map(OsStr::to_owned),
            ..Task::new(Command::Program(Argv {
                env: Vec::new(),
                words: templates.into_iter().map(Word::Text).collect(),
            }))
        })
    }

    fn build_inputs(&self) -> Inputs {
        let mut limits = BatchLimits {
            max_bytes: Some(self.max_command_bytes.unwrap_or(DEFAULT_MAX_COMMAND_BYTES)),
            require_full_batch: self.require_full_batch,
            run_if_empty: !self.no_run_if_empty,
            ..BatchLimits::default()
        };
        match self.batch_mode {
            BatchMode::FillCommandLine => {}
            BatchMode::MaxArgs(count) => limits.max_inputs = Some(count),
            BatchMode::MaxLines(count) => {
                (limits.max_lines, limits.require_full_batch) = (Some(count), true);
            }
            BatchMode::Replace(_) => (limits.max_inputs, limits.run_if_empty) = (Some(1), false),
        }
        let separator = match self.delimiter {
            Some(byte) => RecordSeparator::Delimiter(vec![byte]),
            None => RecordSeparator::Xargs {
                is_line_delimited: matches!(self.batch_mode, BatchMode::Replace(_)),
                eof_marker: self.eof_string.map(<[u8]>::to_vec),
            },
        };
        let stream = self
            .input_path
            .map_or(StreamSource::Stdin, |path| StreamSource::File(path.into()));
        Inputs::new(InputShape::List {
            source: InputSource::Stream(stream, separator),
            batch: Some(limits),
        })
    }
}

/// Parses one byte or a C escape sequence.
fn parse_delimiter(text: &[u8]) -> Option<u8> {
    let parse_byte = |digits: &[u8], radix| u8::from_str_radix(digits.to_str().ok()?, radix).ok();
    match text {
        [byte] => Some(*byte),
        [b'\\', b'x', digits @ ..] => parse_byte(digits, 16),
        [b'\\', b'0'..=b'7', ..] => parse_byte(&text[1..], 8),
        [b'\\', letter] => Some(b"\x07\x08\x0c\n\r\t\x0b\\"[br"abfnrtv\".find_byte(*letter)?]),
        _ => None,
    }
}
