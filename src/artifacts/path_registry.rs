//! Records which job reads or writes each path, and detects an output that would overwrite another
//! output, an input or a file of the run.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Error, Result, anyhow, bail, ensure};

use super::job_paths::{JobPath, PathRole};
use super::path_map::PathMap;
use super::path_resolver::{PathKey, PathResolver, follow_symlinks};
use super::run_files::RunFiles;
use crate::job::JobNumber;
use crate::util::escape::escape_path;

/// The first use of a path, or its use as an output.
#[derive(Clone, Copy)]
struct PathUse {
    /// Saturates.
    job_number: u32,
    role: PathRole,
    /// The file existed before the job was submitted.
    is_preexisting: bool,
}

impl PathUse {
    fn new(path: &JobPath, job_number: JobNumber) -> PathUse {
        PathUse {
            job_number: job_number.0.try_into().unwrap_or(u32::MAX),
            role: path.role,
            is_preexisting: path.status.is_some(),
        }
    }

    fn format_description(&self) -> String {
        format!(
            "the {} of job {}",
            self.role.get_description(),
            self.job_number
        )
    }
}

pub struct PathRegistry {
    run_files: RunFiles,
    uses: PathMap<PathUse>,
    /// Each ancestor of a registered path, with the first use under it. `None` without `--target`,
    /// because only a target can replace a directory.
    directories: Option<PathMap<PathUse>>,
    /// The outputs that a later input of a stream turned out to name. Their jobs were submitted
    /// before the conflict was known, and must not write them.
    contested_keys: HashSet<PathKey>,
}

impl PathRegistry {
    pub fn new(run_files: RunFiles, has_targets: bool) -> PathRegistry {
        PathRegistry {
            run_files,
            uses: PathMap::default(),
            directories: has_targets.then(PathMap::default),
            contested_keys: HashSet::new(),
        }
    }

    pub fn get_run_files(&self) -> &RunFiles {
        &self.run_files
    }

    pub fn clear_job_paths(&mut self) {
        self.uses.clear();
        self.directories.iter_mut().for_each(PathMap::clear);
    }

    /// Registers the `paths` of one job, and fails at a conflict. `may_read_outputs` is true for a
    /// job from `parun_add`, whose input can be an earlier job's result on purpose.
    pub fn register_job(
        &mut self,
        paths: &[JobPath],
        job_number: JobNumber,
        may_read_outputs: bool,
    ) -> Result<()> {
        let paths = || paths.iter().filter(|path| is_data_file(path));
        let outputs = || paths().filter(|path| path.role.is_output());
        let inputs = || paths().filter(|path| !path.role.is_output());
        let result = (paths().try_for_each(|path| self.register_ancestors(path, job_number)))
            .and_then(|()| match may_read_outputs {
                true => Ok(()),
                false => inputs().try_for_each(|input| self.check_input(input)),
            })
            .and_then(|()| check_own_paths(paths()))
            .and_then(|()| outputs().try_for_each(|output| self.check_output(output, job_number)));
        // The inputs of a rejected job are protected too.
        for input in inputs() {
            (self.uses.entry(input.location.key)).or_insert(PathUse::new(input, job_number));
        }
        for output in outputs().filter(|_| result.is_ok()) {
            (self.uses.entry(output.location.key)).insert_entry(PathUse::new(output, job_number));
        }
        result
    }

    /// Fails if a later input names the output `path`, or a file under it.
    pub fn check_contested_path(&self, path: &Path) -> Result<()> {
        let is_contested = |path: &Path| {
            (self.contested_keys).contains(&PathResolver::default().locate_entry(path).key)
        };
        ensure!(
            self.contested_keys.is_empty()
                || !(is_contested(path) || is_contested(&follow_symlinks(path))),
            "cannot write {}: it is an input of a later job; specify another path",
            escape_path(path)
        );
        Ok(())
    }

    /// Fails if `path` is under the target of an earlier job.
    fn register_ancestors(&mut self, path: &JobPath, job_number: JobNumber) -> Result<()> {
        let directory = &path.location.directory;
        let Some(directories) = &mut self.directories else {
            return Ok(());
        };
        if directories.contains_key(&directory.key) {
            return Ok(());
        }
        for key in directory.list_ancestor_keys() {
            if let Some(target) = self.uses.get(&key)
                && target.role == PathRole::Target
            {
                self.contested_keys
                    .extend((!path.role.is_output()).then_some(key));
                bail!(
                    "the {} {} is inside {}, which would replace it; specify another path",
                    path.role.get_description(),
                    escape_path(&path.path),
                    target.format_description()
                );
            }
        }
        for key in directory.list_ancestor_keys() {
            directories
                .entry(key)
                .or_insert(PathUse::new(path, job_number));
        }
        Ok(())
    }

    fn check_input(&mut self, input: &JobPath) -> Result<()> {
        if let Some(output) = self.uses.get(&input.location.key)
            && output.role.is_output()
            && (output.is_preexisting || output.role == PathRole::Target)
        {
            self.contested_keys.insert(input.location.key);
            bail!(
                "the {} {} is also {}, which would overwrite it; write the results to another \
                 directory",
                input.role.get_description(),
                escape_path(&input.path),
                output.format_description()
            );
        }
        Ok(())
    }

    fn check_output(&self, output: &JobPath, job_number: JobNumber) -> Result<()> {
        if let Some(description) = self.run_files.find_overwritten_file(output) {
            return Err(create_overwrite_error(output, description));
        }
        let key = output.location.key;
        if output.role == PathRole::Target
            && let Some(nested_use) = self.directories.as_ref().and_then(|uses| uses.get(&key))
        {
            let description = format!(
                "a directory that contains {}",
                nested_use.format_description()
            );
            return Err(create_overwrite_error(output, &description));
        }
        let Some(earlier_use) = self.uses.get(&key) else {
            return Ok(());
        };
        if !earlier_use.role.is_output() {
            return Err(create_overwrite_error(
                output,
                &earlier_use.format_description(),
            ));
        }
        let fix = match output.role {
            // A retry writes the same files again.
            PathRole::Sidecar
                if earlier_use.role == PathRole::Sidecar
                    && u64::from(earlier_use.job_number) == job_number.0 =>
            {
                return Ok(());
            }
            PathRole::Sidecar => "specify a separate directory for each --target",
            _ if output.is_constant => "add a placeholder to the path, such as {/} or {#}",
            PathRole::Target => "use more of the input in the template",
            _ => "use more of the input in the template, or {#}",
        };
        let (path, job_number) = (escape_path(&output.path), earlier_use.job_number);
        bail!("{path} is already the file of job {job_number}; {fix}")
    }
}

/// Returns false for a device such as `/dev/null`, or a FIFO, which many jobs can share.
fn is_data_file(path: &JobPath) -> bool {
    path.status.is_none_or(|status| status.is_replaceable())
}

/// Fails if an output of a job is one of its other `paths`.
fn check_own_paths<'a>(paths: impl Iterator<Item = &'a JobPath>) -> Result<()> {
    // The sort is stable, so a target precedes any other output with the same key.
    let mut paths = Vec::from_iter(paths);
    paths.sort_by_key(|path| (path.location.key, path.role.is_output()));
    for [earlier, later] in paths.array_windows() {
        if earlier.location.key != later.location.key || !later.role.is_output() {
            continue;
        }
        let description = earlier.role.get_description();
        let is_allowed = match (earlier.role, later.role) {
            (PathRole::Target, PathRole::Save) => earlier.is_in_place,
            (PathRole::Target | PathRole::Fetch, PathRole::Fetch) => true,
            (PathRole::Input | PathRole::Send, PathRole::Save | PathRole::Fetch) => {
                later.is_in_place
            }
            _ => false,
        };
        if !is_allowed && !earlier.role.is_output() {
            return Err(create_overwrite_error(
                later,
                &format!("the job's {description}"),
            ));
        }
        ensure!(
            is_allowed,
            "{} is both the {description} and the {}; change one of them",
            escape_path(&later.path),
            later.role.get_description()
        );
    }
    Ok(())
}

fn create_overwrite_error(output: &JobPath, file_description: &str) -> Error {
    let hint = match output.role {
        PathRole::Save => ", or --save {} to edit each input in place",
        _ => "",
    };
    anyhow!(
        "the {} {} would overwrite {file_description}; specify another path{hint}",
        output.role.get_description(),
        escape_path(&output.path)
    )
}
