//! A hash of an output stream, for comparing the lines of two outputs without storing them.

use std::io::{self, Write};

use xxhash_rust::xxh3::xxh3_64;

#[derive(Default)]
pub struct Digest {
    byte_count: u64,
    unordered_hash: u64,
    ordered_hash: u64,
    partial_line: Vec<u8>,
}

impl Digest {
    pub fn get_byte_count(&self) -> u64 {
        self.byte_count
    }

    pub fn has_same_lines(&self, other: &Digest, is_ordered: bool) -> bool {
        self.unordered_hash == other.unordered_hash
            && self.partial_line == other.partial_line
            && (!is_ordered || self.ordered_hash == other.ordered_hash)
    }
}

impl Write for Digest {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.byte_count += bytes.len() as u64;
        let mut line_start = 0;
        for line_end in memchr::memchr_iter(b'\n', bytes) {
            self.partial_line
                .extend_from_slice(&bytes[line_start..line_end]);
            let hash = xxh3_64(&self.partial_line);
            self.unordered_hash = self.unordered_hash.wrapping_add(hash);
            self.ordered_hash = self.ordered_hash.wrapping_mul(31).wrapping_add(hash);
            self.partial_line.clear();
            line_start = line_end + 1;
        }
        self.partial_line.extend_from_slice(&bytes[line_start..]);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
