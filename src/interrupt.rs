//! Escalates terminating signals: stop scheduling (`--drain`), forward SIGINT, send SIGKILL, exit.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::config::Task;
use crate::event::{Signal, Stream};
use crate::report::{Reporter, StatusThread, format_job_list};
use crate::scheduler::{Dispatcher, StopReason};
use crate::signals;
use crate::terminal::Terminal;
use crate::util::clock::{self, ElapsedTime};

/// The timeout for reaping and reporting killed jobs.
const REAP_TIMEOUT: Duration = Duration::from_secs(2);

/// If the run finishes within this delay of a SIGINT, parun omits the notice of what it waits for.
const INTERRUPT_NOTICE_DELAY: Duration = Duration::from_millis(200);

/// Wrappers such as `timeout` and `npm run` forward a SIGINT that has also reached parun directly.
/// Two SIGINTs within this interval count as one.
const SIGINT_DEBOUNCE_INTERVAL: Duration = Duration::from_millis(30);

pub struct InterruptHandler {
    dispatcher: &'static Dispatcher,
    terminal: &'static Terminal,
    reporter: &'static Reporter,
    status_thread: &'static StatusThread,
    policy: InterruptPolicy,
    state: Mutex<InterruptState>,
}

pub struct InterruptPolicy {
    /// `--drain`: the first SIGINT only stops scheduling.
    drains_first: bool,
    grace_period: Duration,
    /// The time for reaping and `--teardown` after SIGKILL.
    cleanup_timeout: Duration,
}

impl InterruptPolicy {
    pub fn new(task: &Task, drains_first: bool) -> InterruptPolicy {
        let teardown_timeout = task.teardown.as_ref().map(|_| task.grace_period);
        InterruptPolicy {
            drains_first,
            grace_period: task.grace_period,
            cleanup_timeout: REAP_TIMEOUT.saturating_add(teardown_timeout.unwrap_or_default()),
        }
    }
}

#[derive(Default)]
struct InterruptState {
    /// The signal by which parun will exit.
    first_signal: Option<Signal>,
    signal_count: u32,
    last_sigint_time: Option<Instant>,
    /// When parun exits even if jobs remain.
    exit_deadline: Option<ElapsedTime>,
    /// When to print the notice, and the action of the next SIGINT that it names.
    pending_notice: Option<(ElapsedTime, &'static str)>,
}

impl InterruptState {
    /// Returns false for a SIGINT that repeats the previous one.
    fn try_accept_sigint(&mut self, now: Instant) -> bool {
        (self.last_sigint_time).take_if(|time| now - *time >= SIGINT_DEBOUNCE_INTERVAL);
        *self.last_sigint_time.get_or_insert(now) == now
    }
}

impl InterruptHandler {
    pub fn new(
        dispatcher: &'static Dispatcher,
        terminal: &'static Terminal,
        reporter: &'static Reporter,
        status_thread: &'static StatusThread,
        policy: InterruptPolicy,
    ) -> InterruptHandler {
        InterruptHandler {
            dispatcher,
            terminal,
            reporter,
            status_thread,
            policy,
            state: Mutex::default(),
        }
    }

    pub fn get_first_signal(&self) -> Option<Signal> {
        self.state.lock().first_signal
    }

    /// Returns when parun must exit without waiting for its jobs, and by which signal.
    pub fn get_exit_deadline(&self) -> Option<(ElapsedTime, Signal)> {
        let state = self.state.lock();
        state.exit_deadline.zip(state.first_signal)
    }

    /// Stops scheduling, and signals the jobs according to the number of signals so far.
    pub fn handle_signal(&self, signal: Signal) {
        let mut state = self.state.lock();
        if signal == Signal::INT && !state.try_accept_sigint(Instant::now()) {
            return;
        }
        state.first_signal.get_or_insert(signal);
        state.signal_count += 1;
        let (policy, now) = (&self.policy, clock::get_elapsed_time());
        let escalation_level = state.signal_count + u32::from(!policy.drains_first);
        let (job_signal, exit_timeout, next_sigint_action) = match (signal, escalation_level) {
            (Signal::INT, 1) => (None, None, Some("interrupts")),
            (Signal::INT, 2) => (Some(Signal::INT), None, Some("kills")),
            (Signal::INT, 3) => (Some(Signal::KILL), Some(policy.cleanup_timeout), None),
            (Signal::INT, _) => (Some(Signal::KILL), Some(Duration::ZERO), None),
            _ => {
                let timeout = policy.grace_period.saturating_add(policy.cleanup_timeout);
                (Some(signal), Some(timeout), None)
            }
        };
        let exit_deadline = exit_timeout.map(|timeout| now.saturating_add(timeout));
        state.exit_deadline = state.exit_deadline.into_iter().chain(exit_deadline).min();
        state.pending_notice = next_sigint_action.map(|verb| (now + INTERRUPT_NOTICE_DELAY, verb));
        drop(state);
        let terminal = self.terminal;
        if signal == Signal::INT && terminal.is_terminal(Stream::Stderr) {
            (self.status_thread).queue_task(|| terminal.lock_screen().erase_echoed_input());
        }
        self.dispatcher.update_scheduler(|scheduler, now| {
            scheduler.stop_scheduling(StopReason::Aborted, job_signal, now);
        });
        signals::wake_signal_thread();
    }

    /// Prints what parun is waiting for if that notice is due. Otherwise returns the time until it is.
    pub fn poll_interrupt_notice(&self) -> Option<Duration> {
        let mut state = self.state.lock();
        let (due_time, next_sigint_action) = state.pending_notice?;
        if let Some(remaining_time) = due_time.checked_sub(clock::get_elapsed_time()) {
            return Some(remaining_time);
        }
        state.pending_notice = None;
        drop(state);
        let jobs: Vec<_> = self.dispatcher.read_scheduler(|scheduler, _| {
            let running_jobs = scheduler.list_running_jobs();
            running_jobs.map(|running_job| running_job.job).collect()
        });
        let wait_target = match jobs.is_empty() {
            true => "remaining output and cleanup".into(),
            false => format_job_list(&jobs),
        };
        let message = format!("waiting for {wait_target}; another Ctrl-C {next_sigint_action}");
        let reporter = self.reporter;
        (self.status_thread).queue_task(|| reporter.print_warning(message));
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sigint_within_debounce_interval_is_not_counted() {
        let (mut state, start_time) = (InterruptState::default(), Instant::now());
        let is_counted = [0, 2, 20, 35, 200]
            .map(|millis| state.try_accept_sigint(start_time + Duration::from_millis(millis)));
        assert_eq!(is_counted, [true, false, false, true, true]);
    }
}
