//! Validates the records of earlier runs, lists those that still count, and reads them by offset.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead};

use super::command::CommandIdentity;
use super::frame::{FIRST_FRAME_OFFSET, INTEGER_BYTES, read_integer};
use super::index::IndexEntry;
use super::record::{
    COMMAND_RECORD, JOB_RECORD, JobRecord, RECOVERY_RECORD, REVOCATION_RECORD, WorkerId,
};
use super::scanner::FrameScanner;

pub struct JournalReader {
    scanner: FrameScanner,
    /// The newest valid command record.
    recorded_command: Option<CommandIdentity>,
    /// Sorted by job number.
    entries: Vec<IndexEntry>,
    /// The record that was read last.
    current_record: JobRecord,
    current_location: Option<RecordLocation>,
    /// Excludes the bytes that an earlier run has reported.
    corrupt_byte_count: u64,
}

#[derive(Clone, Copy)]
struct RecordLocation {
    body_offset: u64,
    stdout_offset: u64,
    stdout_length: u64,
}

impl JournalReader {
    /// `file` may be empty, contain corrupt bytes, or end in an incomplete record.
    pub(super) fn from_file(file: &File) -> io::Result<JournalReader> {
        let mut reader = JournalReader {
            scanner: FrameScanner::from_file(file)?,
            recorded_command: None,
            entries: Vec::new(),
            current_record: JobRecord::default(),
            current_location: None,
            corrupt_byte_count: 0,
        };
        let revoked_workers = reader.scan_records()?;
        reader.corrupt_byte_count = reader.scanner.take_corrupt_byte_count();
        reader.remove_revoked_entries(&revoked_workers)?;
        reader.remove_superseded_entries();
        Ok(reader)
    }

    /// Returns the workers whose records are revoked.
    fn scan_records(&mut self) -> io::Result<HashSet<WorkerId>> {
        let mut revoked_workers = HashSet::new();
        while let Some(frame) = self.scanner.find_next_frame()? {
            let (is_version_1, body_offset) = (self.scanner.is_version_1(frame), frame.body_offset);
            let body = &mut self.scanner.read_range(body_offset, frame.body_length)?;
            let kind = match is_version_1 {
                true if body_offset == FIRST_FRAME_OFFSET + INTEGER_BYTES => COMMAND_RECORD,
                true => JOB_RECORD,
                false => read_integer(body)?,
            };
            match kind {
                JOB_RECORD => {
                    self.current_record.decode_from(body, is_version_1)?;
                    let record = &self.current_record;
                    self.entries
                        .extend(record.keys.iter().map(|&key| IndexEntry {
                            key,
                            job_number: record.job_number,
                            body_offset,
                        }));
                }
                COMMAND_RECORD => {
                    self.recorded_command = Some(CommandIdentity::decode_from(body, is_version_1)?);
                }
                REVOCATION_RECORD => _ = revoked_workers.insert(WorkerId(read_integer(body)?)),
                RECOVERY_RECORD => _ = self.scanner.take_corrupt_byte_count(),
                _ => {
                    return Err(io::Error::other(format!(
                        "unknown record kind {kind}; upgrade parun, or specify a new file"
                    )));
                }
            }
        }
        Ok(revoked_workers)
    }

    fn remove_revoked_entries(&mut self, revoked_workers: &HashSet<WorkerId>) -> io::Result<()> {
        if revoked_workers.is_empty() {
            return Ok(());
        }
        let mut kept_count = 0;
        for entry_index in 0..self.entries.len() {
            let entry = self.entries[entry_index];
            if !revoked_workers.contains(&self.read_record(entry.body_offset)?.0.worker_id) {
                self.entries[kept_count] = entry;
                kept_count += 1;
            }
        }
        self.entries.truncate(kept_count);
        Ok(())
    }

    /// A job that runs again keeps its number, so only the newest record of each number counts.
    fn remove_superseded_entries(&mut self) {
        (self.entries).sort_unstable_by_key(|entry| (entry.job_number, !entry.body_offset));
        self.entries.dedup_by(|entry, newest| {
            entry.job_number != 0
                && entry.job_number == newest.job_number
                && entry.body_offset != newest.body_offset
        });
    }

    /// Returns whether the journal records no job as complete.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Returns a warning if the journal contains corrupt bytes that no run has reported yet.
    pub fn describe_corruption(&self) -> Option<String> {
        let byte_count = self.corrupt_byte_count;
        (byte_count > 0).then(|| {
            format!(
                "the journal is corrupt (bytes skipped: {byte_count}); \
                 any job that those bytes recorded runs again"
            )
        })
    }

    /// Returns the length of the incomplete record at the end of the file, which SIGKILL can cause.
    pub fn get_incomplete_byte_count(&self) -> u64 {
        self.scanner.get_incomplete_byte_count()
    }

    pub(super) fn get_recorded_command(&self) -> Option<&CommandIdentity> {
        self.recorded_command.as_ref()
    }

    /// Returns the offset after the last valid record.
    pub(super) fn get_valid_length(&self) -> u64 {
        self.scanner.get_valid_length()
    }

    /// Removes and returns an entry for each key of each record, sorted by job number.
    pub(super) fn take_entries(&mut self) -> Vec<IndexEntry> {
        std::mem::take(&mut self.entries)
    }

    /// Returns the job record with `body_offset`, and the length of its stdout.
    pub(super) fn read_record(&mut self, body_offset: u64) -> io::Result<(&JobRecord, u64)> {
        let location = self.load_record(body_offset)?;
        Ok((&self.current_record, location.stdout_length))
    }

    /// Returns the job record with `body_offset`, and its stdout.
    pub(super) fn read_stdout(
        &mut self,
        body_offset: u64,
    ) -> io::Result<(&JobRecord, impl BufRead)> {
        let location = self.load_record(body_offset)?;
        let stdout = (self.scanner).read_range(location.stdout_offset, location.stdout_length)?;
        Ok((&self.current_record, stdout))
    }

    fn load_record(&mut self, body_offset: u64) -> io::Result<RecordLocation> {
        if let Some(location) = self.current_location
            && location.body_offset == body_offset
        {
            return Ok(location);
        }
        self.current_location = None;
        let frame = self.scanner.read_frame(body_offset)?;
        let is_version_1 = self.scanner.is_version_1(frame);
        let body = &mut self.scanner.read_range(body_offset, frame.body_length)?;
        if !is_version_1 {
            read_integer(body)?;
        }
        self.current_record.decode_from(body, is_version_1)?;
        Ok(*self.current_location.insert(RecordLocation {
            body_offset,
            stdout_offset: body_offset + (frame.body_length - body.limit()),
            stdout_length: body.limit(),
        }))
    }
}
