//! The bodies of a journal's frames. `docs/formats.md` specifies them.

use std::io::{self, BufRead, Take};

use xxhash_rust::xxh3::{xxh3_64_with_seed, xxh3_128};

use super::file_state::FileCondition;
use super::frame::{push_byte_string, push_integers, read_byte_string, read_integer};
use crate::job::Input;
use crate::util::cstring_list::CStringList;

/// The values of the first field of a version 2 body.
pub(super) const JOB_RECORD: u64 = 1;
pub(super) const COMMAND_RECORD: u64 = 2;
pub(super) const REVOCATION_RECORD: u64 = 3;
pub(super) const RECOVERY_RECORD: u64 = 4;

/// The 128-bit hash that identifies an input or a `--save` path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RecordKey([u64; 2]);

impl RecordKey {
    pub fn from_bytes(bytes: &[u8]) -> RecordKey {
        let hash = xxh3_128(bytes);
        RecordKey([hash as u64, (hash >> 64) as u64])
    }

    /// Only the first `key_column_count` named values contribute.
    pub fn from_input(input: &Input, key_column_count: usize) -> RecordKey {
        let Input {
            values,
            named_values,
            block,
            host,
            ..
        } = input;
        let key_values = named_values.iter().take(key_column_count);
        let named_values =
            &named_values.as_bytes()[..key_values.map(|value| value.len() + 1).sum::<usize>()];
        if let Some(host) = host {
            let parts = [host.as_bytes(), values.as_bytes(), named_values, block];
            RecordKey::from_bytes(&parts.join(&0))
        } else if values.is_empty() {
            RecordKey::from_bytes(block)
        } else if named_values.is_empty() {
            RecordKey::from_bytes(values.as_bytes())
        } else {
            // The same row under a different header is a different job.
            RecordKey::from_bytes(&[values.as_bytes(), named_values].concat())
        }
    }

    /// Returns the key of each member of `batch`, which is hashed with its terminating NUL.
    pub fn from_batch_members(batch: &Input) -> impl Iterator<Item = RecordKey> {
        let members = batch.values.as_bytes().split_inclusive(|&byte| byte == 0);
        members.map(RecordKey::from_bytes)
    }

    pub fn get_low_bits(self) -> u64 {
        self.0[0]
    }
}

/// Identifies one worker process within a journal. The default value, 0, is no worker.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct WorkerId(pub(super) u64);

impl WorkerId {
    /// `run_offset` distinguishes runs, in which a PID can recur.
    pub(super) fn new(run_offset: u64, host: Option<&str>, pid: i32) -> WorkerId {
        let host_hash = xxh3_64_with_seed(host.unwrap_or("").as_bytes(), run_offset);
        WorkerId(xxh3_64_with_seed(&pid.to_le_bytes(), host_hash).max(1))
    }
}

/// Describes a job's `--save` file. Without `--save`, both fields are 0.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct SavedFileInfo {
    pub min_length: u64,
    /// The low 64 bits of the key of the input that produced the file.
    pub input_hash: u64,
}

/// The record of one successful job, excluding its stdout, which follows it in the same frame.
#[derive(Debug, Default, PartialEq)]
pub(super) struct JobRecord {
    /// The value of `{#}`, or 0 in version 1.
    pub job_number: u64,
    pub worker_id: WorkerId,
    /// The record is stale unless all of them hold.
    pub file_conditions: Vec<FileCondition>,
    /// One key for each input of the job, or the key of its `--save` path.
    pub keys: Vec<RecordKey>,
    pub saved_file: SavedFileInfo,
    /// The inputs that the job passed to `parun_add`.
    pub added_inputs: CStringList,
}

impl JobRecord {
    /// Appends the version 2 body, up to the job's stdout.
    pub fn encode_into(&self, body: &mut Vec<u8>) {
        let condition_count = self.file_conditions.len() as u64;
        push_integers(
            body,
            &[
                JOB_RECORD,
                self.job_number,
                self.worker_id.0,
                condition_count,
            ],
        );
        (self.file_conditions.iter()).for_each(|condition| condition.encode_into(body));
        push_integers(body, &[self.keys.len() as u64]);
        self.keys.iter().for_each(|key| push_integers(body, &key.0));
        push_integers(
            body,
            &[self.saved_file.min_length, self.saved_file.input_hash],
        );
        push_byte_string(body, self.added_inputs.as_bytes());
    }

    /// Overwrites `self`, and leaves `body` at the job's stdout. The kind of a version 2 body must
    /// have been consumed.
    pub fn decode_from(
        &mut self,
        body: &mut Take<impl BufRead>,
        is_version_1: bool,
    ) -> io::Result<()> {
        (self.job_number, self.worker_id) = (0, WorkerId::default());
        self.file_conditions.clear();
        if !is_version_1 {
            self.job_number = read_integer(body)?;
            self.worker_id = WorkerId(read_integer(body)?);
            for _ in 0..read_integer(body)? {
                self.file_conditions.push(FileCondition::decode_from(body)?);
            }
        }
        self.keys.clear();
        for _ in 0..read_integer(body)? {
            (self.keys).push(RecordKey([read_integer(body)?, read_integer(body)?]));
        }
        self.saved_file = SavedFileInfo {
            min_length: read_integer(body)?,
            input_hash: read_integer(body)?,
        };
        self.added_inputs = read_byte_string(body)?
            .split_inclusive(|&byte| byte == 0)
            .filter_map(|input| input.strip_suffix(b"\0"))
            .collect();
        Ok(())
    }
}
