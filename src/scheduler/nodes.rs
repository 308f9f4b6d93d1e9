//! The nodes of a scheduler, and the choice of the next job for each of them.

use std::ops::{Deref, DerefMut};

use super::capacity::{Capacity, NodeId, NodeLimits};
use super::queue::{JobQueue, QueuePosition};
use super::resource_pool::describe_shortage;
use crate::job::Resources;
use crate::util::clock::ElapsedTime;

/// Dereferences to the capacities, indexed by `NodeId`.
#[derive(Default)]
pub(super) struct NodeList {
    capacities: Vec<Capacity>,
    /// The nodes whose rank may be out of date, and for each node whether it is one of them.
    changed_nodes: Vec<NodeId>,
    is_node_changed: Vec<bool>,
    /// The nodes with a memory limit or a backoff, whose capacity changes with time.
    timed_nodes: Vec<NodeId>,
    /// The nodes that are open or still connecting. `None` until the hosts are known.
    expected_count: Option<usize>,
}

/// The job that a node takes next.
#[derive(Clone, Copy)]
pub(super) struct NextJob {
    pub position: QueuePosition,
    /// The default value for a job that exceeds every node, because it fails without running.
    pub request: Resources,
}

impl NodeList {
    pub fn add_node(&mut self, limits: NodeLimits) -> NodeId {
        self.capacities.push(Capacity::new(limits));
        self.is_node_changed.push(false);
        let node = NodeId(self.capacities.len() - 1);
        self.mark_node_changed(node);
        self.timed_nodes.extend(limits.min_free_bytes.map(|_| node));
        node
    }

    pub fn mark_node_changed(&mut self, node: NodeId) {
        if !std::mem::replace(&mut self.is_node_changed[node.0], true) {
            self.changed_nodes.push(node);
        }
    }

    pub fn mark_timed_nodes_changed(&mut self) {
        for index in 0..self.timed_nodes.len() {
            self.mark_node_changed(self.timed_nodes[index]);
        }
    }

    pub fn pop_changed_node(&mut self) -> Option<NodeId> {
        (self.changed_nodes.pop()).inspect(|node| self.is_node_changed[node.0] = false)
    }

    pub fn list_timed_capacities(&self) -> impl Iterator<Item = &Capacity> {
        self.timed_nodes.iter().map(|node| &self[node.0])
    }

    /// Calls `Capacity::throttle_slots` for `node`.
    pub fn throttle_node(&mut self, node: NodeId, now: ElapsedTime) -> Option<usize> {
        if !self.timed_nodes.contains(&node) {
            self.timed_nodes.push(node);
        }
        self[node.0].throttle_slots(now)
    }

    pub fn set_expected_count(&mut self, node_count: usize) {
        self.expected_count = Some(node_count);
    }

    /// Returns the first due job that `node` could run when idle, or that no node can run. The node
    /// takes no later job while this one waits for room, so small jobs cannot starve a large one.
    pub fn find_next_job(
        &self,
        node: NodeId,
        queue: &JobQueue,
        now: ElapsedTime,
    ) -> Option<NextJob> {
        queue.list_due_jobs(now).find_map(|(position, job)| {
            let request = match self[node.0].can_fit_when_idle(job.resources) {
                true => job.resources,
                false => (job.input.host.is_some() || self.exceeds_all_nodes(job.resources))
                    .then(Resources::default)?,
            };
            Some(NextJob { position, request })
        })
    }

    /// Returns false while a host is still connecting, because it may be large enough.
    fn exceeds_all_nodes(&self, request: Resources) -> bool {
        !self
            .list_open_nodes()
            .any(|node| node.can_fit_when_idle(request))
            && (self.expected_count).is_some_and(|count| self.list_open_nodes().count() >= count)
    }

    /// Returns an error message if no node can run a job with `request`.
    pub fn describe_shortage(&self, request: Resources) -> Option<String> {
        self.exceeds_all_nodes(request).then(|| {
            let totals = self
                .list_open_nodes()
                .filter_map(Capacity::get_total_resources);
            describe_shortage(request, &Vec::from_iter(totals), "the largest node")
        })?
    }

    /// Returns an error message if `node` cannot run a job with `request`.
    pub fn describe_node_shortage(&self, node: NodeId, request: Resources) -> Option<String> {
        let capacity = Some(&self[node.0]).filter(|node| !node.can_fit_when_idle(request))?;
        describe_shortage(request, &[capacity.get_total_resources()?], "this host")
    }

    fn list_open_nodes(&self) -> impl Iterator<Item = &Capacity> {
        self.iter().filter(|node| !node.is_closed())
    }
}

impl Deref for NodeList {
    type Target = [Capacity];

    fn deref(&self) -> &[Capacity] {
        &self.capacities
    }
}

impl DerefMut for NodeList {
    fn deref_mut(&mut self) -> &mut [Capacity] {
        &mut self.capacities
    }
}
