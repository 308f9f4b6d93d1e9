//! `--each-host`: fails the jobs of a host that has no connection, since no other host can run them.

use std::sync::Arc;

use super::session_context::SessionContext;
use crate::event::Exit;
use crate::exec::{Executor, JobObserver};
use crate::job::{Job, Slot};
use crate::scheduler::{NodeLimits, SlotId};

/// Adds a node that takes the jobs of `host_name`, including later ones, and fails each. They are
/// thereby counted, ordered and reported as any other failure.
pub fn add_failed_node(host_name: Arc<str>, context: &SessionContext) {
    let (dispatcher, slot_factory) = (context.dispatcher, context.slot_factory);
    let slot = Slot {
        host: Some(host_name.clone()),
        ..Slot::new(1, &[])
    };
    let spawn_slot = move |slot_id: SlotId| {
        slot_factory.spawn_slot(slot_id, slot.clone(), 0, async || FailedHostExecutor);
        true
    };
    let node = dispatcher.add_node(NodeLimits::from_slot_limit(1), Box::new(spawn_slot));
    dispatcher.update_scheduler(|scheduler, _| scheduler.assign_host(node, host_name));
}

struct FailedHostExecutor;

impl Executor for FailedHostExecutor {
    async fn execute_job(&mut self, _job: &Job, observer: impl JobObserver) {
        // The other tasks of this runtime must run between the jobs of a long list.
        tokio::task::yield_now().await;
        observer.finish_attempt(Exit::Failed("host unavailable".into()).into());
    }

    async fn shut_down(self) {}
}
