//! The state of the files that a job reads and writes, on which its journal record depends.

use std::ffi::OsStr;
use std::fs::Metadata;
use std::io::{self, BufRead};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use rustix::fs::{Mode, OFlags};

use super::frame::{push_byte_string, push_integers, read_byte_string, read_integer};
use crate::config::{ResumeConfig, Template};
use crate::job::{Job, Slot};
use crate::util::cstring_list::CStringList;

/// The kernel's timestamps advance once per timer tick, which is at most this long.
const TIMESTAMP_RESOLUTION: Duration = Duration::from_millis(10);

/// What must hold for one file, so that a job need not run again.
#[derive(Debug, PartialEq)]
pub(super) struct FileCondition {
    path: Vec<u8>,
    length: u64,
    /// In nanoseconds, or 0 for `FileRole::Output`.
    modification_time: u64,
    role: FileRole,
}

/// The discriminants are the values in the journal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum FileRole {
    Output = 0,
    Input = 1,
    /// An input of a job that modified another of its files. A change only causes a warning.
    InputOfEdit = 2,
}

impl FileCondition {
    pub fn for_output_file(path: &[u8], min_length: u64) -> FileCondition {
        FileCondition {
            path: path.to_vec(),
            length: min_length,
            modification_time: 0,
            role: FileRole::Output,
        }
    }

    pub fn get_role(&self) -> FileRole {
        self.role
    }

    pub fn is_satisfied(&self) -> bool {
        let metadata = read_file_metadata(&self.path);
        match self.role {
            // The job could only fail without its input file, so its result remains valid.
            FileRole::Input | FileRole::InputOfEdit => metadata.is_none_or(|metadata| {
                metadata.len() == self.length
                    && get_modification_time(&metadata) == self.modification_time
            }),
            // A power failure can lose or truncate the file while its journal record persists.
            FileRole::Output => metadata.is_some_and(|metadata| metadata.len() >= self.length),
        }
    }

    pub fn encode_into(&self, body: &mut Vec<u8>) {
        push_integers(
            body,
            &[self.role as u64, self.length, self.modification_time],
        );
        push_byte_string(body, &self.path);
    }

    pub fn decode_from(body: &mut impl BufRead) -> io::Result<FileCondition> {
        let role = match read_integer(body)? {
            0 => FileRole::Output,
            1 => FileRole::Input,
            _ => FileRole::InputOfEdit,
        };
        let (length, modification_time) = (read_integer(body)?, read_integer(body)?);
        Ok(FileCondition {
            path: read_byte_string(body)?,
            length,
            modification_time,
            role,
        })
    }
}

/// The regular files that a job's input names, as they were before the job started.
#[derive(Default)]
pub struct InputFileSnapshot(Vec<InputFile>);

struct InputFile {
    path: Vec<u8>,
    metadata: Metadata,
    /// False for a path that a template derives from a value, which may name an output file.
    is_input_value: bool,
}

impl InputFileSnapshot {
    pub(super) fn from_job(job: &Job, config: &ResumeConfig) -> InputFileSnapshot {
        let values = job.input.values.iter().chain(job.input.list_named_paths());
        let derived_paths = expand_paths(&config.derived_path_templates, job);
        let job_directory = expand_paths(config.job_directory.as_slice(), job);
        let job_directory = job_directory
            .iter()
            .next()
            .map(OsStr::from_bytes)
            .map(Path::new);
        let paths =
            (values.map(|path| (path, true))).chain(derived_paths.iter().map(|path| (path, false)));
        let files = Vec::from_iter(paths.filter_map(|(path, is_input_value)| {
            let joined_path =
                job_directory.map(|directory| directory.join(OsStr::from_bytes(path)));
            let path = joined_path
                .as_ref()
                .map_or(path, |path| path.as_os_str().as_bytes());
            Some(InputFile {
                metadata: read_file_metadata(path)?,
                path: path.to_vec(),
                is_input_value,
            })
        }));
        // Another write within the same tick would leave the mtime unchanged.
        let ages = (files.iter()).filter_map(|file| file.metadata.modified().ok()?.elapsed().ok());
        if let Some(delay) = ages
            .min()
            .and_then(|age| TIMESTAMP_RESOLUTION.checked_sub(age))
        {
            std::thread::sleep(delay);
        }
        InputFileSnapshot(files)
    }

    /// Returns a condition for each file that is unchanged since the snapshot, and whether `job`
    /// changed its own input. Running such a job again would apply its edit twice.
    pub(super) fn list_conditions(&self, job: &Job, is_batch: bool) -> (Vec<FileCondition>, bool) {
        let (unchanged_files, changed_files): (Vec<_>, Vec<_>) =
            self.0.iter().partition(|file| file.is_unchanged());
        let has_input_value = |files: &[&InputFile]| files.iter().any(|file| file.is_input_value);
        // The members of a batch are independent, but in `cp {1} {2}` one file may be the output.
        let has_other_input = !is_batch && has_input_value(&unchanged_files);
        let role = match (has_input_value(&changed_files), has_other_input) {
            (false, _) => FileRole::Input,
            // The changed file is the output of the earlier run.
            (true, true) if job.is_known_read_only => FileRole::Input,
            (true, true) => FileRole::InputOfEdit,
            (true, false) => return (Vec::new(), true),
        };
        let conditions = unchanged_files.iter().map(|file| FileCondition {
            path: file.path.clone(),
            length: file.metadata.len(),
            modification_time: get_modification_time(&file.metadata),
            role,
        });
        (conditions.collect(), role == FileRole::InputOfEdit)
    }
}

impl InputFile {
    fn is_unchanged(&self) -> bool {
        // NFS caches attributes until the next `open`, which would hide an edit by a remote job.
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        _ = rustix::fs::open(&self.path[..], flags, Mode::empty());
        let Some(metadata) = read_file_metadata(&self.path) else {
            return false;
        };
        let get_version = |file: &Metadata| (file.ino(), file.len(), get_modification_time(file));
        let get_change_time = |file: &Metadata| (file.ctime(), file.ctime_nsec());
        let get_attributes = |file: &Metadata| (file.mode(), file.uid(), file.gid(), file.nlink());
        // The ctime reveals an edit that restores the mtime, unless chmod, chown or link explains it.
        get_version(&metadata) == get_version(&self.metadata)
            && (get_change_time(&metadata) == get_change_time(&self.metadata)
                || get_attributes(&metadata) != get_attributes(&self.metadata))
    }
}

pub(super) fn expand_paths(templates: &[Template], job: &Job) -> CStringList {
    let mut paths = CStringList::default();
    for template in templates {
        template.push_expanded_words(job, &Slot::new(1, &[]), &mut paths);
    }
    paths
}

/// Returns `None` unless `path` names a regular file.
pub(super) fn read_file_metadata(path: &[u8]) -> Option<Metadata> {
    (std::fs::metadata(OsStr::from_bytes(path)).ok()).filter(Metadata::is_file)
}

fn get_modification_time(metadata: &Metadata) -> u64 {
    let nanoseconds = metadata.mtime().wrapping_mul(1_000_000_000);
    nanoseconds.wrapping_add(metadata.mtime_nsec()) as u64
}
