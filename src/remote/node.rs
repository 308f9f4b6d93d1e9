//! Registers a connected host as a node of the coordinator's `Dispatcher`.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::connection::Connection;
use super::executor::RemoteExecutor;
use super::session_context::SessionContext;
use crate::job::{Resources, Slot};
use crate::scheduler::{Dispatcher, NodeId, NodeLimits, SlotId};

/// Assigns the remote nodes to the runtimes in round-robin order.
static NEXT_RUNTIME_INDEX: AtomicUsize = AtomicUsize::new(0);

pub struct RemoteNode {
    dispatcher: &'static Dispatcher,
    id: NodeId,
    /// The values that the dispatcher has.
    slot_count: usize,
    prefetch_count: usize,
}

impl RemoteNode {
    pub fn add_to_dispatcher(
        connection: &Arc<Connection>,
        context: &SessionContext,
        slot_count: usize,
        resources: Option<Resources>,
    ) -> RemoteNode {
        let host_name = connection.get_host_name().clone();
        let (connection, slot_factory) = (connection.clone(), context.slot_factory);
        // All slots of a node share one runtime, so they send jobs in the order of dequeueing.
        let runtime_index = NEXT_RUNTIME_INDEX.fetch_add(1, Ordering::Relaxed);
        let spawn_slot = move |slot_id: SlotId| {
            let slot_names = &connection.get_config().agent_config.task.slot_names;
            let slot = Slot {
                host: Some(connection.get_host_name().clone()),
                ..Slot::new(slot_id.index + 1, slot_names)
            };
            let executor = RemoteExecutor::new(connection.clone());
            slot_factory.spawn_slot(slot_id, slot, runtime_index, async move || executor);
            true
        };
        let limits = NodeLimits {
            resources,
            ..NodeLimits::from_slot_limit(slot_count)
        };
        let id = context.dispatcher.add_node(limits, Box::new(spawn_slot));
        if context.config.each_host_names.is_some() {
            (context.dispatcher)
                .update_scheduler(|scheduler, _| scheduler.assign_host(id, host_name));
        }
        RemoteNode {
            dispatcher: context.dispatcher,
            id,
            slot_count,
            prefetch_count: 0,
        }
    }

    pub fn get_slot_count(&self) -> usize {
        self.slot_count
    }

    /// Updates the node's capacity. The prefetch estimate changes with almost every job, so a change
    /// of up to 25% is ignored, which saves locking the dispatcher.
    pub fn set_capacity(&mut self, slot_count: usize, prefetch_count: usize) {
        if slot_count == self.slot_count
            && prefetch_count.abs_diff(self.prefetch_count) <= prefetch_count / 4
        {
            return;
        }
        (self.slot_count, self.prefetch_count) = (slot_count, prefetch_count);
        self.dispatcher.update_scheduler(|scheduler, _| {
            let capacity = scheduler.get_capacity_mut(self.id);
            capacity.set_slot_limit(slot_count);
            capacity.set_prefetch_count(prefetch_count);
        });
    }

    pub fn close_node(&self) {
        self.dispatcher.close_node(self.id);
    }
}
