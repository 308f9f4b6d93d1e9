//! Chooses the length of each sequence, and controls whether the shell may start its further jobs.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::Duration;

use crate::event::{Exit, JobHandle, Signal};
use crate::exec::executor::JobObserver;
use crate::job::{Job, Slot};
use crate::platform;

/// The intended duration of a sequence. It amortizes the round trip, and is too short to notice.
const TARGET_DURATION: Duration = Duration::from_millis(4);

/// The intended output of a sequence. It fits in a pipe, which is not read until the sequence ends.
const TARGET_OUTPUT_BYTES: usize = 32 * 1024;

const MAX_SEQUENCE_LENGTH: usize = 1024;

/// A memory file. The shell starts a prefetched job only while it is not empty.
pub struct ContinueFlag(File);

impl ContinueFlag {
    pub fn get_path(&self) -> String {
        platform::get_descriptor_path(self.0.as_fd())
    }

    pub fn clear_flag(&self) {
        _ = self.0.set_len(0);
    }
}

/// The handle of a prefetched job, which prevents its start.
impl JobHandle for ContinueFlag {
    fn terminate_job(&self, _: Signal) {
        self.clear_flag();
    }
}

pub struct Prefetcher {
    continue_flag: Arc<ContinueFlag>,
    sequence_length: usize,
    output_bytes_per_job: usize,
}

impl Prefetcher {
    pub fn new() -> io::Result<Prefetcher> {
        Ok(Prefetcher {
            continue_flag: Arc::new(ContinueFlag(platform::create_memory_file()?)),
            sequence_length: 1,
            output_bytes_per_job: 0,
        })
    }

    pub fn get_continue_flag(&self) -> &Arc<ContinueFlag> {
        &self.continue_flag
    }

    /// Sets the continue flag, and takes the jobs to follow that of `observer`, while `is_eligible` holds.
    pub fn prefetch_jobs<O: JobObserver>(
        &self,
        observer: &O,
        slot: &Slot,
        is_eligible: impl Fn(&Job) -> bool,
    ) -> Vec<(Job, O)> {
        let max_count = self.get_prefetch_count();
        if max_count == 0 || self.continue_flag.0.set_len(1).is_err() {
            return Vec::new();
        }
        let mut jobs = observer.prefetch_attempts(max_count, slot, self.continue_flag.clone());
        let eligible_count = jobs.iter().take_while(|(job, _)| is_eligible(job)).count();
        for (_, observer) in jobs.drain(eligible_count..) {
            observer.finish_attempt(Exit::NotStarted.into());
        }
        jobs
    }

    /// Returns how many jobs should follow the first one of the next sequence.
    fn get_prefetch_count(&self) -> usize {
        self.sequence_length.saturating_sub(1)
    }

    /// Records a job that ran alone. Its output is not measured, so the estimate decays until a
    /// sequence measures it again.
    pub fn record_single_job(&mut self, duration: Duration) {
        let output_bytes = self.output_bytes_per_job - self.output_bytes_per_job / 32;
        self.record_sequence(1, duration, output_bytes);
    }

    /// At most doubles `job_count`, the number of jobs that ran, so frequent failures requeue few.
    pub fn record_sequence(&mut self, job_count: usize, duration: Duration, output_bytes: usize) {
        self.output_bytes_per_job = output_bytes / job_count;
        let timely_count = job_count as f64 * TARGET_DURATION.div_duration_f64(duration);
        self.sequence_length = (2 * job_count)
            .min(timely_count as usize)
            .min(TARGET_OUTPUT_BYTES / self.output_bytes_per_job.max(1))
            .min(MAX_SEQUENCE_LENGTH);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prefetch_count_is_bounded_by_growth_duration_and_output() {
        let mut prefetcher = Prefetcher::new().unwrap();
        for (job_count, milliseconds, output_bytes, expected_count) in [
            (10, 1, 0, 19),
            (10, 8, 0, 4),
            (1, 1000, 0, 0),
            (2, 1, 65536, 0),
            (1000, 0, 0, MAX_SEQUENCE_LENGTH - 1),
        ] {
            let duration = Duration::from_millis(milliseconds);
            prefetcher.record_sequence(job_count, duration, output_bytes);
            assert_eq!(prefetcher.get_prefetch_count(), expected_count);
        }
    }
}
