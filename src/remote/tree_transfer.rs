//! Transfers a job's targets, which can be directories, from a scratch directory to the coordinator.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use super::file_transfer::{FilePart, convert_to_path, send_file};
use super::protocol::{RemoteJobEvent, TreeEntryKind};
use crate::artifacts::FileError;
use crate::util::cstring_list::CStringList;

/// Passes everything at or under the relative paths `roots` in `directory` to `send_event`, each
/// directory before its entries. A missing root is skipped.
pub async fn send_trees(
    directory: &Path,
    roots: &CStringList,
    should_continue: impl Fn() -> bool,
    send_event: impl AsyncFn(RemoteJobEvent, &[u8]),
) -> Result<(), FileError> {
    let mut pending_paths =
        Vec::from_iter(roots.iter().map(|root| convert_to_path(root).to_owned()));
    while let Some(path) = pending_paths.pop() {
        let source_path = directory.join(&path);
        let send_header = async |kind| {
            send_event(RemoteJobEvent::TreeEntry(kind), path.as_os_str().as_bytes()).await;
        };
        let send_part = async |part: FilePart<'_>| match part {
            FilePart::Header { mode } => send_header(TreeEntryKind::File { mode }).await,
            FilePart::Data(chunk) => send_event(RemoteJobEvent::TreeData, chunk).await,
        };
        let send_entry = async {
            match source_path.symlink_metadata() {
                Ok(metadata) if metadata.is_dir() => {
                    send_header(TreeEntryKind::Directory).await;
                    for entry in source_path.read_dir()? {
                        pending_paths.push(path.join(entry?.file_name()));
                    }
                }
                Ok(metadata) if metadata.is_symlink() => {
                    send_header(TreeEntryKind::Symlink(source_path.read_link()?.into())).await;
                }
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                _ => send_file(&source_path, &should_continue, send_part).await?,
            }
            Ok(())
        };
        (send_entry.await).map_err(|error: io::Error| FileError::new("fetch", &path, &error))?;
    }
    Ok(())
}

/// Writes the entries that `send_trees` sends. The job's `TargetTransaction` removes them after a
/// failure.
#[derive(Default)]
pub struct TreeReceiver {
    roots: Vec<PathBuf>,
    /// An entry is a root or is in one of these, so that no path or symlink from an agent can lead
    /// out of the roots.
    received_directories: HashSet<PathBuf>,
    open_file: Option<(PathBuf, File)>,
    first_error: Option<FileError>,
}

impl TreeReceiver {
    pub fn new(roots: &CStringList) -> TreeReceiver {
        TreeReceiver {
            roots: roots
                .iter()
                .map(|root| convert_to_path(root).into())
                .collect(),
            ..TreeReceiver::default()
        }
    }

    pub fn create_entry(&mut self, kind: TreeEntryKind, path: &[u8]) {
        let path = convert_to_path(path);
        self.open_file = None;
        if let Err(error) = self.try_create_entry(kind, path) {
            (self.first_error).get_or_insert_with(|| FileError::new("fetch", path, &error));
        }
    }

    fn try_create_entry(&mut self, kind: TreeEntryKind, path: &Path) -> io::Result<()> {
        let is_root = self.roots.iter().any(|root| root == path);
        let is_nested = path.file_name().is_some()
            && (path.parent()).is_some_and(|parent| self.received_directories.contains(parent));
        if !is_root && !is_nested {
            return Err(io::Error::other("it is not part of a target"));
        }
        match kind {
            TreeEntryKind::Directory => {
                // The directory of `{target}` exists already.
                if !path
                    .symlink_metadata()
                    .is_ok_and(|metadata| metadata.is_dir())
                {
                    fs::create_dir(path)?;
                }
                self.received_directories.insert(path.into());
            }
            TreeEntryKind::Symlink(link_target) => symlink(link_target, path)?,
            TreeEntryKind::File { mode } => {
                let mut options = File::options();
                let file = options
                    .write(true)
                    .create_new(true)
                    .mode(mode & 0o777)
                    .open(path)?;
                self.open_file = Some((path.into(), file));
            }
        }
        Ok(())
    }

    pub fn write_bytes(&mut self, bytes: &[u8]) {
        if let Some((path, file)) = &mut self.open_file
            && let Err(error) = file.write_all(bytes)
        {
            (self.first_error).get_or_insert_with(|| FileError::new("fetch", &*path, &error));
        }
    }

    pub fn into_error(self) -> Option<FileError> {
        self.first_error
    }
}
