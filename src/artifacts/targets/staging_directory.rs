//! The hidden directory beside a target, which holds all temporary state of its job. Its entries
//! allow a later run to recover from a SIGKILL at any step.
//!
//! | entry | meaning |
//! |---|---|
//! | `lock` | locked while the job runs; contains the host name and the target's file name |
//! | `old` | the earlier target, moved aside |
//! | `incomplete` | whatever is at the target's path may be partial |
//! | any other | the directory that contains `{target}` |

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use bstr::ByteSlice;
use xxhash_rust::xxh3::xxh3_64;

use crate::artifacts::atomic_file::run_with_parent_directory;
use crate::artifacts::file_status::FileStatus;
use crate::artifacts::tree_removal::remove_tree;

pub const NAME_PREFIX: &str = ".parun-target-";
const LOCK_NAME: &str = "lock";
const OLD_TARGET_NAME: &str = "old";
const MARKER_NAME: &str = "incomplete";

/// Another run that removes leftovers holds a lock briefly.
const LOCK_ATTEMPT_COUNT: usize = 5;
const LOCK_RETRY_DELAY: Duration = Duration::from_millis(10);

const STICKY_BIT: u32 = 0o1000;

/// Dropping it restores the earlier target, unless `mark_complete` was called or a new one exists.
pub struct StagingDirectory {
    path: PathBuf,
    target_path: PathBuf,
    _lock_file: File,
    keeps_marker: bool,
}

/// Returns the name of the staging directory of the target at `target_path`.
pub fn compute_directory_name(target_path: &Path) -> OsString {
    let hash = xxh3_64(target_path.file_name().unwrap_or_default().as_bytes());
    format!("{NAME_PREFIX}{hash:016x}").into()
}

/// Returns whether the target of the staging directory at `path` may be partial.
pub fn has_incomplete_marker(path: &Path) -> bool {
    path.join(MARKER_NAME).symlink_metadata().is_ok()
}

impl StagingDirectory {
    /// Creates the directory and its parents, and rolls back what a killed run has left in it.
    pub fn create_for_target(target_path: &Path) -> io::Result<StagingDirectory> {
        let path = target_path.with_file_name(compute_directory_name(target_path));
        for _ in 0..LOCK_ATTEMPT_COUNT {
            let is_new = run_with_parent_directory(&path, |_| match fs::create_dir(&path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
                result => result.map(|()| true),
            })?;
            let Some(lock_file) = try_lock_directory(&path)? else {
                std::thread::sleep(LOCK_RETRY_DELAY);
                continue;
            };
            let file_name = target_path.file_name().unwrap_or_default().as_bytes();
            let content = [&get_host_name()[..], b"/", file_name, b"/"].concat();
            let write_result = lock_file.write_all_at(&content, 0);
            let directory = StagingDirectory::new(path, target_path.to_owned(), lock_file);
            write_result?;
            if !is_new {
                directory.roll_back()?;
            }
            return Ok(directory);
        }
        Err(io::Error::other("another parun process is writing it"))
    }

    /// Removes the directory at `path` if a run on this host has abandoned it. A lock may be
    /// invisible to other hosts. A partial target stays marked until its own job runs, because the
    /// user can have replaced it since.
    pub fn remove_if_abandoned(path: &Path) {
        let Ok(Some(lock_file)) = try_lock_directory(path) else {
            return;
        };
        let content = fs::read(path.join(LOCK_NAME)).unwrap_or_default();
        let file_name = match Vec::from_iter(content.split_str("/"))[..] {
            _ if has_incomplete_marker(path) => return,
            [host_name, file_name, _, ..] if host_name == get_host_name() => file_name,
            // The run was killed before or after it used the directory.
            [[]] => return remove_empty_directory(path),
            _ => return,
        };
        let target_path = path.with_file_name(OsStr::from_bytes(file_name));
        drop(StagingDirectory::new(
            path.to_owned(),
            target_path,
            lock_file,
        ));
    }

    fn new(path: PathBuf, target_path: PathBuf, lock_file: File) -> StagingDirectory {
        StagingDirectory {
            path,
            target_path,
            _lock_file: lock_file,
            keeps_marker: false,
        }
    }

    /// Creates the directory for `{target}`. Its name is random, so that a process that survives
    /// from an earlier attempt cannot write to it.
    pub fn create_work_directory(&self) -> io::Result<PathBuf> {
        let mut builder = tempfile::Builder::new();
        let directory = builder.prefix("new-").tempdir_in(&self.path)?.keep();
        Ok(self.path.join(directory.file_name().unwrap_or_default()))
    }

    pub fn get_old_target_path(&self) -> PathBuf {
        self.path.join(OLD_TARGET_NAME)
    }

    pub fn rename_target_to_backup(&self) -> io::Result<()> {
        match fs::rename(&self.target_path, self.get_old_target_path()) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            result => result,
        }
    }

    /// Must follow `rename_target_to_backup`: a rollback removes whatever is at the target's path.
    pub fn mark_incomplete(&self) -> io::Result<()> {
        File::create(self.path.join(MARKER_NAME)).map(drop)
    }

    /// Leaves the target marked as incomplete after the drop.
    pub fn keep_marker(&mut self) {
        self.keeps_marker = self.mark_incomplete().is_ok();
    }

    pub fn mark_complete(&self) -> io::Result<()> {
        remove_tree(&self.path.join(MARKER_NAME))
    }

    /// Removes a partial target, restores the earlier one unless it was replaced, and empties the
    /// directory. It can be repeated after an interruption at any step.
    fn roll_back(&self) -> io::Result<()> {
        if has_incomplete_marker(&self.path) {
            remove_tree(&self.target_path)?;
            self.mark_complete()?;
        }
        let old_path = self.get_old_target_path();
        if old_path.symlink_metadata().is_ok() {
            match self.target_path.symlink_metadata() {
                // The rename prevents the restoration of a partly removed directory.
                Ok(_) => fs::rename(&old_path, self.create_work_directory()?.join("discarded"))?,
                Err(_) => fs::rename(&old_path, &self.target_path)?,
            }
        }
        for entry in fs::read_dir(&self.path)? {
            let entry = entry?;
            if entry.file_name() != LOCK_NAME {
                remove_tree(&entry.path())?;
            }
        }
        Ok(())
    }
}

impl Drop for StagingDirectory {
    fn drop(&mut self) {
        if !self.keeps_marker && self.roll_back().is_ok() {
            remove_empty_directory(&self.path);
        }
    }
}

fn remove_empty_directory(path: &Path) {
    _ = fs::remove_file(path.join(LOCK_NAME));
    _ = fs::remove_dir(path);
}

fn get_host_name() -> Vec<u8> {
    rustix::system::uname().nodename().to_bytes().to_vec()
}

/// Returns the locked file, or `None` if another process holds the lock or has removed `path`.
fn try_lock_directory(path: &Path) -> io::Result<Option<File>> {
    let lock_path = path.join(LOCK_NAME);
    let mut options = File::options();
    options.create(true).write(true).truncate(false);
    let lock_file = match check_ownership(path).and_then(|()| options.open(&lock_path)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        result => result?,
    };
    // Any other error means that the file system has no locks.
    if let Err(TryLockError::WouldBlock) = lock_file.try_lock() {
        return Ok(None);
    }
    let locked_id = FileStatus::from(rustix::fs::fstat(&lock_file)?).id;
    let is_linked = FileStatus::from_entry(&lock_path).is_ok_and(|status| status.id == locked_id);
    Ok(is_linked.then_some(lock_file))
}

/// In a directory such as `/tmp`, another user could create `path` to have files moved or removed.
fn check_ownership(path: &Path) -> io::Result<()> {
    let metadata = path.symlink_metadata()?;
    let is_foreign = metadata.uid() != rustix::process::geteuid().as_raw()
        && path.with_file_name(".").metadata()?.mode() & STICKY_BIT != 0;
    match metadata.is_dir() && !is_foreign {
        true => Ok(()),
        false => Err(io::Error::other(format!(
            "{} is not a directory of this user",
            path.file_name().unwrap_or_default().display()
        ))),
    }
}
