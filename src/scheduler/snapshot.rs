//! A copy of the scheduler's state that can be formatted without holding its lock.

use super::active::RunningJob;
use super::counts::JobCounts;
use crate::util::clock::ElapsedTime;

pub struct RunSnapshot {
    pub elapsed_time: ElapsedTime,
    pub counts: JobCounts,
    /// Sorted by start time.
    pub running_jobs: Vec<RunningJob>,
    /// Of each open node.
    pub slot_limits: Vec<usize>,
    /// `--ctl` has paused the run, or the slot limit of every node is 0.
    pub is_paused: bool,
    /// `--min-free-mem` delays a queued job.
    pub is_waiting_for_memory: bool,
}
