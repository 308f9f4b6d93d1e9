//! How many jobs one node admits: its slot limit, resources, memory limit, backoff and prefetch count.

use std::time::Duration;

use super::resource_pool::ResourcePool;
use crate::job::Resources;
use crate::util::clock::ElapsedTime;

/// The delay before a node with low memory, or with an exhausted resource, is tried again.
const BACKOFF_INTERVAL: Duration = Duration::from_millis(200);

/// The number of consecutive backoffs after which a node counts as unable to start any job.
const MAX_BACKOFF_COUNT: u32 = 50;

/// A throttled node regains one slot each time that this many of its jobs have finished.
const JOBS_PER_RECOVERED_SLOT: u64 = 200;

/// Identifies a machine among those of a scheduler, in the order of registration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeId(pub(super) usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotId {
    pub node: NodeId,
    /// Counts from 0 on each node.
    pub index: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct NodeLimits {
    pub slot_limit: usize,
    /// The upper bound of later changes to `slot_limit`.
    pub max_slot_limit: usize,
    /// `--min-free-mem`. Only the node of this process can have one.
    pub min_free_bytes: Option<u64>,
    /// What the node has for `--cpus` and `--mem`. `None` admits any request.
    pub resources: Option<Resources>,
}

impl NodeLimits {
    pub fn from_slot_limit(slot_limit: usize) -> NodeLimits {
        NodeLimits {
            slot_limit,
            max_slot_limit: usize::MAX,
            min_free_bytes: None,
            resources: None,
        }
    }
}

pub struct Capacity {
    limits: NodeLimits,
    /// The number of jobs beyond `slot_limit` that may wait in the queue of a remote node.
    prefetch_count: usize,
    /// The `-j` of make, if its jobserver determines `slot_limit`.
    jobserver_token_count: Option<usize>,
    busy_slot_count: usize,
    resource_pool: Option<ResourcePool>,
    finished_job_count: u64,
    /// Replaces a higher `slot_limit` after a spawn has exhausted a resource.
    throttled_slot_limit: Option<usize>,
    backoff_count: u32,
    backoff_deadline: ElapsedTime,
    /// While free memory is below `min_free_bytes`, the time of the next sample.
    low_memory_deadline: Option<ElapsedTime>,
    is_closed: bool,
}

impl Capacity {
    pub(super) fn new(limits: NodeLimits) -> Capacity {
        Capacity {
            limits: NodeLimits {
                slot_limit: limits.slot_limit.min(limits.max_slot_limit),
                ..limits
            },
            prefetch_count: 0,
            jobserver_token_count: None,
            busy_slot_count: 0,
            resource_pool: limits.resources.map(ResourcePool::new),
            finished_job_count: 0,
            throttled_slot_limit: None,
            backoff_count: 0,
            backoff_deadline: ElapsedTime::ZERO,
            low_memory_deadline: None,
            is_closed: false,
        }
    }

    pub fn get_slot_limit(&self) -> usize {
        self.limits.slot_limit
    }

    /// Returns the max number of jobs that can run concurrently.
    pub(super) fn get_max_concurrency(&self) -> usize {
        match self.is_closed {
            true => 0,
            false => (self.limits.slot_limit).max(self.jobserver_token_count.unwrap_or(0)),
        }
    }

    /// Interprets the slot limit as a count of tokens, of which the jobserver has `token_count` in
    /// total.
    pub fn attach_jobserver(&mut self, token_count: usize) {
        self.jobserver_token_count = Some(token_count);
    }

    pub fn set_slot_limit(&mut self, slot_limit: usize) {
        self.limits.slot_limit = slot_limit.min(self.limits.max_slot_limit);
    }

    pub fn adjust_slot_limit(&mut self, slot_delta: isize) {
        self.set_slot_limit(self.limits.slot_limit.saturating_add_signed(slot_delta));
    }

    pub fn set_prefetch_count(&mut self, prefetch_count: usize) {
        self.prefetch_count = prefetch_count;
    }

    pub(super) fn has_prefetched_jobs(&self) -> bool {
        self.busy_slot_count > self.limits.slot_limit
    }

    pub fn get_busy_slot_count(&self) -> usize {
        self.busy_slot_count
    }

    /// Stops admitting jobs permanently. Each slot of the node exits after its current job.
    pub(super) fn close_node(&mut self) {
        self.is_closed = true;
    }

    pub(super) fn is_closed(&self) -> bool {
        self.is_closed
    }

    pub(super) fn is_memory_low(&self) -> bool {
        self.low_memory_deadline.is_some() && self.busy_slot_count > 0
    }

    /// Returns how many jobs may run at `now`. An idle node ignores `min_free_bytes`, which
    /// guarantees progress.
    pub fn count_usable_slots(&self, now: ElapsedTime) -> usize {
        if self.is_closed || now < self.backoff_deadline {
            return 0;
        }
        let memory_slot_limit = (self.low_memory_deadline).map(|_| self.busy_slot_count.max(1));
        [self.throttled_slot_limit, memory_slot_limit]
            .into_iter()
            .flatten()
            .fold(self.limits.slot_limit, usize::min)
    }

    /// Returns how many jobs the node may hold at `now`, running or prefetched.
    pub(super) fn get_job_limit(&self, now: ElapsedTime) -> usize {
        match self.count_usable_slots(now) {
            0 => 0,
            slot_count => slot_count.saturating_add(self.prefetch_count),
        }
    }

    pub(super) fn has_free_slot(&self, now: ElapsedTime) -> bool {
        self.busy_slot_count < self.get_job_limit(now)
    }

    /// Returns whether a job with `request` can start in a free slot. An idle node requires no
    /// jobserver token, which guarantees progress.
    pub(super) fn admits_request(&self, request: Resources) -> bool {
        let has_tokens = self.jobserver_token_count.is_none()
            || self.busy_slot_count == 0
            || self.count_used_tokens() + request.cpu_count <= self.limits.slot_limit;
        has_tokens && self.has_room_for(request)
    }

    pub(super) fn has_room_for(&self, request: Resources) -> bool {
        (self.resource_pool.iter()).all(|pool| pool.has_room_for(request))
    }

    pub(super) fn can_fit_when_idle(&self, request: Resources) -> bool {
        self.resource_pool
            .iter()
            .all(|pool| pool.can_fit_when_idle(request))
    }

    pub(super) fn get_total_resources(&self) -> Option<Resources> {
        self.resource_pool.as_ref().map(ResourcePool::get_total)
    }

    /// Returns the jobserver tokens that the running jobs require: one for each job, or for each CPU.
    pub(super) fn count_used_tokens(&self) -> usize {
        (self.resource_pool.iter())
            .map(ResourcePool::get_reserved_cpu_count)
            .fold(self.busy_slot_count, usize::max)
    }

    pub(super) fn reserve_slot(&mut self, request: Resources) {
        self.busy_slot_count += 1;
        if let Some(pool) = &mut self.resource_pool {
            pool.reserve_resources(request);
        }
    }

    pub(super) fn release_slot(&mut self, request: Resources) {
        self.busy_slot_count -= 1;
        if let Some(pool) = &mut self.resource_pool {
            pool.release_resources(request);
        }
    }

    pub(super) fn record_free_memory(&mut self, free_bytes: u64, now: ElapsedTime) {
        let is_low = (self.limits.min_free_bytes).is_some_and(|min_bytes| free_bytes < min_bytes);
        self.low_memory_deadline = is_low.then(|| now + BACKOFF_INTERVAL);
    }

    pub(super) fn record_job_start(&mut self) {
        self.backoff_count = 0;
    }

    pub(super) fn record_job_finish(&mut self) {
        self.finished_job_count += 1;
        if (self.finished_job_count).is_multiple_of(JOBS_PER_RECOVERED_SLOT) {
            self.throttled_slot_limit = self.throttled_slot_limit.map(|limit| limit + 1);
        }
    }

    /// Lowers the slot limit to the number of running jobs after a spawn has exhausted a resource.
    /// Returns the new limit, or `None` after `MAX_BACKOFF_COUNT` failures with no job running.
    pub(super) fn throttle_slots(&mut self, now: ElapsedTime) -> Option<usize> {
        if self.busy_slot_count == 0 {
            self.backoff_count += 1;
            self.backoff_deadline = now + BACKOFF_INTERVAL;
        }
        self.throttled_slot_limit = Some(self.busy_slot_count.max(1));
        (self.throttled_slot_limit).filter(|_| self.backoff_count <= MAX_BACKOFF_COUNT)
    }

    /// Returns the next time at which a backoff expires or free memory must be sampled.
    pub(super) fn get_next_deadline(&self, now: ElapsedTime) -> Option<ElapsedTime> {
        let backoff_deadline = Some(self.backoff_deadline).filter(|&deadline| deadline > now);
        backoff_deadline.or(self.low_memory_deadline)
    }
}
