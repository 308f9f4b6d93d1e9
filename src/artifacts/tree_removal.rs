//! Removes directory trees, including directories that a job has made read-only.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

pub const PRIVATE_DIRECTORY_MODE: u32 = 0o700;

/// Removes the file, symlink or directory at `path`. Succeeds if there is none.
pub fn remove_tree(path: &Path) -> io::Result<()> {
    let result = match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            make_directories_writable(path);
            fs::remove_dir_all(path)
        }),
        Ok(_) => fs::remove_file(path),
        Err(error) => Err(error),
    };
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

/// Allows the removal of the entries of `root` and of each directory under it.
pub fn make_directories_writable(root: &Path) {
    let mut pending_directories = vec![root.to_owned()];
    while let Some(directory) = pending_directories.pop() {
        _ = fs::set_permissions(&directory, Permissions::from_mode(PRIVATE_DIRECTORY_MODE));
        let subdirectories = (fs::read_dir(directory).into_iter().flatten().flatten())
            .filter(|entry| entry.file_type().is_ok_and(|file_type| file_type.is_dir()));
        pending_directories.extend(subdirectories.map(|entry| entry.path()));
    }
}
