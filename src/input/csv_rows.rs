//! Parses CSV rows in the dialects that spreadsheets export, and tracks their line numbers.

use anyhow::{Result, anyhow};
use bstr::ByteSlice;

use super::csv_quotes::validate_quotes;
use super::record_scanner::{CSV_SEPARATORS, RecordScanner};
use super::splitter::RecordSplitter;
use super::stream::InputStream;
use crate::util::cstring_list::CStringList;

pub struct CsvRowReader {
    splitter: RecordSplitter,
    /// `None` until the separator is detected.
    parser: Option<csv_core::Reader>,
    separator: u8,
    field_buffer: Vec<u8>,
    /// The number of lines before the next row.
    line_count: u64,
    is_last_byte_cr: bool,
}

impl CsvRowReader {
    pub fn new(stream: InputStream) -> CsvRowReader {
        let scanner = RecordScanner::for_csv(CSV_SEPARATORS, true);
        CsvRowReader {
            splitter: RecordSplitter::from_text(stream, scanner),
            parser: None,
            separator: b',',
            field_buffer: Vec::new(),
            line_count: 0,
            is_last_byte_cr: false,
        }
    }

    /// Formats the stream name and the first line number of the current row.
    pub fn format_location(&self) -> String {
        self.splitter.format_location()
    }

    /// Returns the fields of the next row that has a non-blank field.
    pub fn read_row(&mut self) -> Result<Option<CStringList>> {
        while self.advance_row()? {
            let row = self.splitter.get_text_record();
            if self.parser.is_none() {
                if let Some(separator) = parse_separator_directive(row) {
                    self.set_separator(separator);
                    continue;
                }
                if !is_blank_row(row) {
                    let separator = detect_separator(row, &mut self.field_buffer);
                    self.set_separator(separator);
                }
            }
            let row = self.splitter.get_text_record();
            validate_quotes(row, self.list_separators())
                .map_err(|(_, error)| anyhow!("{}: {error}", self.format_location()))?;
            let Some(parser) = &mut self.parser else {
                continue;
            };
            let fields = split_fields(parser, row, &mut self.field_buffer);
            if count_non_blank_fields(&fields) > 0 {
                return Ok(Some(fields));
            }
        }
        Ok(None)
    }

    pub fn get_separator(&self) -> u8 {
        self.separator
    }

    fn list_separators(&self) -> &[u8] {
        match self.parser {
            Some(_) => std::slice::from_ref(&self.separator),
            None => CSV_SEPARATORS,
        }
    }

    fn set_separator(&mut self, separator: u8) {
        self.separator = separator;
        (self.splitter).set_scanner(RecordScanner::for_csv(&[separator], true));
        self.parser = Some(create_parser(separator));
    }

    /// Advances by one row, which can span several lines. Returns false at EOF.
    fn advance_row(&mut self) -> Result<bool> {
        self.splitter.set_record_number(self.line_count);
        let has_row = self.splitter.advance_record()?;
        for &byte in self.splitter.get_record() {
            self.line_count += u64::from(byte == b'\r' || (byte == b'\n' && !self.is_last_byte_cr));
            self.is_last_byte_cr = byte == b'\r';
        }
        Ok(has_row)
    }
}

pub fn count_non_blank_fields(row: &CStringList) -> usize {
    row.iter()
        .filter(|field| !field.trim_ascii().is_empty())
        .count()
}

/// Returns whether `row` has only empty fields, whichever separator it uses.
pub fn is_blank_row(row: &[u8]) -> bool {
    row.iter().all(|byte| b",;\t \"\r\n".contains(byte))
}

/// Returns the separator if `row` is Excel's directive, such as `sep=;`.
pub fn parse_separator_directive(row: &[u8]) -> Option<u8> {
    match row.trim_with(|character| "\"\r\n".contains(character)) {
        [prefix @ .., separator] if prefix.eq_ignore_ascii_case(b"sep=") => Some(*separator),
        _ => None,
    }
}

/// Returns the separator that maximizes the column count of `header`, or a comma if it has a
/// single column.
fn detect_separator(header: &[u8], field_buffer: &mut Vec<u8>) -> u8 {
    let count_columns = |&separator: &u8| {
        let fields = split_fields(&mut create_parser(separator), header, field_buffer);
        (separator, fields.iter().count())
    };
    (CSV_SEPARATORS.iter().map(count_columns))
        .filter(|&(_, column_count)| column_count > 1)
        .max_by_key(|&(_, column_count)| column_count)
        .map_or(b',', |(separator, _)| separator)
}

fn create_parser(separator: u8) -> csv_core::Reader {
    csv_core::ReaderBuilder::new().delimiter(separator).build()
}

/// Splits one complete `row` into unquoted fields. `field_buffer` is reused between calls.
fn split_fields(
    parser: &mut csv_core::Reader,
    mut row: &[u8],
    field_buffer: &mut Vec<u8>,
) -> CStringList {
    use csv_core::ReadFieldResult::{End, Field};
    parser.reset();
    field_buffer.resize(field_buffer.len().max(row.len() + 1), 0);
    let (mut fields, mut field_length) = (CStringList::with_capacity(row.len() + 1), 0);
    loop {
        let (result, read_count, written_count) =
            parser.read_field(row, &mut field_buffer[field_length..]);
        row = &row[read_count..];
        field_length += written_count;
        match result {
            Field { .. } => fields.push(&field_buffer[..std::mem::take(&mut field_length)]),
            End => return fields,
            _ => {}
        }
    }
}
