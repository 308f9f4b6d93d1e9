//! The scratch directory for `--send` and `--fetch`. Each slot runs its jobs in its own
//! subdirectory, so concurrent jobs can use the same file names.

use std::cell::RefCell;
use std::ffi::CString;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow};
use tempfile::TempDir;

use super::slot_contents::SlotContents;
use crate::artifacts::{
    FileError, FileTransaction, PRIVATE_DIRECTORY_MODE, make_directories_writable, remove_tree,
};
use crate::job::Slot;
use crate::process::ProcessContext;
use crate::remote::file_transfer::convert_to_path;
use crate::util::cstring_list::CStringList;
use crate::util::escape::{escape_for_terminal, format_io_error};

/// The subdirectory for the files that all jobs share. The command is resolved relative to it.
const COMMON_DIRECTORY_NAME: &str = "common";

/// A temporary directory that is removed recursively on drop.
pub struct ScratchDirectory(TempDir);

impl ScratchDirectory {
    /// Creates the directory in `parent_directory`, and changes to its common subdirectory.
    pub fn create_and_enter(parent_directory: &Path) -> Result<ScratchDirectory> {
        let create_directories = || {
            let root = tempfile::Builder::new()
                .prefix("parun-")
                .permissions(Permissions::from_mode(PRIVATE_DIRECTORY_MODE))
                .tempdir_in(parent_directory)?;
            let common_directory = root.path().join(COMMON_DIRECTORY_NAME);
            fs::create_dir(&common_directory)?;
            std::env::set_current_dir(common_directory)?;
            Ok(ScratchDirectory(root))
        };
        create_directories().map_err(|error| {
            anyhow!(
                "cannot create a scratch directory in {}: {}; specify another directory with --workdir",
                escape_for_terminal(parent_directory.as_os_str().as_bytes()),
                format_io_error(&error)
            )
        })
    }

    pub fn get_path(&self) -> &Path {
        self.0.path()
    }

    /// Moves `files` to the common subdirectory.
    pub fn store_common_files(&self, files: FileTransaction) -> Result<ScratchLayout> {
        let root = self.get_path().to_owned();
        let common_paths = files.list_paths().map(Path::to_owned).collect();
        files.commit_files(&root.join(COMMON_DIRECTORY_NAME))?;
        Ok(ScratchLayout { root, common_paths })
    }
}

impl Drop for ScratchDirectory {
    fn drop(&mut self) {
        make_directories_writable(self.get_path());
    }
}

/// The location of a scratch directory, and the relative paths of the files that all jobs share.
pub struct ScratchLayout {
    root: PathBuf,
    common_paths: Vec<PathBuf>,
}

/// The working directory of one slot. The files that its `--setup` creates persist between jobs.
pub struct SlotDirectory {
    path: PathBuf,
    layout: Arc<ScratchLayout>,
    contents: RefCell<SlotContents>,
    /// A worker persists between jobs, and so do its files.
    has_worker: bool,
}

impl SlotDirectory {
    pub fn new(layout: Arc<ScratchLayout>, slot: &Slot, has_worker: bool) -> SlotDirectory {
        let path = layout.root.join(slot.number.to_string());
        SlotDirectory {
            path,
            layout,
            contents: RefCell::default(),
            has_worker,
        }
    }

    pub fn get_path(&self) -> &Path {
        &self.path
    }

    /// Returns the inherited process context, with this directory as the working directory.
    pub fn create_process_context(&self) -> Arc<ProcessContext> {
        let path_bytes = self.path.as_os_str().as_bytes();
        let pwd_entry = [b"PWD=", path_bytes].concat();
        let env = (ProcessContext::get_inherited().env.iter())
            .filter(|entry| !entry.starts_with(b"PWD="))
            .chain([&pwd_entry[..]])
            .collect();
        Arc::new(ProcessContext {
            env,
            working_directory: CString::new(path_bytes).ok(),
        })
    }

    /// Moves `uploaded_files` into the directory, and creates the parent directories of
    /// `fetch_paths`. The returned guard removes both sets of files on drop.
    pub fn stage_job_files(
        &self,
        uploaded_files: FileTransaction,
        fetch_paths: &CStringList,
    ) -> Result<JobFilesGuard, FileError> {
        self.reset_directory()?;
        let uploaded_paths = uploaded_files.list_paths().map(|path| self.path.join(path));
        let mut guard = JobFilesGuard(uploaded_paths.collect());
        uploaded_files.commit_files(&self.path)?;
        for path in fetch_paths.iter().map(convert_to_path) {
            create_parent_directory(&self.path.join(path))
                .map_err(|error| create_store_error(path, &error))?;
            guard.0.push(self.path.join(path));
        }
        Ok(guard)
    }

    /// Keeps what `--setup` has created for all later jobs. `job_files` were staged before it ran.
    pub fn record_setup_entries(&self, job_files: &JobFilesGuard) {
        (self.contents.borrow_mut()).record_setup_entries(&self.path, &job_files.0);
    }

    /// Removes what earlier jobs have left, and restores the common files.
    fn reset_directory(&self) -> Result<(), FileError> {
        let mut contents = self.contents.borrow_mut();
        fs::create_dir_all(&self.path).map_err(|error| create_store_error(&self.path, &error))?;
        if !self.has_worker {
            (contents.remove_job_entries(&self.path))
                .map_err(|error| FileError::new("clean", &self.path, &error))?;
        }
        let common_directory = self.layout.root.join(COMMON_DIRECTORY_NAME);
        for path in &self.layout.common_paths {
            (contents.restore_copy(&common_directory.join(path), &self.path.join(path)))
                .map_err(|error| create_store_error(path, &error))?;
        }
        Ok(())
    }
}

/// The paths of a job's input and output files, which are removed on drop.
pub struct JobFilesGuard(Vec<PathBuf>);

impl Drop for JobFilesGuard {
    fn drop(&mut self) {
        for path in &self.0 {
            _ = remove_tree(path);
        }
    }
}

fn create_parent_directory(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

fn create_store_error(path: &Path, error: &io::Error) -> FileError {
    FileError::new("store", path, error)
}
