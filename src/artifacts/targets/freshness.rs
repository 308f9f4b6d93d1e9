//! Determines whether a job's targets are up to date, by comparing mtimes.

use std::fmt;

use anyhow::{Result, bail, ensure};

use super::leftovers::LeftoverIndex;
use crate::artifacts::file_status::FileStatus;
use crate::artifacts::job_paths::{JobPath, PathRole};
use crate::config::Config;
use crate::util::escape::escape_path;

pub enum StaleReason<'a> {
    Forced,
    Missing(&'a JobPath),
    Incomplete(&'a JobPath),
    /// A target, and the source that is newer.
    Older(&'a JobPath, &'a JobPath),
}

impl fmt::Display for StaleReason<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let format_path = |path: &JobPath| escape_path(&path.path);
        formatter.write_str(&match *self {
            StaleReason::Forced => "--force is specified".to_owned(),
            StaleReason::Missing(target) => format!("{} does not exist", format_path(target)),
            StaleReason::Incomplete(target) => {
                format!("an earlier run did not finish {}", format_path(target))
            }
            StaleReason::Older(target, source) => {
                format!(
                    "{} is older than {}",
                    format_path(target),
                    format_path(source)
                )
            }
        })
    }
}

pub struct FreshnessChecker {
    is_forced: bool,
    leftovers: LeftoverIndex,
}

impl FreshnessChecker {
    /// Except in a dry run, the checker also removes the temporary files of killed runs from the
    /// directories of the targets.
    pub fn from_config(config: &Config) -> FreshnessChecker {
        FreshnessChecker {
            is_forced: config.output_files.targets.is_forced,
            leftovers: LeftoverIndex::new(!config.dry_run, config.control.is_service),
        }
    }

    /// Returns `None` if the job with these `paths` is up to date. Fails if the job cannot run.
    pub fn find_stale_reason<'a>(&self, paths: &'a [JobPath]) -> Result<Option<StaleReason<'a>>> {
        let is_missing_dependency =
            |path: &&JobPath| path.role == PathRole::Dependency && path.status.is_none();
        if let Some(dependency) = paths.iter().find(is_missing_dependency) {
            let path = escape_path(&dependency.path);
            bail!("the --depends file {path} does not exist");
        }
        let newest_source = list_sources(paths).max_by_key(|(_, status)| status.mtime);
        let mut reason = self.is_forced.then_some(StaleReason::Forced);
        for target in list_targets(paths) {
            ensure!(
                target.path.file_name().is_some()
                    && target.status.is_none_or(|status| status.is_replaceable()),
                "the --target '{}' is not the name of a file or a directory",
                escape_path(&target.path)
            );
            let is_incomplete = self.leftovers.is_incomplete(target);
            reason = reason.or(match (target.status, newest_source) {
                _ if is_incomplete => Some(StaleReason::Incomplete(target)),
                (None, _) => Some(StaleReason::Missing(target)),
                (Some(status), Some((source, source_status))) => (status.mtime
                    < source_status.mtime)
                    .then_some(StaleReason::Older(target, source)),
                (Some(_), None) => None,
            });
        }
        Ok(reason)
    }
}

pub fn list_targets(paths: &[JobPath]) -> impl Iterator<Item = &JobPath> {
    paths.iter().filter(|path| path.role == PathRole::Target)
}

/// Returns the existing inputs and dependencies. It omits a directory that contains a target,
/// because writing the target changes its mtime.
pub fn list_sources(paths: &[JobPath]) -> impl Iterator<Item = (&JobPath, FileStatus)> {
    let contains_target = |source: &JobPath| {
        list_targets(paths).any(|target| {
            (target.location.directory.list_ancestor_keys()).any(|key| key == source.location.key)
        })
    };
    (paths.iter())
        .filter(|path| matches!(path.role, PathRole::Input | PathRole::Dependency))
        .filter_map(|path| Some((path, path.status?)))
        .filter(move |(source, status)| {
            status.file_type.is_file() || (status.file_type.is_dir() && !contains_target(source))
        })
}
