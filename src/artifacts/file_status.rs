//! The part of a file's metadata that identifies the file and its version.

use std::io;
use std::path::Path;

use rustix::fs::{AtFlags, CWD, FileType, Stat, Timespec, Timestamps, UTIME_OMIT};

const NANOSECONDS_PER_SECOND: i128 = 1_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileStatus {
    /// The device and the inode number.
    pub id: (u64, u64),
    pub file_type: FileType,
    pub mode: u32,
    pub link_count: u64,
    pub size: u64,
    /// In nanoseconds since the Unix epoch.
    pub mtime: i128,
    pub ctime: i128,
}

impl From<Stat> for FileStatus {
    #[allow(clippy::unnecessary_cast, reason = "the types depend on the target")]
    fn from(stat: Stat) -> FileStatus {
        FileStatus {
            id: (stat.st_dev as u64, stat.st_ino as u64),
            file_type: FileType::from_raw_mode(stat.st_mode),
            mode: stat.st_mode as u32 & 0o7777,
            link_count: stat.st_nlink as u64,
            size: stat.st_size as u64,
            mtime: stat.st_mtime as i128 * NANOSECONDS_PER_SECOND + stat.st_mtime_nsec as i128,
            ctime: stat.st_ctime as i128 * NANOSECONDS_PER_SECOND + stat.st_ctime_nsec as i128,
        }
    }
}

impl FileStatus {
    /// Follows a symlink.
    pub fn from_path(path: &Path) -> io::Result<FileStatus> {
        Ok(rustix::fs::stat(path)?.into())
    }

    /// Does not follow a symlink in the last component.
    pub fn from_entry(path: &Path) -> io::Result<FileStatus> {
        Ok(rustix::fs::lstat(path)?.into())
    }

    /// Returns false for a device, a FIFO or a socket.
    pub fn is_replaceable(&self) -> bool {
        self.file_type.is_file() || self.file_type.is_dir() || self.file_type.is_symlink()
    }

    /// Returns whether the file was written or replaced since it had the status `earlier`.
    pub fn is_modified_since(&self, earlier: &FileStatus) -> bool {
        // Only the ctime reveals a write by `cp -p`, but `chmod` and `ln` also change it.
        let is_ctime_explained = (self.mode, self.link_count) != (earlier.mode, earlier.link_count);
        (self.id, self.size, self.mtime) != (earlier.id, earlier.size, earlier.mtime)
            || (self.ctime != earlier.ctime && !is_ctime_explained)
    }
}

/// Sets `FileStatus::mtime` of `path`, without following a symlink.
pub fn set_mtime(path: &Path, mtime: i128) -> io::Result<()> {
    let timestamps = Timestamps {
        last_access: Timespec {
            tv_sec: 0,
            tv_nsec: UTIME_OMIT,
        },
        last_modification: Timespec {
            tv_sec: mtime.div_euclid(NANOSECONDS_PER_SECOND) as _,
            tv_nsec: mtime.rem_euclid(NANOSECONDS_PER_SECOND) as _,
        },
    };
    Ok(rustix::fs::utimensat(
        CWD,
        path,
        &timestamps,
        AtFlags::SYMLINK_NOFOLLOW,
    )?)
}
