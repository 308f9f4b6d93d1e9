//! When jobs may start, when they are terminated, and which exits count as a success.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::template::Template;
use crate::event::Exit;

#[derive(Clone, Debug)]
pub struct SchedulingPolicy {
    pub timeout: Option<Duration>,
    /// The max number of attempts after the first.
    pub retries: u32,
    /// The backoff before the first retry. It doubles with each further retry.
    pub retry_delay: Duration,
    /// The exits that count as a success.
    pub success_exits: ExitMatcher,
    /// Each condition applies independently.
    pub halt_conditions: Vec<HaltCondition>,
    /// `--rate`, as the min time between two job starts.
    pub min_start_interval: Option<Duration>,
    /// `--min-free-mem`.
    pub min_free_bytes: Option<u64>,
    pub resources: ResourceTemplates,
    pub largest_first: bool,
    /// The first job of a stream waits briefly for further inputs, on which its thread limit depends.
    pub waits_for_initial_inputs: bool,
    /// A slot's process keeps its thread limit for later jobs, so the limit assumes that every slot
    /// will be busy while further inputs can arrive.
    pub has_persistent_processes: bool,
    /// `--drain`: the first SIGINT only stops new jobs.
    pub drain: bool,
    /// A job that fails with one of these exits stops scheduling.
    pub halting_exits: ExitMatcher,
}

impl SchedulingPolicy {
    /// Returns whether a job may start after a successful one of its slot without a new decision.
    pub fn allows_prefetch(&self) -> bool {
        let counts_only_failures = |halt: &HaltCondition| {
            matches!(
                halt.threshold,
                HaltThreshold::FailureCount(_) | HaltThreshold::FailurePercentage(_)
            )
        };
        self.min_start_interval.is_none()
            && self.min_free_bytes.is_none()
            && self.success_exits.matches_exit(&Exit::Code(0))
            && self.halt_conditions.iter().all(counts_only_failures)
    }
}

impl Default for SchedulingPolicy {
    fn default() -> SchedulingPolicy {
        SchedulingPolicy {
            timeout: None,
            retries: 0,
            retry_delay: Duration::ZERO,
            success_exits: ExitMatcher::from_exit_codes([0]),
            halt_conditions: Vec::new(),
            min_start_interval: None,
            min_free_bytes: None,
            resources: ResourceTemplates::default(),
            largest_first: false,
            waits_for_initial_inputs: false,
            has_persistent_processes: false,
            drain: false,
            halting_exits: ExitMatcher::default(),
        }
    }
}

/// `--cpus` and `--mem`, which are expanded for each job.
#[derive(Clone, Debug, Default)]
pub struct ResourceTemplates {
    pub cpus: Option<Template>,
    pub memory: Option<Template>,
}

impl ResourceTemplates {
    pub fn is_empty(&self) -> bool {
        self.cpus.is_none() && self.memory.is_none()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HaltCondition {
    /// If false, running jobs are allowed to finish.
    pub terminates_running_jobs: bool,
    pub threshold: HaltThreshold,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HaltThreshold {
    FailureCount(u64),
    FailurePercentage(f64),
    SuccessCount(u64),
    /// The number of jobs that succeeded or failed.
    CompletionCount(u64),
}

/// A set of ways in which a process can exit. The default is the empty set.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExitMatcher {
    pub exit_codes: Vec<i32>,
    pub matches_any_signal: bool,
}

impl ExitMatcher {
    pub fn from_exit_codes(exit_codes: impl IntoIterator<Item = i32>) -> ExitMatcher {
        ExitMatcher {
            exit_codes: exit_codes.into_iter().collect(),
            matches_any_signal: false,
        }
    }

    pub fn matches_exit(&self, exit: &Exit) -> bool {
        match exit {
            Exit::Code(exit_code) => self.exit_codes.contains(exit_code),
            Exit::Signal(_) => self.matches_any_signal,
            _ => false,
        }
    }
}

/// How the result of a run maps to parun's exit code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ExitCodePolicy {
    /// 1 if a job failed, and 2 after an error of parun itself.
    #[default]
    Native,
    /// 123 if a job failed, 124 or 125 if a job halted the run by its exit code or by a signal,
    /// and 1 after an error of parun itself.
    Xargs,
    /// The number of failed jobs up to 101, and 255 after an error of parun itself. The jobs that
    /// finish after a halt condition has been reached do not count.
    FailureCount,
    /// As `FailureCount`, with the percentage of all jobs.
    FailurePercentage,
    /// As `FailureCount`, with the exit code of the job that reached a halt condition.
    HaltingJob,
}
