//! The user's private directory for control sockets and semaphores.

use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use crate::artifacts::FileError;

pub struct RuntimeDirectory(PathBuf);

impl RuntimeDirectory {
    /// Creates the directory if it is missing, and fails unless only this user can enter it.
    pub fn open_default() -> Result<RuntimeDirectory, FileError> {
        // TMPDIR and XDG_RUNTIME_DIR differ between a prompt and cron, so they are not used.
        let user_id = rustix::process::geteuid().as_raw();
        let configured_path = std::env::var_os("PARUN_RUNTIME_DIR").filter(|path| !path.is_empty());
        let path =
            configured_path.map_or_else(|| format!("/tmp/parun-{user_id}").into(), PathBuf::from);
        match create_private_directory(&path, user_id) {
            Ok(()) => Ok(RuntimeDirectory(path)),
            Err(error) => Err(FileError::new("use the runtime directory", path, &error)),
        }
    }

    pub fn get_path(&self) -> &Path {
        &self.0
    }

    /// Excludes other processes that call this method, until the result is dropped.
    pub fn lock_exclusively(&self) -> io::Result<File> {
        let directory = File::open(&self.0)?;
        directory.lock()?;
        Ok(directory)
    }
}

fn create_private_directory(path: &Path, user_id: u32) -> io::Result<()> {
    if let Err(error) = DirBuilder::new().mode(0o700).create(path)
        && error.kind() != io::ErrorKind::AlreadyExists
    {
        return Err(error);
    }
    let metadata = path.symlink_metadata()?;
    let cause = if metadata.uid() != user_id {
        "it is owned by another user"
    } else if !metadata.is_dir() {
        "it is not a directory"
    } else if metadata.mode() & 0o077 != 0 {
        "its mode grants access to other users"
    } else {
        return Ok(());
    };
    let message = format!("{cause}; remove it, or set PARUN_RUNTIME_DIR to a private directory");
    Err(io::Error::other(message))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runtime_directory_of_another_user_is_rejected() {
        let parent = tempfile::tempdir().unwrap();
        let other_user_id = rustix::process::geteuid().as_raw() + 1;
        let error = create_private_directory(&parent.path().join("run"), other_user_id);
        assert!(
            error
                .unwrap_err()
                .to_string()
                .contains("owned by another user")
        );
    }
}
