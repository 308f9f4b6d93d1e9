//! The queue that all nodes share, and one queue for each host of `--each-host`.

use std::collections::BTreeMap;
use std::iter::once;
use std::sync::Arc;

use super::capacity::NodeId;
use super::queue::JobQueue;
use crate::job::Job;

#[derive(Default)]
pub(super) struct QueueSet {
    shared_queue: JobQueue,
    /// By `Input::host`. A host's jobs can be queued before it has a node.
    host_queues: BTreeMap<Arc<str>, JobQueue>,
    node_hosts: BTreeMap<NodeId, Arc<str>>,
}

impl QueueSet {
    /// Makes `node` receive the jobs of `host` instead of the shared ones.
    pub fn assign_host(&mut self, node: NodeId, host: Arc<str>) {
        self.host_queues.entry(host.clone()).or_default();
        self.node_hosts.insert(node, host);
    }

    /// Returns the latest node of `Input::host`, if `job` has one.
    pub fn find_host_node(&self, job: &Job) -> Option<NodeId> {
        let host = job.input.host.as_ref()?;
        (self.node_hosts.iter().rev()).find_map(|(&node, name)| (name == host).then_some(node))
    }

    /// Returns the queue from which `node` takes jobs.
    pub fn get_node_queue(&self, node: NodeId) -> &JobQueue {
        (self.node_hosts.get(&node)).map_or(&self.shared_queue, |host| &self.host_queues[host])
    }

    pub fn get_node_queue_mut(&mut self, node: NodeId) -> &mut JobQueue {
        self.get_queue_mut(self.node_hosts.get(&node).cloned())
    }

    /// Returns the queue in which `job` waits.
    pub fn get_job_queue_mut(&mut self, job: &Job) -> &mut JobQueue {
        self.get_queue_mut(job.input.host.clone())
    }

    fn get_queue_mut(&mut self, host: Option<Arc<str>>) -> &mut JobQueue {
        match host {
            Some(host) => self.host_queues.entry(host).or_default(),
            None => &mut self.shared_queue,
        }
    }

    pub fn list_queues(&self) -> impl Iterator<Item = &JobQueue> {
        once(&self.shared_queue).chain(self.host_queues.values())
    }

    pub fn count_hosts(&self) -> usize {
        self.host_queues.len()
    }

    pub fn len(&self) -> usize {
        self.list_queues().map(JobQueue::len).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.list_queues().all(JobQueue::is_empty)
    }

    pub fn get_backlog_bytes(&self) -> usize {
        self.list_queues().map(JobQueue::get_backlog_bytes).sum()
    }

    /// Removes and returns the jobs for which `predicate` holds.
    pub fn extract_jobs(&mut self, predicate: impl Fn(&Job) -> bool) -> Vec<Job> {
        let queues = once(&mut self.shared_queue).chain(self.host_queues.values_mut());
        queues
            .flat_map(|queue| queue.extract_jobs(&predicate))
            .collect()
    }
}
