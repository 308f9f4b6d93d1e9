//! The operations that affect all nodes of a run simultaneously.

use std::sync::Arc;

use crate::event::Signal;
use crate::foreground::ForegroundArbiter;
use crate::remote::Cluster;
use crate::scheduler::{Dispatcher, NodeId, TokenPool};
use crate::terminal::Terminal;
use crate::{platform, process, signals};

/// The sources of a run's slots.
#[derive(Default)]
pub struct RunNodes {
    pub local_node: Option<NodeId>,
    pub token_pool: Option<Arc<TokenPool>>,
    pub cluster: Option<&'static Cluster>,
}

pub struct RunHandle {
    dispatcher: &'static Dispatcher,
    terminal: &'static Terminal,
    arbiter: &'static ForegroundArbiter,
    nodes: RunNodes,
}

impl RunHandle {
    pub fn new(
        dispatcher: &'static Dispatcher,
        terminal: &'static Terminal,
        arbiter: &'static ForegroundArbiter,
        nodes: RunNodes,
    ) -> RunHandle {
        RunHandle {
            dispatcher,
            terminal,
            arbiter,
            nodes,
        }
    }

    /// Adds `slot_delta` to the slot limit of every node.
    pub fn adjust_slot_limits(&self, slot_delta: isize) {
        if let Some(node) = self.nodes.local_node {
            self.dispatcher.update_scheduler(|scheduler, _| {
                (scheduler.get_capacity_mut(node)).adjust_slot_limit(slot_delta);
            });
        }
        if let Some(cluster) = self.nodes.cluster {
            cluster.adjust_slot_limits(slot_delta);
        }
    }

    /// Sets the slot limit of every node.
    pub fn set_slot_limits(&self, slot_limit: usize) {
        if let Some(node) = self.nodes.local_node {
            self.dispatcher.update_scheduler(|scheduler, _| {
                (scheduler.get_capacity_mut(node)).set_slot_limit(slot_limit);
            });
        }
        if let Some(cluster) = self.nodes.cluster {
            cluster.set_slot_limits(slot_limit);
        }
    }

    /// Stops the jobs and parun by the pending `signal`, and returns after `fg` or `bg`.
    pub fn suspend_run(&self, signal: Signal) {
        let mut screen_guard = None;
        let cluster_guard = self.nodes.cluster.map(Cluster::suspend_jobs);
        signals::suspend_process(signal, || {
            screen_guard = self.terminal.try_clear_status_area();
            self.arbiter.suspend_lease();
        });
        drop(cluster_guard);
        drop(screen_guard);
        self.arbiter.resume_lease();
    }

    /// Kills the local jobs, restores the terminal, and exits by `signal` without waiting.
    pub fn exit_immediately(&self, signal: Signal) -> ! {
        let _spawn_guard = process::terminate_all_groups(Signal::KILL);
        self.arbiter.suspend_lease();
        let _screen_guard = self.terminal.try_clear_status_area();
        if let Some(token_pool) = &self.nodes.token_pool {
            token_pool.release_all_tokens();
        }
        platform::exit_by_signal(signal)
    }
}
