//! Resolves `Task::working_directory` for one job. Every launcher starts its job in the result.

use std::ffi::{CString, OsString};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};
use rustix::io::Errno;

use crate::config::Task;
use crate::event::Exit;
use crate::job::{Job, Slot};
use crate::process::ProcessContext;
use crate::util::escape::{escape_for_terminal, format_io_error};

/// Returns the absolute path of the directory of `job`, or `None` if the job runs in that of
/// `context`. A directory that cannot be entered fails only this job.
pub fn resolve_job_directory(
    task: &Task,
    job: &Job,
    slot: &Slot,
    context: &ProcessContext,
) -> Result<Option<CString>, Exit> {
    let Some(template) = &task.working_directory else {
        return Ok(None);
    };
    let mut path_bytes = Vec::new();
    template.write_expansion(job, slot, &mut path_bytes);
    let path = PathBuf::from(OsString::from_vec(path_bytes));
    let base_directory = context.get_working_directory().unwrap_or(Path::new("."));
    if task.creates_working_directory {
        // `canonicalize_directory` reports a failure.
        _ = std::fs::create_dir_all(base_directory.join(&path));
    }
    let directory = canonicalize_directory(base_directory, &path).map_err(|error| {
        Exit::Failed(format!(
            "cannot enter the --workdir '{}': {}",
            escape_for_terminal(path.as_os_str().as_encoded_bytes()),
            format_io_error(&error)
        ))
    })?;
    Ok(Some(directory))
}

fn canonicalize_directory(base_directory: &Path, path: &Path) -> io::Result<CString> {
    // An empty column must not select `base_directory`.
    if path.as_os_str().is_empty() {
        return Err(Errno::NOENT.into());
    }
    let directory = base_directory.join(path).canonicalize()?;
    // The trailing `.` makes this fail for an executable file.
    access(directory.join("."), Access::EXEC_OK)?;
    Ok(CString::new(directory.into_os_string().into_vec())?)
}
