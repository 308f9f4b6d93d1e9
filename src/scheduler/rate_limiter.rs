//! `--rate`: a minimum interval between job starts.

use std::time::Duration;

use crate::job::JobNumber;
use crate::util::clock::ElapsedTime;

pub(super) struct RateLimiter {
    min_start_interval: Option<Duration>,
    next_start_time: ElapsedTime,
    /// The job that holds the latest permit and has not started, and when the permit was issued.
    unused_permit: Option<(JobNumber, ElapsedTime)>,
}

impl RateLimiter {
    pub fn new(min_start_interval: Option<Duration>) -> RateLimiter {
        RateLimiter {
            min_start_interval,
            next_start_time: ElapsedTime::ZERO,
            unused_permit: None,
        }
    }

    pub fn get_next_start_time(&self) -> ElapsedTime {
        self.next_start_time
    }

    pub fn issue_permit(&mut self, job_number: JobNumber, now: ElapsedTime) {
        self.restart_interval(now);
        self.unused_permit = Some((job_number, now));
    }

    /// Counts the interval from the actual start, which `--setup` or a network can delay.
    pub fn record_job_start(&mut self, now: ElapsedTime) {
        self.restart_interval(now);
        self.unused_permit = None;
    }

    /// Cancels the latest permit if it belongs to `job_number`, which was requeued unstarted.
    pub fn refund_permit(&mut self, job_number: JobNumber) {
        let permit = (self.unused_permit).take_if(|(holder, _)| *holder == job_number);
        if let Some((_, issue_time)) = permit {
            self.next_start_time = issue_time;
        }
    }

    fn restart_interval(&mut self, now: ElapsedTime) {
        if let Some(interval) = self.min_start_interval {
            self.next_start_time = self.next_start_time.max(now.saturating_add(interval));
        }
    }
}
