//! Detects the signal that terminates an agent. The signal stays pending, so every thread can
//! observe it immediately.

use std::io;

use tokio::sync::mpsc;

use crate::event::{FatalError, Signal};
use crate::platform::{self, SignalSet, SignalWaiter};
use crate::signals::SignalReceiver;

const TERMINATION_SIGNALS: [Signal; 4] = [Signal::TERM, Signal::INT, Signal::HUP, Signal::QUIT];

/// Starts a thread that sends an abort request for the first termination signal. It must be called
/// before any other thread starts, because threads inherit the signal mask.
pub fn spawn_signal_thread(abort_sender: mpsc::UnboundedSender<FatalError>) -> io::Result<()> {
    SignalReceiver::block_handled_signals()?;
    let waiter = SignalWaiter::new()?;
    std::thread::Builder::new().spawn(move || {
        loop {
            waiter.wait_until_pending(SignalSet::from_signals(TERMINATION_SIGNALS), None);
            if let Some(cause) = check_pending_signals() {
                return abort_sender.send(cause);
            }
        }
    })?;
    Ok(())
}

/// Returns the cause to report to the coordinator, if a termination signal is pending.
pub fn check_pending_signals() -> Option<FatalError> {
    let mut signals = TERMINATION_SIGNALS.into_iter();
    let signal = signals.find(|&signal| platform::is_signal_pending(signal))?;
    Some(FatalError::from_message(format!(
        "its agent was sent {signal}"
    )))
}

/// Slurm also sends SIGTERM to the jobs, and one of them may exit before the agent handles its own.
pub fn is_sigterm_pending() -> bool {
    platform::is_signal_pending(Signal::TERM)
}
