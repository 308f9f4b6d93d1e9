//! The data that an executor reports about a job: events while it runs, and one result.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::job::{Input, Job, JobNumber, Slot};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// A signal number. Displays as its name, such as `SIGTERM`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signal(pub i32);

impl Signal {
    /// Returns the exit code that a shell reports for a process that this signal has killed.
    pub fn to_shell_code(self) -> u8 {
        128 + self.0 as u8
    }
}

macro_rules! define_signals {
    ($($name:ident = $libc_name:ident),*) => {
        impl Signal {
            $(pub const $name: Signal = Signal(libc::$libc_name);)*
        }

        impl fmt::Display for Signal {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match *self {
                    $(Signal::$name => f.write_str(stringify!($libc_name)),)*
                    Signal(number) => write!(f, "signal {number}"),
                }
            }
        }
    };
}

define_signals! {
    HUP = SIGHUP, INT = SIGINT, QUIT = SIGQUIT, ILL = SIGILL, TRAP = SIGTRAP, ABRT = SIGABRT,
    BUS = SIGBUS, FPE = SIGFPE, KILL = SIGKILL, USR1 = SIGUSR1, SEGV = SIGSEGV, USR2 = SIGUSR2,
    PIPE = SIGPIPE, ALRM = SIGALRM, TERM = SIGTERM, CHLD = SIGCHLD, CONT = SIGCONT, STOP = SIGSTOP,
    TSTP = SIGTSTP, TTIN = SIGTTIN, TTOU = SIGTTOU, XCPU = SIGXCPU, XFSZ = SIGXFSZ, SYS = SIGSYS
}

/// A handle to a local or remote job.
pub trait JobHandle: Send + Sync {
    /// Sends the terminating `signal` to the job's processes. Never blocks.
    fn terminate_job(&self, signal: Signal);

    /// Returns whether the job is only waiting for parun. Output backpressure can delay parun's
    /// detection that a job has finished.
    fn is_idle(&self) -> bool {
        false
    }
}

/// A call of a shell helper function.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum JobRequest {
    /// `parun_stop`
    Stop,
    /// `parun_add`
    AddInput(Vec<u8>),
    /// `parun_lock`. `handle_event` returns once the job holds the lock.
    Lock(Vec<u8>),
    /// `parun_unlock`
    Unlock(Vec<u8>),
}

pub enum JobEvent<'a> {
    /// The job is waiting for its slot's setup, or in a remote queue. The handle cancels that wait.
    Pending(Arc<dyn JobHandle>),
    /// The job is running in the process group `pid`. Its timeout starts at this event.
    Started {
        slot: &'a Slot,
        pid: i32,
        job_handle: Arc<dyn JobHandle>,
    },
    Output(Stream, &'a [u8]),
    Request(JobRequest),
    /// The job has exited and its slot is free, but it is not complete until another process closes
    /// its output. Its timeout keeps running, and `job_handle` replaces the previous handle.
    OutputPending {
        job_handle: Arc<dyn JobHandle>,
        is_success: bool,
    },
    /// The job has exited and its slot is free, but another process holds its output open.
    Exited,
}

/// Output, a warning or an error that belongs to a slot and not to a job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum SlotMessage {
    /// Complete lines from `source`, such as "setup".
    Output {
        source: String,
        lines: Vec<u8>,
    },
    /// Output that follows the end of its attempt. No bytes mean that other output may follow.
    LateOutput(LateSource, Vec<u8>),
    Warning(String),
    Error(FatalError),
    /// The worker `pid` wrote an unexpected line, so its replies may belong to other inputs.
    WorkerMisaligned {
        host: Option<Arc<str>>,
        pid: i32,
    },
}

impl SlotMessage {
    /// Returns the length of the output in this message, or `None` if it has none.
    pub fn get_output_length(&self) -> Option<usize> {
        match self {
            SlotMessage::Output { lines: bytes, .. } | SlotMessage::LateOutput(_, bytes) => {
                Some(bytes.len())
            }
            _ => None,
        }
    }
}

/// The origin and destination of a pipe that has outlived its attempt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LateSource {
    pub job: Job,
    /// False if the lines already have their prefixes. `job` is then a placeholder.
    pub is_labeled: bool,
    /// `None` discards the data.
    pub destination: Option<Stream>,
}

impl LateSource {
    pub fn from_job(job: &Job, destination: Option<Stream>) -> LateSource {
        // The label needs only the values, and a block can be large.
        let input = Arc::new(Input {
            values: job.input.values.clone(),
            ..Input::default()
        });
        LateSource {
            job: Job {
                input,
                ..job.clone()
            },
            is_labeled: true,
            destination,
        }
    }

    /// Returns the source for the output of an agent's forwarder.
    pub fn from_remote_stream(stream: Stream) -> LateSource {
        LateSource {
            job: Job::new(JobNumber(0), Input::default()),
            is_labeled: false,
            destination: Some(stream),
        }
    }
}

pub type SlotMessageSink = Arc<dyn Fn(SlotMessage) + Send + Sync>;

/// How an attempt finished, as reported by its executor.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Exit {
    Code(i32),
    Signal(Signal),
    /// The job failed without an exit code, for example because its worker exited or its input
    /// exceeds the argv size limit.
    Failed(String),
    /// The connection to the job's host was lost.
    Lost,
    /// The job never started, and may be requeued.
    NotStarted,
    /// The job never started, because the limit on this resource was reached: "process",
    /// "file descriptor" or "memory".
    ResourceExhausted(String),
    /// No job can run.
    Fatal(FatalError),
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Exit::Code(exit_code) => write!(f, "exit code {exit_code}"),
            Exit::Signal(signal) => write!(f, "killed by {signal}"),
            Exit::Failed(cause) => f.write_str(cause),
            Exit::Lost => f.write_str("connection to host lost"),
            Exit::NotStarted => f.write_str("not started"),
            Exit::ResourceExhausted(resource) => write!(f, "{resource} limit reached"),
            Exit::Fatal(error) => error.fmt(f),
        }
    }
}

/// An error that aborts the run, and parun's exit code for it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FatalError {
    pub message: String,
    pub exit_code: u8,
}

impl FatalError {
    /// Returns an error of parun itself, which has exit code 2.
    pub fn from_message(message: impl fmt::Display) -> FatalError {
        FatalError {
            message: format!("{message:#}"),
            exit_code: 2,
        }
    }
}

impl fmt::Display for FatalError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for FatalError {}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResourceUsage {
    pub cpu_time: Duration,
    /// The peak resident set size, if it can be distinguished from parun's own.
    pub peak_memory_bytes: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AttemptResult {
    pub exit: Exit,
    /// Known only if the job ran as a separate child process.
    pub usage: Option<ResourceUsage>,
}

impl From<Exit> for AttemptResult {
    fn from(exit: Exit) -> AttemptResult {
        AttemptResult { exit, usage: None }
    }
}

/// The scheduler's classification of an attempt's `Exit`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Succeeded,
    Failed,
    TimedOut,
    /// parun terminated the job, after a signal or a halt.
    Interrupted,
    /// Terminated, or removed from the queue, by `--ctl`.
    Cancelled,
    Lost,
}

impl Outcome {
    /// Returns the cause for a message about an attempt that ended with `exit`, unless it succeeded.
    pub fn describe_failure(self, exit: &Exit) -> Option<String> {
        match self {
            Outcome::Succeeded => None,
            Outcome::TimedOut => Some("timed out".into()),
            Outcome::Interrupted => Some("interrupted".into()),
            Outcome::Cancelled => Some("cancelled".into()),
            Outcome::Failed | Outcome::Lost => Some(exit.to_string()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exit_display_for_each_cause_uses_standard_terms() {
        for (exit, expected) in [
            (Exit::Code(3), "exit code 3"),
            (Exit::Signal(Signal::TERM), "killed by SIGTERM"),
            (Exit::Signal(Signal(40)), "killed by signal 40"),
            (
                Exit::ResourceExhausted("memory".into()),
                "memory limit reached",
            ),
        ] {
            assert_eq!(exit.to_string(), expected);
        }
    }
}
