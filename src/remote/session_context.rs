//! What the sessions on the cluster thread share, and the events that they send to the run.

use std::sync::Arc;

use tokio::sync::mpsc;

use super::cluster_state::{ClusterConfig, ClusterControl};
use super::connection::AckGuard;
use crate::event::{FatalError, SlotMessage};
use crate::runner::SlotFactory;
use crate::scheduler::Dispatcher;

pub enum ClusterEvent {
    /// The receiver drops the guard once it has written the message.
    SlotMessage(SlotMessage, Option<AckGuard>),
    /// A host has failed, and the run continues on the others.
    HostFailed(String),
    /// Every host has failed. The error is that of the last one.
    AllHostsFailed(FatalError),
    /// The final event: every connection is closed, and the Slurm allocation is released.
    ShutdownComplete,
}

pub struct SessionContext {
    pub config: Arc<ClusterConfig>,
    pub control: Arc<ClusterControl>,
    pub dispatcher: &'static Dispatcher,
    pub slot_factory: SlotFactory,
    pub event_sender: mpsc::UnboundedSender<ClusterEvent>,
}

impl SessionContext {
    pub fn send_event(&self, event: ClusterEvent) {
        _ = self.event_sender.send(event);
    }

    pub fn send_warning(&self, message: String) {
        let warning = SlotMessage::Warning(message);
        self.send_event(ClusterEvent::SlotMessage(warning, None));
    }
}
