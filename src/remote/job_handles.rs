//! The `JobHandle`s of a remote job, before and after it starts.

use std::sync::Arc;

use parking_lot::Mutex;

use super::connection::{Connection, InFlightJob};
use super::protocol::{CoordinatorMessage, JobAssignment, RemoteAttemptId};
use crate::event::{JobHandle, Signal};

/// Cancels a job whose `Started` event has not been received. It never terminates a job that has
/// started in the meantime.
pub struct PendingJobHandle {
    id: RemoteAttemptId,
    connection: Arc<Connection>,
    state: Mutex<SendState>,
}

#[derive(Clone, Copy, PartialEq)]
enum SendState {
    Unsent,
    Cancelled,
    Sent,
}

impl PendingJobHandle {
    pub fn new(connection: Arc<Connection>) -> PendingJobHandle {
        PendingJobHandle {
            id: connection.allocate_attempt_id(),
            connection,
            state: Mutex::new(SendState::Unsent),
        }
    }

    pub fn get_attempt_id(&self) -> RemoteAttemptId {
        self.id
    }

    /// Returns whether the job is neither sent nor cancelled, and the host still accepts jobs.
    pub fn should_send(&self) -> bool {
        *self.state.lock() == SendState::Unsent && self.connection.is_accepting_jobs()
    }

    /// Sends `assignment`. Returns false if the job is cancelled or the connection is closed.
    pub fn send_assignment(&self, assignment: JobAssignment, job: InFlightJob) -> bool {
        let mut state = self.state.lock();
        if *state != SendState::Unsent || !self.connection.register_job(self.id, job) {
            return false;
        }
        let message = CoordinatorMessage::RunJob(assignment);
        self.connection.get_writer().send_message(&message);
        *state = SendState::Sent;
        true
    }

    pub fn create_running_handle(&self) -> Arc<dyn JobHandle> {
        Arc::new(RunningJobHandle {
            id: self.id,
            connection: self.connection.clone(),
        })
    }
}

impl JobHandle for PendingJobHandle {
    fn terminate_job(&self, signal: Signal) {
        match &mut *self.state.lock() {
            SendState::Sent => {
                let message = CoordinatorMessage::CancelPendingJob(self.id, signal);
                self.connection.get_writer().send_message(&message);
            }
            state => *state = SendState::Cancelled,
        }
    }
}

struct RunningJobHandle {
    id: RemoteAttemptId,
    connection: Arc<Connection>,
}

impl JobHandle for RunningJobHandle {
    fn terminate_job(&self, signal: Signal) {
        let message = CoordinatorMessage::TerminateJob(self.id, signal);
        self.connection.get_writer().send_message(&message);
    }

    fn is_idle(&self) -> bool {
        self.connection.is_job_idle(self.id)
    }
}
