//! Encodes inputs as the records from which parun reads the same inputs.

use bstr::ByteSlice;

use super::reader::CsvLayout;
use super::record_scanner::CSV_SEPARATORS;
use crate::config::ListFormat;

pub struct RecordEncoder<'a> {
    format: &'a ListFormat,
    csv_layout: Option<&'a CsvLayout>,
}

impl<'a> RecordEncoder<'a> {
    pub fn new(format: &'a ListFormat, csv_layout: Option<&'a CsvLayout>) -> RecordEncoder<'a> {
        RecordEncoder { format, csv_layout }
    }

    /// Returns the bytes before the first record. The columns beyond the source's header, which are
    /// those of crossed lists, are named by their numbers.
    pub fn encode_preamble(&self, column_count: usize) -> Vec<u8> {
        let mut preamble = Vec::new();
        let Some(CsvLayout { separator, header }) = self.csv_layout else {
            return preamble;
        };
        if !CSV_SEPARATORS.contains(separator) {
            preamble.extend([b"sep=", &[*separator][..], b"\n"].concat());
        }
        if let Some(header) = header {
            let mut names = header.clone();
            for number in header.iter().count() + 1..=column_count {
                names.push(format!("list column {number}").as_bytes());
            }
            preamble.extend(self.encode_csv_row(&names.iter().collect::<Vec<_>>()));
        }
        preamble
    }

    /// Returns `None` if the format cannot represent `values`.
    pub fn encode_record(&self, values: &[&[u8]]) -> Option<Vec<u8>> {
        let ListFormat::Records {
            delimiter,
            column_separator,
        } = self.format
        else {
            return Some(self.encode_csv_row(values));
        };
        let mut record = bstr::join(column_separator.as_deref().unwrap_or_default(), values);
        let has_same_columns = (column_separator.iter())
            .all(|separator| record.split_str(separator).eq(values.iter().copied()));
        let (length, is_valid) = (record.len(), delimiter.is_some() || is_text_line(&record));
        let terminator = delimiter.as_deref().unwrap_or(b"\n");
        record.extend_from_slice(terminator);
        (has_same_columns && is_valid && record.find(terminator) == Some(length)).then_some(record)
    }

    fn encode_csv_row(&self, values: &[&[u8]]) -> Vec<u8> {
        let separator = self.csv_layout.map_or(b',', |layout| layout.separator);
        let is_special = |byte: &u8| {
            *byte == separator || CSV_SEPARATORS.contains(byte) || b"\"\r\n".contains(byte)
        };
        let fields = values
            .iter()
            .map(|value| match value.iter().any(is_special) {
                true => [b"\"", &value.replace("\"", "\"\"")[..], b"\""].concat(),
                false => value.to_vec(),
            });
        let mut row = bstr::join([separator], fields);
        row.push(b'\n');
        row
    }
}

/// Returns whether a list of lines preserves `value`. Its reader skips blank lines, and removes a CR
/// and a byte-order mark.
pub fn is_text_line(value: &[u8]) -> bool {
    let byte_order_marks: [&[u8]; 3] = [b"\xef\xbb\xbf", b"\xfe\xff", b"\xff\xfe"];
    !value.trim_ascii().is_empty()
        && !value.contains(&b'\n')
        && !value.ends_with(b"\r")
        && !byte_order_marks.iter().any(|mark| value.starts_with(mark))
}
