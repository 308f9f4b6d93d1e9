//! Tests the scheduler and the dispatcher with a simulated clock and no processes.

use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use parking_lot::Mutex;
use proptest::collection::vec;
use proptest::prelude::any;
use proptest::sample::Index;

use super::AttemptDecision::{AbortRun, Finish, Retry, Throttle};
use super::*;
use crate::config::{HaltCondition, HaltThreshold, SchedulingPolicy};
use crate::event::{Exit, JobEvent, JobHandle, Outcome, Signal};
use crate::job::{Input, Job, JobNumber, Slot};
use crate::util::property_test::check_property;

const FIRST_NODE: NodeId = NodeId(0);
const GRACE_PERIOD: Duration = Duration::from_secs(5);

#[derive(Default)]
struct SignalRecorder(Mutex<Vec<Signal>>);

impl JobHandle for SignalRecorder {
    fn terminate_job(&self, signal: Signal) {
        self.0.lock().push(signal);
    }
}

/// Drives a scheduler. The tests advance `now` in seconds.
struct Simulation {
    scheduler: Scheduler,
    now: Duration,
}

fn create_scheduler(policy: SchedulingPolicy, job_count: u64) -> Scheduler {
    let mut scheduler = Scheduler::new(policy, GRACE_PERIOD, None);
    for number in 1..=job_count {
        scheduler.submit_job(
            Job::new(JobNumber(number), Input::default()),
            Duration::ZERO,
        );
    }
    scheduler.close_input();
    scheduler
}

fn create_policy(configure: impl FnOnce(&mut SchedulingPolicy)) -> SchedulingPolicy {
    let mut policy = SchedulingPolicy::default();
    configure(&mut policy);
    policy
}

impl Simulation {
    fn new(policy: SchedulingPolicy, slot_limit: usize, job_count: u64) -> Simulation {
        let limits = NodeLimits {
            min_free_bytes: policy.min_free_bytes,
            ..NodeLimits::from_slot_limit(slot_limit)
        };
        let mut scheduler = create_scheduler(policy, job_count);
        scheduler.add_node(limits);
        let now = Duration::ZERO;
        Simulation { scheduler, now }
    }

    fn advance_to(&mut self, seconds: u64) {
        self.now = Duration::from_secs(seconds);
        self.scheduler.signal_expired_jobs(self.now);
    }

    fn take_job(&mut self) -> Option<Job> {
        self.scheduler.take_job(FIRST_NODE, self.now)
    }

    fn report_start(&mut self, job: &Job) -> Arc<SignalRecorder> {
        let recorder = Arc::<SignalRecorder>::default();
        let event = JobEvent::Started {
            slot: &Slot::new(1, &[]),
            pid: 1,
            job_handle: recorder.clone(),
        };
        self.scheduler.record_event(job.number, &event, self.now);
        recorder
    }

    fn start_job(&mut self) -> (Job, Arc<SignalRecorder>) {
        let job = self.take_job().expect("a job is due and admitted");
        let recorder = self.report_start(&job);
        (job, recorder)
    }

    fn finish_attempt(&mut self, job: &Job, exit: Exit) -> AttemptDecision {
        let decision = self.scheduler.classify_attempt(job, &exit, self.now);
        (self.scheduler).release_attempt(job.number, decision, self.now);
        decision
    }

    fn run_job(&mut self, exit: Exit) -> AttemptDecision {
        let (job, _) = self.start_job();
        self.finish_attempt(&job, exit)
    }

    fn exhaust_resource(&mut self) -> AttemptDecision {
        let job = self.take_job().expect("a job is due and admitted");
        self.finish_attempt(&job, Exit::ResourceExhausted("process".into()))
    }

    fn get_next_deadline_seconds(&self) -> Option<u64> {
        (self.scheduler.get_next_deadline(self.now)).map(|deadline| deadline.as_secs())
    }
}

#[test]
fn slot_limit_reached_admits_no_job() {
    let mut run = Simulation::new(SchedulingPolicy::default(), 1, 2);
    let (first_job, _) = run.start_job();
    assert_eq!(run.take_job(), None);
    let decision = run.finish_attempt(&first_job, Exit::Code(0));
    assert_eq!(decision, Finish(Outcome::Succeeded));
    assert_eq!(run.run_job(Exit::Code(3)), Finish(Outcome::Failed));
    assert!(run.scheduler.is_run_finished());
}

#[test]
fn timeout_expired_sends_sigterm_then_sigkill() {
    let policy = create_policy(|policy| policy.timeout = Some(Duration::from_secs(10)));
    let mut run = Simulation::new(policy, 1, 1);
    run.advance_to(1);
    let (job, recorder) = run.start_job();
    assert_eq!(run.get_next_deadline_seconds(), Some(11));
    run.advance_to(11);
    assert_eq!(run.get_next_deadline_seconds(), Some(16));
    run.advance_to(16);
    assert_eq!(*recorder.0.lock(), [Signal::TERM, Signal::KILL]);
    assert!(!run.scheduler.confirm_success(job.number, &Exit::Code(0)));
    let decision = run.finish_attempt(&job, Exit::Code(0));
    assert_eq!(decision, Finish(Outcome::TimedOut));
}

#[test]
fn retry_during_backoff_occupies_no_slot() {
    let delay = Duration::from_secs(10);
    let policy = create_policy(|policy| (policy.retries, policy.retry_delay) = (2, delay));
    let mut run = Simulation::new(policy, 1, 2);
    assert_eq!(run.run_job(Exit::Code(1)), Retry(Outcome::Failed, delay));
    assert_eq!(run.run_job(Exit::Code(0)), Finish(Outcome::Succeeded));
    assert_eq!(run.take_job(), None);
    assert_eq!(run.get_next_deadline_seconds(), Some(10));
    run.advance_to(10);
    assert_eq!(run.run_job(Exit::Lost), Retry(Outcome::Lost, 2 * delay));
    run.advance_to(30);
    assert_eq!(run.run_job(Exit::Code(1)), Finish(Outcome::Failed));
}

#[test]
fn interrupt_before_start_signals_job_at_start() {
    let mut run = Simulation::new(SchedulingPolicy::default(), 1, 2);
    let job = run.take_job().unwrap();
    (run.scheduler).stop_scheduling(StopReason::Aborted, Some(Signal::INT), run.now);
    assert_eq!(*run.report_start(&job).0.lock(), [Signal::INT]);
    let decision = run.finish_attempt(&job, Exit::Code(0));
    assert_eq!(decision, Finish(Outcome::Interrupted));
    assert_eq!(run.scheduler.get_counts().count_remaining(), 1);
}

#[test]
fn withdrawal_that_loses_race_with_start_lets_job_finish() {
    let mut run = Simulation::new(SchedulingPolicy::default(), 1, 1);
    let job = run.take_job().unwrap();
    (run.scheduler).cancel_unstarted_job(job.number, Signal::TERM, run.now);
    let recorder = run.report_start(&job);
    run.advance_to(60);
    assert_eq!(*recorder.0.lock(), []);
    let decision = run.finish_attempt(&job, Exit::Code(0));
    assert_eq!(decision, Finish(Outcome::Succeeded));
}

#[test]
fn halt_signals_running_jobs_only_in_now_mode() {
    for (terminates_running_jobs, expected) in [(false, &[][..]), (true, &[Signal::TERM])] {
        let halt = HaltCondition {
            terminates_running_jobs,
            threshold: HaltThreshold::FailurePercentage(25.0),
        };
        let mut run = Simulation::new(
            create_policy(|policy| policy.halt_conditions = vec![halt]),
            2,
            4,
        );
        let (_, recorder) = run.start_job();
        run.run_job(Exit::Code(1));
        assert!(run.scheduler.is_scheduling_finished());
        assert_eq!(run.take_job(), None);
        assert_eq!(*recorder.0.lock(), expected);
    }
}

fn simulate_rate_limit(job_count: u64) -> Simulation {
    let policy = create_policy(|policy| policy.min_start_interval = Some(Duration::from_secs(2)));
    Simulation::new(policy, 9, job_count)
}

#[test]
fn rate_limit_with_free_slots_delays_next_start() {
    let mut run = simulate_rate_limit(2);
    run.advance_to(1);
    run.start_job();
    run.advance_to(2);
    assert_eq!(run.take_job(), None);
    assert_eq!(run.get_next_deadline_seconds(), Some(3));
    run.advance_to(3);
    assert!(run.take_job().is_some());
}

#[test]
fn rate_limit_after_requeue_refunds_only_latest_permit() {
    let mut run = simulate_rate_limit(3);
    let first_job = run.take_job().unwrap();
    run.advance_to(2);
    let second_job = run.take_job().unwrap();
    run.advance_to(3);
    run.finish_attempt(&first_job, Exit::NotStarted);
    assert_eq!(run.take_job(), None, "the second job can still start");
    run.finish_attempt(&second_job, Exit::NotStarted);
    assert!(run.take_job().is_some());
}

fn simulate_low_memory() -> (Simulation, Job) {
    let policy = create_policy(|policy| policy.min_free_bytes = Some(100));
    let mut run = Simulation::new(policy, 9, 2);
    run.scheduler.record_free_memory(99, run.now);
    let (job, _) = run.start_job();
    assert_eq!(run.take_job(), None);
    (run, job)
}

#[test]
fn low_memory_after_recovery_admits_second_job() {
    let (mut run, _) = simulate_low_memory();
    run.scheduler.record_free_memory(100, run.now);
    assert!(run.take_job().is_some());
}

#[test]
fn low_memory_on_idle_node_admits_one_job() {
    let (mut run, job) = simulate_low_memory();
    run.finish_attempt(&job, Exit::Code(0));
    assert!(run.take_job().is_some());
}

#[test]
fn resource_exhaustion_lowers_slot_limit_and_requeues_job() {
    let mut run = Simulation::new(SchedulingPolicy::default(), 9, 2);
    let (first_job, _) = run.start_job();
    assert_eq!(run.exhaust_resource(), Throttle(1));
    assert_eq!(run.take_job(), None);
    run.finish_attempt(&first_job, Exit::Code(0));
    assert_eq!(run.take_job().unwrap().number, JobNumber(2));
}

#[test]
fn resource_exhaustion_on_one_node_does_not_delay_another() {
    let mut run = Simulation::new(SchedulingPolicy::default(), 9, 2);
    let second_node = run.scheduler.add_node(NodeLimits::from_slot_limit(1));
    run.exhaust_resource();
    assert_eq!(run.take_job(), None);
    assert!(run.scheduler.take_job(second_node, run.now).is_some());
}

#[test]
fn resource_exhaustion_that_persists_aborts_run() {
    let mut run = Simulation::new(SchedulingPolicy::default(), 9, 1);
    let backoff_count = (0..100).position(|seconds| {
        run.advance_to(seconds);
        run.exhaust_resource() == AbortRun
    });
    assert_eq!(backoff_count, Some(50));
}

#[test]
fn prefetch_count_applies_only_while_node_has_slots() {
    let mut run = Simulation::new(SchedulingPolicy::default(), 0, 9);
    (run.scheduler.get_capacity_mut(FIRST_NODE)).set_prefetch_count(2);
    assert_eq!(run.take_job(), None);
    (run.scheduler.get_capacity_mut(FIRST_NODE)).adjust_slot_limit(1);
    assert_eq!(std::iter::from_fn(|| run.take_job()).count(), 3);
}

#[test]
fn job_under_random_events_finishes_exactly_once() {
    let steps = vec((any::<bool>(), any::<Index>(), 0..4_usize), 0..300);
    check_property(200, (0..3_u32, 1..5_usize, steps), |case| {
        let (retries, slot_limit, steps) = case;
        let timeout = Some(Duration::from_secs(9));
        let policy = create_policy(|policy| (policy.retries, policy.timeout) = (retries, timeout));
        let mut run = Simulation::new(policy, slot_limit, 20);
        let (mut running_jobs, mut finished_numbers) = (Vec::new(), Vec::new());
        let mut steps = steps.into_iter();
        while !run.scheduler.is_run_finished() {
            run.advance_to(run.now.as_secs() + 1);
            let step = steps.next();
            if (running_jobs.is_empty() || step.is_some_and(|(should_start, ..)| should_start))
                && let Some(job) = run.take_job()
            {
                run.report_start(&job);
                running_jobs.push(job);
                continue;
            }
            let (job_index, exit_index) = step.map_or((0, 0), |(_, job_index, exit_index)| {
                (job_index.index(running_jobs.len()), exit_index)
            });
            let job = running_jobs.swap_remove(job_index);
            let exits = [Exit::Code(0), Exit::Code(1), Exit::Lost, Exit::NotStarted];
            if let Finish(_) = run.finish_attempt(&job, exits[exit_index].clone()) {
                finished_numbers.push(job.number.0);
            }
        }
        finished_numbers.sort_unstable();
        assert_eq!(finished_numbers, Vec::from_iter(1..=20));
    });
}

#[test]
fn backlog_counts_delayed_jobs_only_beyond_allowance() {
    let delay = Duration::from_mins(1);
    let policy = create_policy(|policy| (policy.retries, policy.retry_delay) = (1, delay));
    let mut run = Simulation::new(policy, 1, 0);
    let has_backlog = [1, 2, 3].map(|number| {
        let input = Input {
            block: vec![0; 30 << 20],
            ..Input::default()
        };
        run.scheduler
            .submit_job(Job::new(JobNumber(number), input), Duration::ZERO);
        run.run_job(Exit::Code(1));
        run.scheduler.get_backlog_bytes() > 0
    });
    assert_eq!(has_backlog, [false, false, true]);
    run.advance_to(60);
    run.start_job();
    assert_eq!(run.scheduler.get_backlog_bytes(), 0);
}

#[test]
fn dispatcher_with_two_nodes_fills_slots_before_prefetch_queues() {
    let scheduler = Scheduler::new(SchedulingPolicy::default(), GRACE_PERIOD, None);
    let dispatcher = Dispatcher::new(scheduler, || ());
    let (sender, spawned_slots) = std::sync::mpsc::channel();
    for slot_limit in [1, 3] {
        let sender = sender.clone();
        let spawner = Box::new(move |slot| sender.send(slot).is_ok());
        let node = dispatcher.add_node(NodeLimits::from_slot_limit(slot_limit), spawner);
        dispatcher.update_scheduler(|state, _| state.get_capacity_mut(node).set_prefetch_count(1));
    }
    for number in 1..=9 {
        let job = Job::new(JobNumber(number), Input::default());
        dispatcher.update_scheduler(|scheduler, now| scheduler.submit_job(job, now));
    }
    let node_order: Vec<_> = (spawned_slots.try_iter())
        .map(|slot| {
            let request = std::pin::pin!(dispatcher.wait_for_job(slot, || ()));
            let result = request.poll(&mut Context::from_waker(Waker::noop()));
            std::assert_matches!(result, Poll::Ready(Some(_)));
            slot.node.0
        })
        .collect();
    assert_eq!(node_order, [0, 1, 1, 1, 0, 1]);
}
