//! `--pipe --csv`: classifies the rows before the header, and validates each block.

use anyhow::{Result, anyhow, ensure};
use bstr::ByteSlice;

use super::csv_quotes::validate_quotes;
use super::csv_rows::{is_blank_row, parse_separator_directive};
use super::record_scanner::{CSV_SEPARATORS, UTF8_BOM};
use super::stream::StreamName;

pub struct CsvBlockValidator {
    stream_name: StreamName,
    separators: Vec<u8>,
    /// The number of lines that have been validated or skipped.
    line_count: u64,
}

impl CsvBlockValidator {
    pub fn new(stream_name: StreamName) -> CsvBlockValidator {
        CsvBlockValidator {
            stream_name,
            separators: CSV_SEPARATORS.to_vec(),
            line_count: 0,
        }
    }

    pub fn get_separators(&self) -> &[u8] {
        &self.separators
    }

    /// Returns the length of the prefix of `row` that is not part of the table: a byte-order mark,
    /// Excel's `sep=;` directive, or an empty row above the header.
    pub fn skip_preamble(&mut self, row: &[u8], has_header: bool) -> Result<usize> {
        let location = self.format_location(0);
        ensure!(
            !matches!(row, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]),
            "{location}: --pipe --csv requires UTF-8; convert the input with iconv -f UTF-16 -t UTF-8"
        );
        if row.starts_with(UTF8_BOM) {
            return Ok(UTF8_BOM.len());
        }
        ensure!(
            row.ends_with(b"\n") || !row.trim_ascii_end().contains(&b'\r'),
            "{location}: the lines end in a carriage return alone; convert them with tr '\\r' '\\n'"
        );
        if let Some(separator) = parse_separator_directive(row) {
            self.separators = vec![separator];
        } else if !(has_header && is_blank_row(row)) {
            return Ok(0);
        }
        self.line_count += 1;
        Ok(row.len())
    }

    /// Rejects a `header` that has a single name if `next_row` has several fields, or if both are comments.
    pub fn reject_title(&self, header: &[u8], next_row: &[u8]) -> Result<()> {
        let has_several_fields = |row: &[u8]| {
            let unquoted_text = row
                .split_str("\"")
                .step_by(2)
                .collect::<Vec<_>>()
                .join(&b'q');
            let fields = unquoted_text.split(|byte| self.separators.contains(byte));
            fields
                .filter(|field| !field.trim_ascii().is_empty())
                .count()
                > 1
        };
        // The header of an index column is empty.
        let is_first_name_empty = header
            .first()
            .is_some_and(|byte| self.separators.contains(byte))
            || header.starts_with(b"\"\"");
        let is_comment = header.starts_with(b"# ") && next_row.starts_with(b"# ");
        ensure!(
            has_several_fields(header)
                || is_first_name_empty
                || !(is_comment || has_several_fields(next_row)),
            "{}: this row looks like a title; the header must be the first row, so remove any \
             title above it",
            self.format_location(0)
        );
        Ok(())
    }

    /// Validates the next complete `rows` of the stream.
    pub fn validate_rows(&mut self, rows: &[u8]) -> Result<()> {
        // The job parses the rows, and can accept `|` as a separator.
        let separators = [&self.separators[..], b"|"].concat();
        validate_quotes(rows, &separators).map_err(|(offset, error)| {
            let location = self.format_location(count_lines(&rows[..offset]));
            anyhow!("{location}: {error}")
        })?;
        self.line_count += count_lines(rows);
        Ok(())
    }

    fn format_location(&self, line_offset: u64) -> String {
        (self.stream_name).format_location("line", self.line_count + line_offset + 1)
    }
}

fn count_lines(text: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', text).count() as u64
}
