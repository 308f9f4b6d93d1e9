//! A FIFO queue of in-memory values, for command-line arguments and read-ahead.

use anyhow::Result;

use super::record_source::{Record, RecordSource};
use crate::util::cstring_list::CStringList;

#[derive(Default)]
pub struct ValueQueue {
    values: CStringList,
    /// The byte offset of the front value in `values`.
    front_offset: usize,
    popped_count: usize,
}

impl ValueQueue {
    pub fn new(values: CStringList) -> ValueQueue {
        ValueQueue {
            values,
            ..ValueQueue::default()
        }
    }

    pub fn peek_front(&self) -> Option<&[u8]> {
        let remaining_bytes = &self.values.as_bytes()[self.front_offset..];
        memchr::memchr(0, remaining_bytes).map(|length| &remaining_bytes[..length])
    }

    pub fn pop_front(&mut self) -> Option<&[u8]> {
        let (start, length) = (self.front_offset, self.peek_front()?.len());
        self.front_offset += length + 1;
        self.popped_count += 1;
        Some(&self.values.as_bytes()[start..start + length])
    }
}

impl RecordSource for ValueQueue {
    fn read_record(&mut self) -> Result<Option<Record<'_>>> {
        Ok(self.pop_front().map(Record::from_line))
    }

    fn format_location(&self) -> String {
        format!("input {} on the command line", self.popped_count)
    }
}
