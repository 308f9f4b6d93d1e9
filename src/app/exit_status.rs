//! Maps the result of a run to parun's exit status.

use crate::config::ExitCodePolicy;
use crate::event::{Exit, Outcome, Signal};
use crate::platform;
use crate::runner::ErrorStatus;
use crate::scheduler::{HaltTrigger, JobCounts};

/// The exit code that stands for more than 100 failed jobs.
const MAX_FAILURE_EXIT_CODE: u64 = 101;

/// The result of a run, before `ExitCodePolicy` converts it to an exit code.
#[derive(Clone, Debug, PartialEq)]
pub enum RunResult {
    Success,
    JobsFailed,
    /// A job's exit matched `SchedulingPolicy::halting_exits`.
    HaltedByExit(Exit),
    Error(ErrorStatus),
    Signal(Signal),
    /// The exit code of `--then`, or the one that `--ctl` received.
    ExitCode(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExitStatus {
    Code(u8),
    Signal(Signal),
}

impl RunResult {
    /// Replaces `JobsFailed` with an exit code, if `policy` derives one from the failures.
    pub fn resolve_failures(
        self,
        policy: ExitCodePolicy,
        counts: JobCounts,
        halt_trigger: Option<&HaltTrigger>,
    ) -> RunResult {
        if self != RunResult::JobsFailed {
            return self;
        }
        let failure_count = halt_trigger.map_or(counts.failed, |trigger| trigger.failure_count);
        let exit_code = match (policy, halt_trigger) {
            (ExitCodePolicy::Native | ExitCodePolicy::Xargs, _) => return self,
            (ExitCodePolicy::HaltingJob, Some(trigger)) => match (trigger.outcome, &trigger.exit) {
                (Outcome::Succeeded | Outcome::Failed, Exit::Code(exit_code)) => *exit_code as u64,
                (Outcome::Failed, Exit::Signal(signal)) => signal.to_shell_code().into(),
                _ => 255,
            },
            (ExitCodePolicy::FailurePercentage, _) => {
                (100 * failure_count).div_ceil(counts.total.unwrap_or(counts.submitted).max(1))
            }
            _ => (failure_count + counts.cancelled).min(MAX_FAILURE_EXIT_CODE),
        };
        RunResult::ExitCode(exit_code as u8)
    }

    pub fn to_exit_status(&self, policy: ExitCodePolicy) -> ExitStatus {
        ExitStatus::Code(match (self, policy) {
            (RunResult::Signal(signal), _) => return ExitStatus::Signal(*signal),
            (RunResult::Error(ErrorStatus::BrokenPipe), _) => {
                return ExitStatus::Signal(Signal::PIPE);
            }
            (RunResult::Success, _) => 0,
            (RunResult::ExitCode(exit_code), _)
            | (RunResult::Error(ErrorStatus::CommandNotRunnable(exit_code)), _) => *exit_code,
            (RunResult::JobsFailed | RunResult::HaltedByExit(_), ExitCodePolicy::Native) => 1,
            (RunResult::Error(ErrorStatus::Other), ExitCodePolicy::Native) => 2,
            (RunResult::Error(ErrorStatus::Other), ExitCodePolicy::Xargs) => 1,
            (RunResult::JobsFailed, ExitCodePolicy::Xargs) => 123,
            (RunResult::HaltedByExit(Exit::Signal(_)), ExitCodePolicy::Xargs) => 125,
            (RunResult::HaltedByExit(_), ExitCodePolicy::Xargs) => 124,
            (
                RunResult::Error(ErrorStatus::Other)
                | RunResult::JobsFailed
                | RunResult::HaltedByExit(_),
                _,
            ) => 255,
        })
    }
}

impl ExitStatus {
    /// Returns the exit code that a shell reports.
    pub fn to_shell_code(self) -> u8 {
        match self {
            ExitStatus::Code(exit_code) => exit_code,
            ExitStatus::Signal(signal) => signal.to_shell_code(),
        }
    }

    pub fn exit_process(self) -> ! {
        match self {
            ExitStatus::Code(exit_code) => std::process::exit(exit_code.into()),
            ExitStatus::Signal(signal) => platform::exit_by_signal(signal),
        }
    }
}
