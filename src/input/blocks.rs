//! `--pipe`: splits a stream into blocks of complete records. Block boundaries depend only on the
//! data, never on the sizes of reads, because `--resume` identifies blocks by their content.

use std::os::fd::AsFd;

use anyhow::{Result, anyhow, ensure};

use super::csv_blocks::CsvBlockValidator;
use super::csv_rows::is_blank_row;
use super::reader::InputReader;
use super::record_scanner::{CSV_SEPARATORS, RecordScanner};
use super::record_source::{MAX_RECORD_BYTES, MAX_RECORD_MIB};
use super::stream::InputStream;
use crate::config::{BlockRecords, BlockSize, StreamSource};
use crate::job::Input;
use crate::platform;

/// Limits the search for the first row after a title and its blank rows.
const MAX_TITLE_ROWS: usize = 8;
const MIN_READ_BYTES: usize = 64 << 10;
/// The buffer of a larger block grows as the data arrives.
const MAX_PREALLOCATED_BYTES: usize = 64 << 20;

pub fn open_reader(
    source: StreamSource,
    record_format: BlockRecords,
    mut block_size: BlockSize,
    has_header: bool,
) -> Result<InputReader> {
    let stream = InputStream::open_source(source)?;
    let mut splitter = BlockSplitter {
        csv_validator: (record_format == BlockRecords::Csv)
            .then(|| CsvBlockValidator::new(stream.get_name().clone())),
        stream,
        scanner: match record_format {
            BlockRecords::Terminator(terminator) => RecordScanner::from_terminator(&terminator),
            BlockRecords::Boundary { end, start } => RecordScanner::from_boundary(&end, &start),
            BlockRecords::SingleBytes => RecordScanner::for_single_bytes(),
            BlockRecords::Csv => RecordScanner::for_csv(CSV_SEPARATORS, false),
        },
        buffer: Vec::new(),
        header_length: 0,
        pending_start: 0,
        stream_offset: 0,
        expected_block_bytes: match block_size {
            BlockSize::Bytes(byte_count)
            | BlockSize::MoreThanBytes(byte_count)
            | BlockSize::RecordGroups {
                max_bytes: byte_count,
                ..
            } => byte_count.min(MAX_PREALLOCATED_BYTES),
            BlockSize::Records(_) => 0,
        },
        is_eof: false,
    };
    let mut is_initialized = false;
    Ok(InputReader::from_fn(move || {
        if !std::mem::replace(&mut is_initialized, true) {
            splitter.initialize_stream(has_header)?;
        }
        let block_length = match block_size {
            BlockSize::Bytes(max_bytes) => splitter.buffer_records_up_to_size(max_bytes)?,
            BlockSize::MoreThanBytes(min_bytes) => {
                splitter.buffer_records_beyond_size(min_bytes)?
            }
            BlockSize::RecordGroups {
                ref mut max_bytes,
                group_size,
            } => splitter.buffer_record_groups(max_bytes, group_size)?,
            BlockSize::Records(record_count) => splitter.buffer_records(record_count)?,
        };
        splitter.validate_records(block_length)?;
        Ok((block_length > 0).then(|| Input {
            block: splitter.take_block(block_length),
            ..Input::default()
        }))
    }))
}

struct BlockSplitter {
    stream: InputStream,
    scanner: RecordScanner,
    csv_validator: Option<CsvBlockValidator>,
    /// The header is `..header_length`, and `pending_start..` is not yet part of a block.
    buffer: Vec<u8>,
    header_length: usize,
    pending_start: usize,
    /// The offset in the stream that corresponds to `pending_start`.
    stream_offset: u64,
    /// The capacity hint for the next block.
    expected_block_bytes: usize,
    is_eof: bool,
}

impl BlockSplitter {
    /// Enlarges the stream's buffer if it is a pipe, and reads the header if `has_header`.
    fn initialize_stream(&mut self, has_header: bool) -> Result<()> {
        if let Ok(file) = self.stream.get_or_open_file() {
            platform::increase_pipe_capacity(file.as_fd());
        }
        self.skip_csv_preamble(has_header)?;
        if has_header {
            let header_length = self.buffer_records(1)?;
            self.reject_csv_title(header_length)?;
            self.validate_records(header_length)?;
            (self.header_length, self.pending_start) = (header_length, header_length);
            self.stream_offset += header_length as u64;
        }
        Ok(())
    }

    fn skip_csv_preamble(&mut self, has_header: bool) -> Result<()> {
        while let Some(mut validator) = self.csv_validator.take() {
            let row_length = self.buffer_records(1)?;
            let skipped_length = validator.skip_preamble(&self.buffer[..row_length], has_header)?;
            self.scanner = RecordScanner::for_csv(validator.get_separators(), false);
            self.csv_validator = Some(validator);
            if skipped_length == 0 {
                break;
            }
            self.buffer.drain(..skipped_length);
            self.stream_offset += skipped_length as u64;
        }
        Ok(())
    }

    /// Compares the header, which starts the buffer, with the next row that is not blank.
    fn reject_csv_title(&mut self, header_length: usize) -> Result<()> {
        if self.csv_validator.is_none() {
            return Ok(());
        }
        let (mut start, mut end) = (0, header_length);
        for row_count in 2..MAX_TITLE_ROWS {
            (start, end) = (end, self.buffer_records(row_count)?);
            if !is_blank_row(&self.buffer[start..end]) {
                break;
            }
        }
        let (header, next_row) = (&self.buffer[..header_length], &self.buffer[start..end]);
        (self.csv_validator.iter())
            .try_for_each(|validator| validator.reject_title(header, next_row))
    }

    /// Validates the next `length` pending bytes, if they are CSV rows.
    fn validate_records(&mut self, length: usize) -> Result<()> {
        match &mut self.csv_validator {
            Some(validator) => {
                validator.validate_rows(&self.buffer[self.pending_start..][..length])
            }
            None => Ok(()),
        }
    }

    fn count_pending_bytes(&self) -> usize {
        self.buffer.len() - self.pending_start
    }

    /// Buffers the records that fit in `max_bytes`, or one longer record. Returns their length.
    fn buffer_records_up_to_size(&mut self, max_bytes: usize) -> Result<usize> {
        while self.count_pending_bytes() < max_bytes {
            if !self.fill_buffer()? {
                return Ok(self.count_pending_bytes());
            }
        }
        let candidate = &self.buffer[self.pending_start..][..max_bytes];
        match self.scanner.find_last_record_end(candidate) {
            Some(length) => Ok(length),
            None => self.buffer_records(1),
        }
    }

    /// Buffers the fewest records that exceed `min_bytes`, or all remaining ones. Returns their
    /// length.
    fn buffer_records_beyond_size(&mut self, min_bytes: usize) -> Result<usize> {
        let length = self.buffer_records_up_to_size(min_bytes)?;
        match length <= min_bytes {
            true => self.buffer_further_records(length, 1),
            false => Ok(length),
        }
    }

    /// Buffers the groups of `group_size` records that fit in `max_bytes`, and returns their length.
    /// Raises `max_bytes` in the same steps as GNU parallel until one group fits.
    fn buffer_record_groups(&mut self, max_bytes: &mut usize, group_size: usize) -> Result<usize> {
        loop {
            while self.count_pending_bytes() < *max_bytes && self.fill_buffer()? {}
            let pending = &self.buffer[self.pending_start..];
            let candidate = &pending[..pending.len().min(*max_bytes)];
            let is_last_block = candidate.len() < *max_bytes;
            let end = match group_size {
                1 if is_last_block => None,
                1 => self.scanner.find_last_record_end(candidate),
                _ => self.scanner.find_last_group_end(candidate, group_size),
            };
            match end {
                Some(length) => return Ok(length),
                None if is_last_block => return Ok(candidate.len()),
                None => *max_bytes = (*max_bytes as f64 * 1.3 + 1.0).ceil() as usize,
            }
        }
    }

    /// Buffers the next `record_count` records, or all remaining ones. Returns their length.
    fn buffer_records(&mut self, record_count: usize) -> Result<usize> {
        self.buffer_further_records(0, record_count)
    }

    /// As `buffer_records`, after the first `total_length` pending bytes, which the result includes.
    fn buffer_further_records(
        &mut self,
        mut total_length: usize,
        mut record_count: usize,
    ) -> Result<usize> {
        while record_count > 0 {
            let remaining_bytes = &self.buffer[self.pending_start + total_length..];
            let record_length = self.scanner.find_record_end(remaining_bytes);
            ensure!(
                record_length.unwrap_or(remaining_bytes.len()) <= MAX_RECORD_BYTES,
                "{}: the record is longer than {MAX_RECORD_MIB} MiB; \
                 check the separator (-0, -d, --record-start) and any quotes",
                (self.stream.get_name())
                    .format_location("byte", self.stream_offset + total_length as u64 + 1)
            );
            match record_length {
                Some(record_length) => {
                    total_length += record_length;
                    record_count -= 1;
                }
                None if self.fill_buffer()? => {}
                None => {
                    self.scanner.reset_state();
                    return Ok(self.count_pending_bytes());
                }
            }
        }
        Ok(total_length)
    }

    /// Discards consumed bytes and reads once. Returns false at EOF.
    fn fill_buffer(&mut self) -> Result<bool> {
        if self.is_eof {
            return Ok(false);
        }
        self.buffer.drain(self.header_length..self.pending_start);
        self.pending_start = self.header_length;
        if self.buffer.len() == self.buffer.capacity() {
            let pending_bytes = self.count_pending_bytes();
            let additional_bytes = match self.expected_block_bytes.saturating_sub(pending_bytes) {
                0 => pending_bytes / 2,
                missing_bytes => missing_bytes,
            };
            self.buffer
                .try_reserve_exact(additional_bytes.max(MIN_READ_BYTES))
                .map_err(|_| anyhow!("cannot allocate memory for a block; reduce --block or -n"))?;
        }
        self.is_eof = self.stream.read_into_spare_capacity(&mut self.buffer)? == 0;
        Ok(!self.is_eof)
    }

    /// Consumes `length` pending bytes, and returns them prefixed with the header.
    fn take_block(&mut self, length: usize) -> Vec<u8> {
        let (start, end) = (self.pending_start, self.pending_start + length);
        let header = &self.buffer[..self.header_length];
        self.stream_offset += length as u64;
        // Copies the smaller of the block and the data after it.
        if start > self.header_length || end < self.buffer.capacity() / 2 {
            self.pending_start = end;
            return [header, &self.buffer[start..end]].concat();
        }
        let mut next_buffer = Vec::with_capacity(self.header_length + self.expected_block_bytes);
        next_buffer.extend_from_slice(header);
        next_buffer.extend_from_slice(&self.buffer[end..]);
        self.buffer.truncate(end);
        std::mem::replace(&mut self.buffer, next_buffer)
    }
}
