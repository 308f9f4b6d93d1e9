//! The values of GNU parallel's options, after the last occurrence of each has been applied.

use std::collections::BTreeMap;
use std::time::Duration;

use super::option_table::OptionId;
use super::perl_regex::compile_pattern;
use super::values::{
    ValueResult, parse_concurrency, parse_duration, parse_halt_condition, parse_number, parse_size,
    unescape_text,
};
use crate::config::{BytePattern, Concurrency, HaltCondition};

#[derive(Clone, Copy)]
pub enum BlockOption {
    Bytes(usize),
    /// A negative `--block`.
    CountPerSlot(usize),
}

#[derive(Default)]
pub struct Options<'a> {
    pub argument_files: Vec<&'a [u8]>,
    pub argument_separator: Option<&'a [u8]>,
    pub file_separator: Option<&'a [u8]>,
    pub delimiter: Option<Vec<u8>>,
    pub eof_string: Option<&'a [u8]>,
    pub column_separator: Option<BytePattern>,
    /// Whether to trim the start and the end of a value.
    pub trim: Option<(bool, bool)>,
    pub has_header: bool,
    pub skips_first_line: bool,
    pub skips_blank_lines: bool,
    pub links_sources: bool,
    pub shuffles: bool,

    pub max_args: Option<usize>,
    pub max_replace_args: Option<usize>,
    pub max_lines: Option<usize>,
    /// `-m`
    pub is_multiple: bool,
    /// `-X`
    pub is_context_replace: bool,
    pub is_xargs: bool,

    pub is_pipe: bool,
    pub is_pipe_part: bool,
    pub is_round_robin: bool,
    pub block: Option<BlockOption>,
    pub record_start: Option<Vec<u8>>,
    pub record_end: Option<Vec<u8>>,

    /// The new name of each renamed replacement string.
    pub renamed_strings: BTreeMap<&'static str, &'a [u8]>,
    pub is_plus: bool,
    pub quotes_command: bool,
    pub working_directory: Option<&'a [u8]>,
    pub temporary_directory: Option<&'a [u8]>,
    pub slot_variable: Option<&'a [u8]>,
    pub niceness: Option<i32>,
    pub is_tty: bool,

    pub concurrency: Option<Concurrency>,
    pub halt_condition: Option<HaltCondition>,
    pub delay: Option<Duration>,
    pub timeout: Option<Duration>,
    /// The max number of attempts after the first.
    pub retry_count: u32,
    pub min_free_bytes: Option<u64>,

    pub keeps_order: bool,
    pub is_ungrouped: bool,
    pub is_line_buffered: bool,
    pub is_tagged: bool,
    pub tag_string: Option<Vec<u8>>,
    pub shows_progress: bool,
    /// `--verbose`
    pub traces_commands: bool,
    /// `-v`
    pub prints_commands: bool,
    pub is_dry_run: bool,
    pub job_log: Option<&'a [u8]>,
    pub results: Option<&'a [u8]>,
    pub resumes: bool,
    pub resumes_failed: bool,
}

impl<'a> Options<'a> {
    pub fn set_option(&mut self, id: OptionId, value: &'a [u8]) -> ValueResult<()> {
        let require_text = || {
            (!value.is_empty())
                .then_some(value)
                .ok_or("expected a non-empty value")
        };
        match id {
            OptionId::ArgFile => self.argument_files.push(value),
            OptionId::ArgFileSeparator => self.file_separator = Some(require_text()?),
            OptionId::ArgSeparator => self.argument_separator = Some(require_text()?),
            OptionId::Block => {
                let parse_nonzero = |text| Some(parse_size(text)).filter(|size| *size != Ok(0));
                let parse_nonzero = |text| parse_nonzero(text).unwrap_or(Err("expected 1 or more"));
                self.block = Some(match value {
                    [b'-', count @ ..] => BlockOption::CountPerSlot(parse_nonzero(count)?),
                    _ => BlockOption::Bytes(parse_nonzero(value)?),
                });
            }
            OptionId::ColumnSeparator => {
                self.column_separator = Some(compile_pattern("", value, "")?);
            }
            OptionId::ContextReplace => self.is_context_replace = true,
            OptionId::Delay => self.delay = parse_duration(value)?,
            OptionId::Delimiter => self.delimiter = Some(unescape_text(require_text()?)),
            OptionId::DryRun => self.is_dry_run = true,
            OptionId::EofString => self.eof_string = require_text().ok(),
            OptionId::Group => self.is_ungrouped = false,
            OptionId::Halt => self.halt_condition = parse_halt_condition(value)?,
            OptionId::Header => match value {
                b":" | b"1" | br".*\n" => self.has_header = true,
                _ => return Err("only a header of one line is supported; specify --header :"),
            },
            OptionId::JobLog => self.job_log = Some(require_text()?),
            OptionId::Jobs => self.concurrency = Some(parse_concurrency(value)?),
            OptionId::KeepOrder(is_enabled) => self.keeps_order = is_enabled,
            OptionId::LineBuffer => self.is_line_buffered = true,
            OptionId::Link => self.links_sources = true,
            OptionId::MaxArgs => self.max_args = Some(parse_size(value)?),
            OptionId::MaxLines => self.max_lines = Some(parse_size(value)?),
            OptionId::MaxLinesOrOne => self.max_lines = Some(parse_size(value)?.max(1)),
            OptionId::MaxReplaceArgs => self.max_replace_args = Some(parse_size(value)?),
            OptionId::MemoryFree => self.min_free_bytes = Some(parse_size(value)? as u64),
            OptionId::Multiple => self.is_multiple = true,
            OptionId::Nice => {
                self.niceness = Some(parse_number(value).ok_or("expected an integer")?)
            }
            OptionId::NoRunIfEmpty => self.skips_blank_lines = true,
            OptionId::Null => self.delimiter = Some(vec![0]),
            OptionId::Pipe => self.is_pipe = true,
            OptionId::PipePart => self.is_pipe_part = true,
            OptionId::Plus => self.is_plus = true,
            OptionId::PrintCommand(is_enabled) => self.prints_commands = is_enabled,
            OptionId::Progress => self.shows_progress = true,
            OptionId::Quote => self.quotes_command = true,
            OptionId::RecordEnd => self.record_end = Some(unescape_text(value)),
            OptionId::RecordStart => self.record_start = Some(unescape_text(value)),
            OptionId::Rename(name) => _ = self.renamed_strings.insert(name, require_text()?),
            OptionId::Results => self.results = Some(require_text()?),
            OptionId::Resume => self.resumes = true,
            OptionId::ResumeFailed => self.resumes_failed = true,
            OptionId::Retries => {
                // The value counts all attempts, and 0 means no limit.
                let attempt_count: u32 =
                    parse_number(value).ok_or("expected an integer, 0 or more")?;
                self.retry_count = attempt_count.wrapping_sub(1);
            }
            OptionId::RoundRobin => self.is_round_robin = true,
            OptionId::Shuffle => self.shuffles = true,
            OptionId::SkipFirstLine => self.skips_first_line = true,
            OptionId::SlotVariable => self.slot_variable = Some(require_text()?),
            OptionId::Tag => self.is_tagged = true,
            OptionId::TagString => self.tag_string = Some(unescape_text(value)),
            OptionId::TemporaryDirectory => self.temporary_directory = Some(require_text()?),
            OptionId::Timeout => self.timeout = parse_duration(value)?,
            OptionId::Trim => match value {
                b"n" | b"l" | b"r" | b"lr" | b"rl" => {
                    self.trim = Some((value.contains(&b'l'), value.contains(&b'r')));
                }
                _ => return Err("expected n, l, r, lr or rl"),
            },
            OptionId::Tty => self.is_tty = true,
            OptionId::Ungroup => self.is_ungrouped = true,
            OptionId::Verbose => self.traces_commands = true,
            OptionId::WorkingDirectory if value == b"..." => {
                return Err("temporary working directories are not supported");
            }
            OptionId::WorkingDirectory => self.working_directory = Some(require_text()?),
            OptionId::Xargs => self.is_xargs = true,
            OptionId::Help
            | OptionId::Ignored
            | OptionId::MinVersion
            | OptionId::Plain
            | OptionId::Unsupported(_)
            | OptionId::Version => {}
        }
        Ok(())
    }

    pub fn get_concurrency(&self) -> Concurrency {
        // `Concurrency::Auto` would join the jobserver of make, which GNU parallel ignores.
        self.concurrency.unwrap_or(match self.is_tty {
            true => Concurrency::Exactly(1),
            false => Concurrency::CpuCountMinus(0),
        })
    }

    /// Returns whether jobs read blocks from their stdin.
    pub fn reads_blocks(&self) -> bool {
        self.is_pipe || self.is_pipe_part
    }

    /// Returns whether a word with `{}` is repeated for each value.
    pub fn repeats_context(&self) -> bool {
        // `-m` and `--xargs` override the repetition that `-L` implies, but not that of `-N`.
        self.is_context_replace
            || self.max_replace_args.is_some()
            || (self.max_lines.is_some() && !self.is_multiple && !self.is_xargs)
    }
}
