//! The state that a `Cluster` shares with its connections: configuration and requested changes.

use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use tokio::sync::watch;

use super::protocol::AgentConfig;
use super::transfer_plan::TransferPlan;
use crate::input::HostNames;

/// The settings that are constant during a run.
pub struct ClusterConfig {
    pub agent_config: AgentConfig,
    pub transfer_plan: TransferPlan,
    /// The max number of prefetched jobs on all hosts together.
    pub max_prefetch_count: usize,
    pub retry_count: u32,
    /// Set only with `--each-host`.
    pub each_host_names: Option<HostNames>,
}

/// The state that the coordinator requests of every agent.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct DesiredState {
    /// How often the slot count has been set, and its latest value.
    pub slot_count_override: (u64, usize),
    /// The sum of the slot count changes since the start of the run, or since the latest override.
    pub slot_count_delta: isize,
    pub is_paused: bool,
    pub is_shutting_down: bool,
}

/// Broadcasts the `DesiredState`, and counts the agents that have not acknowledged a pause.
#[derive(Default)]
pub struct ClusterControl {
    desired_state: watch::Sender<DesiredState>,
    unpaused_agent_count: Mutex<usize>,
    agent_paused: Condvar,
}

impl ClusterControl {
    pub fn update_state(&self, update: impl FnOnce(&mut DesiredState)) {
        self.desired_state.send_modify(update);
    }

    pub fn subscribe_to_state(&self) -> watch::Receiver<DesiredState> {
        self.desired_state.subscribe()
    }

    pub fn is_shutting_down(&self) -> bool {
        self.desired_state.borrow().is_shutting_down
    }

    pub async fn wait_for_shutdown(&self) {
        let mut receiver = self.subscribe_to_state();
        _ = receiver.wait_for(|state| state.is_shutting_down).await;
    }

    /// Counts an agent as unpaused until the guard is dropped.
    pub fn register_unpaused_agent(&self) -> UnpausedAgentGuard<'_> {
        *self.unpaused_agent_count.lock() += 1;
        UnpausedAgentGuard(self)
    }

    /// Blocks until every agent is paused, or `timeout` expires.
    pub fn wait_until_agents_paused(&self, timeout: Duration) {
        let mut count = self.unpaused_agent_count.lock();
        (self.agent_paused).wait_while_for(&mut count, |count| *count > 0, timeout);
    }
}

/// Represents an agent whose jobs may be running.
pub struct UnpausedAgentGuard<'a>(&'a ClusterControl);

impl Drop for UnpausedAgentGuard<'_> {
    fn drop(&mut self) {
        *self.0.unpaused_agent_count.lock() -= 1;
        self.0.agent_paused.notify_all();
    }
}
