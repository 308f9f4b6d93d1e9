//! A file that receives complete records as a run proceeds, as those of `--events` and `--joblog`
//! do.

use std::fs::{File, OpenOptions};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use anyhow::Result;
use parking_lot::Mutex;

use crate::artifacts::FileError;
use crate::platform;

pub(super) struct RecordFile {
    path: PathBuf,
    /// The operation that an error names, such as "write events to".
    write_verb: &'static str,
    /// `None` after a failed write.
    file: Mutex<Option<File>>,
}

impl RecordFile {
    /// Blocks until a reader exists if `path` is a FIFO.
    pub fn open_path(path: &Path, write_verb: &'static str, appends: bool) -> Result<RecordFile> {
        // Reopening an inherited file descriptor would truncate a file, and fail on a socket.
        let inherited_descriptor = match path.to_str().unwrap_or_default() {
            "-" | "/dev/stdout" => Some(1),
            "/dev/stderr" => Some(2),
            name => name
                .strip_prefix("/dev/fd/")
                .and_then(|number| number.parse().ok()),
        };
        let open_file = || match appends {
            true => OpenOptions::new().create(true).append(true).open(path),
            false => File::create(path),
        };
        let file = inherited_descriptor.map_or_else(open_file, platform::take_inherited_descriptor);
        let file = file.map_err(|error| FileError::new(write_verb, path, &error))?;
        Ok(RecordFile {
            path: path.to_owned(),
            write_verb,
            file: Mutex::new(Some(file)),
        })
    }

    /// Only the first failed write returns an error.
    pub fn write_bytes(&self, bytes: &[u8]) -> Result<()> {
        let mut file = self.file.lock();
        let result =
            (file.as_ref()).map_or(Ok(()), |file| platform::write_all(file.as_fd(), bytes));
        result.map_err(|error| {
            *file = None;
            FileError::new(self.write_verb, &self.path, &error).into()
        })
    }
}
