//! Shares a `Scheduler` between threads. Each update wakes only the waiters that it affects, and
//! slots are spawned when a job first needs them.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use tokio::sync::{Notify, oneshot};

use super::capacity::{NodeId, NodeLimits, SlotId};
use super::node_ranking::{NodeRank, NodeRanking};
use super::queue::MAX_BACKLOG_BYTES;
use super::state::Scheduler;
use crate::job::Job;
use crate::platform;
use crate::util::backpressure;
use crate::util::clock::{self, ElapsedTime};

/// Spawns the task of a slot, or returns false if the node cannot have that slot. It runs under the
/// dispatcher's lock. The task must call `Dispatcher::unregister_task` when it exits.
pub type SlotSpawner = Box<dyn FnMut(SlotId) -> bool + Send>;

type UpdateHook = Box<dyn FnMut(&mut Scheduler, ElapsedTime) + Send>;

pub struct Dispatcher {
    state: Mutex<DispatcherState>,
    /// Makes the timer's owner call `handle_deadlines`.
    wake_timer: Box<dyn Fn() + Send + Sync>,
    has_memory_limit: AtomicBool,
    backlog_available: Condvar,
    scheduling_finished: Notify,
    run_finished: Notify,
}

struct DispatcherState {
    scheduler: Scheduler,
    /// Indexed by `NodeId`.
    slot_pools: Vec<SlotPool>,
    node_ranking: NodeRanking,
    /// The slots, and other tasks that `wait_until_run_finished` waits for.
    active_task_count: usize,
    /// A slot has been woken and has not requested a job yet. Its request wakes the next slot.
    is_wakeup_pending: bool,
    /// The time of the next call to `handle_deadlines`.
    timer_deadline: Option<ElapsedTime>,
    update_hook: Option<UpdateHook>,
}

/// The slots of one node.
struct SlotPool {
    spawner: SlotSpawner,
    spawned_count: usize,
    /// The newest slot has not requested a job yet.
    is_spawn_pending: bool,
    /// By slot index. The lowest is woken first.
    idle_slots: BTreeMap<usize, oneshot::Sender<()>>,
}

impl Dispatcher {
    pub fn new(scheduler: Scheduler, wake_timer: impl Fn() + Send + Sync + 'static) -> Dispatcher {
        Dispatcher {
            state: Mutex::new(DispatcherState::new(scheduler)),
            wake_timer: Box::new(wake_timer),
            has_memory_limit: AtomicBool::new(false),
            backlog_available: Condvar::new(),
            scheduling_finished: Notify::new(),
            run_finished: Notify::new(),
        }
    }

    /// Begins a new set of jobs after `wait_until_run_finished`. Nodes and hooks do not carry over.
    pub fn restart_with_scheduler(&self, scheduler: Scheduler) {
        *self.state.lock() = DispatcherState::new(scheduler);
    }

    pub fn add_node(&self, limits: NodeLimits, spawner: SlotSpawner) -> NodeId {
        (self.has_memory_limit).fetch_or(limits.min_free_bytes.is_some(), Ordering::Relaxed);
        self.update_state(|state, _| {
            state.slot_pools.push(SlotPool {
                spawner,
                spawned_count: 0,
                is_spawn_pending: false,
                idle_slots: BTreeMap::new(),
            });
            state.scheduler.add_node(limits)
        })
    }

    /// Stops assigning jobs to `node`. Its slots exit after their current jobs.
    pub fn close_node(&self, node: NodeId) {
        log::debug!("{node:?}: closed");
        self.update_state(|state, _| {
            state.scheduler.get_capacity_mut(node).close_node();
            state.slot_pools[node.0].idle_slots.clear();
        });
    }

    /// Sets a function that runs under the lock after each update, before any waiter is woken.
    pub fn set_update_hook(&self, hook: impl FnMut(&mut Scheduler, ElapsedTime) + Send + 'static) {
        self.update_state(|state, _| state.update_hook = Some(Box::new(hook)));
    }

    /// Calls `update` with the scheduler and the current time, and wakes the affected waiters.
    pub fn update_scheduler<T>(&self, update: impl FnOnce(&mut Scheduler, ElapsedTime) -> T) -> T {
        self.update_state(|state, now| update(&mut state.scheduler, now))
    }

    pub fn read_scheduler<T>(&self, read: impl FnOnce(&Scheduler, ElapsedTime) -> T) -> T {
        read(&self.state.lock().scheduler, clock::get_elapsed_time())
    }

    fn update_state<T>(&self, update: impl FnOnce(&mut DispatcherState, ElapsedTime) -> T) -> T {
        let state = &mut *self.state.lock();
        let now = clock::get_elapsed_time();
        if let Some(blocked_duration) = backpressure::get_blocked_duration(now) {
            state.scheduler.set_blocked_duration(blocked_duration);
        }
        let result = update(state, now);
        if let Some(hook) = &mut state.update_hook {
            hook(&mut state.scheduler, now);
        }
        let is_scheduling_finished = state.scheduler.is_scheduling_finished();
        if is_scheduling_finished {
            for pool in &mut state.slot_pools {
                pool.idle_slots.clear();
            }
            self.scheduling_finished.notify_waiters();
        } else if !state.is_wakeup_pending && state.scheduler.has_due_job(now) {
            state.is_wakeup_pending = state.wake_best_slot(now);
        }
        if state.is_run_finished() {
            self.run_finished.notify_waiters();
        }
        if is_scheduling_finished || state.scheduler.get_backlog_bytes() <= MAX_BACKLOG_BYTES / 2 {
            self.backlog_available.notify_one();
        }
        if let Some(deadline) = state.scheduler.get_next_deadline(now)
            && (state.timer_deadline).is_none_or(|timer_deadline| deadline < timer_deadline)
        {
            state.timer_deadline = Some(deadline);
            (self.wake_timer)();
        }
        result
    }

    /// As `update_state`, with a current sample of free memory if a node has a limit on it. The
    /// sample reads files, so it precedes the lock.
    fn sample_memory_and_update<T>(
        &self,
        update: impl FnOnce(&mut DispatcherState, ElapsedTime) -> T,
    ) -> T {
        let has_memory_limit = self.has_memory_limit.load(Ordering::Relaxed);
        let free_bytes = has_memory_limit.then(platform::get_available_memory);
        self.update_state(|state, now| {
            if let Some(free_bytes) = free_bytes {
                state.scheduler.record_free_memory(free_bytes, now);
            }
            update(state, now)
        })
    }

    /// Waits for a job for `slot`, and calls `before_waiting` each time that the slot becomes idle.
    /// Returns `None` if the slot will get no more jobs.
    pub async fn wait_for_job(&self, slot: SlotId, before_waiting: impl Fn()) -> Option<Job> {
        loop {
            match self.sample_memory_and_update(|state, now| state.request_job(slot, now)) {
                JobAssignment::Assigned(job) => return Some(job),
                JobAssignment::Closed => return None,
                JobAssignment::Idle(wakeup) => {
                    before_waiting();
                    _ = wakeup.await;
                }
            }
        }
    }

    /// Makes `wait_until_run_finished` wait for a call to `unregister_task`.
    pub fn register_task(&self) {
        self.state.lock().active_task_count += 1;
    }

    pub fn unregister_task(&self) {
        self.update_state(|state, _| state.active_task_count -= 1);
    }

    /// Blocks while the backlog is full. Returns false if scheduling has finished.
    pub fn wait_for_backlog_capacity(&self) -> bool {
        let mut state = self.state.lock();
        self.backlog_available.wait_while(&mut state, |state| {
            state.scheduler.get_backlog_bytes() >= MAX_BACKLOG_BYTES
                && !state.scheduler.is_scheduling_finished()
        });
        !state.scheduler.is_scheduling_finished()
    }

    /// Acts on the deadlines that have passed, and returns the time until the next one.
    pub fn handle_deadlines(&self) -> Option<Duration> {
        self.sample_memory_and_update(|state, now| {
            state.scheduler.signal_expired_jobs(now);
            state.timer_deadline = state.scheduler.get_next_deadline(now);
            (state.timer_deadline).map(|deadline| deadline.saturating_sub(now))
        })
    }

    /// Waits until no job will start any more.
    pub async fn wait_until_scheduling_finished(&self) {
        let notified = self.scheduling_finished.notified();
        if !self.state.lock().scheduler.is_scheduling_finished() {
            notified.await;
        }
    }

    /// Waits until every attempt has been released and every task has exited.
    pub async fn wait_until_run_finished(&self) {
        let notified = self.run_finished.notified();
        if !self.state.lock().is_run_finished() {
            notified.await;
        }
    }
}

enum JobAssignment {
    Assigned(Job),
    /// The slot repeats its request when the receiver resolves.
    Idle(oneshot::Receiver<()>),
    Closed,
}

impl DispatcherState {
    fn new(scheduler: Scheduler) -> DispatcherState {
        DispatcherState {
            scheduler,
            slot_pools: Vec::new(),
            node_ranking: NodeRanking::default(),
            active_task_count: 0,
            is_wakeup_pending: false,
            timer_deadline: None,
            update_hook: None,
        }
    }

    fn is_run_finished(&self) -> bool {
        self.active_task_count == 0 && self.scheduler.is_run_finished()
    }

    fn request_job(&mut self, slot: SlotId, now: ElapsedTime) -> JobAssignment {
        let pool = &mut self.slot_pools[slot.node.0];
        self.is_wakeup_pending = false;
        self.scheduler.capacities.mark_node_changed(slot.node);
        pool.is_spawn_pending &= slot.index + 1 != pool.spawned_count;
        if let Some(job) = self.scheduler.take_job(slot.node, now) {
            return JobAssignment::Assigned(job);
        }
        if self.scheduler.is_scheduling_finished()
            || self.scheduler.get_capacity(slot.node).is_closed()
        {
            return JobAssignment::Closed;
        }
        let (sender, receiver) = oneshot::channel();
        pool.idle_slots.insert(slot.index, sender);
        JobAssignment::Idle(receiver)
    }

    /// Wakes or spawns a slot on a node that admits a job. Returns whether it did.
    fn wake_best_slot(&mut self, now: ElapsedTime) -> bool {
        while let Some(node) = self.find_best_node(now) {
            self.scheduler.capacities.mark_node_changed(node);
            let pool = &mut self.slot_pools[node.0];
            if let Some((_, sender)) = pool.idle_slots.pop_first() {
                if sender.send(()).is_ok() {
                    return true;
                }
                continue;
            }
            let index = pool.spawned_count;
            if (pool.spawner)(SlotId { node, index }) {
                pool.spawned_count += 1;
                pool.is_spawn_pending = true;
                self.active_task_count += 1;
                return true;
            }
            log::debug!("{node:?}: cannot have more than {index} slots");
            let capacity = self.scheduler.get_capacity_mut(node);
            capacity.set_slot_limit(index);
            capacity.set_prefetch_count(0);
        }
        false
    }

    fn find_best_node(&mut self, now: ElapsedTime) -> Option<NodeId> {
        self.scheduler.capacities.mark_timed_nodes_changed();
        while let Some(node) = self.scheduler.capacities.pop_changed_node() {
            self.node_ranking
                .set_rank(node, self.compute_node_rank(node, now));
        }
        (self.node_ranking.list_nodes())
            .find(|&node| self.scheduler.find_admitted_job(node, now).is_some())
    }

    /// Returns `None` if `node` has no slot to wake or spawn.
    fn compute_node_rank(&self, node: NodeId, now: ElapsedTime) -> Option<NodeRank> {
        let (pool, capacity) = (&self.slot_pools[node.0], self.scheduler.get_capacity(node));
        let would_spawn = pool.idle_slots.is_empty();
        let can_spawn = !pool.is_spawn_pending && pool.spawned_count < capacity.get_job_limit(now);
        ((!would_spawn || can_spawn) && capacity.has_free_slot(now)).then(|| NodeRank {
            would_prefetch: capacity.get_busy_slot_count() >= capacity.get_slot_limit(),
            would_spawn,
            busy_slot_count: capacity.get_busy_slot_count(),
        })
    }
}
