//! Anonymous files (memfd and `O_TMPFILE`) and sparse files.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::path::Path;

use rustix::fs::{AtFlags, CWD, FallocateFlags, MemfdFlags, Mode, OFlags, linkat};

use super::procfs::get_descriptor_path;

pub fn create_memory_file() -> io::Result<File> {
    Ok(rustix::fs::memfd_create("parun", MemfdFlags::CLOEXEC)?.into())
}

/// Creates a file in `directory` that is deleted on close, unless `link_unnamed_file` assigns it a
/// path. Fails on file systems without `O_TMPFILE`.
pub fn create_unnamed_file(directory: &Path, mode: u32) -> io::Result<File> {
    let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
    Ok(rustix::fs::open(directory, flags, Mode::from_raw_mode(mode))?.into())
}

pub fn link_unnamed_file(file: &File, path: &Path) -> io::Result<()> {
    let source_path = get_descriptor_path(file.as_fd());
    Ok(linkat(
        CWD,
        source_path,
        CWD,
        path,
        AtFlags::SYMLINK_FOLLOW,
    )?)
}

/// Deallocates `length` bytes of `file` at `offset`, if the file system supports it.
pub fn punch_hole(file: &File, offset: u64, length: u64) {
    let flags = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
    _ = rustix::fs::fallocate(file, flags, offset, length);
}
