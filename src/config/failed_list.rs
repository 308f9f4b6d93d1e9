//! `--failed`: the list of the inputs that did not succeed.

use std::path::PathBuf;

#[derive(Debug)]
pub struct FailedListConfig {
    pub path: PathBuf,
    pub format: ListFormat,
    /// The command line that runs the listed inputs, escaped for a terminal.
    pub rerun_command: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ListFormat {
    Records {
        /// `None` for lines of text.
        delimiter: Option<Vec<u8>>,
        /// `None` if each record is one value.
        column_separator: Option<Vec<u8>>,
    },
    /// With the header and the separator of the source.
    Csv,
}
