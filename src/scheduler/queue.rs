//! The jobs that wait for a slot.

use std::collections::{BTreeMap, VecDeque};

use crate::job::{Job, JobNumber};
use crate::util::clock::ElapsedTime;

/// Reading the input pauses when queued jobs take this much memory, and resumes at half of it. The
/// size lets the total of about 20,000 inputs be known early.
pub(super) const MAX_BACKLOG_BYTES: usize = 3 << 20;

/// Delayed jobs count toward the backlog only beyond this size, so that a few large blocks with a
/// long retry delay leave no slot idle.
const DELAYED_BYTES_ALLOWANCE: usize = 64 << 20;

/// A node that is too small for this many consecutive jobs stays idle until they have started. The
/// limit bounds the search under the dispatcher's lock.
const MAX_LOOKAHEAD_COUNT: usize = 1024;

/// Identifies a queued job until the queue changes.
#[derive(Clone, Copy)]
pub(super) enum QueuePosition {
    Delayed((ElapsedTime, JobNumber)),
    Ready(usize),
}

#[derive(Default)]
pub(super) struct JobQueue {
    ready_jobs: VecDeque<Job>,
    ready_bytes: usize,
    /// Retried and requeued jobs by due time. A due one has priority, because the ordered output
    /// of later jobs may wait for it.
    delayed_jobs: BTreeMap<(ElapsedTime, JobNumber), Job>,
    delayed_bytes: usize,
}

impl JobQueue {
    pub fn push_ready_job(&mut self, job: Job) {
        self.ready_bytes += job.input.estimate_memory_bytes();
        self.ready_jobs.push_back(job);
    }

    pub fn push_delayed_job(&mut self, job: Job, due_time: ElapsedTime) {
        self.delayed_bytes += job.input.estimate_memory_bytes();
        self.delayed_jobs.insert((due_time, job.number), job);
    }

    /// Returns the first jobs that are due at `now`, in dequeue order.
    pub fn list_due_jobs(&self, now: ElapsedTime) -> impl Iterator<Item = (QueuePosition, &Job)> {
        let delayed_jobs = (self.delayed_jobs.iter())
            .take_while(move |((due_time, _), _)| *due_time <= now)
            .map(|(&key, job)| (QueuePosition::Delayed(key), job));
        let ready_jobs = (0..).map(QueuePosition::Ready).zip(&self.ready_jobs);
        delayed_jobs.chain(ready_jobs).take(MAX_LOOKAHEAD_COUNT)
    }

    pub fn remove_job(&mut self, position: QueuePosition) -> Option<Job> {
        let (job, queued_bytes) = match position {
            QueuePosition::Delayed(key) => {
                (self.delayed_jobs.remove(&key)?, &mut self.delayed_bytes)
            }
            QueuePosition::Ready(index) => (self.ready_jobs.remove(index)?, &mut self.ready_bytes),
        };
        *queued_bytes -= job.input.estimate_memory_bytes();
        Some(job)
    }

    /// Returns the earliest time at which `list_due_jobs` returns a job.
    pub fn get_first_due_time(&self) -> Option<ElapsedTime> {
        let ready_time = self.ready_jobs.front().map(|_| ElapsedTime::ZERO);
        ready_time.or_else(|| self.delayed_jobs.keys().next().map(|&(time, _)| time))
    }

    pub fn len(&self) -> usize {
        self.ready_jobs.len() + self.delayed_jobs.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn get_backlog_bytes(&self) -> usize {
        self.ready_bytes + self.delayed_bytes.saturating_sub(DELAYED_BYTES_ALLOWANCE)
    }

    /// Removes and returns the jobs for which `predicate` holds, in dequeue order.
    pub fn extract_jobs(&mut self, predicate: impl Fn(&Job) -> bool) -> Vec<Job> {
        let mut jobs = Vec::new();
        for (_, job) in self.delayed_jobs.extract_if(.., |_, job| predicate(job)) {
            self.delayed_bytes -= job.input.estimate_memory_bytes();
            jobs.push(job);
        }
        self.ready_jobs.retain(|job| {
            let is_extracted = predicate(job);
            if is_extracted {
                self.ready_bytes -= job.input.estimate_memory_bytes();
                jobs.push(job.clone());
            }
            !is_extracted
        });
        jobs
    }
}
