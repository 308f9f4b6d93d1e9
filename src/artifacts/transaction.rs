//! Stages files one after another, and renames them to their final paths only if all were written
//! completely.

use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::atomic_file::{AtomicFile, run_with_parent_directory};
use super::file_error::FileError;

/// Dropping a transaction removes its staged files. After any error it can no longer commit, so a
/// caller may ignore the results of the other methods.
pub struct FileTransaction {
    /// Names the operation in errors, as in "cannot fetch PATH".
    verb: &'static str,
    closed_files: Vec<(PathBuf, TempPath)>,
    open_file: Option<(PathBuf, AtomicFile)>,
    first_error: Option<FileError>,
}

impl FileTransaction {
    pub fn new(verb: &'static str) -> FileTransaction {
        FileTransaction {
            verb,
            closed_files: Vec::new(),
            open_file: None,
            first_error: None,
        }
    }

    /// Closes the previous file, and begins the one for `path`. It is staged in `staging_directory`,
    /// or else in the parent directory of `path`, which is created if necessary.
    pub fn begin_file(
        &mut self,
        path: PathBuf,
        mode: u32,
        staging_directory: Option<&Path>,
    ) -> Result<(), FileError> {
        self.close_file();
        let create_file = |directory: &Path| AtomicFile::create_in_directory(directory, mode);
        let file = match staging_directory {
            Some(directory) => create_file(directory),
            None => run_with_parent_directory(&path, create_file),
        };
        let file = file.map_err(|error| self.record_error(&path, &error))?;
        self.open_file = Some((path, file));
        Ok(())
    }

    /// Sets the open file's permissions and owner from `metadata`, if its file system has them.
    pub fn copy_attributes(&self, metadata: &Metadata) {
        if let Some((_, file)) = &self.open_file {
            _ = file.copy_attributes(metadata);
        }
    }

    /// Appends to the open file. After a failure, the remaining bytes of that file are discarded.
    pub fn write_bytes(&mut self, bytes: &[u8]) -> Result<(), FileError> {
        if let Some((_, file)) = &mut self.open_file
            && let Err(error) = file.write_bytes(bytes)
            && let Some((path, _)) = self.open_file.take()
        {
            return Err(self.record_error(&path, &error));
        }
        Ok(())
    }

    /// Closes the open file, so that the transaction holds no file descriptor.
    pub fn close_file(&mut self) {
        if let Some((path, file)) = self.open_file.take() {
            match file.into_temporary_path() {
                Ok(temporary_path) => self.closed_files.push((path, temporary_path)),
                Err(error) => _ = self.record_error(&path, &error),
            }
        }
    }

    /// Makes the commit fail, and returns the formatted error.
    pub fn record_error(&mut self, path: &Path, error: &io::Error) -> FileError {
        let error = FileError::new(self.verb, path, error);
        self.first_error.get_or_insert_with(|| error.clone());
        error
    }

    pub fn list_paths(&self) -> impl Iterator<Item = &Path> {
        let closed_paths = self.closed_files.iter().map(|(path, _)| &**path);
        closed_paths.chain(self.open_file.iter().map(|(path, _)| &**path))
    }

    /// Moves each file to its path relative to `base_directory`, replacing any existing file. Each
    /// move is atomic; the set of moves is not.
    pub fn commit_files(mut self, base_directory: &Path) -> Result<(), FileError> {
        // A link saves the temporary name, but only a rename can replace a file.
        if self.first_error.is_none()
            && self.closed_files.is_empty()
            && let Some((path, file)) = &self.open_file
            && file.try_link_to(&base_directory.join(path))
        {
            return Ok(());
        }
        self.close_file();
        self.first_error.map_or(Ok(()), Err)?;
        for (path, mut temporary_path) in self.closed_files {
            let destination = base_directory.join(&path);
            let rename_file = |_: &Path| std::fs::rename(&temporary_path, &destination);
            run_with_parent_directory(&destination, rename_file)
                .map_err(|error| FileError::new(self.verb, path, &error))?;
            temporary_path.disable_cleanup(true);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stage_files(directory: &Path, names: &[&str]) -> FileTransaction {
        let mut transaction = FileTransaction::new("write");
        for name in names {
            _ = transaction.begin_file(directory.join(name), 0o644, None);
            _ = transaction.write_bytes(name.as_bytes());
        }
        transaction
    }

    #[test]
    fn commit_with_several_files_publishes_each() {
        let directory = tempfile::tempdir().unwrap();
        std::fs::write(directory.path().join("a"), "old").unwrap();
        let transaction = stage_files(directory.path(), &["a", "new/b"]);
        transaction.commit_files(Path::new("")).unwrap();
        for name in ["a", "new/b"] {
            let content = std::fs::read_to_string(directory.path().join(name));
            assert_eq!(content.unwrap(), name);
        }
    }

    #[test]
    fn commit_after_staging_error_publishes_nothing() {
        let directory = tempfile::tempdir().unwrap();
        std::fs::write(directory.path().join("file"), "").unwrap();
        let transaction = stage_files(directory.path(), &["a", "file/b", "c"]);
        let error = transaction.commit_files(Path::new("")).unwrap_err();
        assert!(error.to_string().contains("file/b"), "{error}");
        assert_eq!(directory.path().read_dir().unwrap().count(), 1);
    }
}
