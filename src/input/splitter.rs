//! Splits a stream into records, using a single reused buffer.

use std::io::Read;

use anyhow::{Result, bail, ensure};

use super::record_scanner::{RecordScanner, UTF8_BOM};
use super::record_source::{MAX_RECORD_BYTES, MAX_RECORD_MIB, NUL_BYTE_MESSAGE};
use super::stream::{InputStream, StreamName, TextDecoder};

/// The read size starts small and doubles, so a short list causes few page faults.
const INITIAL_READ_BYTES: usize = 1 << 10;
const MAX_READ_BYTES: usize = 64 << 10;
const ZIP_SIGNATURE: &[u8] = b"PK\x03\x04";

pub struct RecordSplitter {
    reader: Box<dyn Read + Send>,
    stream_name: StreamName,
    scanner: RecordScanner,
    /// The current record is `record_start..record_end`, and `record_end..data_end` is not yet split.
    buffer: Vec<u8>,
    record_start: usize,
    record_end: usize,
    data_end: usize,
    read_size: usize,
    is_eof: bool,
    rejects_nul: bool,
    /// Whether `rejects_nul` is set and any read has returned a NUL.
    has_read_nul: bool,
    /// The term for a record in error messages: "line" or "record".
    unit_name: &'static str,
    /// The 1-based number of the current record.
    record_number: u64,
}

impl RecordSplitter {
    /// Decodes `stream` as text, and splits it into the lines that `scanner` finds.
    pub fn from_text(stream: InputStream, scanner: RecordScanner) -> RecordSplitter {
        let stream_name = stream.get_name().clone();
        RecordSplitter::new(Box::new(TextDecoder::new(stream)), stream_name, scanner)
    }

    /// Splits the undecoded bytes of `stream` after each `terminator`.
    pub fn from_bytes(stream: InputStream, terminator: &[u8]) -> RecordSplitter {
        let stream_name = stream.get_name().clone();
        let scanner = RecordScanner::from_terminator(terminator);
        RecordSplitter {
            rejects_nul: terminator != b"\0",
            unit_name: "record",
            ..RecordSplitter::new(Box::new(stream), stream_name, scanner)
        }
    }

    fn new(
        reader: Box<dyn Read + Send>,
        stream_name: StreamName,
        scanner: RecordScanner,
    ) -> RecordSplitter {
        RecordSplitter {
            reader,
            stream_name,
            scanner,
            buffer: Vec::new(),
            record_start: 0,
            record_end: 0,
            data_end: 0,
            read_size: INITIAL_READ_BYTES,
            is_eof: false,
            rejects_nul: true,
            has_read_nul: false,
            unit_name: "line",
            record_number: 0,
        }
    }

    /// Returns the current record, including its terminator unless the stream ended without one.
    pub fn get_record(&self) -> &[u8] {
        &self.buffer[self.record_start..self.record_end]
    }

    /// Returns the current record without a byte-order mark. Concatenated files can have several.
    pub fn get_text_record(&self) -> &[u8] {
        let mut record = self.get_record();
        while let Some(remainder) = record.strip_prefix(UTF8_BOM) {
            record = remainder;
        }
        record
    }

    pub fn get_record_number(&self) -> u64 {
        self.record_number
    }

    pub fn set_record_number(&mut self, record_number: u64) {
        self.record_number = record_number;
    }

    /// Replaces the scanner for all subsequent records.
    pub fn set_scanner(&mut self, scanner: RecordScanner) {
        self.scanner = scanner;
    }

    /// Returns whether the current record ends inside a quoted CSV field.
    fn is_in_quotes(&self) -> bool {
        self.scanner.is_in_quotes()
    }

    pub fn format_location(&self) -> String {
        (self.stream_name).format_location(self.unit_name, self.record_number)
    }

    /// Advances to the next record, and returns as soon as it is complete. Returns false at EOF.
    #[inline]
    pub fn advance_record(&mut self) -> Result<bool> {
        self.record_start = self.record_end;
        self.record_number += 1;
        if self.is_eof {
            return Ok(false);
        }
        loop {
            let pending = &self.buffer[self.record_start..self.data_end];
            let record_length = self.scanner.find_record_end(pending);
            let record = &pending[..record_length.unwrap_or(pending.len())];
            if self.has_read_nul || record.len() > MAX_RECORD_BYTES {
                self.validate_record(record, record_length.is_some())?;
            }
            if record_length.is_some() || self.is_eof {
                self.record_end = self.record_start + record.len();
                return Ok(!record.is_empty());
            }
            self.fill_buffer()?;
        }
    }

    #[cold]
    fn validate_record(&self, record: &[u8], has_terminator: bool) -> Result<()> {
        let location = self.format_location();
        if self.rejects_nul && record.contains(&0) {
            ensure!(
                !record.starts_with(ZIP_SIGNATURE),
                "{location}: this is a ZIP archive, such as an .xlsx workbook; \
                 save the sheet as CSV"
            );
            bail!("{location}: {NUL_BYTE_MESSAGE}");
        }
        if record.len() - usize::from(has_terminator) <= MAX_RECORD_BYTES {
            return Ok(());
        }
        match self.is_in_quotes() {
            true => {
                bail!("{location}: a quote is not closed within {MAX_RECORD_MIB} MiB; close it")
            }
            false => bail!(
                "{location}: the {} is longer than {MAX_RECORD_MIB} MiB; \
                 check the separator (-0, -d), or use --pipe to pass data",
                self.unit_name
            ),
        }
    }

    /// Moves the incomplete record to the start of the buffer, and reads once.
    fn fill_buffer(&mut self) -> Result<()> {
        if self.record_start > 0 {
            self.buffer.copy_within(self.record_start..self.data_end, 0);
            self.data_end -= self.record_start;
            (self.record_start, self.record_end) = (0, 0);
        }
        let read_range = self.data_end..self.data_end + self.read_size;
        self.read_size = MAX_READ_BYTES.min(2 * self.read_size);
        self.buffer.resize(self.buffer.len().max(read_range.end), 0);
        let destination = &mut self.buffer[read_range];
        let byte_count = (self.reader.read(destination))
            .map_err(|error| self.stream_name.create_read_error(&error))?;
        self.has_read_nul |=
            self.rejects_nul && memchr::memchr(0, &destination[..byte_count]).is_some();
        self.data_end += byte_count;
        self.is_eof = byte_count == 0;
        Ok(())
    }
}
