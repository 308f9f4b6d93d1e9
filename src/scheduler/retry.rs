//! Classifies a finished attempt, and computes the retry delay. These functions have no state.

use std::time::Duration;

use super::active::TerminationCause;
use crate::config::SchedulingPolicy;
use crate::event::{Exit, Outcome};

/// The retry delay doubles at most this many times.
const MAX_BACKOFF_EXPONENT: u32 = 6;

/// What happens to a job after one attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttemptDecision {
    Finish(Outcome),
    /// The job runs again after the delay.
    Retry(Outcome, Duration),
    /// The job did not start, and returns to the queue.
    Requeue,
    /// As `Requeue`, because a resource is exhausted. The node now has this slot limit.
    Throttle(usize),
    /// The job could not start, and no other job can.
    AbortRun,
}

impl AttemptDecision {
    pub fn get_retry_delay(self) -> Option<Duration> {
        match self {
            AttemptDecision::Retry(_, delay) => Some(delay),
            _ => None,
        }
    }
}

pub(super) fn classify_exit(
    exit: &Exit,
    termination_cause: Option<TerminationCause>,
    policy: &SchedulingPolicy,
) -> Outcome {
    match (exit, termination_cause) {
        (_, Some(TerminationCause::Interrupt)) => Outcome::Interrupted,
        (_, Some(TerminationCause::Cancel | TerminationCause::Restart)) => Outcome::Cancelled,
        (_, Some(TerminationCause::Timeout)) => Outcome::TimedOut,
        _ if policy.success_exits.matches_exit(exit) => Outcome::Succeeded,
        (Exit::Lost, _) => Outcome::Lost,
        _ => Outcome::Failed,
    }
}

/// Returns the delay before the attempt after `attempt_number`, or `None` if there is no retry.
pub(super) fn compute_retry_delay(
    exit: &Exit,
    outcome: Outcome,
    attempt_number: u32,
    policy: &SchedulingPolicy,
) -> Option<Duration> {
    let is_retryable = !matches!(
        outcome,
        Outcome::Succeeded | Outcome::Interrupted | Outcome::Cancelled
    ) && !matches!(exit, Exit::Fatal(_));
    (is_retryable && attempt_number <= policy.retries).then(|| {
        let factor = 1 << (attempt_number - 1).min(MAX_BACKOFF_EXPONENT);
        policy.retry_delay.saturating_mul(factor)
    })
}
