//! Converts signals to events: every thread blocks them, and one thread receives them sequentially.

use std::io;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::event::Signal;
use crate::platform::{self, SignalSet, SignalWaiter};
use crate::process;
use crate::util::clock;

/// Sent by `wake_signal_thread`. SIGURG is otherwise unused, and is ignored by default.
const WAKE_SIGNAL: Signal = Signal(libc::SIGURG);

/// The min time between two SIGCHLD events. Children exit very often, but stop rarely.
const SIGCHLD_INTERVAL: Duration = Duration::from_millis(20);

/// How long `has_just_resumed` returns true after a suspension.
const RECENT_RESUME_DURATION: Duration = Duration::from_secs(2);

/// These remain pending until parun stops, so that an intervening SIGCONT can cancel them.
const STOP_SIGNALS: [Signal; 3] = [Signal::TSTP, Signal::TTIN, Signal::TTOU];

static LAST_RESUME_TIME: Mutex<Option<Instant>> = Mutex::new(None);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SignalEvent {
    /// SIGINT, SIGTERM, SIGHUP or SIGQUIT.
    Terminate(Signal),
    /// SIGTSTP, SIGTTIN or SIGTTOU. Repeats until `suspend_process` or `discard_pending_signal`.
    Suspend(Signal),
    /// SIGUSR1.
    AddSlot,
    /// SIGUSR2.
    RemoveSlot,
    /// A child has stopped or exited.
    ChildStateChanged,
    /// The timeout has expired, or `wake_signal_thread` was called.
    Timeout,
}

pub struct SignalReceiver {
    /// Excludes SIGCHLD, which is rate limited.
    handled_signals: Vec<Signal>,
    waiter: SignalWaiter,
    last_sigchld_time: Option<Instant>,
}

impl SignalReceiver {
    /// Must be called before any other thread starts. An ignored signal remains ignored.
    pub fn block_handled_signals() -> io::Result<SignalReceiver> {
        use Signal as S;
        // If SIGCHLD were ignored, the kernel would reap children and discard their exit codes.
        platform::restore_default_action(S::CHLD);
        let mut handled_signals: Vec<_> = [S::INT, S::TERM, S::HUP, S::QUIT, S::USR1, S::USR2]
            .into_iter()
            .chain(STOP_SIGNALS)
            .filter(|&signal| !platform::is_signal_ignored(signal))
            .collect();
        handled_signals.push(WAKE_SIGNAL);
        // With SIGXFSZ blocked, a write beyond the file size limit returns an ordinary error.
        // A blocked SIGCONT still resumes the process, and remains pending for `was_continued`.
        let other_signals = [S::CHLD, S::XFSZ, S::CONT];
        SignalSet::from_signals(handled_signals.iter().copied().chain(other_signals))
            .block_signals();
        Ok(SignalReceiver {
            handled_signals,
            waiter: SignalWaiter::new()?,
            last_sigchld_time: None,
        })
    }

    pub fn wait_for_event(&mut self, timeout: Option<Duration>) -> SignalEvent {
        let sigchld_delay = self
            .last_sigchld_time
            .and_then(|time| SIGCHLD_INTERVAL.checked_sub(time.elapsed()));
        let sigchld = sigchld_delay.is_none().then_some(Signal::CHLD);
        let signals = self.handled_signals.iter().copied().chain(sigchld);
        let timeout = timeout.into_iter().chain(sigchld_delay).min();
        self.waiter
            .wait_until_pending(SignalSet::from_signals(signals.clone()), timeout);
        match SignalSet::from_signals(signals.filter(|signal| !STOP_SIGNALS.contains(signal)))
            .take_pending()
        {
            None | Some((WAKE_SIGNAL, _)) => STOP_SIGNALS
                .into_iter()
                .find(|&signal| platform::is_signal_pending(signal))
                .map_or(SignalEvent::Timeout, SignalEvent::Suspend),
            Some((Signal::CHLD, _)) => {
                self.last_sigchld_time = Some(Instant::now());
                SignalEvent::ChildStateChanged
            }
            // The code that signals parun's own process group also handles that signal.
            Some((_, sender_pid)) if sender_pid == platform::get_own_pid() => SignalEvent::Timeout,
            Some((Signal::USR1, _)) => SignalEvent::AddSlot,
            Some((Signal::USR2, _)) => SignalEvent::RemoveSlot,
            Some((signal, _)) => SignalEvent::Terminate(signal),
        }
    }
}

/// Calls `read_input` with SIGTTIN unblocked, so that a terminal read from the background stops
/// parun until `fg`. With SIGTTIN blocked, that read would fail.
pub fn with_sigttin_unblocked<T>(read_input: impl FnOnce() -> T) -> T {
    let signal_set = SignalSet::from_signals([Signal::TTIN]);
    signal_set.unblock_signals();
    let result = read_input();
    signal_set.block_signals();
    result
}

/// Makes `SignalReceiver::wait_for_event` return.
pub fn wake_signal_thread() {
    platform::signal_process(platform::get_own_pid(), WAKE_SIGNAL);
}

/// Sends `signal` to parun's process group: parun and its pipeline, or the calling script.
pub fn signal_own_group(signal: Signal) {
    platform::signal_group(platform::get_own_group_id(), signal);
}

pub fn discard_pending_signal(signal: Signal) {
    SignalSet::from_signals([signal]).take_pending();
}

/// Stops every job, calls `before_stop`, and unblocks the pending `signal`, which stops parun.
/// Returns after parun and the jobs have resumed.
pub fn suspend_process(signal: Signal, before_stop: impl FnOnce()) {
    let signal_set = SignalSet::from_signals([signal]);
    clock::run_with_clock_stopped(|| {
        let _suspension_guard = process::suspend_all_groups();
        before_stop();
        signal_set.unblock_signals();
        signal_set.block_signals();
    });
    *LAST_RESUME_TIME.lock() = Some(Instant::now());
}

/// Returns whether the last `suspend_process` stopped parun. The kernel does not stop an orphaned
/// process group.
pub fn was_continued() -> bool {
    platform::is_signal_pending(Signal::CONT)
}

pub fn has_just_resumed() -> bool {
    LAST_RESUME_TIME
        .lock()
        .is_some_and(|time| time.elapsed() < RECENT_RESUME_DURATION)
}
