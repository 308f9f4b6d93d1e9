//! `--save`: a job's stdout, published as a file when the job succeeds.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::file_error::FileError;
use super::file_status::FileStatus;
use super::path_resolver::follow_symlinks;
use super::transaction::FileTransaction;

pub struct SavedOutput {
    path: PathBuf,
    /// `None` after the commit.
    transaction: Option<FileTransaction>,
    /// The status of the file at `path` before the job, if there was one.
    initial_status: Option<FileStatus>,
    byte_count: u64,
}

impl SavedOutput {
    /// Fails for a `path` that would make the commit fail, so that the job does not run in vain.
    pub fn create_file(path: PathBuf) -> Result<SavedOutput, FileError> {
        let names_directory = matches!(path.as_os_str().as_bytes(), [] | [.., b'/']);
        let metadata = path.metadata().ok();
        if names_directory
            || metadata
                .as_ref()
                .is_some_and(|metadata| !metadata.is_file())
        {
            let cause = "--save requires the name of a regular file, as in 'out/{/.}.txt'";
            return Err(FileError::new("write", path, &io::Error::other(cause)));
        }
        let mut transaction = FileTransaction::new("write");
        let mode = metadata.as_ref().map_or(0o666, MetadataExt::mode);
        transaction.begin_file(follow_symlinks(&path), mode, None)?;
        metadata.inspect(|metadata| transaction.copy_attributes(metadata));
        // ENAMETOOLONG for the file name occurs only once its directory exists.
        let initial_status = match FileStatus::from_path(&path) {
            Ok(status) => Some(status),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(transaction.record_error(&path, &error)),
        };
        Ok(SavedOutput {
            path,
            transaction: Some(transaction),
            initial_status,
            byte_count: 0,
        })
    }

    pub fn get_path(&self) -> &Path {
        &self.path
    }

    pub fn get_byte_count(&self) -> u64 {
        self.byte_count
    }

    pub fn write_bytes(&mut self, bytes: &[u8]) -> Result<(), FileError> {
        self.byte_count += bytes.len() as u64;
        (self.transaction.as_mut()).map_or(Ok(()), |transaction| transaction.write_bytes(bytes))
    }

    /// Fails if the file was written since `create_file`, because the commit would destroy that data.
    pub fn commit_file(&mut self) -> Result<(), FileError> {
        if let Ok(status) = FileStatus::from_path(&self.path)
            && (self.initial_status).is_none_or(|initial| status.is_modified_since(&initial))
        {
            let cause = "the job wrote this file itself, and --save would replace it with the \
                         job's stdout; remove --save";
            return Err(FileError::new(
                "write",
                &self.path,
                &io::Error::other(cause),
            ));
        }
        self.replace_file()
    }

    /// Publishes the file, even if the one at its path has been modified.
    pub fn replace_file(&mut self) -> Result<(), FileError> {
        (self.transaction.take()).map_or(Ok(()), |files| files.commit_files(Path::new("")))
    }
}
