//! What `--ctl` can observe of jobs: their recent output, live subscriptions to it, the output of
//! calls, and the latest finished jobs. No method waits for a client.

use std::collections::{BTreeMap, VecDeque};
use std::sync::mpsc::{self, Receiver, Sender, SyncSender, TrySendError};

use parking_lot::{Mutex, MutexGuard};

use super::job_history::{FinishedJob, JobHistory};
use crate::event::{Exit, Outcome, Stream};
use crate::job::JobNumber;
use crate::output::SpillBuffer;
use crate::report::AttemptRecord;

/// Consecutive jobs use different locks, so that slots rarely contend.
const SHARD_COUNT: usize = 16;

/// The output that is kept of each job, and the max size of a chunk for a subscriber.
const RECENT_OUTPUT_BYTES: usize = 16 << 10;

/// After a smaller chunk of stdout, the next one is recorded instead of spliced, so that `tail` shows
/// the latest lines of a job that previously wrote a large volume of output.
const MIN_BULK_CHUNK_BYTES: usize = 4 << 10;

/// A subscriber that is this many chunks behind misses output.
const MAX_PENDING_CHUNKS: usize = 256;

/// The lock order is a shard, `history`, then the scheduler.
#[derive(Default)]
pub struct JobMonitor {
    shards: [Mutex<BTreeMap<JobNumber, MonitoredJob>>; SHARD_COUNT],
    history: Mutex<JobHistory>,
}

#[derive(Default)]
struct MonitoredJob {
    /// stdout and stderr, in the order of arrival.
    recent_output: VecDeque<u8>,
    subscribers: Vec<Subscriber>,
    call: Option<Box<(CallOutput, Sender<CallResult>)>>,
    /// The current attempt has forwarded stdout to the run's output, which may still buffer it.
    has_forwarded_stdout: bool,
    /// The current attempt is being restarted, so its further stdout is discarded.
    discards_stdout: bool,
    last_stdout_chunk_bytes: usize,
}

struct Subscriber {
    sender: SyncSender<OutputChunk>,
    skipped_byte_count: u64,
}

pub struct OutputChunk {
    /// The bytes that the subscriber missed before this chunk.
    pub skipped_byte_count: u64,
    pub bytes: Vec<u8>,
}

/// The output of a job whose input came from `call`. It replaces the run's stdout and stderr.
pub struct CallOutput {
    pub stdout: SpillBuffer,
    pub stderr: SpillBuffer,
}

pub struct CallResult {
    pub output: CallOutput,
    pub outcome: Outcome,
    pub exit: Exit,
}

impl JobMonitor {
    fn lock_shard(
        &self,
        job_number: JobNumber,
    ) -> MutexGuard<'_, BTreeMap<JobNumber, MonitoredJob>> {
        self.shards[job_number.0 as usize % SHARD_COUNT].lock()
    }

    /// Records output. `should_forward_output` is false if a sink has consumed it. Returns whether
    /// the caller must forward it to the run's output.
    pub(super) fn record_output(
        &self,
        job_number: JobNumber,
        stream: Stream,
        bytes: &[u8],
        should_forward_output: bool,
    ) -> bool {
        let mut shard = self.lock_shard(job_number);
        let job = shard.entry(job_number).or_default();
        let retained_bytes = &bytes[bytes.len().saturating_sub(RECENT_OUTPUT_BYTES)..];
        let excess_byte_count =
            (job.recent_output.len() + retained_bytes.len()).saturating_sub(RECENT_OUTPUT_BYTES);
        job.recent_output.drain(..excess_byte_count);
        job.recent_output.extend(retained_bytes);
        if stream == Stream::Stdout {
            job.last_stdout_chunk_bytes = bytes.len();
        }
        job.subscribers
            .retain_mut(|subscriber| subscriber.send_bytes(bytes));
        match (job.call.as_deref_mut(), stream) {
            _ if !should_forward_output => return false,
            (Some((output, _)), Stream::Stdout) => output.stdout.push(bytes),
            (Some((output, _)), Stream::Stderr) => output.stderr.push(bytes),
            (None, Stream::Stdout) => {
                job.has_forwarded_stdout |= !job.discards_stdout;
                return !job.discards_stdout;
            }
            (None, Stream::Stderr) => return true,
        }
        false
    }

    /// Returns whether the job's stdout must pass through `record_output`, and cannot be spliced.
    pub(super) fn requires_stdout_recording(&self, job_number: JobNumber) -> bool {
        (self.lock_shard(job_number).get(&job_number)).is_none_or(|job| {
            !job.has_forwarded_stdout
                || !job.subscribers.is_empty()
                || job.last_stdout_chunk_bytes < MIN_BULK_CHUNK_BYTES
        })
    }

    /// Discards the recent output, because `byte_count` bytes of later stdout were not recorded.
    pub(super) fn record_splice(&self, job_number: JobNumber, byte_count: usize) {
        if let Some(job) = self.lock_shard(job_number).get_mut(&job_number) {
            job.recent_output.clear();
            job.last_stdout_chunk_bytes = byte_count;
        }
    }

    /// Resets the state of stdout for the next attempt of a job that is queued again.
    pub(super) fn record_requeue(&self, job_number: JobNumber) {
        if let Some(job) = self.lock_shard(job_number).get_mut(&job_number) {
            (job.has_forwarded_stdout, job.discards_stdout) = (false, false);
            job.call.iter_mut().for_each(|call| call.0.stdout.clear());
        }
    }

    pub(super) fn record_attempt(&self, record: &AttemptRecord) {
        let job_number = record.job.number;
        if record.retry_delay.is_some() {
            return self.record_requeue(job_number);
        }
        // The shard stays locked, so that `tail` finds the output either there or in the history.
        let mut shard = self.lock_shard(job_number);
        let job = shard.remove(&job_number).unwrap_or_default();
        if JobHistory::retains_attempt(record) {
            let finished_job =
                FinishedJob::new(record, job.recent_output.into(), job.has_forwarded_stdout);
            self.history.lock().push_job(finished_job);
        }
        drop(shard);
        if let Some((output, sender)) = job.call.map(|call| *call) {
            let (outcome, exit) = (record.outcome, record.result.exit.clone());
            _ = sender.send(CallResult {
                output,
                outcome,
                exit,
            });
        }
    }

    /// Must precede the submission of the job.
    pub(super) fn register_call(
        &self,
        job_number: JobNumber,
        output: CallOutput,
        sender: Sender<CallResult>,
    ) {
        self.lock_shard(job_number)
            .entry(job_number)
            .or_default()
            .call = Some(Box::new((output, sender)));
    }

    /// Returns the job's recent output and then its further output. The channel disconnects when the
    /// job finishes.
    pub fn subscribe_to_output(&self, job_number: JobNumber) -> Receiver<OutputChunk> {
        let (sender, receiver) = mpsc::sync_channel(MAX_PENDING_CHUNKS);
        let mut subscriber = Subscriber {
            sender,
            skipped_byte_count: 0,
        };
        let mut shard = self.lock_shard(job_number);
        let job = shard.entry(job_number).or_default();
        // An empty chunk detects the subscribers that have disconnected from a job that writes no
        // output.
        job.subscribers
            .retain_mut(|subscriber| subscriber.send_chunk(&[]));
        subscriber.send_bytes(job.recent_output.make_contiguous());
        job.subscribers.push(subscriber);
        receiver
    }

    pub fn copy_recent_output(&self, job_number: JobNumber) -> Vec<u8> {
        (self.lock_shard(job_number).get(&job_number))
            .map_or_default(|job| job.recent_output.clone().into())
    }

    /// Disconnects every subscription and call.
    pub fn remove_all_jobs(&self) {
        self.shards.iter().for_each(|shard| shard.lock().clear());
    }

    /// Calls `restart` unless the current attempt has forwarded stdout, and discards its further
    /// stdout if that returns true. Returns `None` if it has.
    pub fn restart_if_no_stdout_forwarded(
        &self,
        job_number: JobNumber,
        restart: impl FnOnce() -> bool,
    ) -> Option<bool> {
        let mut shard = self.lock_shard(job_number);
        if shard
            .get(&job_number)
            .is_some_and(|job| job.has_forwarded_stdout)
        {
            return None;
        }
        let is_restarting = restart();
        if is_restarting {
            shard.entry(job_number).or_default().discards_stdout = true;
        }
        Some(is_restarting)
    }

    pub fn lock_history(&self) -> MutexGuard<'_, JobHistory> {
        self.history.lock()
    }
}

impl Subscriber {
    /// Returns false if the receiver has disconnected.
    fn send_bytes(&mut self, bytes: &[u8]) -> bool {
        bytes
            .chunks(RECENT_OUTPUT_BYTES)
            .all(|chunk| self.send_chunk(chunk))
    }

    fn send_chunk(&mut self, bytes: &[u8]) -> bool {
        let chunk = OutputChunk {
            skipped_byte_count: self.skipped_byte_count,
            bytes: bytes.to_vec(),
        };
        match self.sender.try_send(chunk) {
            Ok(()) => self.skipped_byte_count = 0,
            Err(TrySendError::Full(_)) => self.skipped_byte_count += bytes.len() as u64,
            Err(TrySendError::Disconnected(_)) => return false,
        }
        true
    }
}
