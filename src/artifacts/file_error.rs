//! The error of an operation on a named file.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::{fmt, io};

use crate::util::escape::{escape_for_terminal, format_io_error};

/// Displays as "cannot VERB PATH: cause".
#[derive(Clone, Debug)]
pub struct FileError {
    verb: &'static str,
    path: PathBuf,
    cause: String,
}

impl FileError {
    pub fn new(verb: &'static str, path: impl Into<PathBuf>, error: &io::Error) -> FileError {
        FileError {
            verb,
            path: path.into(),
            cause: format_io_error(error),
        }
    }
}

impl fmt::Display for FileError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = escape_for_terminal(self.path.as_os_str().as_bytes());
        write!(formatter, "cannot {} {path}: {}", self.verb, self.cause)
    }
}

impl std::error::Error for FileError {}
