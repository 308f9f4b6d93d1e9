//! Tokenizes input as xargs does: blanks separate words, and quotes and backslashes escape.

use std::io::{BufRead, BufReader};

use anyhow::{Result, bail, ensure};

use super::record_source::{
    MAX_RECORD_BYTES, MAX_RECORD_MIB, NUL_BYTE_MESSAGE, Record, RecordSource,
};
use super::stream::{InputStream, StreamName};

const READ_BUFFER_BYTES: usize = 64 << 10;

pub struct XargsTokenizer {
    reader: BufReader<InputStream>,
    stream_name: StreamName,
    /// If false, only a newline separates words.
    splits_on_blanks: bool,
    /// The word that terminates the input (`-E`).
    eof_marker: Option<Vec<u8>>,
    word: Vec<u8>,
    line_number: u64,
    last_byte: u8,
    is_eof: bool,
}

impl XargsTokenizer {
    pub fn new(
        stream: InputStream,
        splits_on_blanks: bool,
        eof_marker: Option<Vec<u8>>,
    ) -> XargsTokenizer {
        XargsTokenizer {
            stream_name: stream.get_name().clone(),
            reader: BufReader::with_capacity(READ_BUFFER_BYTES, stream),
            splits_on_blanks,
            eof_marker,
            word: Vec::new(),
            line_number: 1,
            last_byte: 0,
            is_eof: false,
        }
    }

    fn read_byte(&mut self) -> Result<Option<u8>> {
        if self.is_eof {
            return Ok(None);
        }
        let buffer =
            (self.reader.fill_buf()).map_err(|error| self.stream_name.create_read_error(&error))?;
        let Some(&byte) = buffer.first() else {
            self.is_eof = true;
            return Ok(None);
        };
        self.reader.consume(1);
        self.line_number += u64::from(self.last_byte == b'\n');
        self.last_byte = byte;
        ensure!(byte != 0, "{}: {NUL_BYTE_MESSAGE}", self.format_location());
        ensure!(
            self.word.len() <= MAX_RECORD_BYTES,
            "{}: the input is longer than {MAX_RECORD_MIB} MiB; check the separator (-0, -d)",
            self.format_location()
        );
        Ok(Some(byte))
    }

    /// Appends buffered bytes to `word`, up to the first that can be a separator, quote or escape.
    fn append_literal_bytes(&mut self) {
        let buffer = self.reader.buffer();
        let is_literal = |byte: &&u8| **byte > b'\'' && **byte != b'\\';
        let literal = &buffer[..buffer.iter().take_while(is_literal).count()];
        self.word.extend_from_slice(literal);
        self.last_byte = literal.last().copied().unwrap_or(self.last_byte);
        self.reader.consume(literal.len());
    }

    /// Appends bytes to `word` up to the closing `quote`.
    fn read_quoted_text(&mut self, quote: u8) -> Result<()> {
        loop {
            match self.read_byte()? {
                Some(byte) if byte == quote => return Ok(()),
                Some(b'\n') | None => bail!(
                    "{}: unmatched {} quote; to read quotes literally, add -0 or -d '\\n'",
                    self.format_location(),
                    if quote == b'"' { "double" } else { "single" }
                ),
                Some(byte) => self.word.push(byte),
            }
        }
    }

    /// Reads the next word into `word`. Returns whether it completes a line, or `None` at EOF.
    /// A trailing blank continues a line onto the next.
    fn read_word(&mut self) -> Result<Option<bool>> {
        self.word.clear();
        let mut byte = self.read_byte()?;
        while matches!(byte, Some(b' ' | b'\t'..=b'\r')) {
            byte = self.read_byte()?;
        }
        let mut follows_blank = false;
        loop {
            match byte {
                None => return Ok((!self.word.is_empty()).then_some(false)),
                Some(b'\n') => return Ok(Some(!follows_blank)),
                Some(b' ' | b'\t') if self.splits_on_blanks => return Ok(Some(false)),
                Some(quote @ (b'\'' | b'"')) => self.read_quoted_text(quote)?,
                Some(b'\\') => {
                    let escaped_byte = self.read_byte()?;
                    self.word.extend(escaped_byte);
                }
                Some(byte) => {
                    self.word.push(byte);
                    self.append_literal_bytes();
                }
            }
            follows_blank = matches!(self.last_byte, b' ' | b'\t');
            byte = self.read_byte()?;
        }
    }
}

impl RecordSource for XargsTokenizer {
    fn read_record(&mut self) -> Result<Option<Record<'_>>> {
        let is_line_end = self.read_word()?;
        if self.eof_marker.as_ref() == Some(&self.word) {
            self.is_eof = true;
            let unread_byte_count = self.reader.buffer().len();
            self.reader.get_mut().unread_bytes(unread_byte_count);
            return Ok(None);
        }
        let value = &self.word;
        Ok(is_line_end.map(|is_line_end| Record { value, is_line_end }))
    }

    fn format_location(&self) -> String {
        self.stream_name.format_location("line", self.line_number)
    }
}
