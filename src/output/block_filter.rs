//! Selects the attempts whose output `--output blocks`, `failed` and `status` print.

use crate::config::OutputMode;
use crate::event::Outcome;
use crate::terminal::Terminal;

#[derive(Clone, Copy)]
pub(super) enum BlockFilter {
    AllJobs,
    FailedJobs,
}

impl BlockFilter {
    /// Returns `None` if `mode` prints no blocks.
    pub fn from_mode(mode: OutputMode, terminal: &Terminal) -> Option<BlockFilter> {
        match mode {
            OutputMode::Status if terminal.supports_status_rows() => Some(BlockFilter::FailedJobs),
            OutputMode::Status | OutputMode::Blocks => Some(BlockFilter::AllJobs),
            OutputMode::Failed => Some(BlockFilter::FailedJobs),
            OutputMode::Lines | OutputMode::Grouped | OutputMode::Raw => None,
        }
    }

    /// `is_final` is false if the job runs again.
    pub fn accepts_attempt(self, outcome: Outcome, is_final: bool) -> bool {
        let has_failed = matches!(outcome, Outcome::Failed | Outcome::TimedOut | Outcome::Lost);
        match self {
            // An attempt that is cancelled and not final is being restarted.
            BlockFilter::AllJobs => is_final || outcome != Outcome::Cancelled,
            BlockFilter::FailedJobs => is_final && has_failed,
        }
    }
}
