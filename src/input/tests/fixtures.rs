//! Constructors and assertions that the input tests share.

use std::io::{PipeReader, PipeWriter, Write};
use std::os::fd::AsRawFd;

use anyhow::Result;

use crate::config::*;
use crate::input::{BatchContext, InputReader, open_inputs};
use crate::util::cstring_list::CStringList;
use crate::util::escape::escape_for_terminal;

pub fn create_inputs(shape: InputShape) -> Inputs {
    Inputs::new(shape)
}

pub fn open_reader_for_command(
    inputs: Inputs,
    command: Command,
    slot_count: usize,
) -> Result<InputReader> {
    let task = &Task::new(command);
    open_inputs(inputs, BatchContext { task, slot_count })
}

pub fn open_reader(inputs: Inputs) -> Result<InputReader> {
    open_reader_for_command(inputs, Command::InputAsCode, 1)
}

/// Calls `open` with a temporary file that contains `bytes`, and then unlinks the file.
pub fn with_temporary_file<T>(bytes: impl AsRef<[u8]>, open: impl FnOnce(StreamSource) -> T) -> T {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes.as_ref()).unwrap();
    open(StreamSource::File(file.path().into()))
}

pub fn open_file_reader(
    bytes: impl AsRef<[u8]>,
    create_shape: impl FnOnce(StreamSource) -> InputShape,
) -> InputReader {
    open_table_reader(bytes, create_shape, &[])
}

/// Opens a file that contains `bytes`, for a command that references `column_names`.
pub fn open_table_reader(
    bytes: impl AsRef<[u8]>,
    create_shape: impl FnOnce(StreamSource) -> InputShape,
    column_names: &[&str],
) -> InputReader {
    let reader = with_temporary_file(bytes, |source| {
        open_reader(Inputs {
            column_names: column_names.iter().map(|name| name.to_string()).collect(),
            ..create_inputs(create_shape(source))
        })
    });
    reader.unwrap()
}

/// Returns a reader of a new pipe, and both ends of the pipe. The read end must stay open, because
/// the reader opens its `/dev/fd` path lazily.
pub fn open_pipe_reader(
    create_shape: impl FnOnce(StreamSource) -> InputShape,
) -> (InputReader, PipeWriter, PipeReader) {
    let (read_end, write_end) = std::io::pipe().unwrap();
    let source = StreamSource::File(format!("/dev/fd/{}", read_end.as_raw_fd()).into());
    let reader = open_reader(create_inputs(create_shape(source))).unwrap();
    (reader, write_end, read_end)
}

pub fn create_list_shape(separator: RecordSeparator) -> impl FnOnce(StreamSource) -> InputShape {
    |source| InputShape::List {
        source: InputSource::Stream(source, separator),
        batch: None,
    }
}

/// Splits `text` at whitespace into command-line arguments.
pub fn create_arguments(text: &str) -> InputSource {
    InputSource::Arguments(text.split_whitespace().collect())
}

/// Escapes `values` and joins them with `|`.
pub fn format_values(values: &CStringList) -> String {
    let values: Vec<_> = values.iter().map(escape_for_terminal).collect();
    values.join("|")
}

/// Returns the formatted values or the error message of each job.
pub fn collect_results(reader: InputReader) -> Vec<String> {
    reader
        .map(|result| match result {
            Ok(input) => format_values(&input.values),
            Err(error) => error.to_string(),
        })
        .collect()
}

pub fn collect_named_values(reader: InputReader) -> Vec<String> {
    reader
        .map(|input| format_values(&input.unwrap().named_values))
        .collect()
}

#[track_caller]
pub fn assert_final_error_contains(reader: InputReader, fragments: &[&str]) {
    let message = reader.last().unwrap().unwrap_err().to_string();
    for fragment in fragments {
        assert!(message.contains(fragment), "{message}");
    }
}
