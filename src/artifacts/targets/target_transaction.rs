//! The targets of one attempt: prepares their paths, and publishes them only after a success.

use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Result, bail, ensure};

use super::freshness::{list_sources, list_targets};
use super::sidecars::{Sidecar, list_sidecars};
use super::staging_directory::StagingDirectory;
use crate::artifacts::file_error::FileError;
use crate::artifacts::file_status::{FileStatus, set_mtime};
use crate::artifacts::job_paths::{JobPath, PathRole};
use crate::job::JobTargets;
use crate::util::escape::escape_path;

/// How much older than its input a stale target is made. FAT rounds an mtime to 2 seconds.
const STALE_AGE_NANOSECONDS: i128 = 2_000_000_000;

/// Dropping it without a commit restores the earlier targets, and removes all temporary files.
pub struct TargetTransaction {
    /// The paths of the job, with their status before it started.
    job_paths: Vec<JobPath>,
    targets: Vec<PendingTarget>,
    /// Set by `validate_outputs`.
    sidecars: Vec<Sidecar>,
}

struct PendingTarget {
    path: PathBuf,
    initial_status: Option<FileStatus>,
    staging: StagingDirectory,
    /// The command writes `path` itself, and not `{target}`.
    is_in_place: bool,
    /// `--save` writes `path`, after `validate_outputs`.
    is_saved: bool,
    /// The directory for `{target}`, which the targets of one directory share. `None` if the command
    /// has `{target}` for none of them.
    work_directory: Option<PathBuf>,
}

impl TargetTransaction {
    pub fn begin_target_transaction(job_paths: Vec<JobPath>) -> Result<TargetTransaction> {
        let mut targets = Vec::<PendingTarget>::new();
        for target in list_targets(&job_paths) {
            let is_saved = (job_paths.iter()).any(|path| {
                path.role == PathRole::Save && path.location.key == target.location.key
            });
            let pending_target = PendingTarget::begin_target(target, is_saved);
            targets.push(pending_target.map_err(create_error_mapper(&target.path))?);
        }
        for index in 0..targets.len() {
            let target = &targets[index];
            if target.is_in_place || target.work_directory.is_some() {
                continue;
            }
            let path = target.path.clone();
            let work_directory = target.staging.create_work_directory();
            let work_directory = work_directory.map_err(create_error_mapper(&path))?;
            for sibling in targets
                .iter_mut()
                .filter(|other| other.path.parent() == path.parent())
            {
                sibling.work_directory = Some(work_directory.clone());
            }
        }
        Ok(TargetTransaction {
            job_paths,
            targets,
            sidecars: Vec::new(),
        })
    }

    /// Returns the paths for the command. With `is_absolute`, `{target}` is valid in any directory.
    pub fn create_job_targets(&self, is_absolute: bool) -> JobTargets {
        let (mut job_targets, mut output_roots) = (JobTargets::default(), Vec::new());
        for target in &self.targets {
            let staged_path = target.get_staged_path().filter(|_| !target.is_in_place);
            job_targets.push_path(staged_path.as_ref().unwrap_or(&target.path), is_absolute);
            job_targets
                .real_paths
                .push(target.path.as_os_str().as_bytes());
            output_roots.extend(&target.work_directory);
            output_roots.extend((target.is_in_place && !target.is_saved).then_some(&target.path));
        }
        output_roots.sort();
        output_roots.dedup();
        JobTargets {
            output_roots: (output_roots.iter().map(|path| path.as_os_str().as_bytes())).collect(),
            ..job_targets
        }
    }

    pub fn list_paths(&self) -> impl Iterator<Item = &Path> {
        self.targets.iter().map(|target| &*target.path)
    }

    /// Fails if a target is missing, or if the commit would destroy other data. `register_sidecar`
    /// receives the destination of each other file that the job wrote beside `{target}`.
    pub fn validate_outputs(
        &mut self,
        mut register_sidecar: impl FnMut(&Path) -> Result<()>,
    ) -> Result<()> {
        for target in self.targets.iter().filter(|target| !target.is_saved) {
            target.validate_output()?;
        }
        let staged_paths = Vec::from_iter(
            self.targets
                .iter()
                .filter_map(PendingTarget::get_staged_path),
        );
        let mut work_directories = Vec::new();
        for target in &self.targets {
            let Some(work_directory) = target.work_directory.as_ref() else {
                continue;
            };
            if work_directories.contains(&work_directory) {
                continue;
            }
            work_directories.push(work_directory);
            let directory = target.path.parent().unwrap_or(Path::new(""));
            let sidecars = list_sidecars(work_directory, directory, &staged_paths);
            (self.sidecars).extend(sidecars.map_err(create_error_mapper(&target.path))?);
        }
        for sidecar in self.sidecars.iter().filter(|sidecar| !sidecar.is_directory) {
            register_sidecar(&sidecar.destination)?;
            // An existing file can be that of a job that is up to date, and is not in the registry.
            let may_replace = |target: &PendingTarget| {
                target.initial_status.is_some() || sidecar.is_named_after(&target.path)
            };
            ensure!(
                sidecar.destination.symlink_metadata().is_err()
                    || self.targets.iter().any(may_replace),
                "the job wrote {} beside its target, but that file exists and can belong to another \
                 job; remove it, or specify a separate directory for each target",
                escape_path(&sidecar.destination)
            );
        }
        Ok(())
    }

    /// Must follow `validate_outputs`. Each move is atomic; the set of moves is not. The targets
    /// move last, so that a job is stale until all of its files are at their final paths.
    pub fn commit_targets(mut self) -> Result<()> {
        for sidecar in &self.sidecars {
            (sidecar.rename_to_target()).map_err(create_error_mapper(&sidecar.destination))?;
        }
        let (mut newest_mtime, mut has_changed_source) = (None, false);
        for (source, initial_status) in list_sources(&self.job_paths) {
            // A command such as gzip removes its input.
            if let Ok(status) = FileStatus::from_path(&source.path) {
                newest_mtime = newest_mtime.max(Some(status.mtime));
                has_changed_source |= status.is_modified_since(&initial_status);
            }
        }
        for target in &mut self.targets {
            let result = target.commit_target(newest_mtime, has_changed_source);
            result.map_err(create_error_mapper(&target.path))?;
        }
        Ok(())
    }
}

impl PendingTarget {
    fn begin_target(target: &JobPath, is_saved: bool) -> io::Result<PendingTarget> {
        let staging = StagingDirectory::create_for_target(&target.path)?;
        // A rollback has changed the status if an earlier run was killed.
        let initial_status = FileStatus::from_entry(&target.path).ok();
        if target.is_in_place {
            staging.rename_target_to_backup()?;
            staging.mark_incomplete()?;
        }
        Ok(PendingTarget {
            path: target.path.clone(),
            initial_status,
            staging,
            is_in_place: target.is_in_place,
            is_saved,
            work_directory: None,
        })
    }

    fn get_staged_path(&self) -> Option<PathBuf> {
        Some(self.work_directory.as_ref()?.join(self.path.file_name()?))
    }

    /// Returns the path and the status of what the job wrote. A target without its own placeholder
    /// can appear beside `{target}`, as an index does.
    fn find_output(&self) -> Option<(PathBuf, FileStatus)> {
        let real_path = self.is_in_place.then(|| self.path.clone());
        self.get_staged_path()
            .into_iter()
            .chain(real_path)
            .find_map(|path| {
                let status = FileStatus::from_entry(&path).or_else(|_| {
                    // Opening the directory makes NFS revalidate it, after another host wrote to it.
                    _ = File::open(path.with_file_name("."));
                    FileStatus::from_entry(&path)
                });
                Some((path, status.ok()?))
            })
    }

    fn validate_output(&self) -> Result<()> {
        let path = escape_path(&self.path);
        let Some((_, status)) = self.find_output() else {
            match self.is_in_place {
                true => bail!("the job did not create its target {path}"),
                false => bail!("the job did not create its target {path} at the path {{target}}"),
            }
        };
        let old_path = match self.is_in_place {
            true => &self.staging.get_old_target_path(),
            false => &self.path,
        };
        let was_directory = self
            .initial_status
            .is_some_and(|status| status.file_type.is_dir());
        ensure!(
            status.file_type.is_dir()
                || !was_directory
                || old_path
                    .read_dir()
                    .is_ok_and(|mut entries| entries.next().is_none()),
            "the job created a file, but its target {path} is a directory that is not empty; \
             add a file name to --target"
        );
        Ok(())
    }

    /// `source_mtime` is that of the newest input or dependency.
    fn commit_target(&mut self, source_mtime: Option<i128>, is_stale: bool) -> io::Result<()> {
        let (output_path, status) = self.find_output().ok_or(io::ErrorKind::NotFound)?;
        match source_mtime {
            Some(mtime) if is_stale => set_mtime(&output_path, mtime - STALE_AGE_NANOSECONDS)?,
            Some(mtime) if status.mtime < mtime => {
                let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
                set_mtime(&output_path, mtime.max(now.as_nanos() as i128))?;
            }
            _ => {}
        }
        if output_path != self.path {
            // A rename replaces only a file with a file.
            let was_directory = self
                .initial_status
                .is_some_and(|status| status.file_type.is_dir());
            if !self.is_in_place && (status.file_type.is_dir() || was_directory) {
                self.staging.rename_target_to_backup()?;
            }
            fs::rename(&output_path, &self.path)?;
        }
        self.initial_status = FileStatus::from_entry(&self.path).ok();
        self.staging.mark_complete()
    }
}

impl Drop for PendingTarget {
    fn drop(&mut self) {
        // A failed command that has `{target}` can have written the real path too.
        if !self.is_in_place
            && let Ok(status) = FileStatus::from_entry(&self.path)
            && (self.initial_status).is_none_or(|initial| status.is_modified_since(&initial))
        {
            self.staging.keep_marker();
        }
    }
}

fn create_error_mapper(path: &Path) -> impl FnOnce(io::Error) -> FileError {
    move |error| FileError::new("write", path, &error)
}
