//! The interface and the limits that all record parsers share.

use anyhow::Result;

/// Bounds memory use when a file does not contain the expected separator.
pub const MAX_RECORD_BYTES: usize = MAX_RECORD_MIB << 20;
pub const MAX_RECORD_MIB: usize = 64;

pub const NUL_BYTE_MESSAGE: &str =
    "an input cannot contain a NUL byte; remove it, or if NULs separate a list of inputs, add -0";

pub struct Record<'a> {
    /// Contains no NUL.
    pub value: &'a [u8],
    /// Whether this record completes a line, as `xargs -L` counts lines.
    pub is_line_end: bool,
}

impl Record<'_> {
    pub fn from_line(value: &[u8]) -> Record<'_> {
        Record {
            value,
            is_line_end: true,
        }
    }
}

pub trait RecordSource: Send {
    /// Returns the next record, which is borrowed until the next call, or `None` at the end.
    fn read_record(&mut self) -> Result<Option<Record<'_>>>;

    /// Formats the location of the most recent record for an error message.
    fn format_location(&self) -> String;

    /// Returns the line number of the most recent record, if the source skips blank lines.
    fn get_line_number(&self) -> Option<u64> {
        None
    }
}
