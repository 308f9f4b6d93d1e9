//! Matches a job with journal records: by its input, its batch members, or its `--save` path.

use std::collections::HashMap;
use std::io::{self, BufRead};

use super::file_state::{FileCondition, FileRole, expand_paths, read_file_metadata};
use super::index::{DuplicateOrder, RecordIndex};
use super::job_numbers::JobNumberAllocator;
use super::reader::JournalReader;
use super::record::RecordKey;
use crate::config::{OutputFiles, Template, TemplatePart};
use crate::job::{Input, Job, JobNumber, Slot};
use crate::util::cstring_list::CStringList;

/// The part of a job's input that the journal does not record as complete.
pub enum RemainingInput {
    None,
    Partial(Input),
    All,
}

pub struct JobMatcher {
    reader: JournalReader,
    index: RecordIndex,
    /// Only the last job that wrote a `--save` path counts as complete.
    save_template: Option<&'static Template>,
    fetch_templates: &'static [Template],
    key_column_count: usize,
    /// False under `--save`, where a job for the remainder of a batch would overwrite the file.
    matches_batch_members: bool,
    /// `None` if the `--save` path contains `{#}`. Those files follow the order of the current list.
    number_allocator: Option<JobNumberAllocator>,
    /// The batch records of which an input has matched, by offset.
    batch_states: HashMap<u64, BatchState>,
    /// The records to replay for the job that was matched last.
    replay_offsets: Vec<u64>,
    /// The number of the first valid and of the first stale record that this job has claimed.
    valid_number: Option<u64>,
    stale_number: Option<u64>,
    /// Whether a record of this job has an unsatisfied `FileRole::Input` condition.
    is_known_read_only: bool,
    outdated_job_count: usize,
}

struct BatchState {
    is_valid: bool,
    /// The number of inputs that are not matched yet, or 0 if no stdout was replayed.
    unmatched_count: usize,
}

impl JobMatcher {
    /// `is_batched` is true if each value of a job is a separate input.
    pub fn new(
        mut reader: JournalReader,
        output_files: &'static OutputFiles,
        is_batched: bool,
    ) -> JobMatcher {
        let (entries, save_template) = (reader.take_entries(), output_files.save.as_ref());
        let saves_by_number =
            save_template.is_some_and(|save| save.0.contains(&TemplatePart::JobNumber));
        let number_allocator = (!saves_by_number)
            .then(|| JobNumberAllocator::new(entries.iter().map(|entry| entry.job_number)));
        // A batch or a path can have an older record with another number, which is stale.
        let order =
            match is_batched || save_template.is_some() || !output_files.targets.paths.is_empty() {
                true => DuplicateOrder::NewestFirst,
                false => DuplicateOrder::LowestNumberFirst,
            };
        JobMatcher {
            reader,
            index: RecordIndex::new(entries, order),
            save_template,
            fetch_templates: (output_files.resume.as_ref())
                .map_or(&[], |resume| &resume.fetch_templates),
            key_column_count: (output_files.resume.as_ref())
                .map_or(0, |resume| resume.key_column_count),
            matches_batch_members: is_batched && save_template.is_none(),
            number_allocator,
            batch_states: HashMap::new(),
            replay_offsets: Vec::new(),
            valid_number: None,
            stale_number: None,
            is_known_read_only: false,
            outdated_job_count: 0,
        }
    }

    /// Consumes the records of `job`, sets its `visible_number`, and returns the input that has no
    /// valid record.
    pub fn match_job(&mut self, job: &mut Job) -> io::Result<RemainingInput> {
        self.replay_offsets.clear();
        (self.valid_number, self.stale_number) = (None, None);
        let remaining_input = match self.matches_batch_members {
            true => self.match_batch_members(&job.input)?,
            false => self.match_whole_input(job)?,
        };
        job.is_known_read_only = std::mem::take(&mut self.is_known_read_only);
        let is_complete = matches!(remaining_input, RemainingInput::None);
        if let Some(allocator) = &mut self.number_allocator {
            let recorded_number = (self.valid_number.filter(|_| is_complete)).or(self.stale_number);
            job.visible_number =
                recorded_number.map_or_else(|| allocator.allocate_number(), JobNumber);
        }
        // A record lists no file of a `--fetch` that was added later, and none in version 1.
        if is_complete && !self.matches_batch_members {
            let fetch_paths = expand_paths(self.fetch_templates, job);
            if fetch_paths
                .iter()
                .any(|path| read_file_metadata(path).is_none())
            {
                self.replay_offsets.clear();
                return Ok(RemainingInput::All);
            }
        }
        Ok(remaining_input)
    }

    /// Calls `replay_record` with the added inputs and the stdout of each valid record that the
    /// previous `match_job` consumed first.
    pub fn replay_records(
        &mut self,
        mut replay_record: impl FnMut(&CStringList, &mut dyn BufRead) -> io::Result<()>,
    ) -> io::Result<()> {
        self.replay_offsets.drain(..).try_for_each(|offset| {
            let (record, mut stdout) = self.reader.read_stdout(offset)?;
            replay_record(&record.added_inputs, &mut stdout)
        })
    }

    /// Returns the number of recorded inputs that no job has matched, although the stdout of their
    /// batch was replayed.
    pub fn count_unmatched_batch_inputs(&self) -> usize {
        (self.batch_states.values())
            .map(|state| state.unmatched_count)
            .sum()
    }

    /// Returns the number of complete jobs with an unsatisfied `FileRole::InputOfEdit` condition.
    pub fn count_outdated_jobs(&self) -> usize {
        self.outdated_job_count
    }

    fn match_whole_input(&mut self, job: &Job) -> io::Result<RemainingInput> {
        let input_key = RecordKey::from_input(&job.input, self.key_column_count);
        // Version 1 also hashed the columns of `--log`, `--send` and `--fetch`.
        let version_1_key = match job.input.named_values.iter().nth(self.key_column_count) {
            Some(_) => RecordKey::from_input(&job.input, usize::MAX),
            None => input_key,
        };
        let is_complete = match self.save_template {
            Some(template) => {
                let mut path = Vec::new();
                template.write_expansion(job, &Slot::new(1, &[]), &mut path);
                let saved_file = Some((&path[..], [input_key, version_1_key]));
                self.consume_record(RecordKey::from_bytes(&path), saved_file)?
            }
            None => {
                self.consume_record(input_key, None)?
                    || (self.stale_number.is_none()
                        && version_1_key != input_key
                        && self.consume_record(version_1_key, None)?)
            }
        };
        Ok(match is_complete {
            true => RemainingInput::None,
            false => RemainingInput::All,
        })
    }

    fn match_batch_members(&mut self, batch: &Input) -> io::Result<RemainingInput> {
        let mut remaining_input = Input {
            has_dash_prefix: batch.has_dash_prefix,
            ..Input::default()
        };
        for (key, value) in RecordKey::from_batch_members(batch).zip(batch.values.iter()) {
            if !self.consume_record(key, None)? {
                remaining_input.values.push(value);
            }
        }
        Ok(match remaining_input.values.is_empty() {
            true => RemainingInput::None,
            false => RemainingInput::Partial(remaining_input),
        })
    }

    /// Consumes one record for `key`, and returns whether it exists and is valid. `saved_file` is
    /// the `--save` path and the possible keys of the input that must have produced it.
    fn consume_record(
        &mut self,
        key: RecordKey,
        saved_file: Option<(&[u8], [RecordKey; 2])>,
    ) -> io::Result<bool> {
        let Some(offset) = self.index.take_offset(key) else {
            return Ok(false);
        };
        if let Some(state) = self.batch_states.get_mut(&offset) {
            state.unmatched_count = state.unmatched_count.saturating_sub(1);
            return Ok(state.is_valid);
        }
        let (record, stdout_length) = self.reader.read_record(offset)?;
        // The stdout of a batch is one unit, so one changed file invalidates all of its members.
        let conditions = &record.file_conditions;
        let is_violated = |role| {
            (conditions.iter())
                .any(|condition| condition.get_role() == role && !condition.is_satisfied())
        };
        let has_changed_input = is_violated(FileRole::Input);
        let is_valid = !has_changed_input
            && !is_violated(FileRole::Output)
            && saved_file.is_none_or(|(path, input_keys)| {
                (input_keys.map(RecordKey::get_low_bits)).contains(&record.saved_file.input_hash)
                    && FileCondition::for_output_file(path, record.saved_file.min_length)
                        .is_satisfied()
            });
        let job_number = Some(record.job_number).filter(|&number| number > 0);
        self.is_known_read_only |= has_changed_input;
        if is_valid {
            self.outdated_job_count += usize::from(is_violated(FileRole::InputOfEdit));
            self.replay_offsets.push(offset);
            self.valid_number = self.valid_number.or(job_number);
        } else {
            self.stale_number = self.stale_number.or(job_number);
        }
        if let other_key_count @ 1.. = record.keys.len().saturating_sub(1) {
            let is_replayed = is_valid && stdout_length > 0;
            let unmatched_count = if is_replayed { other_key_count } else { 0 };
            self.batch_states.insert(
                offset,
                BatchState {
                    is_valid,
                    unmatched_count,
                },
            );
        }
        Ok(is_valid)
    }
}
