//! `--log`: a job's stdout and stderr, written to a file as they arrive.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::atomic_file::run_with_parent_directory;
use super::file_error::FileError;
use super::path_resolver::follow_symlinks;
use crate::util::last_byte::read_last_byte;

pub struct LogFile {
    path: PathBuf,
    file: File,
    attempt_number: u32,
    /// Until this is set, the file still has only the log of an earlier run or attempt.
    has_job_started: bool,
    /// The file is removed unless the job starts.
    is_provisional: bool,
    /// The size of a regular file to which only parun writes.
    expected_size: Option<u64>,
    has_output: bool,
}

impl LogFile {
    /// Opens the file without modifying it. The first attempt truncates it when the job starts, and
    /// later attempts append to it, after a separator line.
    pub fn open_for_attempt(path: PathBuf, attempt_number: u32) -> Result<LogFile, FileError> {
        let is_provisional = path.symlink_metadata().is_err();
        let file =
            open_for_append(&path).map_err(|error| FileError::new("write", &path, &error))?;
        let metadata = file.metadata().ok().filter(|metadata| metadata.is_file());
        Ok(LogFile {
            path,
            file,
            attempt_number,
            has_job_started: false,
            is_provisional,
            expected_size: metadata.map(|metadata| metadata.len()),
            has_output: false,
        })
    }

    pub fn get_path(&self) -> &Path {
        &self.path
    }

    /// Returns `None` if the job did not start.
    pub fn into_written_path(mut self) -> Option<PathBuf> {
        self.has_job_started.then(|| std::mem::take(&mut self.path))
    }

    /// Discards the log of an earlier run, or separates that of an earlier attempt.
    pub fn mark_job_started(&mut self) -> Result<(), FileError> {
        self.is_provisional = false;
        if std::mem::replace(&mut self.has_job_started, true) {
            return Ok(());
        }
        if self.attempt_number > 1 {
            let has_partial_line = read_last_byte(&self.path).is_some_and(|byte| byte != b'\n');
            let newline = if has_partial_line { "\n" } else { "" };
            let separator = format!("{newline}--- parun: attempt {} ---\n", self.attempt_number);
            return self.append_bytes(separator.as_bytes());
        }
        if self.expected_size.is_some_and(|size| size > 0) {
            (self.truncate_file()).map_err(|error| FileError::new("write", &self.path, &error))?;
            self.expected_size = Some(0);
        }
        Ok(())
    }

    fn truncate_file(&mut self) -> io::Result<()> {
        if self.file.metadata()?.nlink() <= 1 {
            return self.file.set_len(0);
        }
        // The other hard links, which can be inputs or backups, keep their content.
        fs::remove_file(follow_symlinks(&self.path))?;
        self.file = open_for_append(&self.path)?;
        Ok(())
    }

    /// Discards `bytes` if the job writes the file too. `check_exclusive_use` then fails.
    pub fn write_bytes(&mut self, bytes: &[u8]) -> Result<(), FileError> {
        self.mark_job_started()?;
        self.has_output = true;
        self.append_bytes(bytes)
    }

    fn append_bytes(&mut self, bytes: &[u8]) -> Result<(), FileError> {
        if self.has_other_writer() {
            return Ok(());
        }
        self.expected_size = self.expected_size.map(|size| size + bytes.len() as u64);
        (self.file.write_all(bytes)).map_err(|error| FileError::new("write", &self.path, &error))
    }

    /// Fails if the job's output and another writer's data have the same destination file.
    pub fn check_exclusive_use(&self) -> Result<(), FileError> {
        if self.has_output && self.has_other_writer() {
            let cause = "the job also writes this file; specify another path for --log";
            return Err(FileError::new(
                "write",
                &self.path,
                &io::Error::other(cause),
            ));
        }
        Ok(())
    }

    fn has_other_writer(&self) -> bool {
        (self.expected_size).is_some_and(|size| {
            self.file
                .metadata()
                .is_ok_and(|metadata| metadata.len() != size)
        })
    }
}

impl Drop for LogFile {
    fn drop(&mut self) {
        if self.is_provisional {
            _ = fs::remove_file(&self.path);
        }
    }
}

fn open_for_append(path: &Path) -> io::Result<File> {
    run_with_parent_directory(path, |_| {
        OpenOptions::new().create(true).append(true).open(path)
    })
}
