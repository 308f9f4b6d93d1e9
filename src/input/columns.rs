//! `--colsep`: splits each record into columns.

use std::collections::VecDeque;

use anyhow::{Result, bail, ensure};
use bstr::ByteSlice;

use super::reader::{InputReader, create_input};
use super::record_source::RecordSource;
use super::unknown_column::format_literal_number_hint;
use crate::util::cstring_list::CStringList;
use crate::util::escape::escape_for_terminal;

/// A suspicious separator must occur within this many rows.
const MAX_READ_AHEAD_ROWS: usize = 1000;
const REGEX_METACHARACTERS: &[u8] = br"|+*?[]\^$(){";
const COMMON_SEPARATORS: &[u8] = b"\t,;|";

pub fn create_reader(
    records: Box<dyn RecordSource>,
    separator: Vec<u8>,
    required_column_count: usize,
) -> InputReader {
    let mut splitter = ColumnSplitter {
        records,
        separator,
        required_column_count,
    };
    let mut first_rows = None;
    InputReader::from_fn(move || {
        let rows = match &mut first_rows {
            Some(rows) => rows,
            None => first_rows.insert(splitter.read_rows_until_separator()?),
        };
        Ok(match rows.pop_front() {
            Some(row) => Some(create_input(row)),
            None => splitter.read_row()?.map(create_input),
        })
    })
}

struct ColumnSplitter {
    records: Box<dyn RecordSource>,
    separator: Vec<u8>,
    required_column_count: usize,
}

impl ColumnSplitter {
    /// Reads the first row. If the separator is missing from it and is probably a mistake, reads
    /// further rows until one has the separator.
    fn read_rows_until_separator(&mut self) -> Result<VecDeque<CStringList>> {
        let mut rows = VecDeque::from_iter(self.read_row()?);
        let Some(first_row) = rows.front().map(CStringList::as_bytes) else {
            return Ok(rows);
        };
        if self.separator.find_byteset(REGEX_METACHARACTERS).is_none()
            && first_row.find_byteset(COMMON_SEPARATORS).is_none()
        {
            return Ok(rows);
        }
        while rows.back().is_some_and(|row| row.iter().count() == 1) {
            match self.read_row()? {
                Some(row) if rows.len() < MAX_READ_AHEAD_ROWS => rows.push_back(row),
                _ => bail!(
                    "{}: found no separator '{}' before this point; the value of --colsep is \
                     plain text, not a regular expression",
                    self.records.format_location(),
                    escape_for_terminal(&self.separator)
                ),
            }
        }
        Ok(rows)
    }

    fn read_row(&mut self) -> Result<Option<CStringList>> {
        let Some(record) = self.records.read_record()? else {
            return Ok(None);
        };
        let mut values = CStringList::with_capacity(record.value.len() + 1);
        let column_count = (record.value.split_str(&self.separator))
            .map(|value| values.push(value))
            .count();
        let required_count = self.required_column_count;
        ensure!(
            column_count >= required_count,
            "{}: the command uses {{{required_count}}}, but the row ends after column \
             {column_count}; check the row and --colsep, which is plain text, not a regular \
             expression; {}",
            self.records.format_location(),
            format_literal_number_hint(required_count)
        );
        ensure!(
            !(matches!(self.separator[..], [b',' | b';' | b'\t']) && has_csv_quoting(&values)),
            "{}: the row has quoted CSV fields, but --colsep does not interpret quotes; \
             specify --csv --no-header instead",
            self.records.format_location()
        );
        Ok(Some(values))
    }
}

/// Returns whether all of several `values` are quoted, or one pair of quotes spans several.
fn has_csv_quoting(values: &CStringList) -> bool {
    let is_quoted = |value: &[u8]| matches!(value, [b'"', .., b'"']);
    let has_unpaired_quote = |value: &[u8]| value.find_iter("\"").count() % 2 == 1;
    let mut remaining_values = values.iter();
    values.as_bytes().contains(&b'"')
        && ((values.iter().count() > 1 && values.iter().all(is_quoted))
            || (remaining_values
                .any(|value| value.starts_with(b"\"") && has_unpaired_quote(value))
                && remaining_values
                    .any(|value| value.ends_with(b"\"") && has_unpaired_quote(value))))
}
