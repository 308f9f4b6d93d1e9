//! The directory of a semaphore: its held slots and its failure records. Every change happens under
//! the lock of the runtime directory, and an empty directory is removed.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::time::{Instant, SystemTime};

use xxhash_rust::xxh3::xxh3_128;

use super::slot_file::{create_slot_file, open_if_held, wait_for_any_release};
use crate::config::AcquireTimeout;
use crate::runtime_directory::RuntimeDirectory;

const SLOT_PREFIX: &str = "slot-";
const FAILURE_PREFIX: &str = "failure-";

pub struct Semaphore {
    runtime_directory: RuntimeDirectory,
    path: PathBuf,
}

/// A slot that is held until `Semaphore::release_slot` or the exit of the process.
pub struct AcquiredSlot {
    /// The lowest number that was free, counted from 1.
    number: usize,
    _file: File,
    record_path: PathBuf,
}

impl AcquiredSlot {
    pub fn get_number(&self) -> usize {
        self.number
    }

    /// Sets the text that `Semaphore::wait_for_failures` returns for this slot's job.
    pub fn write_failure_record(&self, text: &str) -> io::Result<()> {
        fs::write(&self.record_path, text)
    }

    pub fn remove_failure_record(&self) -> io::Result<()> {
        fs::remove_file(&self.record_path)
    }
}

impl Semaphore {
    pub fn new(runtime_directory: RuntimeDirectory, name: &[u8]) -> Semaphore {
        // `name` can contain a slash, and can exceed the max length of a file name.
        let file_name = format!("semaphore-{:032x}", xxh3_128(name));
        Semaphore {
            path: runtime_directory.get_path().join(file_name),
            runtime_directory,
        }
    }

    /// Blocks until fewer than `slot_limit` slots are held. Returns `None` if `timeout` expires and
    /// does not allow exceeding the limit.
    pub fn acquire_slot(
        &self,
        slot_limit: usize,
        timeout: Option<AcquireTimeout>,
    ) -> io::Result<Option<AcquiredSlot>> {
        let start_time = Instant::now();
        loop {
            let directory_lock = self.runtime_directory.lock_exclusively()?;
            let held_slots = self.open_held_slots()?;
            let expired_timeout = timeout.filter(|limit| start_time.elapsed() >= limit.duration);
            if held_slots.len() < slot_limit
                || expired_timeout.is_some_and(|timeout| timeout.exceeds_limit)
            {
                let free_number = (1..=held_slots.len()).find(|n| !held_slots.contains_key(n));
                let number = free_number.unwrap_or(held_slots.len() + 1);
                return self.create_slot(number).map(Some);
            }
            if expired_timeout.is_some() {
                return Ok(None);
            }
            drop(directory_lock);
            let remaining_time =
                timeout.map(|timeout| timeout.duration.saturating_sub(start_time.elapsed()));
            wait_for_any_release(held_slots.values(), remaining_time)?;
        }
    }

    pub fn release_slot(&self, slot: AcquiredSlot) -> io::Result<()> {
        let _directory_lock = self.runtime_directory.lock_exclusively()?;
        fs::remove_file(self.get_slot_path(slot.number))?;
        self.remove_directory_if_empty();
        Ok(())
    }

    /// Excludes the output of the other jobs until the result is dropped. `_slot` guarantees that
    /// the directory exists.
    pub fn lock_output(&self, _slot: &AcquiredSlot) -> io::Result<File> {
        let directory = File::open(&self.path)?;
        directory.lock()?;
        Ok(directory)
    }

    /// Blocks until no slot is held. Removes the failure records, and returns them in start order.
    pub fn wait_for_failures(&self) -> io::Result<Vec<String>> {
        let _directory_lock = loop {
            let directory_lock = self.runtime_directory.lock_exclusively()?;
            let Some((_, reader)) = self.open_held_slots()?.pop_last() else {
                break directory_lock;
            };
            drop(directory_lock);
            wait_for_any_release([&reader].into_iter(), None)?;
        };
        let mut failures = Vec::new();
        for (_, path) in self.list_numbered_files::<u128>(FAILURE_PREFIX)? {
            failures.push(fs::read_to_string(&path)?);
            fs::remove_file(path)?;
        }
        self.remove_directory_if_empty();
        Ok(failures)
    }

    fn create_slot(&self, number: usize) -> io::Result<AcquiredSlot> {
        fs::create_dir_all(&self.path)?;
        let timestamp = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        // The slot number separates the jobs that start within one tick of a coarse clock.
        let record_id = timestamp.as_nanos() << 32 | number as u128;
        Ok(AcquiredSlot {
            number,
            _file: create_slot_file(&self.get_slot_path(number))?,
            record_path: self.path.join(format!("{FAILURE_PREFIX}{record_id}")),
        })
    }

    /// Returns a reader of each held slot by number, and removes the slots of killed processes.
    fn open_held_slots(&self) -> io::Result<BTreeMap<usize, File>> {
        let mut held_slots = BTreeMap::new();
        for (number, path) in self.list_numbered_files(SLOT_PREFIX)? {
            match open_if_held(&path)? {
                Some(reader) => _ = held_slots.insert(number, reader),
                None => fs::remove_file(path)?,
            }
        }
        Ok(held_slots)
    }

    /// Returns the paths whose file name is `prefix` and a number, by that number.
    fn list_numbered_files<Number: std::str::FromStr + Ord>(
        &self,
        prefix: &str,
    ) -> io::Result<BTreeMap<Number, PathBuf>> {
        let mut paths = BTreeMap::new();
        let entries = match fs::read_dir(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(paths),
            result => result?,
        };
        for entry in entries {
            let entry = entry?;
            if let Some(suffix) = entry.file_name().to_string_lossy().strip_prefix(prefix)
                && let Ok(number) = suffix.parse()
            {
                paths.insert(number, entry.path());
            }
        }
        Ok(paths)
    }

    fn get_slot_path(&self, number: usize) -> PathBuf {
        self.path.join(format!("{SLOT_PREFIX}{number}"))
    }

    fn remove_directory_if_empty(&self) {
        _ = fs::remove_dir(&self.path);
    }
}
