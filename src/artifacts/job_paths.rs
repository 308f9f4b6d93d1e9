//! Expands the paths that a job reads and writes, and reads their status.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use super::file_status::FileStatus;
use super::path_resolver::{EntryLocation, PathResolver, follow_symlinks};
use crate::config::{Config, Field, PathOperation, Template, TemplatePart};
use crate::job::{Job, JobTargets, Slot};
use crate::util::cstring_list::CStringList;

/// A longer value cannot name a file.
const MAX_PATH_BYTES: usize = libc::PATH_MAX as usize;

/// A job's path must not depend on its slot.
static PLACEHOLDER_SLOT: LazyLock<Slot> = LazyLock::new(|| Slot::new(1, &[]));

/// `template` cannot contain `{%}`.
pub fn expand_output_path(template: &Template, job: &Job) -> PathBuf {
    let mut path = Vec::with_capacity(64);
    template.write_expansion(job, &PLACEHOLDER_SLOT, &mut path);
    OsString::from_vec(path).into()
}

/// How a job uses a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathRole {
    Input,
    Dependency,
    Send,
    WorkingDirectory,
    Target,
    /// A file that the job wrote beside `{target}`.
    Sidecar,
    Save,
    Log,
    Fetch,
}

impl PathRole {
    pub fn is_output(self) -> bool {
        use PathRole::*;
        !matches!(self, Input | Dependency | Send | WorkingDirectory)
    }

    pub fn get_description(self) -> &'static str {
        match self {
            PathRole::Input => "input",
            PathRole::Dependency => "--depends file",
            PathRole::Send => "--send file",
            PathRole::WorkingDirectory => "--workdir",
            PathRole::Target => "--target",
            PathRole::Sidecar => "undeclared output",
            PathRole::Save => "--save file",
            PathRole::Log => "--log file",
            PathRole::Fetch => "--fetch file",
        }
    }
}

pub struct JobPath {
    pub role: PathRole,
    /// As written on the command line.
    pub path: PathBuf,
    pub location: EntryLocation,
    /// `None` if the file does not exist.
    pub status: Option<FileStatus>,
    /// For a target, the command writes the real path. Any other output may replace an input of its
    /// own job.
    pub is_in_place: bool,
    /// The path has no placeholder.
    pub is_constant: bool,
    /// `location` and `status` are those of the file to which the symlink at `path` leads.
    is_followed_symlink: bool,
}

impl JobPath {
    /// Follows a symlink, except at a target or a sidecar: a job can create a symlink as its result.
    pub fn inspect_path(role: PathRole, path: PathBuf, resolver: &mut PathResolver) -> JobPath {
        let entry_status = FileStatus::from_entry(&path).ok();
        let is_followed_symlink = entry_status.is_some_and(|status| status.file_type.is_symlink())
            && !matches!(role, PathRole::Target | PathRole::Sidecar);
        let (location, status) = match is_followed_symlink {
            true => (
                resolver.locate_entry(&follow_symlinks(&path)),
                FileStatus::from_path(&path).ok(),
            ),
            false => (resolver.locate_entry(&path), entry_status),
        };
        JobPath {
            role,
            path,
            location,
            status,
            is_in_place: false,
            is_constant: false,
            is_followed_symlink,
        }
    }
}

struct PathTemplate {
    role: PathRole,
    template: Template,
    /// See `JobPath::is_in_place`.
    is_in_place: bool,
}

/// The templates of all paths that the jobs of a run read or write, besides their inputs.
pub struct PathTemplates {
    /// The targets are first.
    templates: Vec<PathTemplate>,
    /// A template other than that of a target contains `{target}`.
    refers_to_targets: bool,
}

impl PathTemplates {
    pub fn from_config(config: &Config) -> PathTemplates {
        let (files, remote) = (&config.output_files, config.remote.as_ref());
        let (targets, task) = (&files.targets, &config.task);
        // Only a target can replace a directory.
        let job_directory = (task.working_directory.as_ref()).filter(|_| !targets.paths.is_empty());
        let template_lists = [
            (PathRole::Target, &targets.paths[..]),
            (PathRole::Dependency, &targets.dependencies[..]),
            (
                PathRole::Send,
                remote.map_or_default(|remote| &remote.send[..]),
            ),
            (
                PathRole::WorkingDirectory,
                job_directory.map_or_default(std::slice::from_ref),
            ),
            (PathRole::Save, files.save.as_slice()),
            (PathRole::Log, files.log.as_slice()),
            (
                PathRole::Fetch,
                remote.map_or_default(|remote| &remote.fetch[..]),
            ),
        ];
        let mut templates = Vec::new();
        for (role, list) in template_lists {
            templates.extend(
                list.iter()
                    .enumerate()
                    .map(|(index, template)| PathTemplate {
                        role,
                        template: template.clone(),
                        is_in_place: match role {
                            PathRole::Target => !task.uses_target(index),
                            // `--save {}` states that the input is replaced.
                            PathRole::Save => find_whole_field(template).is_some(),
                            // The job itself writes the file.
                            role => role == PathRole::Fetch,
                        },
                    }),
            );
        }
        PathTemplates {
            refers_to_targets: (templates.iter())
                .any(|entry| entry.template.list_target_indices().next().is_some()),
            templates,
        }
    }

    pub fn has_outputs(&self) -> bool {
        self.templates.iter().any(|entry| entry.role.is_output())
    }

    pub fn has_targets(&self) -> bool {
        (self.templates.first()).is_some_and(|entry| entry.role == PathRole::Target)
    }

    pub fn uses_job_number(&self) -> bool {
        (self.templates.iter()).any(|entry| entry.template.0.contains(&TemplatePart::JobNumber))
    }

    /// Returns the real path of each target of `job`, without a trailing slash.
    pub fn expand_targets(&self, job: &Job) -> impl Iterator<Item = PathBuf> {
        (self
            .templates
            .iter()
            .filter(|entry| entry.role == PathRole::Target))
        .map(|entry| expand_output_path(&entry.template, job))
        .map(|path| match path.as_os_str().as_bytes() {
            [.., b'/' | b'.'] => path.components().collect(),
            _ => path,
        })
    }

    /// Returns the paths of `job`: its inputs, its targets, and then those of the other templates.
    pub fn inspect_paths(&self, job: &Job, resolver: &mut PathResolver) -> Vec<JobPath> {
        let mut paths = Vec::with_capacity(self.templates.len() + 1);
        for path in self.list_input_paths(job) {
            // A target conflicts even with an input that does not exist yet.
            if self.has_targets() || path.symlink_metadata().is_ok() {
                paths.push(JobPath::inspect_path(
                    PathRole::Input,
                    path.into(),
                    resolver,
                ));
            }
        }
        let mut push_path = |entry: &PathTemplate, path| {
            paths.push(JobPath {
                is_in_place: entry.is_in_place,
                is_constant: entry.template.as_literal().is_some(),
                ..JobPath::inspect_path(entry.role, path, resolver)
            });
        };
        for (entry, path) in self.templates.iter().zip(self.expand_targets(job)) {
            push_path(entry, path);
        }
        let job_with_targets = self.refers_to_targets.then(|| self.attach_targets(job));
        let job = job_with_targets.as_ref().unwrap_or(job);
        for entry in &self.templates {
            match entry.role {
                PathRole::Target => {}
                PathRole::Send | PathRole::Fetch => {
                    let mut words = CStringList::default();
                    (entry.template).push_expanded_words(job, &PLACEHOLDER_SLOT, &mut words);
                    (words.iter())
                        .for_each(|word| push_path(entry, OsStr::from_bytes(word).into()));
                }
                _ => push_path(entry, expand_output_path(&entry.template, job)),
            }
        }
        if self.has_targets() {
            paths.extend(self.inspect_job_directory_inputs(job, &paths, resolver));
            // A target would replace the symlink itself.
            let symlinks = paths
                .iter()
                .filter(|path| path.is_followed_symlink && !path.role.is_output());
            let symlinks = Vec::from_iter(symlinks.map(|symlink| JobPath {
                role: PathRole::Input,
                path: symlink.path.clone(),
                location: resolver.locate_entry(&symlink.path),
                status: None,
                ..*symlink
            }));
            paths.extend(symlinks);
        }
        paths
    }

    /// Returns the files that the inputs of `job` name relative to its `--workdir`, which is among
    /// `paths`. It omits the job's own outputs, as under `--workdir out --target out/{}`.
    fn inspect_job_directory_inputs(
        &self,
        job: &Job,
        paths: &[JobPath],
        resolver: &mut PathResolver,
    ) -> Vec<JobPath> {
        let is_job_directory = |path: &&JobPath| path.role == PathRole::WorkingDirectory;
        let Some(directory) = paths.iter().find(is_job_directory) else {
            return Vec::new();
        };
        let is_own_output = |input: &JobPath| {
            (paths.iter()).any(|path| {
                path.role.is_output()
                    && (path.location.key == input.location.key || path.path == input.path)
            })
        };
        (self.list_input_paths(job).filter(|path| path.is_relative()))
            .map(|path| JobPath::inspect_path(PathRole::Input, directory.path.join(path), resolver))
            .filter(|input| input.status.is_some() && !is_own_output(input))
            .collect()
    }

    fn attach_targets(&self, job: &Job) -> Job {
        let mut targets = JobTargets::default();
        (self.expand_targets(job)).for_each(|path| targets.push_path(&path, false));
        Job {
            targets: Some(Arc::new(targets)),
            ..job.clone()
        }
    }

    /// Omits a column that holds the path of an output, as under `--target {output}`. Another column
    /// with the same value is still an input.
    fn list_input_paths<'a>(&self, job: &'a Job) -> impl Iterator<Item = &'a Path> {
        let (values, named_values) = (&job.input.values, &job.input.named_values);
        let mut output_fields = Vec::new();
        for entry in &self.templates {
            match find_whole_field(&entry.template) {
                _ if !matches!(entry.role, PathRole::Target | PathRole::Log) => {}
                Some(field @ Field::Column(1..)) => output_fields.push(field),
                // A named column of a table is also one of its numbered columns.
                Some(field @ Field::Named(index)) => {
                    let value = named_values.iter().nth(index);
                    let column = (values.iter().position(|other| Some(other) == value))
                        .filter(|_| values.iter().count() > 1);
                    output_fields.extend([Some(field), column.map(Field::Column)].iter().flatten());
                }
                _ => {}
            }
        }
        ((0..).map(Field::Column).zip(values.iter()))
            .chain((0..).map(Field::Named).zip(named_values.iter()))
            .filter(move |(field, value)| {
                !output_fields.contains(field) && (1..MAX_PATH_BYTES).contains(&value.len())
            })
            .map(|(_, value)| Path::new(OsStr::from_bytes(value)))
    }
}

/// Returns the field if `template` is one unmodified value, such as `{}` or `./{2}`.
fn find_whole_field(template: &Template) -> Option<Field> {
    let parts = match &template.0[..] {
        [TemplatePart::Literal(prefix), parts @ ..] if prefix == b"./" => parts,
        parts => parts,
    };
    match parts {
        [TemplatePart::Value(Field::Target(_), _)] => None,
        [TemplatePart::Value(field, PathOperation::None)] => Some(*field),
        [TemplatePart::Value(field, PathOperation::RemoveDashPrefix(operation))] => {
            (**operation == PathOperation::None).then_some(*field)
        }
        _ => None,
    }
}
