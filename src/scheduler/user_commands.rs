//! The scheduler operations behind the commands of `--ctl`.

use super::active::TerminationCause;
use super::state::Scheduler;
use crate::event::Outcome;
use crate::job::{Job, JobNumber};
use crate::util::clock::ElapsedTime;

impl Scheduler {
    /// Keeps the run open for further jobs until `unregister_producer`. Returns false if scheduling
    /// has already finished.
    pub fn try_register_producer(&mut self) -> bool {
        let is_open = !self.is_scheduling_finished();
        self.producer_count += usize::from(is_open);
        is_open
    }

    pub fn unregister_producer(&mut self) {
        self.producer_count -= 1;
    }

    /// Pausing also withdraws prefetched jobs, which would start without consulting the scheduler.
    pub fn set_paused(&mut self, is_paused: bool, now: ElapsedTime) {
        self.is_paused = is_paused;
        if is_paused {
            let capacities = &self.capacities;
            (self.active_attempts).cancel_unstarted_jobs_of_nodes(
                |node| capacities[node.0].has_prefetched_jobs(),
                now,
            );
        }
    }

    pub fn list_queued_jobs(&self) -> impl Iterator<Item = &Job> {
        self.queue
            .list_queues()
            .flat_map(|queue| queue.list_due_jobs(ElapsedTime::MAX))
            .map(|(_, job)| job)
    }

    pub fn has_unfinished_job(&self, job_number: JobNumber) -> bool {
        self.active_attempts.has_job(job_number)
            || self.list_queued_jobs().any(|job| job.number == job_number)
    }

    /// Terminates the job's attempt, with no retry. Returns false if it has none, or has exited.
    pub fn cancel_attempt(&mut self, job_number: JobNumber, now: ElapsedTime) -> bool {
        (self.active_attempts).terminate_for_user(job_number, TerminationCause::Cancel, now)
    }

    /// As `cancel_attempt`, but the job runs again.
    pub fn restart_attempt(&mut self, job_number: JobNumber, now: ElapsedTime) -> bool {
        (self.active_attempts).terminate_for_user(job_number, TerminationCause::Restart, now)
    }

    /// Removes a job from the queue, and counts it as cancelled.
    pub fn cancel_queued_job(&mut self, job_number: JobNumber) -> Option<Job> {
        let job = self
            .queue
            .extract_jobs(|job| job.number == job_number)
            .pop()?;
        self.counts.record_outcome(Outcome::Cancelled);
        Some(job)
    }

    /// Queues another attempt of a job that was counted with `outcome`. Returns false if scheduling
    /// has finished.
    pub fn requeue_finished_job(&mut self, mut job: Job, outcome: Outcome) -> bool {
        if self.is_scheduling_finished() {
            return false;
        }
        self.counts.revoke_outcome(outcome);
        job.attempt += 1;
        self.queue
            .get_job_queue_mut(&job)
            .push_delayed_job(job, ElapsedTime::ZERO);
        true
    }
}
