//! Resolves the `--send` and `--fetch` templates to paths. Every path on the coordinator comes from
//! these templates, never from an agent.

use std::path::Component;
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};

use super::file_transfer::{convert_to_path, open_regular_file};
use crate::artifacts::FileError;
use crate::config::{Command, RemoteConfig, Task, Template, TemplatePart};
use crate::exec::get_literal_program_name;
use crate::job::{Job, JobTargets, Slot};
use crate::process::Program;
use crate::util::cstring_list::CStringList;
use crate::util::escape::escape_for_terminal;

pub struct TransferPlan {
    common_paths: CStringList,
    per_job_send_templates: Vec<Template>,
    fetch_templates: Vec<Template>,
    uses_scratch_directory: bool,
}

impl TransferPlan {
    /// Fails if a template is invalid, or a file that all jobs share cannot be opened.
    pub fn new(remote: &RemoteConfig, task: &Task) -> Result<TransferPlan> {
        let mut templates = remote.send.iter().chain(&remote.fetch);
        ensure!(
            !templates.any(|template| template.0.contains(&TemplatePart::Slot)),
            "--send and --fetch cannot use {{%}}, since a job is sent before it has a slot; \
             use {{#}}"
        );
        let literal_paths = remote.send.iter().filter_map(Template::as_literal);
        let executable = match remote.uses_scratch_directory() {
            true => find_local_executable(task),
            false => None,
        };
        let common_paths: CStringList = literal_paths.chain(executable).collect();
        for path in common_paths.iter() {
            validate_path(path)?;
            let path = convert_to_path(path);
            open_regular_file(path).map_err(|error| FileError::new("send", path, &error))?;
        }
        let has_placeholder = |template: &&Template| template.as_literal().is_none();
        Ok(TransferPlan {
            common_paths,
            per_job_send_templates: remote
                .send
                .iter()
                .filter(has_placeholder)
                .cloned()
                .collect(),
            fetch_templates: remote.fetch.clone(),
            uses_scratch_directory: remote.uses_scratch_directory(),
        })
    }

    /// Returns the files that all jobs share, which are sent to each host once.
    pub fn get_common_paths(&self) -> &CStringList {
        &self.common_paths
    }

    pub fn has_per_job_files(&self) -> bool {
        !self.per_job_send_templates.is_empty()
    }

    pub fn expand_send_paths(&self, job: &Job) -> Result<CStringList> {
        expand_paths(&self.per_job_send_templates, job)
    }

    /// Omits the targets of `job`, which are fetched as trees.
    pub fn expand_fetch_paths(&self, job: &Job) -> Result<CStringList> {
        let paths = expand_paths(&self.fetch_templates, job)?;
        Ok(match &job.targets {
            Some(targets) => (paths.iter())
                .filter(|path| !targets.is_target_path(convert_to_path(path)))
                .collect(),
            None => paths,
        })
    }

    /// Returns the targets for an agent. It has nothing to send if it shares the directory.
    pub fn select_targets(&self, job: &Job) -> Result<Option<Arc<JobTargets>>> {
        let Some(targets) = &job.targets else {
            return Ok(None);
        };
        let mut output_roots = CStringList::default();
        if self.uses_scratch_directory {
            for path in targets.real_paths.iter() {
                validate_path(path).map_err(|_| {
                    let path = escape_for_terminal(path);
                    anyhow!(
                        "cannot fetch the --target '{path}': must be relative and contain no '..'"
                    )
                })?;
            }
            output_roots = targets.output_roots.clone();
        }
        Ok(Some(Arc::new(JobTargets {
            paths: targets.paths.clone(),
            output_roots,
            ..JobTargets::default()
        })))
    }
}

/// Returns the command's executable if it is under the working directory. A scratch directory would
/// not contain it unless it is sent.
fn find_local_executable(task: &Task) -> Option<&[u8]> {
    let Command::Program(argv) = &task.command else {
        return None;
    };
    let name = get_literal_program_name(argv)?;
    let program = Program::find_executable(name, None, None).ok()?;
    let path = program.get_argv_prefix().iter().last()?;
    (path.contains(&b'/') && validate_path(path).is_ok()).then_some(name)
}

fn expand_paths(templates: &[Template], job: &Job) -> Result<CStringList> {
    let mut paths = CStringList::default();
    for template in templates {
        template.push_expanded_words(job, &Slot::new(1, &[]), &mut paths);
    }
    paths.iter().try_for_each(validate_path)?;
    Ok(paths)
}

/// Fails unless `path_bytes` names a file inside a scratch directory.
fn validate_path(path_bytes: &[u8]) -> Result<()> {
    let path = convert_to_path(path_bytes);
    let is_allowed = |component| matches!(component, Component::Normal(_) | Component::CurDir);
    ensure!(
        path.components().all(is_allowed) && path.file_name().is_some(),
        "invalid --send or --fetch path '{}': must be relative and contain no '..'",
        escape_for_terminal(path_bytes)
    );
    Ok(())
}
