//! Adapts the paths of a job's targets to this host.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};

use crate::job::{Job, JobTargets};
use crate::remote::file_transfer::convert_to_path;
use crate::util::escape::escape_path;

/// Makes each `{target}` of `job` absolute. `slot_directory` is `None` without a scratch directory;
/// the coordinator must then have created the directories on a shared file system.
pub fn resolve_target_paths(job: &mut Job, slot_directory: Option<&Path>) -> Result<()> {
    let Some(targets) = &job.targets else {
        return Ok(());
    };
    let mut resolved_targets = JobTargets::default();
    for relative_path in targets.paths.iter().map(convert_to_path) {
        let path = slot_directory.unwrap_or(Path::new(".")).join(relative_path);
        ensure!(
            path.parent().is_some_and(Path::is_dir),
            "the directory of {} is not shared with this host; to fetch the target, specify \
             --fetch {{target}}",
            escape_path(relative_path)
        );
        resolved_targets.push_path(&path, true);
    }
    job.targets = Some(Arc::new(resolved_targets));
    Ok(())
}
