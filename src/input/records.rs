//! Selects the record parser for an input source, and parses lines and delimited records.

use anyhow::{Result, ensure};

use super::record_scanner::RecordScanner;
use super::record_source::{Record, RecordSource};
use super::splitter::RecordSplitter;
use super::stream::InputStream;
use super::value_queue::ValueQueue;
use super::xargs::XargsTokenizer;
use crate::config::{InputSource, RecordSeparator};

pub fn open_record_source(source: InputSource) -> Result<Box<dyn RecordSource>> {
    let (stream, separator) = match source {
        InputSource::Arguments(values) => return Ok(Box::new(ValueQueue::new(values))),
        InputSource::Stream(source, separator) => (InputStream::open_source(source)?, separator),
    };
    Ok(match separator {
        RecordSeparator::Lines => Box::new(LineSource {
            splitter: RecordSplitter::from_text(stream, RecordScanner::from_terminator(b"\n")),
        }),
        RecordSeparator::Delimiter(delimiter) => Box::new(DelimitedSource {
            splitter: RecordSplitter::from_bytes(stream, &delimiter),
            delimiter,
        }),
        RecordSeparator::Xargs {
            is_line_delimited,
            eof_marker,
        } => Box::new(XargsTokenizer::new(stream, !is_line_delimited, eof_marker)),
    })
}

/// Returns the number of values in `source`, or `None` for a stream.
pub fn count_arguments(source: &InputSource) -> Option<u64> {
    match source {
        InputSource::Arguments(values) => Some(values.iter().count() as u64),
        InputSource::Stream(..) => None,
    }
}

/// Yields each non-blank line without its LF or CRLF.
struct LineSource {
    splitter: RecordSplitter,
}

impl RecordSource for LineSource {
    fn read_record(&mut self) -> Result<Option<Record<'_>>> {
        while self.splitter.advance_record()? {
            if (self.splitter.get_text_record().iter()).all(u8::is_ascii_whitespace) {
                continue;
            }
            let record = self.splitter.get_text_record();
            let line = record.strip_suffix(b"\n").unwrap_or(record);
            let line = line.strip_suffix(b"\r").unwrap_or(line);
            let is_entire_stream =
                self.splitter.get_record_number() == 1 && !record.ends_with(b"\n");
            ensure!(
                !(is_entire_stream && line.contains(&b'\r')),
                "{}: the lines end in a carriage return alone; convert them with \
                 tr '\\r' '\\n', or for a plain list, add -d '\\r'",
                self.format_location()
            );
            return Ok(Some(Record::from_line(line)));
        }
        Ok(None)
    }

    fn format_location(&self) -> String {
        self.splitter.format_location()
    }

    fn get_line_number(&self) -> Option<u64> {
        Some(self.splitter.get_record_number())
    }
}

/// Yields each record without its `delimiter`, including empty records.
struct DelimitedSource {
    splitter: RecordSplitter,
    delimiter: Vec<u8>,
}

impl RecordSource for DelimitedSource {
    fn read_record(&mut self) -> Result<Option<Record<'_>>> {
        Ok(self.splitter.advance_record()?.then(|| {
            let record = self.splitter.get_record();
            Record::from_line(record.strip_suffix(&self.delimiter[..]).unwrap_or(record))
        }))
    }

    fn format_location(&self) -> String {
        self.splitter.format_location()
    }
}
