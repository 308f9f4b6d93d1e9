//! Withdraws the stored replies of a worker that wrote an unexpected line. Any of them may belong
//! to another input, because the position of that line is unknown.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;

use crate::artifacts::FileError;
use crate::job::Job;
use crate::journal::Journal;
use crate::platform::Pid;

/// The host, or `None` for this machine, and the PID of a worker.
pub type WorkerKey = (Option<Arc<str>>, Pid);

#[derive(Default)]
pub struct WorkerReplies {
    states: Mutex<HashMap<WorkerKey, WorkerState>>,
}

enum WorkerState {
    /// Holds the `--save` files of the worker's replies.
    Aligned(Vec<Box<Path>>),
    Misaligned,
}

impl WorkerReplies {
    /// Removes `path` if `worker` is misaligned already, which a remote agent can report before the
    /// coordinator has finished the worker's earlier jobs.
    pub(super) fn register_saved_file(
        &self,
        worker: WorkerKey,
        job: &Job,
        path: &Path,
    ) -> Result<(), FileError> {
        // After an in-place edit, the file is the only copy of the user's data.
        if job
            .input
            .values
            .iter()
            .any(|value| is_same_file(value, path))
        {
            return Ok(());
        }
        let mut states = self.states.lock();
        match states
            .entry(worker)
            .or_insert(WorkerState::Aligned(Vec::new()))
        {
            WorkerState::Aligned(paths) => paths.push(path.into()),
            WorkerState::Misaligned => remove_saved_file(path)?,
        }
        Ok(())
    }

    /// Revokes the journal records of `worker`, and removes its `--save` files.
    pub fn invalidate_replies(&self, worker: WorkerKey, journal: Option<&Journal>) -> Result<()> {
        let journal_result = journal.map_or(Ok(()), |journal| {
            journal.revoke_worker_records(journal.compute_worker_id(worker.0.as_deref(), worker.1))
        });
        let previous_state = self.states.lock().insert(worker, WorkerState::Misaligned);
        if let Some(WorkerState::Aligned(paths)) = previous_state {
            paths.iter().try_for_each(|path| remove_saved_file(path))?;
        }
        journal_result
    }
}

fn is_same_file(value: &[u8], path: &Path) -> bool {
    let input_path = Path::new(OsStr::from_bytes(value));
    input_path.exists() && input_path.canonicalize().ok() == path.canonicalize().ok()
}

fn remove_saved_file(path: &Path) -> Result<(), FileError> {
    // `--save` writes the target of a symbolic link.
    match path.canonicalize().and_then(std::fs::remove_file) {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
            Err(FileError::new("remove", PathBuf::from(path), &error))
        }
        _ => Ok(()),
    }
}
