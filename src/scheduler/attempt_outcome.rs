//! The part of the scheduler that follows an attempt from its start to its outcome, and signals it.

use std::time::Duration;

use super::active::{ExitedAttempt, TerminationCause};
use super::retry::{AttemptDecision, classify_exit, compute_retry_delay};
use crate::config::HaltThreshold;
use crate::event::{Exit, JobEvent, Outcome, Signal};
use crate::job::{Job, JobNumber};
use crate::util::clock::ElapsedTime;

use super::state::{HaltTrigger, Scheduler, StopReason};

impl Scheduler {
    /// Applies `event`, unless it is output or a request.
    pub fn record_event(&mut self, job_number: JobNumber, event: &JobEvent, now: ElapsedTime) {
        match event {
            JobEvent::Pending(handle) => {
                (self.active_attempts).register_handle(job_number, handle.clone());
            }
            JobEvent::Started {
                slot,
                pid,
                job_handle,
            } => {
                log::trace!("job {job_number}: started with pid {pid}");
                self.rate_limiter.record_job_start(now);
                let attempts = &mut self.active_attempts;
                if let Some(node) =
                    attempts.record_start(job_number, slot, *pid, job_handle.clone(), now)
                {
                    self.get_capacity_mut(node).record_job_start();
                }
            }
            JobEvent::OutputPending { job_handle, .. } => {
                let attempts = &mut self.active_attempts;
                if let Some((node, resources)) =
                    attempts.record_output_wait(job_number, job_handle.clone())
                {
                    self.get_capacity_mut(node).release_slot(resources);
                }
            }
            JobEvent::Exited => _ = self.record_exit(job_number),
            JobEvent::Output(..) | JobEvent::Request(_) => {}
        }
    }

    pub(super) fn record_exit(&mut self, job_number: JobNumber) -> Option<ExitedAttempt> {
        let attempt = self.active_attempts.record_exit(job_number)?;
        if attempt.was_occupying_slot {
            self.get_capacity_mut(attempt.node)
                .release_slot(attempt.resources);
        }
        Some(attempt)
    }

    /// Records the job's exit, so that no signal can change the outcome, and returns whether
    /// `classify_attempt` would count `exit` as a success.
    pub fn confirm_success(&mut self, job_number: JobNumber, exit: &Exit) -> bool {
        self.record_exit(job_number).is_some_and(|attempt| {
            classify_exit(exit, attempt.termination_cause, &self.policy) == Outcome::Succeeded
        })
    }

    /// Determines what follows an attempt, and counts a final outcome. The caller writes the
    /// attempt's results, and then calls `release_attempt`.
    pub fn classify_attempt(
        &mut self,
        job: &Job,
        exit: &Exit,
        now: ElapsedTime,
    ) -> AttemptDecision {
        let Some(attempt) = self.record_exit(job.number) else {
            return AttemptDecision::Requeue;
        };
        let decision = match (exit, attempt.termination_cause) {
            (_, Some(TerminationCause::Cancel)) => {
                self.retry_or_finish_job(job, exit, &attempt, now)
            }
            (Exit::NotStarted, _) => {
                self.rate_limiter.refund_permit(job.number);
                AttemptDecision::Requeue
            }
            (Exit::ResourceExhausted(_), _) => self
                .capacities
                .throttle_node(attempt.node, now)
                .map_or(AttemptDecision::AbortRun, AttemptDecision::Throttle),
            (_, Some(TerminationCause::Interrupt | TerminationCause::Restart))
                if !attempt.has_started =>
            {
                AttemptDecision::Requeue
            }
            (Exit::Fatal(_), _) if !attempt.has_started => AttemptDecision::AbortRun,
            _ => self.retry_or_finish_job(job, exit, &attempt, now),
        };
        log::debug!("job {}: {exit}: {decision:?}", job.number);
        decision
    }

    pub(super) fn retry_or_finish_job(
        &mut self,
        job: &Job,
        exit: &Exit,
        attempt: &ExitedAttempt,
        now: ElapsedTime,
    ) -> AttemptDecision {
        let outcome = classify_exit(exit, attempt.termination_cause, &self.policy);
        let is_restart = attempt.termination_cause == Some(TerminationCause::Restart);
        let restart_delay = is_restart.then_some(Duration::ZERO);
        if let Some(delay) =
            restart_delay.or_else(|| compute_retry_delay(exit, outcome, job.attempt, &self.policy))
            && self.stop_reason.is_none()
        {
            return AttemptDecision::Retry(outcome, delay);
        }
        if outcome == Outcome::Failed && self.policy.halting_exits.matches_exit(exit) {
            self.halting_exit.get_or_insert_with(|| exit.clone());
            self.stop_scheduling(StopReason::Halted(Outcome::Failed), None, now);
        }
        self.get_capacity_mut(attempt.node).record_job_finish();
        let was_stopped = self.stop_reason.is_some();
        self.record_outcome(outcome, now);
        if !was_stopped && self.stop_reason.is_some() {
            self.halt_trigger = Some(HaltTrigger {
                exit: exit.clone(),
                outcome,
                failure_count: self.counts.failed,
            });
        }
        AttemptDecision::Finish(outcome)
    }

    pub(super) fn record_outcome(&mut self, outcome: Outcome, now: ElapsedTime) {
        self.counts.record_outcome(outcome);
        for index in 0..self.policy.halt_conditions.len() {
            let halt = self.policy.halt_conditions[index];
            if !self.counts.has_reached_threshold(halt.threshold) {
                continue;
            }
            let reason = match halt.threshold {
                HaltThreshold::SuccessCount(_) => StopReason::Halted(Outcome::Succeeded),
                HaltThreshold::CompletionCount(_) => StopReason::CompletionCountReached,
                _ => StopReason::Halted(Outcome::Failed),
            };
            let signal = halt.terminates_running_jobs.then_some(Signal::TERM);
            self.stop_scheduling(reason, signal, now);
        }
    }

    /// Removes an attempt, and queues its job again unless `decision` is `Finish`.
    pub fn release_attempt(
        &mut self,
        job_number: JobNumber,
        decision: AttemptDecision,
        now: ElapsedTime,
    ) {
        let Some(mut job) = self.remove_attempt(job_number) else {
            return;
        };
        match decision {
            AttemptDecision::Finish(_) => {}
            AttemptDecision::Retry(_, delay) => {
                job.attempt += 1;
                self.queue
                    .get_job_queue_mut(&job)
                    .push_delayed_job(job, now.saturating_add(delay));
            }
            AttemptDecision::Requeue | AttemptDecision::Throttle(_) | AttemptDecision::AbortRun => {
                self.queue
                    .get_job_queue_mut(&job)
                    .push_delayed_job(job, ElapsedTime::ZERO);
            }
        }
    }

    /// Removes an attempt without queueing its job again.
    pub fn remove_attempt(&mut self, job_number: JobNumber) -> Option<Job> {
        self.record_exit(job_number);
        self.active_attempts.remove_attempt(job_number)
    }

    /// Removes an attempt whose job fails without running, and is not retried.
    pub fn reject_attempt(&mut self, job_number: JobNumber, now: ElapsedTime) {
        self.remove_attempt(job_number);
        self.record_outcome(Outcome::Failed, now);
    }

    /// Removes an attempt that the user has declined to run.
    pub fn decline_job(&mut self, job_number: JobNumber) {
        self.remove_attempt(job_number);
        self.counts.declined += 1;
    }

    /// Starts no more jobs, and sends `signal` to the running ones.
    pub fn stop_scheduling(
        &mut self,
        reason: StopReason,
        signal: Option<Signal>,
        now: ElapsedTime,
    ) {
        log::debug!("scheduling stopped: {reason:?}");
        self.stop_reason.get_or_insert(reason);
        self.active_attempts.interrupt_all_jobs(signal, now);
    }

    /// Sends `signal` to one job that a slot has taken, now or as soon as it has a process.
    pub fn interrupt_job(&mut self, job_number: JobNumber, signal: Signal, now: ElapsedTime) {
        self.active_attempts.interrupt_job(job_number, signal, now);
    }

    /// As `interrupt_job`, but a job that starts nevertheless runs to completion.
    pub fn cancel_unstarted_job(
        &mut self,
        job_number: JobNumber,
        signal: Signal,
        now: ElapsedTime,
    ) {
        self.active_attempts
            .cancel_unstarted_job(job_number, signal, now);
    }

    /// Sets the total time of blocked output, which does not count toward a timeout.
    pub(super) fn set_blocked_duration(&mut self, blocked_duration: Duration) {
        self.active_attempts.set_blocked_duration(blocked_duration);
    }

    pub(super) fn signal_expired_jobs(&mut self, now: ElapsedTime) {
        self.active_attempts.signal_expired_jobs(now);
    }
}
