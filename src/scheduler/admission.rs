//! The part of the scheduler that decides which node takes which job, and when.

use std::sync::Arc;

use super::capacity::{Capacity, NodeId, NodeLimits};
use super::demand::estimate_concurrency;
use super::nodes::NextJob;
use super::queue::JobQueue;
use crate::event::JobHandle;
use crate::job::Job;
use crate::util::clock::ElapsedTime;

use super::state::Scheduler;

impl Scheduler {
    pub(super) fn add_node(&mut self, limits: NodeLimits) -> NodeId {
        let node = self.capacities.add_node(limits);
        log::debug!("{node:?}: added with {limits:?}");
        node
    }

    /// Makes `node` receive only the jobs whose `Input::host` is `host`.
    pub fn assign_host(&mut self, node: NodeId, host: Arc<str>) {
        self.queue.assign_host(node, host);
    }

    /// Sets the number of nodes that are open or still connecting.
    pub fn set_expected_node_count(&mut self, node_count: usize) {
        self.capacities.set_expected_count(node_count);
    }

    /// Returns an error message if `job` exceeds every node that may run it. A slot must reject such a job.
    pub fn describe_shortage(&self, job: &Job) -> Option<String> {
        match self.queue.find_host_node(job) {
            Some(node) => self.capacities.describe_node_shortage(node, job.resources),
            None => self.capacities.describe_shortage(job.resources),
        }
    }

    pub fn get_capacity(&self, node: NodeId) -> &Capacity {
        &self.capacities[node.0]
    }

    pub fn get_capacity_mut(&mut self, node: NodeId) -> &mut Capacity {
        self.capacities.mark_node_changed(node);
        &mut self.capacities[node.0]
    }

    pub(super) fn record_free_memory(&mut self, free_bytes: u64, now: ElapsedTime) {
        for capacity in self.capacities.iter_mut() {
            capacity.record_free_memory(free_bytes, now);
        }
    }

    /// Returns whether a job waits only for a node to admit it.
    pub(super) fn has_due_job(&self, now: ElapsedTime) -> bool {
        self.list_next_start_times().any(|time| time <= now)
    }

    pub(super) fn list_next_start_times(&self) -> impl Iterator<Item = ElapsedTime> {
        (self.queue.list_queues()).filter_map(|queue| self.get_next_start_time(queue))
    }

    pub(super) fn get_next_start_time(&self, queue: &JobQueue) -> Option<ElapsedTime> {
        let due_time = queue.get_first_due_time()?;
        let due_time = due_time.max(self.demand.get_next_start_time(&self.capacities));
        (self.stop_reason.is_none() && !self.is_paused)
            .then(|| due_time.max(self.rate_limiter.get_next_start_time()))
    }

    /// Returns the job that waits only for `node` to admit it.
    pub(super) fn find_next_job(&self, node: NodeId, now: ElapsedTime) -> Option<NextJob> {
        let queue = self.queue.get_node_queue(node);
        (self.get_next_start_time(queue)? <= now)
            .then(|| self.capacities.find_next_job(node, queue, now))?
    }

    /// Returns the job that `take_job` would take.
    pub(super) fn find_admitted_job(&self, node: NodeId, now: ElapsedTime) -> Option<NextJob> {
        let capacity = Some(self.get_capacity(node)).filter(|node| node.has_free_slot(now))?;
        (self.find_next_job(node, now)).filter(|job| capacity.admits_request(job.request))
    }

    /// Begins an attempt on `node`, if a job is due and the node admits it.
    pub(super) fn take_job(&mut self, node: NodeId, now: ElapsedTime) -> Option<Job> {
        let position = self.find_admitted_job(node, now)?.position;
        let mut job = self.queue.get_node_queue_mut(node).remove_job(position)?;
        log::trace!("job {}: attempt {} on {node:?}", job.number, job.attempt);
        self.get_capacity_mut(node).reserve_slot(job.resources);
        self.demand.finish_initial_wait();
        job.node_concurrency = self.estimate_node_concurrency(&job, node);
        self.active_attempts.insert_attempt(job.clone(), node, None);
        self.rate_limiter.issue_permit(job.number, now);
        Some(job)
    }

    pub(super) fn estimate_node_concurrency(&self, job: &Job, node: NodeId) -> usize {
        let (capacity, host_count) = (self.get_capacity(node), self.queue.count_hosts());
        let may_receive_jobs = self.is_input_open || self.producer_count > 0;
        let job_count = match self.policy.has_persistent_processes && may_receive_jobs {
            true => capacity.get_max_concurrency(),
            false => (self.demand).estimate_job_count(capacity, &self.capacities, host_count),
        };
        estimate_concurrency(job_count, job.resources, capacity)
    }

    /// Begins the attempts of up to `max_count` jobs that will follow `first_job` in its slot, which
    /// stays reserved until all have exited. `handle` receives the signals for them until they start.
    pub fn prefetch_jobs(
        &mut self,
        first_job: &Job,
        max_count: usize,
        handle: &Arc<dyn JobHandle>,
        now: ElapsedTime,
    ) -> Vec<Job> {
        let mut jobs: Vec<Job> = Vec::new();
        let Some((node, slot_share)) = self.active_attempts.share_slot(first_job.number) else {
            return jobs;
        };
        let capacity = self.get_capacity(node);
        if !self.policy.allows_prefetch()
            || self.stop_reason.is_some()
            || capacity.get_busy_slot_count() > capacity.count_usable_slots(now)
        {
            return jobs;
        }
        // Every slot receives a share of a short queue.
        let slot_limits = self.capacities.iter().map(Capacity::get_slot_limit);
        let slot_count = slot_limits.fold(0, usize::saturating_add).max(1);
        let queue = self.queue.get_node_queue_mut(node);
        for _ in 0..max_count.min(queue.len() / slot_count) {
            // Ordered output must never wait for a job that is later in the same slot.
            let previous_number = jobs.last().unwrap_or(first_job).number;
            let position = queue.list_due_jobs(now).next().and_then(|(position, job)| {
                (job.number > previous_number && job.resources == first_job.resources)
                    .then_some(position)
            });
            let Some(mut job) = position.and_then(|position| queue.remove_job(position)) else {
                break;
            };
            job.node_concurrency = first_job.node_concurrency;
            (self.active_attempts).insert_attempt(job.clone(), node, Some(slot_share.clone()));
            (self.active_attempts).register_handle(job.number, handle.clone());
            jobs.push(job);
        }
        jobs
    }

    /// Returns the next time at which `signal_expired_jobs` or `take_job` can have a new effect.
    pub(super) fn get_next_deadline(&self, now: ElapsedTime) -> Option<ElapsedTime> {
        (self.capacities.list_timed_capacities())
            .filter_map(|capacity| capacity.get_next_deadline(now))
            .chain(self.list_next_start_times().filter(|&time| time > now))
            .chain(self.active_attempts.get_next_deadline())
            .min()
    }
}
