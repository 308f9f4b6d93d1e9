//! Reads a file with `pread`, independently of the file offset that appending changes.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;

/// A seek up to this distance counts as sequential access: a record that spans two buffers is
/// reread after its verification, and jobs finish only approximately in input order.
const MAX_SEQUENTIAL_SEEK_BYTES: u64 = 16 << 10;

/// Limits the first read after a longer seek. Reordered inputs cause one such seek per record, for
/// which filling the caller's entire buffer would be wasteful.
const RANDOM_ACCESS_READ_BYTES: usize = 256;

pub(super) struct FileCursor {
    file: File,
    position: u64,
    is_random_access: bool,
}

impl FileCursor {
    pub fn new(file: File) -> FileCursor {
        FileCursor {
            file,
            position: 0,
            is_random_access: false,
        }
    }
}

impl Read for FileCursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut max_length = buffer.len();
        if std::mem::take(&mut self.is_random_access) {
            max_length = max_length.min(RANDOM_ACCESS_READ_BYTES);
        }
        let byte_count = self
            .file
            .read_at(&mut buffer[..max_length], self.position)?;
        self.position += byte_count as u64;
        Ok(byte_count)
    }
}

impl Seek for FileCursor {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let old_position = self.position;
        self.position = match target {
            SeekFrom::Start(position) => position,
            SeekFrom::Current(offset) => self.position.saturating_add_signed(offset),
            SeekFrom::End(offset) => self.file.metadata()?.len().saturating_add_signed(offset),
        };
        self.is_random_access |= self.position.abs_diff(old_position) > MAX_SEQUENTIAL_SEEK_BYTES;
        Ok(self.position)
    }
}
