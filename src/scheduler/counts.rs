//! The number of jobs by outcome, and the `--halt` thresholds on those numbers.

use crate::config::HaltThreshold;
use crate::event::Outcome;

/// While the total is unknown, a failure percentage applies only after this many jobs have run.
const MIN_JOBS_FOR_PERCENTAGE: u64 = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct JobCounts {
    pub total: Option<u64>,
    /// The jobs read from the input so far.
    pub submitted: u64,
    pub succeeded: u64,
    /// Includes jobs that timed out or were lost.
    pub failed: u64,
    pub interrupted: u64,
    pub cancelled: u64,
    /// Completed by an earlier run.
    pub resumed: u64,
    /// Skipped because no target is stale.
    pub up_to_date: u64,
    /// Declined at the prompt of `-p`.
    pub declined: u64,
}

impl JobCounts {
    pub(super) fn record_submission(&mut self) {
        self.submitted += 1;
        self.total = self.total.map(|total| total.max(self.submitted));
    }

    pub(super) fn record_outcome(&mut self, outcome: Outcome) {
        *self.get_counter(outcome) += 1;
    }

    pub(super) fn revoke_outcome(&mut self, outcome: Outcome) {
        *self.get_counter(outcome) -= 1;
    }

    fn get_counter(&mut self, outcome: Outcome) -> &mut u64 {
        match outcome {
            Outcome::Succeeded => &mut self.succeeded,
            Outcome::Failed | Outcome::TimedOut | Outcome::Lost => &mut self.failed,
            Outcome::Interrupted => &mut self.interrupted,
            Outcome::Cancelled => &mut self.cancelled,
        }
    }

    /// Returns the number of jobs that have an outcome in this run.
    pub fn count_executed(&self) -> u64 {
        self.succeeded + self.failed + self.interrupted + self.cancelled
    }

    /// Returns the number of jobs that were executed or skipped.
    pub fn count_finished(&self) -> u64 {
        self.count_executed() + self.resumed + self.up_to_date + self.declined
    }

    /// Returns the number of unfinished jobs, which is a lower bound while `total` is `None`.
    pub fn count_remaining(&self) -> u64 {
        (self.total.unwrap_or(self.submitted)).saturating_sub(self.count_finished())
    }

    pub fn have_all_succeeded(&self) -> bool {
        self.total == Some(self.succeeded + self.resumed + self.up_to_date)
    }

    pub(super) fn has_reached_threshold(&self, threshold: HaltThreshold) -> bool {
        match threshold {
            HaltThreshold::SuccessCount(count) => self.succeeded >= count,
            HaltThreshold::FailureCount(count) => self.failed >= count,
            HaltThreshold::CompletionCount(count) => self.succeeded + self.failed >= count,
            HaltThreshold::FailurePercentage(max_percentage) => {
                let has_enough_jobs =
                    self.total.is_some() || self.count_executed() >= MIN_JOBS_FOR_PERCENTAGE;
                let percentage =
                    100.0 * self.failed as f64 / self.total.unwrap_or(self.submitted) as f64;
                has_enough_jobs && self.failed > 0 && percentage >= max_percentage
            }
        }
    }
}
