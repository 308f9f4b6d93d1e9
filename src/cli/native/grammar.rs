//! Classifies the operands as command or inputs, and determines the input sources.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use anyhow::{Result, bail, ensure};
use bstr::ByteSlice;

use super::command_line::{ArgSlice, CommandLine};
use super::options::{InputOptions, Options};
use crate::cli::environment::Environment;
use crate::cli::shell_syntax::is_assignment;
use crate::config::StreamSource;
use crate::util::escape::escape_for_terminal;

pub const LIST_SEPARATORS: [&[u8]; 4] = [b":::", b":::+", b"::::", b"::::+"];

/// The number of operands at each end of a list that are looked up in the file system.
pub const SAMPLE_SIZE: usize = 16;

/// The operands of a command line, divided into the command and the input lists.
#[derive(Debug, PartialEq)]
pub struct Form<'a> {
    pub kind: FormKind,
    /// Empty with `-s` and `--commands`.
    pub command: ArgSlice<'a>,
    /// The inputs are the Cartesian product of these groups. The lists within a group are zipped.
    pub list_groups: Vec<Vec<InputList<'a>>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FormKind {
    /// `parun flip.sh *.jpg`
    Plain,
    /// `parun gzip -9 ::: *.log`
    Separator,
    /// `parun --args flip.sh "$@"`
    Verbatim,
    /// `parun -a list.txt docker rm`
    ArgFile,
    /// `ls | parun flip.sh`, or a command line with a stream format option such as `-0`.
    Stdin,
    /// `ls | parun cp {} backup/`
    StdinWithPlaceholder,
    /// `ls | parun grep -c foo`
    StdinWithCommandOptions,
    /// `parun --repeat 100 ./test.sh -v`, which has no input list.
    NoInput,
}

#[derive(Debug, PartialEq)]
pub enum InputList<'a> {
    Arguments(ArgSlice<'a>),
    Stream(StreamSource),
}

impl Form<'_> {
    pub fn has_multiple_lists(&self) -> bool {
        self.list_groups.iter().flatten().count() > 1
    }
}

pub fn parse_form<'a>(
    command_line: &CommandLine<'a>,
    has_placeholder: &dyn Fn(&[u8]) -> bool,
    environment: &dyn Environment,
) -> Result<Form<'a>> {
    let CommandLine {
        options, operands, ..
    } = command_line;
    let expects_command = options.command.code.is_none() && !options.command.commands;
    let build_form = |kind, command, list| Form {
        kind,
        command,
        list_groups: vec![vec![list]],
    };
    let build_stdin_form =
        |kind| build_form(kind, operands, InputList::Stream(StreamSource::Stdin));
    let (command, trailing_operands) = operands.split_at(match expects_command {
        true => count_command_words(operands),
        false => 0,
    });
    let argument_list = InputList::Arguments(trailing_operands);

    let form = if options.input.args {
        build_form(FormKind::Verbatim, command, argument_list)
    } else if let Some(index) = operands.iter().position(|word| is_list_separator(word)) {
        let (command, lists) = operands.split_at(index);
        let table_path =
            (options.input.arg_file.first()).filter(|_| options.input.has_table_rows());
        let table = table_path.map(|path| build_stream_list(path.as_os_str().as_bytes()));
        Form {
            kind: FormKind::Separator,
            command,
            list_groups: parse_list_groups(table, lists)?,
        }
    } else if let Some(path) = options.input.arg_file.first() {
        let list = build_stream_list(path.as_os_str().as_bytes());
        build_form(FormKind::ArgFile, operands, list)
    } else if options.control.serve && (expects_command || operands.is_empty()) {
        build_form(FormKind::Separator, operands, InputList::Arguments(&[]))
    } else if is_input_optional(options) && (expects_command || operands.is_empty()) {
        Form {
            kind: FormKind::NoInput,
            command: operands,
            list_groups: Vec::new(),
        }
    } else if trailing_operands.is_empty() || has_stream_format_option(&options.input) {
        build_stdin_form(FormKind::Stdin)
    } else if !expects_command {
        build_form(FormKind::Plain, command, argument_list)
    } else if options.command.replace.is_some() {
        build_stdin_form(FormKind::Stdin)
    } else if trailing_operands.iter().any(|word| has_placeholder(word)) {
        build_stdin_form(FormKind::StdinWithPlaceholder)
    } else if find_option_like_word(trailing_operands, environment).is_some()
        && !sample_both_ends(trailing_operands.iter()).any(|word| environment.path_exists(word))
    {
        build_stdin_form(FormKind::StdinWithCommandOptions)
    } else {
        build_form(FormKind::Plain, command, argument_list)
    };

    if expects_command && let Some(journal_path) = &options.failure.resume {
        check_journal_path(
            journal_path.as_os_str().as_bytes(),
            form.command,
            environment,
        )?;
    }
    match (expects_command, form.command.first()) {
        (true, None) if form.kind == FormKind::Separator => {
            bail!("no command before :::; to run each input as a command, add --commands")
        }
        (true, None) => bail!(
            "no command specified, as in: parun gzip *.log\n  \
             to run each line of a list as a command, add --commands; parun -h shows more"
        ),
        (false, Some(word)) => bail!(
            "{} is not an input in this form, and {} accepts no command; \
             list the inputs after ::: or use only one input source",
            escape_for_terminal(word),
            match options.command.commands {
                true => "--commands",
                false => "-s",
            }
        ),
        _ => Ok(form),
    }
}

/// Returns whether an option specifies how to split a file or stdin into records.
pub fn has_stream_format_option(options: &InputOptions) -> bool {
    options.null || options.delimiter.is_some() || options.csv || options.jsonl || options.pipe
}

/// Returns whether an option creates jobs without inputs, and no other option implies stdin.
fn is_input_optional(options: &Options) -> bool {
    (options.input.repeat.is_some() || options.remote.each_host)
        && !options.command.commands
        && !has_stream_format_option(&options.input)
}

/// Counts the leading `NAME=value` words and the one word after them.
fn count_command_words(operands: ArgSlice) -> usize {
    // 'A=1 make' is a complete command in one word.
    let is_single_assignment =
        |word: &[u8]| is_assignment(word) && word.find_byteset(b" \t\n;").is_none();
    let assignment_count = operands
        .iter()
        .take_while(|word| is_single_assignment(word))
        .count();
    operands.len().min(assignment_count + 1)
}

fn is_list_separator(word: &[u8]) -> bool {
    word.starts_with(b":::") && LIST_SEPARATORS.contains(&word)
}

/// GNU parallel's `--resume` takes no value. In `--resume gzip {}`, parun's would consume the
/// program name, and the remaining `{}` would execute each input.
fn check_journal_path(
    journal_path: &[u8],
    command: ArgSlice,
    environment: &dyn Environment,
) -> Result<()> {
    let is_program_missing = command.first().is_none_or(|word| word.starts_with(b"{"));
    if is_program_missing
        && !environment.path_exists(journal_path)
        && environment.is_program(journal_path)
    {
        let name = escape_for_terminal(journal_path);
        bail!(
            "{name} would be the journal of --resume; specify the journal first: --resume FILE {name}"
        );
    }
    Ok(())
}

/// Returns a word that starts with `-` and is not an existing path.
pub fn find_option_like_word<'a>(
    words: ArgSlice<'a>,
    environment: &dyn Environment,
) -> Option<&'a [u8]> {
    let dashed_words = words.iter().copied().filter(|word| word.starts_with(b"-"));
    sample_both_ends(dashed_words).find(|word| !environment.path_exists(word))
}

/// Returns the first `SAMPLE_SIZE` of `items`, and then the last `SAMPLE_SIZE` in reverse order.
pub fn sample_both_ends<T>(
    mut items: impl DoubleEndedIterator<Item = T>,
) -> impl Iterator<Item = T> {
    let first_items: Vec<T> = items.by_ref().take(SAMPLE_SIZE).collect();
    first_items.into_iter().chain(items.rev().take(SAMPLE_SIZE))
}

fn build_stream_list(path: &[u8]) -> InputList<'static> {
    InputList::Stream(match path {
        b"-" => StreamSource::Stdin,
        _ => StreamSource::File(OsStr::from_bytes(path).into()),
    })
}

/// `words` must start with one of `LIST_SEPARATORS`. `table` becomes the first group.
fn parse_list_groups<'a>(
    table: Option<InputList<'a>>,
    words: ArgSlice<'a>,
) -> Result<Vec<Vec<InputList<'a>>>> {
    let mut groups: Vec<Vec<InputList>> = Vec::new();
    for section in words.chunk_by(|_, next_word| !is_list_separator(next_word)) {
        let (separator, words) = (section[0].as_bstr(), &section[1..]);
        let lists = match separator.starts_with(b"::::") {
            true if words.is_empty() => bail!("{separator} requires a file of inputs after it"),
            true => words.iter().map(|path| build_stream_list(path)).collect(),
            false => vec![InputList::Arguments(words)],
        };
        match (separator.ends_with(b"+"), groups.last_mut()) {
            (true, Some(group)) => group.extend(lists),
            (true, None) => {
                bail!("{separator} zips its inputs with the preceding list; start with :::")
            }
            (false, _) => groups.extend(lists.into_iter().map(|list| vec![list])),
        }
    }
    groups.splice(..0, table.map(|table| vec![table]));
    let stdin_list = InputList::Stream(StreamSource::Stdin);
    let stdin_lists = groups.iter().flatten().filter(|list| **list == stdin_list);
    ensure!(
        stdin_lists.count() <= 1,
        "stdin (-) can supply only one list of inputs; read the other lists from files"
    );
    Ok(groups)
}
