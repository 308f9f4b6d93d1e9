//! Resets a slot's directory between jobs, to the files that all jobs share and those of `--setup`.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::artifacts::{FileStatus, PRIVATE_DIRECTORY_MODE, remove_tree};

/// Exceeds the timestamp granularity of every file system, so that any write changes the mtime.
const COPY_AGE: Duration = Duration::from_secs(3);

/// The entries of a slot's directory that persist between jobs, by absolute path.
#[derive(Default)]
pub struct SlotContents {
    /// The copies of shared files, with their status before any job ran.
    copies: HashMap<PathBuf, FileStatus>,
    /// What `--setup` created or modified. A directory persists with everything in it.
    setup_entries: HashSet<PathBuf>,
    /// The directories that persist, but without what jobs add to them.
    directories: HashSet<PathBuf>,
}

impl SlotContents {
    /// Copies `source` to `path`, unless that exists. With a hard link, a write would reach the
    /// jobs of other slots.
    pub fn restore_copy(&mut self, source: &Path, path: &Path) -> io::Result<()> {
        if path.symlink_metadata().is_ok() {
            return Ok(());
        }
        self.create_parent_directories(path)?;
        fs::copy(source, path)?;
        File::open(path)?.set_modified(SystemTime::now() - COPY_AGE)?;
        self.copies
            .insert(path.into(), FileStatus::from_entry(path)?);
        Ok(())
    }

    /// Records the entries under `root` as those of `--setup`, except for `job_paths`.
    pub fn record_setup_entries(&mut self, root: &Path, job_paths: &[PathBuf]) {
        for path in job_paths {
            self.insert_parent_directories(path);
        }
        let other_entries = self.list_other_entries(root).into_iter();
        (self.setup_entries).extend(other_entries.filter(|path| !job_paths.contains(path)));
    }

    /// Removes what jobs have created or modified under `root`.
    pub fn remove_job_entries(&self, root: &Path) -> io::Result<()> {
        (self.list_other_entries(root).iter()).try_for_each(|path| remove_tree(path))
    }

    fn create_parent_directories(&mut self, path: &Path) -> io::Result<()> {
        self.insert_parent_directories(path);
        path.parent().map_or(Ok(()), fs::create_dir_all)
    }

    fn insert_parent_directories(&mut self, path: &Path) {
        (self.directories).extend(path.ancestors().skip(1).map(Path::to_owned));
    }

    /// Returns the entries under `root` that do not persist.
    fn list_other_entries(&self, root: &Path) -> Vec<PathBuf> {
        let (mut pending_directories, mut other_entries) = (vec![root.to_owned()], Vec::new());
        while let Some(directory) = pending_directories.pop() {
            _ = fs::set_permissions(&directory, Permissions::from_mode(PRIVATE_DIRECTORY_MODE));
            for path in (fs::read_dir(directory).into_iter().flatten().flatten())
                .map(|entry| entry.path())
                .filter(|path| !self.setup_entries.contains(path))
            {
                match FileStatus::from_entry(&path) {
                    Ok(status) if self.copies.get(&path) == Some(&status) => {}
                    Ok(status) if status.file_type.is_dir() && self.directories.contains(&path) => {
                        pending_directories.push(path);
                    }
                    _ => other_entries.push(path),
                }
            }
        }
        other_entries
    }
}
