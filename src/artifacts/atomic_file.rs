//! A file that is assigned its name only when it is complete.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::platform;

pub(super) struct AtomicFile {
    parent_directory: PathBuf,
    file: File,
    /// `None` if the file system supports unnamed files, which vanish even if parun is killed.
    temporary_path: Option<TempPath>,
}

fn create_name_builder() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".parun-");
    builder
}

impl AtomicFile {
    /// The umask applies to `mode`.
    pub fn create_in_directory(parent_directory: &Path, mode: u32) -> io::Result<AtomicFile> {
        let mode = mode & 0o777;
        let (file, temporary_path) = match platform::create_unnamed_file(parent_directory, mode) {
            Ok(file) => (file, None),
            Err(_) => {
                let (file, path) = create_name_builder()
                    .permissions(Permissions::from_mode(mode))
                    .tempfile_in(parent_directory)?
                    .into_parts();
                (file, Some(path))
            }
        };
        Ok(AtomicFile {
            parent_directory: parent_directory.to_owned(),
            file,
            temporary_path,
        })
    }

    /// Sets the file's permissions from `metadata`, and its owner and group if that is permitted.
    pub fn copy_attributes(&self, metadata: &Metadata) -> io::Result<()> {
        _ = fchown(&self.file, Some(metadata.uid()), Some(metadata.gid()))
            .or_else(|_| fchown(&self.file, None, Some(metadata.gid())));
        (self.file).set_permissions(Permissions::from_mode(metadata.mode() & 0o777))
    }

    pub fn write_bytes(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all(bytes)
    }

    /// Closes the file descriptor, and keeps the file under a temporary name.
    pub fn into_temporary_path(self) -> io::Result<TempPath> {
        if let Some(path) = self.temporary_path {
            return Ok(path);
        }
        let link_file = |path: &Path| platform::link_unnamed_file(&self.file, path);
        let linked_file = create_name_builder().make_in(&self.parent_directory, link_file)?;
        Ok(linked_file.into_temp_path())
    }

    /// Links an unnamed file to `path`. Returns false if that fails, as it does if `path` exists.
    pub fn try_link_to(&self, path: &Path) -> bool {
        self.temporary_path.is_none() && platform::link_unnamed_file(&self.file, path).is_ok()
    }
}

/// Calls `operation` with the parent directory of `path`. If it fails, creates that directory and
/// calls it again.
pub(super) fn run_with_parent_directory<T>(
    path: &Path,
    operation: impl Fn(&Path) -> io::Result<T>,
) -> io::Result<T> {
    let parent = path.parent().filter(|path| !path.as_os_str().is_empty());
    let directory = parent.unwrap_or(Path::new("."));
    operation(directory).or_else(|error| match fs::create_dir_all(directory) {
        Ok(()) => operation(directory),
        // A parent is a file, which the first error states.
        Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => Err(error),
        Err(cause) => Err(cause),
    })
}
