//! The error for a failed write to an output stream.

use std::{fmt, io};

use crate::util::escape::format_io_error;

/// After this error, further writes to the stream are discarded.
#[derive(Debug)]
pub struct WriteError {
    /// The name of the destination, such as `stdout`.
    pub destination_name: &'static str,
    pub error: io::Error,
}

impl WriteError {
    pub fn from_stdout_error(error: io::Error) -> WriteError {
        WriteError {
            destination_name: "stdout",
            error,
        }
    }
}

impl fmt::Display for WriteError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cause = format_io_error(&self.error);
        write!(
            formatter,
            "cannot write to {}: {cause}",
            self.destination_name
        )
    }
}

impl std::error::Error for WriteError {}
