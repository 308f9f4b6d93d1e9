//! Determines which job starts when, and classifies each attempt. This state machine receives the
//! time as an argument, and depends on no process, thread or executor.

use std::time::Duration;

use super::active::{ActiveAttempts, RunningJob};
use super::capacity::Capacity;
use super::counts::JobCounts;
use super::demand::JobDemand;
use super::nodes::NodeList;
use super::queue::MAX_BACKLOG_BYTES;
use super::queue_set::QueueSet;
use super::rate_limiter::RateLimiter;
use super::snapshot::RunSnapshot;
use crate::config::SchedulingPolicy;
use crate::event::{Exit, Outcome};
use crate::job::Job;
use crate::util::clock::ElapsedTime;

pub struct Scheduler {
    pub(super) policy: SchedulingPolicy,
    pub(super) queue: QueueSet,
    pub(super) active_attempts: ActiveAttempts,
    pub(super) capacities: NodeList,
    pub(super) demand: JobDemand,
    pub(super) rate_limiter: RateLimiter,
    pub(super) counts: JobCounts,
    pub(super) is_input_open: bool,
    /// The sources of further jobs besides the input.
    pub(super) producer_count: usize,
    pub(super) is_paused: bool,
    pub(super) stop_reason: Option<StopReason>,
    /// The first exit that matched `SchedulingPolicy::halting_exits`.
    pub(super) halting_exit: Option<Exit>,
    pub(super) halt_trigger: Option<HaltTrigger>,
}

/// The job that reached a halt condition.
#[derive(Clone, Debug)]
pub struct HaltTrigger {
    pub exit: Exit,
    pub outcome: Outcome,
    /// The number of jobs that had failed, including this one.
    pub failure_count: u64,
}

/// Why no more jobs start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopReason {
    /// `--halt`, with the outcome that it counts.
    Halted(Outcome),
    /// `--halt` with `done=N`.
    CompletionCountReached,
    /// `parun_stop`
    RequestedByJob,
    /// A signal, or an error of parun itself.
    Aborted,
}

impl Scheduler {
    /// Returns a scheduler with no node.
    pub fn new(policy: SchedulingPolicy, grace_period: Duration, total: Option<u64>) -> Scheduler {
        Scheduler {
            queue: QueueSet::default(),
            active_attempts: ActiveAttempts::new(policy.timeout, grace_period),
            capacities: NodeList::default(),
            demand: JobDemand::new(policy.waits_for_initial_inputs),
            rate_limiter: RateLimiter::new(policy.min_start_interval),
            counts: JobCounts {
                total,
                ..JobCounts::default()
            },
            is_input_open: true,
            producer_count: 0,
            is_paused: false,
            stop_reason: None,
            halting_exit: None,
            halt_trigger: None,
            policy,
        }
    }

    pub fn submit_job(&mut self, job: Job, now: ElapsedTime) {
        self.counts.record_submission();
        self.queue.get_job_queue_mut(&job).push_ready_job(job);
        let is_backlog_full = self.get_backlog_bytes() >= MAX_BACKLOG_BYTES;
        let job_count = (!is_backlog_full).then(|| self.count_unfinished_jobs());
        self.demand.record_submission(job_count, now);
    }

    pub(super) fn count_unfinished_jobs(&self) -> usize {
        let busy_slot_counts = self.capacities.iter().map(Capacity::get_busy_slot_count);
        self.queue.len() + busy_slot_counts.sum::<usize>()
    }

    /// Counts a job that an earlier run has completed.
    pub fn record_resumed_job(&mut self) {
        self.counts.record_submission();
        self.counts.resumed += 1;
    }

    pub fn record_up_to_date_job(&mut self) {
        self.counts.record_submission();
        self.counts.up_to_date += 1;
    }

    /// Counts a job that fails without being queued.
    pub fn record_rejected_job(&mut self, now: ElapsedTime) {
        self.counts.record_submission();
        self.record_outcome(Outcome::Failed, now);
    }

    /// Raises the total, if it is known, by jobs that are not part of the input.
    pub fn increase_total(&mut self, job_count: u64) {
        self.counts.total = self.counts.total.map(|total| total + job_count);
    }

    pub fn close_input(&mut self) {
        self.is_input_open = false;
        self.demand.close_input(self.count_unfinished_jobs());
        self.counts.total = Some(self.counts.submitted);
    }

    /// Returns the memory of queued jobs that counts toward backpressure on the input.
    pub(super) fn get_backlog_bytes(&self) -> usize {
        self.queue.get_backlog_bytes()
    }

    pub fn count_queued_jobs(&self) -> usize {
        self.queue.len()
    }

    /// Removes and returns the queued jobs for which `predicate` holds. They get no outcome.
    pub fn extract_queued_jobs(&mut self, predicate: impl Fn(&Job) -> bool) -> Vec<Job> {
        self.queue.extract_jobs(predicate)
    }

    /// Removes and returns the jobs that wait for a retry, and counts them as failed.
    pub fn fail_pending_retries(&mut self) -> Vec<Job> {
        let jobs = self.queue.extract_jobs(|job| job.attempt > 1);
        self.counts.failed += jobs.len() as u64;
        jobs
    }

    pub fn get_counts(&self) -> JobCounts {
        self.counts
    }

    pub fn get_stop_reason(&self) -> Option<StopReason> {
        self.stop_reason
    }

    pub fn get_halt_trigger(&self) -> Option<&HaltTrigger> {
        self.halt_trigger.as_ref()
    }

    pub fn get_halting_exit(&self) -> Option<&Exit> {
        self.halting_exit.as_ref()
    }

    pub fn list_running_jobs(&self) -> impl Iterator<Item = RunningJob> {
        self.active_attempts.list_running_jobs()
    }

    /// Returns whether the attempt `job.attempt` of `job` has begun and has not been released.
    pub fn is_attempt_active(&self, job: &Job) -> bool {
        self.active_attempts.has_attempt(job)
    }

    /// Returns whether a slot has taken a job and not yet reported its start.
    pub fn has_unstarted_attempt(&self) -> bool {
        self.active_attempts.has_unstarted_attempt()
    }

    /// Returns whether no job will start any more.
    pub(super) fn is_scheduling_finished(&self) -> bool {
        self.stop_reason.is_some()
            || (!self.is_input_open
                && self.producer_count == 0
                && self.queue.is_empty()
                && self.active_attempts.is_empty())
    }

    /// Returns whether no job will start and none is active.
    pub(super) fn is_run_finished(&self) -> bool {
        self.is_scheduling_finished() && self.active_attempts.is_empty()
    }

    pub fn take_snapshot(&self, now: ElapsedTime) -> RunSnapshot {
        let mut running_jobs: Vec<_> = self.list_running_jobs().collect();
        running_jobs.sort_by_key(|running_job| running_job.start_time);
        let open_capacities = || self.capacities.iter().filter(|node| !node.is_closed());
        RunSnapshot {
            elapsed_time: now,
            counts: self.counts,
            running_jobs,
            slot_limits: open_capacities().map(Capacity::get_slot_limit).collect(),
            is_paused: self.is_paused
                || open_capacities().map(Capacity::get_slot_limit).max() == Some(0),
            is_waiting_for_memory: self.has_due_job(now)
                && open_capacities().any(Capacity::is_memory_low),
        }
    }
}
