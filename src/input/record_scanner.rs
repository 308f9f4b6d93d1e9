//! Finds record boundaries in data that is read incrementally.

use memchr::{memchr, memchr3, memmem};

/// The field separators that spreadsheets use. Separator detection resolves a tie in favor of the
/// later one, which is less frequent in text.
pub const CSV_SEPARATORS: &[u8] = b",;\t";
pub const UTF8_BOM: &[u8] = "\u{feff}".as_bytes();

pub struct RecordScanner {
    terminator: Terminator,
    /// The length of the current record's prefix that is known to contain no terminator.
    scanned_length: usize,
}

enum Terminator {
    Byte(u8),
    AnyByte,
    Sequence {
        finder: Box<memmem::Finder<'static>>,
        /// The length of the part of a match that belongs to the current record.
        end_length: usize,
    },
    CsvRowEnd(CsvScanner),
}

struct CsvScanner {
    separators: Vec<u8>,
    /// CR if it terminates a row as LF does, otherwise LF.
    alternate_terminator: u8,
    is_in_quotes: bool,
    /// The offset after the last closing quote. A quote at this offset is an escaped quote (`""`).
    closing_quote_end: usize,
}

impl RecordScanner {
    pub fn from_terminator(terminator: &[u8]) -> RecordScanner {
        match terminator {
            [byte] => RecordScanner::new(Terminator::Byte(*byte)),
            _ => RecordScanner::from_boundary(terminator, b""),
        }
    }

    /// Creates a scanner for records that end with `end` only if the next one begins with `start`.
    pub fn from_boundary(end: &[u8], start: &[u8]) -> RecordScanner {
        RecordScanner::new(Terminator::Sequence {
            finder: Box::new(memmem::Finder::new(&[end, start].concat()).into_owned()),
            end_length: end.len(),
        })
    }

    /// Creates a scanner for records of one byte.
    pub fn for_single_bytes() -> RecordScanner {
        RecordScanner::new(Terminator::AnyByte)
    }

    /// Creates a scanner for CSV rows, which ignores line breaks inside quoted fields.
    pub fn for_csv(separators: &[u8], is_cr_terminator: bool) -> RecordScanner {
        RecordScanner::new(Terminator::CsvRowEnd(CsvScanner {
            separators: separators.to_vec(),
            alternate_terminator: if is_cr_terminator { b'\r' } else { b'\n' },
            is_in_quotes: false,
            closing_quote_end: 0,
        }))
    }

    fn new(terminator: Terminator) -> RecordScanner {
        RecordScanner {
            terminator,
            scanned_length: 0,
        }
    }

    /// Returns the length of the first record in `bytes`, including its terminator. After `None`,
    /// the next call must pass the same `bytes`, with any new data appended.
    #[inline]
    pub fn find_record_end(&mut self, bytes: &[u8]) -> Option<usize> {
        let start = self.scanned_length;
        let end = match &mut self.terminator {
            Terminator::Byte(byte) => memchr(*byte, &bytes[start..]).map(|index| start + index + 1),
            Terminator::AnyByte => (!bytes.is_empty()).then_some(1),
            Terminator::Sequence { finder, end_length } => {
                // With an `end_length` of 0, a match at offset 0 is the start of this record.
                let min_start = usize::from(*end_length == 0).min(bytes.len());
                let start = start.saturating_sub(finder.needle().len()).max(min_start);
                (finder.find(&bytes[start..])).map(|index| start + index + *end_length)
            }
            Terminator::CsvRowEnd(scanner) => scanner.find_row_end(bytes, start),
        };
        self.scanned_length = if end.is_some() { 0 } else { bytes.len() };
        end
    }

    /// Returns the total length of the complete records in `bytes`.
    pub fn find_last_record_end(&mut self, bytes: &[u8]) -> Option<usize> {
        if let Terminator::Byte(byte) = self.terminator {
            return memchr::memrchr(byte, bytes).map(|index| index + 1);
        }
        self.find_last_group_end(bytes, 1)
    }

    /// Returns the total length of the complete groups of `group_size` records in `bytes`.
    pub fn find_last_group_end(&mut self, bytes: &[u8], group_size: usize) -> Option<usize> {
        let (mut record_end, mut record_count, mut group_end) = (0, 0usize, None);
        while let Some(record_length) = self.find_record_end(&bytes[record_end..]) {
            (record_end, record_count) = (record_end + record_length, record_count + 1);
            if record_count.is_multiple_of(group_size) {
                group_end = Some(record_end);
            }
        }
        self.reset_state();
        group_end
    }

    /// Discards the state of an incomplete record.
    pub fn reset_state(&mut self) {
        self.scanned_length = 0;
        if let Terminator::CsvRowEnd(scanner) = &mut self.terminator {
            (scanner.is_in_quotes, scanner.closing_quote_end) = (false, 0);
        }
    }

    /// Returns whether the scanned bytes end inside a quoted field.
    pub fn is_in_quotes(&self) -> bool {
        matches!(&self.terminator, Terminator::CsvRowEnd(scanner) if scanner.is_in_quotes)
    }
}

impl CsvScanner {
    fn find_row_end(&mut self, row: &[u8], mut offset: usize) -> Option<usize> {
        loop {
            let index = offset + memchr3(b'"', b'\n', self.alternate_terminator, &row[offset..])?;
            offset = index + 1;
            match (row[index], self.is_in_quotes) {
                (b'"', true) => (self.is_in_quotes, self.closing_quote_end) = (false, offset),
                // A quote in the middle of an unquoted field, as in `5" disk`, is literal.
                (b'"', false) => {
                    self.is_in_quotes = index == self.closing_quote_end
                        || self.separators.contains(&row[index - 1])
                        || &row[..index] == UTF8_BOM;
                }
                (_, true) => {}
                (_, false) => {
                    self.closing_quote_end = 0;
                    return Some(offset);
                }
            }
        }
    }
}
