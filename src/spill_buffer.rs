//! Byte buffers that share a memory limit, above which they spill to one unlinked temporary file.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::platform;
use crate::util::escape::format_io_error;

/// Above this total, chunks of at least `CHUNK_BYTES` are spilled.
const SOFT_MEMORY_LIMIT_BYTES: usize = 3 << 20;

/// Above this total, chunks of any size are spilled.
const HARD_MEMORY_LIMIT_BYTES: usize = 2 * SOFT_MEMORY_LIMIT_BYTES;

const CHUNK_BYTES: usize = 64 * 1024;
const FILE_READ_BYTES: usize = 256 * 1024;

/// Freed ranges below this offset stay allocated. They are soon rewritten, which is cheaper while
/// their pages exist.
const MIN_HOLE_OFFSET: u64 = 64 << 20;

/// The memory accounting and the file that all `SpillBuffer`s share.
#[derive(Default)]
pub struct SpillStorage {
    memory_bytes: AtomicUsize,
    file: OnceLock<File>,
    file_usage: Mutex<FileUsage>,
    has_last_write_failed: AtomicBool,
    last_error: Mutex<Option<io::Error>>,
    /// The memory that may be used in addition to `SOFT_MEMORY_LIMIT_BYTES` while the file fails.
    extra_memory_bytes: AtomicUsize,
}

#[derive(Default)]
struct FileUsage {
    next_offset: u64,
    allocated_bytes: u64,
}

impl SpillStorage {
    /// Returns whether the memory limit is exceeded and the last write to the file failed.
    pub fn is_full(&self) -> bool {
        self.has_last_write_failed.load(Relaxed)
            && self
                .memory_bytes
                .load(Relaxed)
                .saturating_sub(SOFT_MEMORY_LIMIT_BYTES)
                > self.extra_memory_bytes.load(Relaxed)
    }

    pub fn is_memory_limit_raised(&self) -> bool {
        self.extra_memory_bytes.load(Relaxed) > 0
    }

    /// Allows a quarter of the available memory. Returns false if the limit was raised before.
    pub fn raise_memory_limit(&self) -> bool {
        let byte_count =
            usize::try_from(platform::get_available_memory() / 4).unwrap_or(usize::MAX);
        (self
            .extra_memory_bytes
            .compare_exchange(0, byte_count.max(1), Relaxed, Relaxed))
        .is_ok()
    }

    /// Unblocks the jobs of an aborted run, so that they can be reaped.
    pub fn remove_memory_limit(&self) {
        self.extra_memory_bytes.store(usize::MAX, Relaxed);
    }

    /// Returns the error of the last failed write to the file.
    pub fn create_write_error(&self) -> io::Error {
        let last_error = self.last_error.lock();
        let cause = last_error.as_ref().map(format_io_error).unwrap_or_default();
        io::Error::other(format!(
            "{cause}; set TMPDIR to a writable directory with free space"
        ))
    }

    /// Returns the file range that now contains `bytes`, or records the failure for `is_full`.
    fn spill_bytes(&self, bytes: &[u8]) -> Option<Range<u64>> {
        let result = self.append_to_file(bytes);
        let range = result
            .map_err(|error| *self.last_error.lock() = Some(error))
            .ok();
        self.has_last_write_failed.store(range.is_none(), Relaxed);
        range
    }

    fn append_to_file(&self, bytes: &[u8]) -> io::Result<Range<u64>> {
        let mut usage = self.file_usage.lock();
        let file = match self.file.get() {
            Some(file) => file,
            None => tempfile::tempfile().map(|file| self.file.get_or_init(|| file))?,
        };
        let range = usage.next_offset..usage.next_offset + bytes.len() as u64;
        file.write_all_at(bytes, range.start)?;
        usage.next_offset = range.end;
        usage.allocated_bytes += bytes.len() as u64;
        Ok(range)
    }

    fn free_range(&self, range: &Range<u64>) {
        let length = range.end - range.start;
        let mut usage = self.file_usage.lock();
        usage.allocated_bytes -= length;
        if usage.allocated_bytes == 0 {
            usage.next_offset = 0;
        }
        if let Some(file) = self.file.get().filter(|_| range.start >= MIN_HOLE_OFFSET) {
            platform::punch_hole(file, range.start, length);
        }
    }

    fn free_memory(&self, byte_count: usize) {
        self.memory_bytes.fetch_sub(byte_count, Relaxed);
    }
}

/// An append-only byte sequence, stored in memory or in the spill file.
pub struct SpillBuffer {
    storage: &'static SpillStorage,
    chunks: Vec<Chunk>,
}

enum Chunk {
    Memory(Vec<u8>),
    File(Range<u64>),
}

impl SpillBuffer {
    pub fn new(storage: &'static SpillStorage) -> SpillBuffer {
        SpillBuffer {
            storage,
            chunks: Vec::new(),
        }
    }

    pub fn clear(&mut self) {
        self.take_contents();
    }

    /// Returns the contents, and leaves this buffer empty.
    pub fn take_contents(&mut self) -> SpillBuffer {
        std::mem::replace(self, SpillBuffer::new(self.storage))
    }

    pub fn is_empty(&self) -> bool {
        self.chunks.is_empty()
    }

    pub fn len(&self) -> u64 {
        let get_length = |chunk: &Chunk| match chunk {
            Chunk::Memory(bytes) => bytes.len() as u64,
            Chunk::File(range) => range.end - range.start,
        };
        self.chunks.iter().map(get_length).sum()
    }

    /// Appends `bytes`. If spilling fails, they stay in memory, and `SpillStorage::is_full`
    /// reports that.
    pub fn push(&mut self, bytes: &[u8]) {
        if bytes.is_empty() {
            return;
        }
        let memory_bytes = self.storage.memory_bytes.load(Relaxed) + bytes.len();
        let chunk_length = match self.chunks.last() {
            Some(Chunk::Memory(last_chunk)) => last_chunk.len() + bytes.len(),
            _ => bytes.len(),
        };
        let should_spill = memory_bytes > HARD_MEMORY_LIMIT_BYTES
            || (memory_bytes > SOFT_MEMORY_LIMIT_BYTES && chunk_length >= CHUNK_BYTES);
        if should_spill
            && self.spill_last_chunk()
            && let Some(range) = self.storage.spill_bytes(bytes)
        {
            return self.push_file_range(range);
        }
        self.storage.memory_bytes.fetch_add(bytes.len(), Relaxed);
        match self.chunks.last_mut() {
            // Small chunks bound the copying and the unused capacity of a reallocation.
            Some(Chunk::Memory(last_chunk)) if last_chunk.len() < CHUNK_BYTES => {
                last_chunk.extend_from_slice(bytes);
            }
            _ => self.chunks.push(Chunk::Memory(bytes.to_vec())),
        }
    }

    /// Moves the last chunk to the file if it is in memory. Returns false if that write fails.
    fn spill_last_chunk(&mut self) -> bool {
        let Some(Chunk::Memory(last_chunk)) = self.chunks.last() else {
            return true;
        };
        let Some(range) = self.storage.spill_bytes(last_chunk) else {
            return false;
        };
        self.storage.free_memory(last_chunk.len());
        self.chunks.pop();
        self.push_file_range(range);
        true
    }

    fn push_file_range(&mut self, range: Range<u64>) {
        match self.chunks.last_mut() {
            Some(Chunk::File(last_range)) if last_range.end == range.start => {
                last_range.end = range.end;
            }
            _ => self.chunks.push(Chunk::File(range)),
        }
    }

    pub fn append(&mut self, mut other: SpillBuffer) {
        for chunk in std::mem::take(&mut other.chunks) {
            match chunk {
                Chunk::Memory(bytes) => {
                    self.storage.free_memory(bytes.len());
                    self.push(&bytes);
                }
                Chunk::File(range) => self.push_file_range(range),
            }
        }
    }

    /// Passes all bytes to `write_chunk`, in order.
    pub fn copy_chunks(
        &self,
        mut write_chunk: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut read_buffer = Vec::new();
        for chunk in &self.chunks {
            match (chunk, self.storage.file.get()) {
                (Chunk::Memory(bytes), _) => write_chunk(bytes)?,
                (Chunk::File(range), Some(file)) => {
                    for offset in range.clone().step_by(FILE_READ_BYTES) {
                        let length = (range.end - offset).min(FILE_READ_BYTES as u64);
                        read_buffer.resize(length as usize, 0);
                        file.read_exact_at(&mut read_buffer, offset)?;
                        write_chunk(&read_buffer)?;
                    }
                }
                (Chunk::File(_), None) => unreachable!("a file range implies a spill file"),
            }
        }
        Ok(())
    }
}

impl Drop for SpillBuffer {
    fn drop(&mut self) {
        for chunk in &self.chunks {
            match chunk {
                Chunk::Memory(bytes) => self.storage.free_memory(bytes.len()),
                Chunk::File(range) => self.storage.free_range(range),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use proptest::collection::vec;

    use super::*;
    use crate::util::property_test::check_property;

    #[test]
    fn spill_buffer_over_memory_limit_preserves_bytes_and_frees_storage() {
        let storage: &SpillStorage = Box::leak(Box::default());
        check_property(1, vec((0..2usize, 0..100_000usize), 400), |writes| {
            let mut buffers = [SpillBuffer::new(storage), SpillBuffer::new(storage)];
            let mut expected = [Vec::new(), Vec::new()];
            for (write_index, (buffer_index, length)) in writes.into_iter().enumerate() {
                let bytes = vec![write_index as u8; length];
                buffers[buffer_index].push(&bytes);
                expected[buffer_index].extend(bytes);
                assert!(storage.memory_bytes.load(Relaxed) <= HARD_MEMORY_LIMIT_BYTES);
            }
            let [mut merged_buffer, second_buffer] = buffers;
            merged_buffer.append(second_buffer);
            let mut actual = Vec::new();
            merged_buffer
                .copy_chunks(|bytes| actual.write_all(bytes))
                .unwrap();
            assert!(actual == expected.concat());
            drop(merged_buffer);
            assert_eq!(storage.memory_bytes.load(Relaxed), 0);
            assert_eq!(storage.file_usage.lock().allocated_bytes, 0);
        });
    }
}
