//! Reads the last byte of a file, which indicates whether appended text starts a new line.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

/// Returns `None` unless `path` is a readable regular file with content.
pub fn read_last_byte(path: &Path) -> Option<u8> {
    let metadata = path.metadata().ok().filter(|metadata| metadata.is_file())?;
    let (offset, mut byte) = (metadata.len().checked_sub(1)?, [0]);
    File::open(path)
        .ok()?
        .read_exact_at(&mut byte, offset)
        .ok()?;
    Some(byte[0])
}
