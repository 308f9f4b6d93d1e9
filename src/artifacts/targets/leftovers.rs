//! Finds the staging directories that killed runs have left. It lists each directory once, which is
//! faster than a lookup for each target.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::staging_directory::{
    NAME_PREFIX, StagingDirectory, compute_directory_name, has_incomplete_marker,
};
use crate::artifacts::job_paths::JobPath;
use crate::artifacts::path_resolver::PathKey;

/// The staging directories with a marker, or `None` if their parent cannot be listed.
type MarkedNames = Option<HashSet<OsString>>;

pub struct LeftoverIndex {
    removes_leftovers: bool,
    /// A job of this run can mark a target after the listing, and a later job can check that target.
    may_repeat_targets: bool,
    directories: Mutex<HashMap<PathKey, Arc<OnceLock<MarkedNames>>>>,
}

impl LeftoverIndex {
    pub fn new(removes_leftovers: bool, may_repeat_targets: bool) -> LeftoverIndex {
        LeftoverIndex {
            removes_leftovers,
            may_repeat_targets,
            directories: Mutex::default(),
        }
    }

    /// Returns whether a job began to write `target` and did not finish.
    pub fn is_incomplete(&self, target: &JobPath) -> bool {
        let directory = &target.location.directory;
        let entry = Arc::clone(self.directories.lock().entry(directory.key).or_default());
        let get_name = || compute_directory_name(&target.path);
        match entry.get_or_init(|| self.scan_directory(&directory.path)) {
            Some(names) if !self.may_repeat_targets => {
                !names.is_empty() && names.contains(&get_name())
            }
            _ => has_incomplete_marker(&directory.path.join(get_name())),
        }
    }

    fn scan_directory(&self, directory: &Path) -> MarkedNames {
        let entries = match directory.read_dir() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Some(HashSet::new()),
            result => result.ok()?,
        };
        let mut marked_names = HashSet::new();
        for entry in entries {
            let name = entry.ok()?.file_name();
            if !name.as_bytes().starts_with(NAME_PREFIX.as_bytes()) {
                continue;
            }
            let path = directory.join(&name);
            if has_incomplete_marker(&path) {
                marked_names.insert(name);
            } else if self.removes_leftovers {
                StagingDirectory::remove_if_abandoned(&path);
            }
        }
        Some(marked_names)
    }
}
