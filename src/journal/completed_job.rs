//! Converts a successful job to its journal record.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::file_state::{FileCondition, InputFileSnapshot, expand_paths, read_file_metadata};
use super::record::{JobRecord, RecordKey, SavedFileInfo, WorkerId};
use crate::config::ResumeConfig;
use crate::job::Job;
use crate::util::cstring_list::CStringList;

pub struct CompletedJob<'a> {
    pub job: &'a Job,
    /// Each value of the job is a separate input.
    pub is_batch: bool,
    pub input_files: &'a InputFileSnapshot,
    pub worker_id: WorkerId,
    /// The path and the length of the `--save` file.
    pub saved_file: Option<(&'a Path, u64)>,
    /// The inputs that the job passed to `parun_add`.
    pub added_inputs: CStringList,
    pub stdout_length: u64,
}

impl CompletedJob<'_> {
    pub(super) fn into_record(self, config: &ResumeConfig) -> JobRecord {
        let input = &*self.job.input;
        let (mut file_conditions, has_changed_input) =
            self.input_files.list_conditions(self.job, self.is_batch);
        // The output of a job that changed its input may be that input, which later steps can edit.
        let get_min_length = |length| if has_changed_input { 0 } else { length };
        file_conditions.extend(expand_paths(&config.fetch_templates, self.job).iter().map(
            |path| {
                let length = read_file_metadata(path).map_or(0, |metadata| metadata.len());
                FileCondition::for_output_file(path, get_min_length(length))
            },
        ));
        let keys = match self.saved_file {
            Some((path, _)) => vec![RecordKey::from_bytes(path.as_os_str().as_bytes())],
            None if self.is_batch => RecordKey::from_batch_members(input).collect(),
            None => vec![RecordKey::from_input(input, config.key_column_count)],
        };
        let saved_file = self.saved_file.map(|(_, length)| SavedFileInfo {
            min_length: get_min_length(length),
            input_hash: RecordKey::from_input(input, config.key_column_count).get_low_bits(),
        });
        JobRecord {
            job_number: self.job.visible_number.0,
            worker_id: self.worker_id,
            file_conditions,
            keys,
            saved_file: saved_file.unwrap_or_default(),
            added_inputs: self.added_inputs,
        }
    }
}
