//! Separates the command from the input sources, reads their headers, and builds the `RowPipeline`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use anyhow::{Result, anyhow, ensure};
use bstr::ByteSlice;

use super::options::Options;
use crate::config::{HaltThreshold, InputSource, RecordSeparator, RowPipeline, StreamSource};
use crate::util::cstring_list::CStringList;
use crate::util::escape::{escape_for_terminal, format_io_error};

/// The sources of one group are linked, and the groups form a Cartesian product.
pub type SourceGroups = Vec<Vec<InputSource>>;

/// Returns the words of the command, and the sources of `-a`, `:::` and `::::`.
pub fn split_operands<'a>(
    operands: &'a [&'a [u8]],
    options: &Options,
) -> (&'a [&'a [u8]], SourceGroups) {
    let argument_separator = options.argument_separator.unwrap_or(b":::");
    let file_separator = options.file_separator.unwrap_or(b"::::");
    let is_separator =
        |word: &[u8], separator| matches!(word.strip_prefix(separator), Some(b"" | b"+"));
    let starts_list =
        |word: &[u8]| is_separator(word, argument_separator) || is_separator(word, file_separator);
    let command_length = operands
        .iter()
        .take_while(|word| !starts_list(word))
        .count();
    let (command, lists) = operands.split_at(command_length);

    let mut groups = SourceGroups::new();
    for list in lists.chunk_by(|_, word| !starts_list(word)) {
        let (separator, words) = (list[0], &list[1..]);
        let sources = match is_separator(separator, argument_separator) {
            // An argument that contains the delimiter is several inputs.
            true => vec![InputSource::Arguments(
                (words
                    .iter()
                    .flat_map(|word| word.split_str(get_delimiter(options))))
                .collect(),
            )],
            false => words
                .iter()
                .map(|path| create_file_source(path, options))
                .collect(),
        };
        let is_linked = separator != argument_separator && separator != file_separator;
        for source in sources {
            match groups.last_mut() {
                Some(group) if is_linked => group.push(source),
                _ => groups.push(vec![source]),
            }
        }
    }
    let files = options.argument_files.iter();
    groups.splice(
        ..0,
        files.map(|path| vec![create_file_source(path, options)]),
    );
    if options.links_sources && !groups.is_empty() {
        groups = vec![groups.into_iter().flatten().collect()];
    }
    (command, groups)
}

fn get_delimiter<'a>(options: &'a Options) -> &'a [u8] {
    options.delimiter.as_deref().unwrap_or(b"\n")
}

/// The path `-` is stdin.
pub fn create_file_source(path: &[u8], options: &Options) -> InputSource {
    let stream = match path {
        b"-" => StreamSource::Stdin,
        _ => StreamSource::File(OsStr::from_bytes(path).into()),
    };
    InputSource::Stream(
        stream,
        RecordSeparator::Delimiter(get_delimiter(options).to_vec()),
    )
}

/// Removes the first record of each source, and returns the column names in them. The names
/// determine which words are replacement strings, so they are read before the run.
pub fn take_column_names(groups: &mut SourceGroups, options: &Options) -> Result<Vec<Vec<u8>>> {
    ensure!(
        !options.skips_first_line,
        "--header with --skip-first-line is not supported"
    );
    let mut names = Vec::new();
    for source in groups.iter_mut().flatten() {
        let header = take_first_record(source, get_delimiter(options))?;
        let header = header.strip_suffix(b"\r").unwrap_or(&header);
        let columns = match &options.column_separator {
            Some(separator) => separator.split_value(header),
            None => header.split_str("\t").collect(),
        };
        names.extend(columns.into_iter().map(<[u8]>::to_vec));
    }
    Ok(names)
}

fn take_first_record(source: &mut InputSource, delimiter: &[u8]) -> Result<Vec<u8>> {
    let records: CStringList = match source {
        InputSource::Arguments(values) => std::mem::take(values),
        InputSource::Stream(StreamSource::Stdin, _) => return read_stdin_record(delimiter),
        // A FIFO cannot be opened a second time, so the entire file is read.
        InputSource::Stream(StreamSource::File(path), _) => {
            let name = escape_for_terminal(path.as_os_str().as_bytes());
            let contents = std::fs::read(path)
                .map_err(|error| anyhow!("cannot read {name}: {}", format_io_error(&error)))?;
            ensure!(
                delimiter == b"\0" || !contents.contains(&0),
                "{name} contains a NUL byte; specify -0"
            );
            (contents
                .strip_suffix(delimiter)
                .unwrap_or(&contents)
                .split_str(delimiter))
            .collect()
        }
    };
    *source = InputSource::Arguments(records.iter().skip(1).collect());
    Ok(records.iter().next().unwrap_or_default().to_vec())
}

/// Reads single bytes, which leaves the following records in stdin.
pub fn read_stdin_record(delimiter: &[u8]) -> Result<Vec<u8>> {
    let (mut record, mut byte) = (Vec::new(), [0]);
    while !record.ends_with(delimiter) {
        match rustix::io::read(rustix::stdio::stdin(), &mut byte) {
            Ok(0) => return Ok(record),
            Ok(_) => record.extend(byte),
            Err(error) => anyhow::bail!("cannot read stdin: {}", format_io_error(&error.into())),
        }
    }
    record.truncate(record.len() - delimiter.len());
    Ok(record)
}

pub fn build_pipeline(options: &Options, provides_job_count: bool) -> Result<RowPipeline> {
    let column_separator = match &options.column_separator {
        None if options.has_header => Some(r"\t".to_owned().try_into()?),
        separator => separator.clone(),
    };
    let has_columns = options.column_separator.is_some();
    let (trims_start, trims_end) = options.trim.unwrap_or((has_columns, has_columns));
    let row_count = (options.max_replace_args.or(options.max_args)).or(options.max_lines);
    let spreads_last_batch = options.is_multiple || options.is_context_replace;
    let threshold = options.halt_condition.map(|condition| condition.threshold);
    Ok(RowPipeline {
        skipped_record_count: options.skips_first_line.into(),
        joins_continued_records: options.max_lines.is_some(),
        eof_marker: options.eof_string.map(<[u8]>::to_vec),
        skips_blank_records: options.skips_blank_lines,
        cycles_short_sources: options.links_sources,
        column_separator,
        trims_start,
        trims_end,
        shuffles_rows: options.shuffles,
        max_batch_rows: match row_count {
            None if spreads_last_batch || options.is_xargs => Some(usize::MAX),
            count => count.filter(|&count| count > 1),
        },
        spreads_last_batch,
        discards_values: row_count == Some(0),
        reads_eagerly: matches!(threshold, Some(HaltThreshold::FailurePercentage(_))),
        provides_job_count,
    })
}
