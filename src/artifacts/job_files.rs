//! The state about the files of all jobs, which their preparation and their attempts share.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_128;

use super::job_paths::{JobPath, PathRole, PathTemplates};
use super::path_registry::PathRegistry;
use super::path_resolver::PathResolver;
use super::run_files::RunFiles;
use super::targets::{FreshnessChecker, TargetTransaction, list_targets};
use crate::config::Config;
use crate::job::{Input, Job, JobNumber, JobTargets};

pub struct JobFiles {
    templates: PathTemplates,
    registry: Mutex<PathRegistry>,
    freshness_checker: FreshnessChecker,
    /// `--workdir`: a relative path would be wrong in a command.
    has_job_directory: bool,
    /// The job that registered the paths of each input, by the input's hash. `None` unless `--ctl`
    /// can repeat an input to update its targets.
    owner_numbers: Option<Mutex<HashMap<u128, JobNumber>>>,
}

impl JobFiles {
    /// Returns `None` if no job needs a check. Fails if two files of the run are the same.
    pub fn from_config(config: &Config) -> Result<Option<JobFiles>> {
        let (templates, files) = (PathTemplates::from_config(config), &config.output_files);
        if !templates.has_outputs() && !files.has_run_files() {
            return Ok(None);
        }
        let run_files = RunFiles::from_config(config)?;
        let needs_check = templates.has_outputs() || run_files.may_truncate_input();
        let may_repeat_inputs =
            config.control.is_service && templates.has_targets() && !templates.uses_job_number();
        Ok(needs_check.then(|| JobFiles {
            owner_numbers: may_repeat_inputs.then(Mutex::default),
            registry: Mutex::new(PathRegistry::new(run_files, templates.has_targets())),
            templates,
            freshness_checker: FreshnessChecker::from_config(config),
            has_job_directory: config.task.working_directory.is_some(),
        }))
    }

    pub fn get_templates(&self) -> &PathTemplates {
        &self.templates
    }

    /// See `PathRegistry::register_job`.
    pub fn register_job(&self, paths: &[JobPath], number: JobNumber, is_added: bool) -> Result<()> {
        self.registry.lock().register_job(paths, number, is_added)
    }

    /// Records that the paths of `job` are registered.
    pub fn record_owner(&self, job: &Job) {
        if let Some(numbers) = &self.owner_numbers {
            (numbers.lock().entry(hash_input(job))).or_insert(job.visible_number);
        }
    }

    /// Returns the job that registered the same paths as `job`, if `job` may write them again.
    pub fn find_owner(&self, job: &Job) -> Option<JobNumber> {
        let numbers = self.owner_numbers.as_ref()?;
        numbers.lock().get(&hash_input(job)).copied()
    }

    pub fn clear_registry(&self) {
        self.registry.lock().clear_job_paths();
    }

    /// Fails if opening the files of the run would destroy `input`.
    pub fn check_known_input(&self, input: &Input) -> Result<()> {
        self.registry.lock().get_run_files().check_input(input)
    }

    /// Fails if a later input of a stream has turned out to name the output `path`.
    pub fn ensure_output_is_not_input(&self, path: &Path) -> Result<()> {
        self.registry.lock().check_contested_path(path)
    }

    pub fn is_up_to_date(&self, paths: &[JobPath]) -> bool {
        self.templates.has_targets()
            && matches!(self.freshness_checker.find_stale_reason(paths), Ok(None))
    }

    /// Returns the real paths of the targets among `paths`, unless they are up to date.
    pub fn find_stale_targets(&self, paths: &[JobPath]) -> Result<Option<JobTargets>> {
        let stale_reason = self.freshness_checker.find_stale_reason(paths)?;
        Ok(stale_reason.map(|reason| {
            let mut targets = JobTargets {
                stale_reason: reason.to_string(),
                ..JobTargets::default()
            };
            for target in list_targets(paths) {
                targets.push_path(&target.path, self.has_job_directory);
            }
            targets
        }))
    }

    pub fn begin_target_transaction(&self, job: &Job) -> Result<TargetTransaction> {
        let paths = (self.templates).inspect_paths(job, &mut PathResolver::default());
        list_targets(&paths)
            .try_for_each(|target| self.ensure_output_is_not_input(&target.path))?;
        TargetTransaction::begin_target_transaction(paths)
    }

    /// Fails if the job that has `transaction` must not commit it.
    pub fn validate_targets(&self, transaction: &mut TargetTransaction, job: &Job) -> Result<()> {
        (transaction.list_paths()).try_for_each(|path| self.ensure_output_is_not_input(path))?;
        let mut resolver = PathResolver::default();
        let owner_number = self.find_owner(job).unwrap_or(job.visible_number);
        transaction.validate_outputs(|path| {
            let sidecar = JobPath::inspect_path(PathRole::Sidecar, path.into(), &mut resolver);
            self.register_job(&[sidecar], owner_number, false)
        })
    }
}

fn hash_input(job: &Job) -> u128 {
    xxh3_128(job.input.values.as_bytes())
}
