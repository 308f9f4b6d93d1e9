//! The attempts that slots have taken: their timeouts, pending signals and escalation to SIGKILL.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use super::capacity::NodeId;
use crate::event::{JobHandle, Signal};
use crate::job::{Job, JobNumber, Resources, Slot};
use crate::platform::Pid;
use crate::util::clock::ElapsedTime;

/// The min interval between two checks of a timeout, while blocked output keeps it from expiring.
const MIN_RECHECK_INTERVAL: Duration = Duration::from_millis(10);

pub(super) struct ActiveAttempts {
    timeout: Option<Duration>,
    grace_period: Duration,
    /// The total time during which parun's output has been blocked.
    blocked_duration: Duration,
    attempts: BTreeMap<JobNumber, ActiveAttempt>,
    /// The time of each attempt's next signal.
    deadlines: BTreeSet<(ElapsedTime, JobNumber)>,
}

struct ActiveAttempt {
    job: Job,
    node: NodeId,
    /// `None` until the executor provides one, and again after the job has exited.
    handle: Option<Arc<dyn JobHandle>>,
    start: Option<(ElapsedTime, Pid)>,
    host: Option<Arc<str>>,
    has_exited: bool,
    is_occupying_slot: bool,
    /// The expiry of the timeout, on a clock that excludes `blocked_duration`.
    timeout_expiry: Duration,
    /// The only purpose of `termination` is to prevent the start.
    is_withdrawn: bool,
    /// The first cause, and the latest signal.
    termination: Option<(TerminationCause, Signal)>,
    deadline: Option<ElapsedTime>,
    /// Held by the attempts that run consecutively in one slot. The last holder frees the slot.
    slot_share: Option<Arc<()>>,
}

impl ActiveAttempt {
    /// Returns whether the slot becomes free.
    fn release_slot(&mut self) -> bool {
        std::mem::take(&mut self.is_occupying_slot)
            && (self.slot_share.take()).is_none_or(|share| Arc::into_inner(share).is_some())
    }
}

/// Why parun has signaled a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TerminationCause {
    Timeout,
    Interrupt,
    /// The commands of `--ctl`.
    Cancel,
    Restart,
}

/// The state of an attempt when its job exited.
pub(super) struct ExitedAttempt {
    pub node: NodeId,
    pub resources: Resources,
    pub has_started: bool,
    pub termination_cause: Option<TerminationCause>,
    /// False if the slot had been released before.
    pub was_occupying_slot: bool,
}

pub struct RunningJob {
    pub job: Job,
    pub start_time: ElapsedTime,
    pub pid: Pid,
    pub host: Option<Arc<str>>,
}

impl ActiveAttempts {
    pub fn new(timeout: Option<Duration>, grace_period: Duration) -> ActiveAttempts {
        ActiveAttempts {
            timeout,
            grace_period,
            blocked_duration: Duration::ZERO,
            attempts: BTreeMap::new(),
            deadlines: BTreeSet::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.attempts.is_empty()
    }

    pub fn list_running_jobs(&self) -> impl Iterator<Item = RunningJob> {
        self.attempts.values().filter_map(|attempt| {
            let (start_time, pid) = attempt.start.filter(|_| !attempt.has_exited)?;
            Some(RunningJob {
                job: attempt.job.clone(),
                start_time,
                pid,
                host: attempt.host.clone(),
            })
        })
    }

    pub fn has_attempt(&self, job: &Job) -> bool {
        (self.attempts.get(&job.number)).is_some_and(|active| active.job.attempt == job.attempt)
    }

    pub fn has_unstarted_attempt(&self) -> bool {
        (self.attempts.values()).any(|attempt| attempt.start.is_none() && !attempt.has_exited)
    }

    pub fn insert_attempt(&mut self, job: Job, node: NodeId, slot_share: Option<Arc<()>>) {
        let attempt = ActiveAttempt {
            job,
            node,
            handle: None,
            start: None,
            host: None,
            has_exited: false,
            is_occupying_slot: true,
            timeout_expiry: Duration::MAX,
            is_withdrawn: false,
            termination: None,
            deadline: None,
            slot_share,
        };
        self.attempts.insert(attempt.job.number, attempt);
    }

    /// Returns the attempt's node, and a share of its slot for `insert_attempt`.
    pub fn share_slot(&mut self, job_number: JobNumber) -> Option<(NodeId, Arc<()>)> {
        let attempt = self.attempts.get_mut(&job_number)?;
        Some((
            attempt.node,
            attempt.slot_share.get_or_insert_default().clone(),
        ))
    }

    /// Stores `handle`, and sends it the signal that was requested before it existed.
    pub fn register_handle(&mut self, job_number: JobNumber, handle: Arc<dyn JobHandle>) {
        let Some(attempt) = self.attempts.get_mut(&job_number) else {
            return;
        };
        if let Some((_, signal)) = attempt.termination {
            handle.terminate_job(signal);
        }
        attempt.handle = Some(handle);
    }

    /// Starts the timeout, and returns the attempt's node.
    pub fn record_start(
        &mut self,
        job_number: JobNumber,
        slot: &Slot,
        pid: Pid,
        handle: Arc<dyn JobHandle>,
        now: ElapsedTime,
    ) -> Option<NodeId> {
        let attempt = self.attempts.get_mut(&job_number)?;
        // A remote job can start before its withdrawal arrives. It then runs to completion.
        if std::mem::take(&mut attempt.is_withdrawn) {
            attempt.termination = None;
        }
        attempt.start = Some((now, pid));
        attempt.host = slot.host.clone();
        let node = attempt.node;
        if attempt.termination.is_none() {
            self.restart_timeout(job_number, now);
        }
        self.register_handle(job_number, handle);
        Some(node)
    }

    /// Records that the job has exited, and that `handle` represents the wait for its output.
    /// Returns the node whose slot becomes free, and the resources that the job had reserved.
    pub fn record_output_wait(
        &mut self,
        job_number: JobNumber,
        handle: Arc<dyn JobHandle>,
    ) -> Option<(NodeId, Resources)> {
        self.register_handle(job_number, handle);
        let attempt = self.attempts.get_mut(&job_number)?;
        attempt
            .release_slot()
            .then_some((attempt.node, attempt.job.resources))
    }

    pub fn set_blocked_duration(&mut self, blocked_duration: Duration) {
        self.blocked_duration = blocked_duration;
    }

    /// Records that the job has exited. It receives no signal afterwards.
    pub fn record_exit(&mut self, job_number: JobNumber) -> Option<ExitedAttempt> {
        self.set_deadline(job_number, None);
        let attempt = self.attempts.get_mut(&job_number)?;
        attempt.handle = None;
        attempt.has_exited = true;
        Some(ExitedAttempt {
            node: attempt.node,
            resources: attempt.job.resources,
            has_started: attempt.start.is_some(),
            termination_cause: attempt.termination.map(|(cause, _)| cause),
            was_occupying_slot: attempt.release_slot(),
        })
    }

    /// Must follow `record_exit`.
    pub fn remove_attempt(&mut self, job_number: JobNumber) -> Option<Job> {
        self.attempts.remove(&job_number).map(|attempt| attempt.job)
    }

    /// Sends `signal` to every job. With `None`, withdraws only the jobs that wait to start.
    pub fn interrupt_all_jobs(&mut self, signal: Option<Signal>, now: ElapsedTime) {
        let job_numbers: Vec<_> = (self.attempts.values())
            .filter(|attempt| signal.is_some() || attempt.handle.is_some())
            .map(|attempt| attempt.job.number)
            .collect();
        for job_number in job_numbers {
            match signal {
                Some(signal) => self.interrupt_job(job_number, signal, now),
                None => self.cancel_unstarted_job(job_number, Signal::TERM, now),
            }
        }
    }

    pub fn interrupt_job(&mut self, job_number: JobNumber, signal: Signal, now: ElapsedTime) {
        if let Some(attempt) = self.attempts.get_mut(&job_number) {
            attempt.is_withdrawn = false;
            self.send_signal(job_number, TerminationCause::Interrupt, signal, now);
        }
    }

    /// Signals the job only if it has not started.
    pub fn cancel_unstarted_job(
        &mut self,
        job_number: JobNumber,
        signal: Signal,
        now: ElapsedTime,
    ) {
        if let Some(attempt) = self.attempts.get_mut(&job_number)
            && attempt.start.is_none()
        {
            attempt.is_withdrawn |= attempt.termination.is_none();
            self.send_signal(job_number, TerminationCause::Interrupt, signal, now);
        }
    }

    pub fn cancel_unstarted_jobs_of_nodes(
        &mut self,
        is_selected: impl Fn(NodeId) -> bool,
        now: ElapsedTime,
    ) {
        let job_numbers: Vec<_> = (self.attempts.values())
            .filter(|attempt| is_selected(attempt.node))
            .map(|attempt| attempt.job.number)
            .collect();
        for job_number in job_numbers {
            self.cancel_unstarted_job(job_number, Signal::TERM, now);
        }
    }

    /// Sends SIGTERM, and makes `cause` override an earlier one. Returns false if the job has no
    /// attempt, or has exited.
    pub fn terminate_for_user(
        &mut self,
        job_number: JobNumber,
        cause: TerminationCause,
        now: ElapsedTime,
    ) -> bool {
        let Some(attempt) = self
            .attempts
            .get_mut(&job_number)
            .filter(|attempt| !attempt.has_exited)
        else {
            return false;
        };
        attempt.is_withdrawn = false;
        attempt.termination = attempt.termination.map(|(_, signal)| (cause, signal));
        self.send_signal(job_number, cause, Signal::TERM, now);
        true
    }

    pub fn has_job(&self, job_number: JobNumber) -> bool {
        self.attempts.contains_key(&job_number)
    }

    pub fn get_next_deadline(&self) -> Option<ElapsedTime> {
        self.deadlines.first().map(|&(deadline, _)| deadline)
    }

    /// Sends SIGTERM to jobs past their timeout, and SIGKILL to jobs past their grace period.
    pub fn signal_expired_jobs(&mut self, now: ElapsedTime) {
        while let Some(&(deadline, job_number)) = self.deadlines.first()
            && deadline <= now
        {
            self.set_deadline(job_number, None);
            let Some(attempt) = self.attempts.get(&job_number) else {
                continue;
            };
            let unblocked_time = now.saturating_sub(self.blocked_duration);
            let remaining_timeout = attempt.timeout_expiry.saturating_sub(unblocked_time);
            if attempt.termination.is_some() {
                self.send_signal(job_number, TerminationCause::Timeout, Signal::KILL, now);
            } else if !remaining_timeout.is_zero() {
                let delay = remaining_timeout.max(MIN_RECHECK_INTERVAL);
                self.set_deadline(job_number, Some(now.saturating_add(delay)));
            } else if attempt.handle.as_ref().is_some_and(|job| job.is_idle()) {
                self.restart_timeout(job_number, now);
            } else {
                self.send_signal(job_number, TerminationCause::Timeout, Signal::TERM, now);
            }
        }
    }

    fn send_signal(
        &mut self,
        job_number: JobNumber,
        cause: TerminationCause,
        signal: Signal,
        now: ElapsedTime,
    ) {
        let Some(attempt) = self.attempts.get_mut(&job_number) else {
            return;
        };
        let previous = attempt.termination;
        let is_redundant = previous.is_some_and(|(_, sent)| [signal, Signal::KILL].contains(&sent));
        if attempt.has_exited || is_redundant {
            return;
        }
        log::debug!("job {job_number}: sending {signal} ({cause:?})");
        attempt.termination = Some((previous.map_or(cause, |(first, _)| first), signal));
        if let Some(handle) = &attempt.handle {
            handle.terminate_job(signal);
        }
        let kill_deadline = attempt.deadline.filter(|_| previous.is_some());
        let kill_deadline = match signal {
            Signal::KILL => None,
            // SIGINT starts no grace period: the user escalates with another Ctrl-C.
            Signal::INT => kill_deadline,
            _ => kill_deadline.or(Some(now.saturating_add(self.grace_period))),
        };
        self.set_deadline(job_number, kill_deadline);
    }

    fn restart_timeout(&mut self, job_number: JobNumber, now: ElapsedTime) {
        let deadline = self.timeout.map(|timeout| now.saturating_add(timeout));
        if let Some(deadline) = deadline
            && let Some(attempt) = self.attempts.get_mut(&job_number)
        {
            attempt.timeout_expiry = deadline.saturating_sub(self.blocked_duration);
        }
        self.set_deadline(job_number, deadline);
    }

    fn set_deadline(&mut self, job_number: JobNumber, deadline: Option<ElapsedTime>) {
        let Some(attempt) = self.attempts.get_mut(&job_number) else {
            return;
        };
        if let Some(old_deadline) = std::mem::replace(&mut attempt.deadline, deadline) {
            self.deadlines.remove(&(old_deadline, job_number));
        }
        (self.deadlines).extend(deadline.map(|deadline| (deadline, job_number)));
    }
}
