//! The operations on a named semaphore, which limits the concurrency of separate parun processes.

use std::time::Duration;

/// How one job acquires a slot of a semaphore, and how it runs.
#[derive(Debug)]
pub struct SemaphoreRequest {
    pub name: Vec<u8>,
    /// The job starts when fewer jobs than this hold a slot.
    pub slot_limit: usize,
    pub timeout: Option<AcquireTimeout>,
    /// The call returns when the job has a slot, and not when it has exited.
    pub is_background: bool,
    /// A failure is kept for `--wait`.
    pub records_failure: bool,
}

/// `--semaphoretimeout` of sem: the max time to wait for a slot.
#[derive(Clone, Copy, Debug)]
pub struct AcquireTimeout {
    pub duration: Duration,
    /// After `duration`, the job starts in excess of the limit. Otherwise the call fails.
    pub exceeds_limit: bool,
}
