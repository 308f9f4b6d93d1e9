//! The messages between the coordinator and an agent. Both are built from the same sources, so the
//! messages are not versioned. Bulk data follows a message as the payload of its frame.

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::config::{Concurrency, ExitMatcher, ForwarderStyle, Task};
use crate::event::{AttemptResult, Exit, FatalError, JobRequest, Signal, SlotMessage, Stream};
use crate::job::{JobNumber, JobTargets, Resources};
use crate::util::cstring_list::CStringList;

/// The first line that an agent writes. Frames follow it.
pub const HANDSHAKE_LINE: &str = concat!(
    "parun agent ",
    env!("CARGO_PKG_VERSION"),
    "-",
    env!("PARUN_BUILD")
);

/// The max payload of a frame. It bounds the latency of a signal that is queued behind bulk data.
pub const MAX_CHUNK_BYTES: usize = 32 * 1024;

/// The payload bytes that a job may send before its first `AddCredit`.
pub const INITIAL_CREDIT_BYTES: usize = 2 * MAX_CHUNK_BYTES;

/// The time without data after which an agent terminates its jobs. A killed srun leaves the stream
/// open, so this timeout is the only way to detect that the coordinator has exited.
pub const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(20);

/// Identifies an attempt within one connection.
pub type RemoteAttemptId = u64;

/// A message in either direction.
pub trait Message: Serialize + DeserializeOwned {
    /// Returns the variant name and the attempt id, the only contents that are safe to log.
    fn get_log_fields(&self) -> (&'static str, Option<RemoteAttemptId>);
}

/// The settings that an agent receives before its first job.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AgentConfig {
    pub task: Task,
    pub concurrency: Concurrency,
    /// The number of CPUs that Slurm allocated on the node.
    pub allocated_cpu_count: Option<usize>,
    pub working_directory: Option<OsString>,
    /// Jobs run in a scratch directory under `working_directory` or, without one, under the
    /// system's temporary directory.
    pub uses_scratch_directory: bool,
    /// `NAME=value` entries to add to the agent's environment.
    pub forwarded_env: CStringList,
    /// The environment variables that the task's shell functions read.
    pub required_variables: Vec<String>,
    pub success_exits: ExitMatcher,
    pub min_free_bytes: Option<u64>,
    /// The agent sends `AgentMessage::Resources`.
    pub reports_resources: bool,
    /// `None` if no process outlives the agent.
    pub forwarder_style: Option<ForwarderStyle>,
}

/// A message from the coordinator to an agent.
#[derive(Debug, Serialize, Deserialize)]
pub enum CoordinatorMessage {
    Configure(Box<AgentConfig>),
    /// Starts a file that belongs to the next `Start` or `RunJob`.
    FileHeader {
        path: OsString,
        mode: u32,
    },
    /// The payload continues the current file.
    FileData,
    /// The payload continues the `--pipe` block of the next `RunJob`.
    BlockData,
    /// Discards the files and the block received since the last `Start` or `RunJob`.
    DiscardUpload,
    /// Follows the files that all jobs share. The reply is `SlotCount` or `Aborted`.
    Start,
    RunJob(JobAssignment),
    /// Returns the job if it has not started. The signal is sent to a `--setup` that it waits for.
    CancelPendingJob(RemoteAttemptId, Signal),
    /// Returns every job that waits for a slot.
    DrainQueue,
    TerminateJob(RemoteAttemptId, Signal),
    /// Allows the job to send this many more payload bytes.
    AddCredit(RemoteAttemptId, usize),
    /// Acknowledges that this many bytes of output in a `SlotMessage` have been written.
    AckSlotOutput(usize),
    /// Grants the job's lock request with this request id.
    GrantLock(RemoteAttemptId, u64),
    /// Changes the slot count by this delta.
    AdjustSlotCount(isize),
    SetSlotCount(usize),
    /// Suspends every job, and disables the heartbeat timeout until `Resume`. The reply is `Paused`.
    Pause,
    Resume,
    /// No job follows. The reply, after every `--teardown`, is `ShutdownComplete`.
    Shutdown,
}

impl Message for CoordinatorMessage {
    fn get_log_fields(&self) -> (&'static str, Option<RemoteAttemptId>) {
        match self {
            Self::Configure(_) => ("Configure", None),
            Self::FileHeader { .. } => ("FileHeader", None),
            Self::FileData => ("FileData", None),
            Self::BlockData => ("BlockData", None),
            Self::DiscardUpload => ("DiscardUpload", None),
            Self::Start => ("Start", None),
            Self::RunJob(assignment) => ("RunJob", Some(assignment.id)),
            Self::CancelPendingJob(id, _) => ("CancelPendingJob", Some(*id)),
            Self::DrainQueue => ("DrainQueue", None),
            Self::TerminateJob(id, _) => ("TerminateJob", Some(*id)),
            Self::AddCredit(id, _) => ("AddCredit", Some(*id)),
            Self::AckSlotOutput(_) => ("AckSlotOutput", None),
            Self::GrantLock(id, _) => ("GrantLock", Some(*id)),
            Self::SetSlotCount(_) => ("SetSlotCount", None),
            Self::AdjustSlotCount(_) => ("AdjustSlotCount", None),
            Self::Pause => ("Pause", None),
            Self::Resume => ("Resume", None),
            Self::Shutdown => ("Shutdown", None),
        }
    }
}

/// One attempt for an agent to run.
#[derive(Debug, Serialize, Deserialize)]
pub struct JobAssignment {
    pub id: RemoteAttemptId,
    pub job_number: JobNumber,
    pub attempt_number: u32,
    pub resources: Resources,
    pub node_concurrency: usize,
    pub values: CStringList,
    pub named_values: CStringList,
    pub has_dash_prefix: bool,
    /// The files to send to the coordinator after a success, in this order.
    pub fetch_paths: CStringList,
    /// Its `output_roots` are sent to the coordinator after a success.
    pub targets: Option<Arc<JobTargets>>,
    pub custom_label: Option<Arc<[u8]>>,
}

/// A message from an agent to the coordinator.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum AgentMessage {
    /// The CPUs and memory of the host. It precedes the first `SlotCount`.
    Resources(Resources),
    /// The agent's current concurrency limit.
    SlotCount(usize),
    JobEvent(RemoteAttemptId, RemoteJobEvent),
    SlotMessage(SlotMessage),
    Paused,
    Resumed,
    /// The agent starts no more jobs, and terminates those that run.
    Aborted(FatalError),
    /// The final message. The client's exit code cannot replace it: srun exits with 0 even after
    /// `scancel`. Once the agent's stdin is closed, the listed streams of the client carry the
    /// unframed output of its forwarders.
    ShutdownComplete(Vec<Stream>),
}

impl Message for AgentMessage {
    fn get_log_fields(&self) -> (&'static str, Option<RemoteAttemptId>) {
        match self {
            Self::Resources(_) => ("Resources", None),
            Self::SlotCount(_) => ("SlotCount", None),
            Self::JobEvent(id, event) => (event.get_variant_name(), Some(*id)),
            Self::SlotMessage(_) => ("SlotMessage", None),
            Self::Paused => ("Paused", None),
            Self::Resumed => ("Resumed", None),
            Self::Aborted(_) => ("Aborted", None),
            Self::ShutdownComplete(_) => ("ShutdownComplete", None),
        }
    }
}

/// An event of one attempt on an agent.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum RemoteJobEvent {
    Started {
        slot_number: usize,
        pid: i32,
    },
    /// The payload holds the output.
    Output(Stream),
    /// A request and its id. The reply to a lock request is `GrantLock` with that id.
    Request(u64, JobRequest),
    /// Cancels the lock request with this id.
    LockCancelled(u64),
    OutputPending {
        is_success: bool,
    },
    Exited,
    /// The job has completed, and its remaining output waits for credit.
    Idle,
    /// Starts the next file of `JobAssignment::fetch_paths`. It has no path: only the coordinator
    /// determines where a file is written.
    FileHeader {
        mode: u32,
    },
    /// The payload continues the current file.
    FileData,
    /// An entry at or under one of `JobTargets::output_roots`. The payload is its path.
    TreeEntry(TreeEntryKind),
    /// The payload continues the file of the last `TreeEntry`.
    TreeData,
    Finished(AttemptResult, AttemptTimings),
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum TreeEntryKind {
    File {
        mode: u32,
    },
    Directory,
    /// The content of the link.
    Symlink(OsString),
}

impl RemoteJobEvent {
    /// Returns the final event of an attempt that has no timings.
    pub fn from_exit(exit: Exit) -> RemoteJobEvent {
        RemoteJobEvent::Finished(exit.into(), AttemptTimings::default())
    }

    fn get_variant_name(&self) -> &'static str {
        match self {
            Self::Started { .. } => "Started",
            Self::Output(_) => "Output",
            Self::Request(..) => "Request",
            Self::LockCancelled(_) => "LockCancelled",
            Self::OutputPending { .. } => "OutputPending",
            Self::Exited => "Exited",
            Self::Idle => "Idle",
            Self::FileHeader { .. } => "FileHeader",
            Self::FileData => "FileData",
            Self::TreeEntry(_) => "TreeEntry",
            Self::TreeData => "TreeData",
            Self::Finished(..) => "Finished",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AttemptTimings {
    /// The time from the agent's receipt of the job until a slot took it.
    pub queue_time: Duration,
    /// The time from then until the attempt finished.
    pub run_time: Duration,
}
