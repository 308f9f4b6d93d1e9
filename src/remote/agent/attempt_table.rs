//! The attempts that an agent has received and not finished.
//!
//! The agent's scheduler identifies each attempt by a `JobNumber` that holds its `RemoteAttemptId`,
//! so a late message about one attempt never affects a retry of the same job.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::attempt::AgentAttempt;
use crate::event::Exit;
use crate::job::Job;
use crate::remote::protocol::{Priority, RemoteAttemptId, RemoteJobEvent};
use crate::scheduler::Scheduler;

/// Its lock may be taken under the dispatcher's lock, and never the reverse.
#[derive(Default)]
pub struct AttemptTable(Mutex<HashMap<RemoteAttemptId, Arc<AgentAttempt>>>);

impl AttemptTable {
    pub fn insert_attempt(&self, attempt: AgentAttempt) {
        self.0.lock().insert(attempt.get_id(), Arc::new(attempt));
    }

    pub fn get_attempt(&self, id: RemoteAttemptId) -> Option<Arc<AgentAttempt>> {
        self.0.lock().get(&id).cloned()
    }

    pub fn remove_attempt(&self, id: RemoteAttemptId) -> Option<Arc<AgentAttempt>> {
        self.0.lock().remove(&id)
    }

    pub fn list_attempts(&self) -> Vec<Arc<AgentAttempt>> {
        self.0.lock().values().cloned().collect()
    }

    /// Removes the jobs that match `predicate` from the queue of `scheduler`, and returns them to
    /// the coordinator as `Exit::NotStarted`.
    pub fn return_queued_jobs(&self, scheduler: &mut Scheduler, predicate: impl Fn(&Job) -> bool) {
        for job in scheduler.extract_queued_jobs(predicate) {
            if let Some(attempt) = self.remove_attempt(job.number.0) {
                let event = RemoteJobEvent::from_exit(Exit::NotStarted);
                attempt.send_event(event, Priority::Immediate);
            }
        }
    }
}
