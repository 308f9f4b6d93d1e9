//! The state that the slots of an agent share.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::attempt_table::AttemptTable;
use super::scratch_directory::ScratchLayout;
use super::slot_messages::SlotMessageSender;
use crate::config::ExitMatcher;
use crate::event::FatalError;
use crate::exec::ExecutionPlan;
use crate::scheduler::Dispatcher;

pub struct AgentContext {
    pub dispatcher: Dispatcher,
    pub attempts: AttemptTable,
    pub slot_message_sender: SlotMessageSender,
    /// Asks the message loop to abort the agent.
    pub abort_sender: mpsc::UnboundedSender<FatalError>,
    /// The resource limits about which a warning has been sent.
    pub warned_limits: Mutex<HashSet<String>>,
    pub plan: Arc<ExecutionPlan>,
    pub success_exits: ExitMatcher,
    pub scratch_layout: Option<Arc<ScratchLayout>>,
}

impl AgentContext {
    /// Returns every queued job to the coordinator.
    pub fn drain_queue(&self) {
        (self.dispatcher)
            .update_scheduler(|scheduler, _| self.attempts.return_queued_jobs(scheduler, |_| true));
    }
}
