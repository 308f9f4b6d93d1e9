//! Finds the valid frames of a journal, and skips corrupt bytes between them.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, Take};

use xxhash_rust::xxh3::Xxh3Default;

use super::file_cursor::FileCursor;
use super::frame::{
    FIRST_FRAME_OFFSET, FRAME_HEADER_BYTES, Frame, INTEGER_BYTES, MAGIC_PREFIX, VERSION_1_MAGIC,
    VERSION_2_MAGIC, compute_checksum, compute_header_checksum, read_integer, update_checksum,
};

/// A version 1 length beyond the end of the file indicates an incomplete frame only below this
/// value. A larger one is the header checksum of a corrupt version 2 frame.
const MAX_VERSION_1_BODY_BYTES: u64 = 1 << 40;

enum FrameStatus {
    Valid(Frame),
    CorruptBody(Frame),
    /// The start of the next frame is unknown.
    CorruptHeader,
    /// The file ends within the frame.
    Incomplete,
}

pub(super) struct FrameScanner {
    reader: BufReader<FileCursor>,
    file_length: u64,
    /// The offset after the last valid frame, or after the magic bytes.
    valid_length: u64,
    /// The offset of the first version 2 frame, or `u64::MAX` while none is known.
    version_2_offset: u64,
    /// The true lengths of the version 1 bodies with a corrupt length field, by body offset.
    repaired_lengths: BTreeMap<u64, u64>,
    corrupt_byte_count: u64,
    incomplete_byte_count: u64,
}

impl FrameScanner {
    /// Fails unless `file` is a journal or a prefix of one.
    pub fn from_file(file: &File) -> io::Result<FrameScanner> {
        let mut scanner = FrameScanner {
            reader: BufReader::new(FileCursor::new(file.try_clone()?)),
            file_length: file.metadata()?.len(),
            valid_length: FIRST_FRAME_OFFSET,
            version_2_offset: 0,
            repaired_lengths: BTreeMap::new(),
            corrupt_byte_count: 0,
            incomplete_byte_count: 0,
        };
        let mut magic = Vec::new();
        (scanner.read_range(0, FIRST_FRAME_OFFSET)?).read_to_end(&mut magic)?;
        // A valid first frame takes precedence over the magic bytes, which have no checksum.
        let offset = FIRST_FRAME_OFFSET;
        let expected_magic = if let FrameStatus::Valid(_) = scanner.probe_version_2(offset)? {
            VERSION_2_MAGIC
        } else if VERSION_1_MAGIC.starts_with(&magic) || scanner.has_version_1_frame(offset)? {
            scanner.version_2_offset = u64::MAX;
            VERSION_1_MAGIC
        } else if VERSION_2_MAGIC.starts_with(&magic) {
            VERSION_2_MAGIC
        } else {
            return Err(io::Error::other(match magic.starts_with(MAGIC_PREFIX) {
                true => "a later version of parun wrote it; upgrade, or specify a new file",
                false => "it is not a journal written by parun; specify a new file",
            }));
        };
        let corrupt_bytes =
            (magic.iter().zip(expected_magic)).filter(|(left, right)| left != right);
        scanner.corrupt_byte_count = corrupt_bytes.count() as u64;
        Ok(scanner)
    }

    /// Returns the next valid frame. Must not be called again after it has returned `None`.
    pub fn find_next_frame(&mut self) -> io::Result<Option<Frame>> {
        let (mut offset, mut is_frame_boundary) = (self.valid_length, true);
        while offset < self.file_length {
            let mut status = self.probe_version_2(offset)?;
            if let FrameStatus::Valid(_) = status {
                self.version_2_offset = self.version_2_offset.min(offset);
            } else if self.version_2_offset == u64::MAX && is_frame_boundary {
                status = self.probe_version_1(offset)?;
            }
            match status {
                FrameStatus::Valid(frame) => {
                    self.corrupt_byte_count += offset - self.valid_length;
                    self.valid_length = frame.get_end_offset();
                    return Ok(Some(frame));
                }
                FrameStatus::CorruptBody(frame) => offset = frame.get_end_offset(),
                FrameStatus::CorruptHeader => (offset, is_frame_boundary) = (offset + 1, false),
                FrameStatus::Incomplete if is_frame_boundary => break,
                FrameStatus::Incomplete => offset = self.file_length,
            }
        }
        self.corrupt_byte_count += offset - self.valid_length;
        self.incomplete_byte_count = self.file_length.saturating_sub(offset);
        Ok(None)
    }

    pub fn is_version_1(&self, frame: Frame) -> bool {
        frame.body_offset < self.version_2_offset
    }

    pub fn get_valid_length(&self) -> u64 {
        self.valid_length
    }

    /// Returns the number of corrupt bytes found since the previous call.
    pub fn take_corrupt_byte_count(&mut self) -> u64 {
        std::mem::take(&mut self.corrupt_byte_count)
    }

    pub fn get_incomplete_byte_count(&self) -> u64 {
        self.incomplete_byte_count
    }

    /// Returns the frame with `body_offset`, which `find_next_frame` has returned before.
    pub fn read_frame(&mut self, body_offset: u64) -> io::Result<Frame> {
        let body_length = match self.repaired_lengths.get(&body_offset) {
            Some(&body_length) => body_length,
            None => self.read_integer_at(body_offset - INTEGER_BYTES)?,
        };
        Ok(Frame {
            body_offset,
            body_length,
        })
    }

    /// Unlike `Seek::seek`, this keeps the buffer if it contains `offset`.
    pub fn read_range(
        &mut self,
        offset: u64,
        length: u64,
    ) -> io::Result<Take<&mut BufReader<FileCursor>>> {
        let position = self.reader.stream_position()?;
        self.reader.seek_relative(offset as i64 - position as i64)?;
        Ok(self.reader.by_ref().take(length))
    }

    fn read_integer_at(&mut self, offset: u64) -> io::Result<u64> {
        read_integer(&mut self.read_range(offset, INTEGER_BYTES)?)
    }

    /// Returns whether `frame` is within the file and matches its checksum.
    fn is_body_valid(&mut self, frame: Frame) -> io::Result<bool> {
        if frame.get_end_offset() > self.file_length {
            return Ok(false);
        }
        let mut reader = self.read_range(frame.body_offset, u64::MAX)?;
        Ok(compute_checksum(&mut reader, frame.body_length)? == read_integer(&mut reader)?)
    }

    fn probe_version_2(&mut self, offset: u64) -> io::Result<FrameStatus> {
        if offset + FRAME_HEADER_BYTES > self.file_length {
            return Ok(FrameStatus::Incomplete);
        }
        let mut header = self.read_range(offset, FRAME_HEADER_BYTES)?;
        let header_checksum = read_integer(&mut header)?;
        let frame = Frame {
            body_offset: offset + FRAME_HEADER_BYTES,
            body_length: read_integer(&mut header)?,
        };
        if header_checksum != compute_header_checksum(offset, frame.body_length) {
            return Ok(FrameStatus::CorruptHeader);
        }
        self.classify_frame(frame)
    }

    fn classify_frame(&mut self, frame: Frame) -> io::Result<FrameStatus> {
        Ok(if self.is_body_valid(frame)? {
            FrameStatus::Valid(frame)
        } else if frame.get_end_offset() > self.file_length {
            FrameStatus::Incomplete
        } else {
            FrameStatus::CorruptBody(frame)
        })
    }

    fn has_version_1_frame(&mut self, offset: u64) -> io::Result<bool> {
        if offset + INTEGER_BYTES > self.file_length {
            return Ok(false);
        }
        let frame = self.read_frame(offset + INTEGER_BYTES)?;
        self.is_body_valid(frame)
    }

    /// A version 1 frame is only recognizable at a known frame boundary, which `offset` must be.
    fn probe_version_1(&mut self, offset: u64) -> io::Result<FrameStatus> {
        if offset + FRAME_HEADER_BYTES > self.file_length {
            return Ok(FrameStatus::Incomplete);
        }
        let frame = self.read_frame(offset + INTEGER_BYTES)?;
        let status = self.classify_frame(frame)?;
        if let FrameStatus::Valid(_) = status {
            return Ok(status);
        }
        if let Some(frame) = self.repair_version_1_length(frame)? {
            (self.repaired_lengths).insert(frame.body_offset, frame.body_length);
            self.corrupt_byte_count += 1;
            return Ok(FrameStatus::Valid(frame));
        }
        Ok(match frame.body_length {
            ..MAX_VERSION_1_BODY_BYTES => status,
            _ => FrameStatus::CorruptHeader,
        })
    }

    /// Searches the lengths that differ from that of `frame` in one byte for a matching checksum.
    fn repair_version_1_length(&mut self, frame: Frame) -> io::Result<Option<Frame>> {
        let Frame { body_offset, .. } = frame;
        let replace_byte =
            |shift: u32, byte: u64| frame.body_length & !(0xff << shift) | (byte << shift);
        let mut body_lengths = Vec::from_iter(
            ((0..64).step_by(8))
                .flat_map(|shift| (0..256).map(move |byte| replace_byte(shift, byte))),
        );
        body_lengths.retain(|&length| length <= self.file_length - body_offset - INTEGER_BYTES);
        body_lengths.sort_unstable();
        let (mut hasher, mut hashed_length) = (Xxh3Default::new(), 0);
        for body_length in body_lengths {
            let mut reader = self.read_range(body_offset + hashed_length, u64::MAX)?;
            update_checksum(&mut hasher, &mut reader, body_length - hashed_length)?;
            hashed_length = body_length;
            if read_integer(&mut reader)? == hasher.digest() {
                return Ok(Some(Frame {
                    body_offset,
                    body_length,
                }));
            }
        }
        Ok(None)
    }
}
