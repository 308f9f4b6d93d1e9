//! The input sources, and how their records are split into jobs.

use std::path::PathBuf;

use regex::bytes::Regex;

use super::row_pipeline::RowPipeline;
use crate::util::cstring_list::CStringList;

#[derive(Debug)]
pub struct Inputs {
    pub shape: InputShape,
    /// The columns that placeholders reference by name. `Field::Named` is an index into this list.
    pub column_names: Vec<String>,
    /// The number of `--target` options. No column can have the name of their placeholders.
    pub target_count: usize,
    /// `--match`. If it is set, `column_names` are the names of its groups.
    pub pattern: Option<Regex>,
    /// Whether the first row of `InputShape::Csv` is a header. `None` means that it is, but that it
    /// is an error if the row looks like data.
    pub has_csv_header: Option<bool>,
    /// The highest `{N}` in any template, or 0. A row with fewer columns is an error.
    pub required_column_count: usize,
    /// Whether an input that starts with `-` and names an existing file is passed as `./-name`.
    pub prefixes_leading_dashes: bool,
    /// `--repeat`: the number of consecutive jobs for each input. At least 1.
    pub repeat_count: usize,
    /// `--each-host`: each input creates one job for every host of the run.
    pub runs_on_each_host: bool,
}

impl Inputs {
    /// Returns inputs of `shape` that require no column and are passed unmodified.
    pub fn new(shape: InputShape) -> Inputs {
        Inputs {
            shape,
            column_names: Vec::new(),
            target_count: 0,
            pattern: None,
            has_csv_header: None,
            required_column_count: 0,
            prefixes_leading_dashes: false,
            repeat_count: 1,
            runs_on_each_host: false,
        }
    }

    /// Returns whether each value of a job is a separate input, and not a column.
    pub fn is_batched(&self) -> bool {
        matches!(self.shape, InputShape::List { batch: Some(_), .. })
    }
}

#[derive(Debug)]
pub enum InputShape {
    /// One job, which has no value.
    NoInput,
    /// One job for each record of a source, or for each batch of them.
    List {
        source: InputSource,
        batch: Option<BatchLimits>,
    },
    /// One job for each record, split into columns at a separator.
    Columns {
        source: InputSource,
        separator: Vec<u8>,
    },
    /// The Cartesian product of the groups, with the last varying fastest. A group is one source,
    /// or several that `:::+` zips.
    Product(Vec<Vec<InputSource>>),
    /// As `Product`, with the steps of `pipeline`.
    Rows {
        groups: Vec<Vec<InputSource>>,
        pipeline: RowPipeline,
    },
    Csv(StreamSource),
    JsonLines(StreamSource),
    /// The Cartesian product of the rows of `table`, which is `Csv` or `JsonLines`, and `groups`.
    TableProduct {
        table: Box<InputShape>,
        groups: Vec<Vec<InputSource>>,
    },
    /// `--pipe`: one job for each block of records.
    Blocks {
        source: StreamSource,
        record_format: BlockRecords,
        size: BlockSize,
        has_header: bool,
    },
    /// One job for each slot. The jobs receive the blocks of this `Blocks` shape in round-robin
    /// order.
    RoundRobin(Box<InputShape>),
}

impl InputShape {
    /// Returns the streams from which inputs are read.
    pub fn list_streams(&self) -> Vec<&StreamSource> {
        let mut table_streams = Vec::new();
        let sources = match self {
            InputShape::NoInput => Vec::new(),
            InputShape::RoundRobin(blocks) => return blocks.list_streams(),
            InputShape::List { source, .. } | InputShape::Columns { source, .. } => vec![source],
            InputShape::Product(groups) | InputShape::Rows { groups, .. } => {
                groups.iter().flatten().collect()
            }
            InputShape::TableProduct { table, groups } => {
                table_streams = table.list_streams();
                groups.iter().flatten().collect()
            }
            InputShape::Csv(stream)
            | InputShape::JsonLines(stream)
            | InputShape::Blocks { source: stream, .. } => {
                return vec![stream];
            }
        };
        let streams = sources.into_iter().filter_map(|source| match source {
            InputSource::Stream(stream, _) => Some(stream),
            InputSource::Arguments(_) => None,
        });
        table_streams.into_iter().chain(streams).collect()
    }
}

#[derive(Debug)]
pub enum InputSource {
    Arguments(CStringList),
    Stream(StreamSource, RecordSeparator),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StreamSource {
    Stdin,
    File(PathBuf),
}

/// How a stream is split into records.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RecordSeparator {
    /// Lines of text. Accepts CRLF, and skips a byte-order mark and blank lines.
    Lines,
    /// Exact bytes between delimiters.
    Delimiter(Vec<u8>),
    /// The rules of xargs: blanks separate (unless `is_line_delimited`, for its `-I`), quotes and
    /// backslashes escape, and the word `end` terminates the input.
    Xargs {
        is_line_delimited: bool,
        eof_marker: Option<Vec<u8>>,
    },
}

/// The limits on the inputs of one job. No batch exceeds the system's argv size limit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BatchLimits {
    /// `-n`
    pub max_inputs: Option<usize>,
    /// `-X`: make batches small enough that every slot receives one.
    pub spread_across_slots: bool,
    /// `-L` of xargs.
    pub max_lines: Option<usize>,
    /// `-s` of xargs: the max size of the command line, including a NUL for each word.
    pub max_bytes: Option<usize>,
    /// `-x` of xargs: it is an error if `max_bytes` prevents a batch from reaching its count.
    pub require_full_batch: bool,
    /// xargs without `-r`: an empty input still creates one job.
    pub run_if_empty: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BlockRecords {
    /// Each record ends with these bytes.
    Terminator(Vec<u8>),
    /// A record boundary is between `end` and a `start` that immediately follows it. `start` is not
    /// empty, but `end` can be.
    Boundary { end: Vec<u8>, start: Vec<u8> },
    /// Each byte is a record.
    SingleBytes,
    /// Each record ends with a newline that is outside double quotes.
    Csv,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockSize {
    Bytes(usize),
    Records(usize),
    /// The fewest records that exceed this size.
    MoreThanBytes(usize),
    /// As `Bytes`, for groups of `group_size` records. The limit grows until a group fits, and then
    /// keeps that value.
    RecordGroups {
        max_bytes: usize,
        group_size: usize,
    },
}
