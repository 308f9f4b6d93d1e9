//! The `--resume` journal: an append-only file of the inputs that succeeded, and their stdout.

mod command;
mod completed_job;
mod file_cursor;
mod file_state;
mod frame;
mod index;
mod job_numbers;
mod matcher;
mod reader;
mod record;
mod scanner;
#[cfg(test)]
mod tests;
mod writer;

use std::fs::{File, OpenOptions, Permissions, TryLockError};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::sync::OnceLock;
use std::sync::mpsc::{self, SyncSender};
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use parking_lot::Mutex;

pub use self::command::CommandIdentity;
pub use self::completed_job::CompletedJob;
pub use self::file_state::InputFileSnapshot;
pub use self::frame::compute_file_checksum;
use self::frame::{FIRST_FRAME_OFFSET, VERSION_2_MAGIC, push_integers};
pub use self::matcher::{JobMatcher, RemainingInput};
pub use self::reader::JournalReader;
pub use self::record::WorkerId;
use self::record::{RECOVERY_RECORD, REVOCATION_RECORD};
use self::writer::FrameWriter;
use crate::config::ResumeConfig;
use crate::job::Job;
use crate::util::escape::{escape_for_terminal, format_io_error};

/// The delay between a write and its `fdatasync`. A power failure loses at most these records.
const SYNC_INTERVAL: Duration = Duration::from_secs(1);

const FILE_MODE: u32 = 0o600;

pub struct Journal {
    config: &'static ResumeConfig,
    file: File,
    /// The offset of this run's first job record.
    run_offset: u64,
    /// `None` after a failed write, after which the offset of the next record is unknown.
    writer: Mutex<Option<FrameWriter>>,
    /// Notifies the sync thread, which the first append spawns.
    sync_sender: OnceLock<SyncSender<()>>,
}

impl Journal {
    /// Opens or creates the journal, locks it exclusively, and indexes its records.
    pub fn open_for_append(
        config: &'static ResumeConfig,
        command: &CommandIdentity,
    ) -> Result<(Journal, JournalReader)> {
        let convert_error = |error| create_open_error(config, &error);
        let file = OpenOptions::new()
            .read(true)
            .append(true)
            .create(true)
            .mode(FILE_MODE)
            .open(&config.path)
            .map_err(convert_error)?;
        let escaped_path = escape_journal_path(config);
        if !try_lock_with_retries(&file).map_err(convert_error)? {
            bail!(
                "the journal {escaped_path} is in use by another run; \
                 wait for that run, or specify another file"
            );
        }
        let reader = create_reader(&file, config, command).map_err(convert_error)?;
        let writer = create_writer(&file, &reader, command).map_err(convert_error)?;
        let journal = Journal {
            config,
            run_offset: writer.get_file_length(),
            file,
            writer: Mutex::new(Some(writer)),
            sync_sender: OnceLock::new(),
        };
        Ok((journal, reader))
    }

    /// Indexes the journal's records without locking or modifying it. A run may be appending to it.
    pub fn open_read_only(
        config: &ResumeConfig,
        command: &CommandIdentity,
    ) -> Result<JournalReader> {
        // Without O_NONBLOCK, opening a FIFO would block before `create_reader` can reject it.
        OpenOptions::new()
            .read(true)
            .custom_flags(libc::O_NONBLOCK)
            .open(&config.path)
            .and_then(|file| create_reader(&file, config, command))
            .map_err(|error| create_open_error(config, &error))
    }

    /// Must be called before `job` starts.
    pub fn snapshot_input_files(&self, job: &Job) -> InputFileSnapshot {
        InputFileSnapshot::from_job(job, self.config)
    }

    /// Identifies the worker process `pid` of this run. `host` is `None` for this machine.
    pub fn compute_worker_id(&self, host: Option<&str>, pid: i32) -> WorkerId {
        WorkerId::new(self.run_offset, host, pid)
    }

    /// Appends the record of `job`. `write_stdout` must write `job.stdout_length` bytes.
    pub fn append_record(
        &self,
        job: CompletedJob,
        write_stdout: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        let (stdout_length, mut fields) = (job.stdout_length, Vec::with_capacity(128));
        (job.into_record(self.config)).encode_into(&mut fields);
        self.append_frames(|writer| writer.append_frame(&fields, stdout_length, write_stdout))
    }

    /// Invalidates every record with `worker_id`, including those that are appended later.
    pub fn revoke_worker_records(&self, worker_id: WorkerId) -> Result<()> {
        let mut body = Vec::new();
        push_integers(&mut body, &[REVOCATION_RECORD, worker_id.0]);
        self.append_frames(|writer| writer.append_redundant_frames(&body))
    }

    fn append_frames(&self, append: impl FnOnce(&mut FrameWriter) -> io::Result<()>) -> Result<()> {
        let mut writer_guard = self.writer.lock();
        let Some(writer) = writer_guard.as_mut() else {
            return Ok(());
        };
        if let Err(error) = append(writer) {
            *writer_guard = None;
            return Err(self.create_write_error(&error));
        }
        let sync_sender = self
            .sync_sender
            .get_or_init(|| spawn_sync_thread(&self.file));
        _ = sync_sender.try_send(());
        Ok(())
    }

    /// Calls `fdatasync` if any record was appended.
    pub fn sync_to_disk(&self) -> Result<()> {
        if self.sync_sender.get().is_none() {
            return Ok(());
        }
        let sync_result = self.file.sync_data();
        sync_result.map_err(|error| self.create_write_error(&error))
    }

    fn create_write_error(&self, error: &io::Error) -> anyhow::Error {
        let cause = format_io_error(error);
        anyhow!(
            "cannot write the journal {}: {cause}",
            escape_journal_path(self.config)
        )
    }
}

fn escape_journal_path(config: &ResumeConfig) -> String {
    escape_for_terminal(config.path.as_os_str().as_bytes())
}

fn create_open_error(config: &ResumeConfig, error: &io::Error) -> anyhow::Error {
    let (escaped_path, cause) = (escape_journal_path(config), format_io_error(error));
    anyhow!("cannot use the journal {escaped_path}: {cause}")
}

/// Fails if `file` holds results that may be invalid for `command`.
fn create_reader(
    file: &File,
    config: &ResumeConfig,
    command: &CommandIdentity,
) -> io::Result<JournalReader> {
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    let reader = JournalReader::from_file(file)?;
    let change = match reader.get_recorded_command() {
        _ if config.allows_changed_command || reader.is_empty() => None,
        Some(recorded_command) => command.describe_change(recorded_command),
        None => Some(("its command record is corrupt".into(), String::new())),
    };
    change.map_or(Ok(reader), |(cause, details)| {
        Err(io::Error::other(format!(
            "{cause}; delete it to rerun all jobs, or add --allow-changed-command to keep the \
             finished jobs{details}"
        )))
    })
}

/// Removes the bytes after the last valid record, and records `command` unless `file` does already.
fn create_writer(
    mut file: &File,
    reader: &JournalReader,
    command: &CommandIdentity,
) -> io::Result<FrameWriter> {
    let valid_length = reader.get_valid_length();
    if valid_length == FIRST_FRAME_OFFSET {
        // The user may have created the file with `touch`. Some file systems have no permissions.
        _ = file.set_permissions(Permissions::from_mode(FILE_MODE));
        file.set_len(0)?;
        file.write_all(VERSION_2_MAGIC)?;
    } else if valid_length < file.metadata()?.len() {
        file.set_len(valid_length)?;
    }
    let mut writer = FrameWriter::new(file.try_clone()?, valid_length);
    let is_corrupt = reader.describe_corruption().is_some();
    if is_corrupt || reader.get_recorded_command() != Some(command) {
        writer.append_redundant_frames(&command.encode_body())?;
        if is_corrupt {
            writer.append_frame(&RECOVERY_RECORD.to_le_bytes(), 0, |_| Ok(()))?;
        }
        file.sync_data()?;
    }
    Ok(writer)
}

/// Returns whether an exclusive `flock` on `file` was acquired within 200 ms.
fn try_lock_with_retries(file: &File) -> io::Result<bool> {
    // A child that a killed run was spawning holds the lock until its exec.
    for _ in 0..20 {
        match file.try_lock() {
            Ok(()) => return Ok(true),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
    Ok(false)
}

/// Spawns a thread that syncs `file` `SYNC_INTERVAL` after each message. Errors are ignored,
/// because `Journal::sync_to_disk` also syncs it at the end of the run.
fn spawn_sync_thread(file: &File) -> SyncSender<()> {
    let (sender, receiver) = mpsc::sync_channel(1);
    if let Ok(file) = file.try_clone() {
        _ = std::thread::Builder::new().spawn(move || {
            for () in receiver {
                std::thread::sleep(SYNC_INTERVAL);
                _ = file.sync_data();
            }
        });
    }
    sender
}
