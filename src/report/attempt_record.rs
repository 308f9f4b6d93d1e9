//! The data that reports receive about a finished attempt.

use std::time::Duration;

use super::output_summary::OutputSummary;
use crate::event::{AttemptResult, Outcome};
use crate::job::{Job, Slot};
use crate::util::clock::ElapsedTime;

pub struct AttemptRecord<'a> {
    pub job: &'a Job,
    /// Where and when the job started, if it did.
    pub start: Option<&'a (Slot, ElapsedTime)>,
    /// The remote host that received the job.
    pub host: Option<&'a str>,
    pub exit_time: ElapsedTime,
    pub result: &'a AttemptResult,
    pub output: &'a OutputSummary,
    pub outcome: Outcome,
    /// `None` if this is the job's last attempt.
    pub retry_delay: Option<Duration>,
}

impl AttemptRecord<'_> {
    pub fn get_wall_time(&self) -> Option<Duration> {
        (self.start).map(|(_, start_time)| self.exit_time.saturating_sub(*start_time))
    }
}
