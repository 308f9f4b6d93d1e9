//! Blocks, dequeues and sends signals. parun installs no signal handler.

use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::ptr;

use rustix::process::{kill_current_process_group, kill_process, kill_process_group};

use super::process::{Pid, convert_pid};
use crate::event::Signal;

#[derive(Clone, Copy)]
pub struct SignalSet(libc::sigset_t);

impl SignalSet {
    pub fn from_signals(signals: impl IntoIterator<Item = Signal>) -> SignalSet {
        let mut set = MaybeUninit::zeroed();
        // SAFETY: `sigemptyset` initializes the set, and `sigaddset` validates the signal number.
        unsafe {
            libc::sigemptyset(set.as_mut_ptr());
            for signal in signals {
                libc::sigaddset(set.as_mut_ptr(), signal.0);
            }
            SignalSet(set.assume_init())
        }
    }

    /// Returns the blocked signals that are pending for the current thread.
    pub(in crate::platform) fn get_pending() -> SignalSet {
        let mut pending = SignalSet::from_signals([]);
        // SAFETY: the pointer is valid for the call.
        unsafe { libc::sigpending(&mut pending.0) };
        pending
    }

    pub(in crate::platform) fn as_raw(&self) -> &libc::sigset_t {
        &self.0
    }

    pub(in crate::platform) fn has_signal(&self, signal: Signal) -> bool {
        // SAFETY: the set is initialized.
        unsafe { libc::sigismember(&self.0, signal.0) == 1 }
    }

    /// Blocks these signals in the current thread, and in the threads that it spawns afterwards.
    pub fn block_signals(&self) {
        self.update_thread_mask(libc::SIG_BLOCK);
    }

    pub fn unblock_signals(&self) {
        self.update_thread_mask(libc::SIG_UNBLOCK);
    }

    pub(in crate::platform) fn replace_thread_mask(&self) {
        self.update_thread_mask(libc::SIG_SETMASK);
    }

    fn update_thread_mask(&self, operation: c_int) {
        // SAFETY: the set is initialized, and the pointer for the old mask may be null.
        unsafe { libc::pthread_sigmask(operation, &self.0, ptr::null_mut()) };
    }

    /// Dequeues one pending signal of this set, and returns it with its sender's PID (0 for the
    /// kernel). Does not block.
    pub fn take_pending(&self) -> Option<(Signal, Pid)> {
        let mut info = MaybeUninit::zeroed();
        // SAFETY: the pointers are valid for the call, and both structures are valid when zeroed.
        unsafe {
            let signal_number = libc::sigtimedwait(&self.0, info.as_mut_ptr(), &std::mem::zeroed());
            (signal_number > 0).then(|| (Signal(signal_number), info.assume_init().si_pid()))
        }
    }
}

pub fn is_signal_ignored(signal: Signal) -> bool {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: the call only reads the disposition, and a zeroed `sigaction` is valid.
    unsafe {
        libc::sigaction(signal.0, ptr::null(), action.as_mut_ptr());
        action.assume_init().sa_sigaction == libc::SIG_IGN
    }
}

pub fn is_signal_pending(signal: Signal) -> bool {
    SignalSet::get_pending().has_signal(signal)
}

pub fn restore_default_action(signal: Signal) {
    // SAFETY: the default disposition runs no code in this process.
    unsafe { libc::signal(signal.0, libc::SIG_DFL) };
}

/// Terminates parun with `signal`, which allows its parent to see the signal in the wait status.
pub fn exit_by_signal(signal: Signal) -> ! {
    restore_default_action(signal);
    // SAFETY: `raise` has no precondition. A blocked signal is delivered when it is unblocked.
    unsafe { libc::raise(signal.0) };
    SignalSet::from_signals([signal]).unblock_signals();
    // PID 1 of a container cannot be terminated by its own signals.
    std::process::exit(128 + signal.0)
}

/// Returns `None` for real-time signals, which parun never sends.
pub fn convert_signal(signal: Signal) -> Option<rustix::process::Signal> {
    rustix::process::Signal::from_named_raw(signal.0)
}

/// Sends `signal` to the process `pid`. Ignores errors, because the process may have exited.
pub fn signal_process(pid: Pid, signal: Signal) {
    if let (Some(pid), Some(signal)) = (convert_pid(pid), convert_signal(signal)) {
        _ = kill_process(pid, signal);
    }
}

/// Sends `signal` to the process group `group_id`. Ignores errors, because it may be empty.
pub fn signal_group(group_id: Pid, signal: Signal) {
    let Some(signal) = convert_signal(signal) else {
        return;
    };
    // Groups 0 and 1 can only be parun's own, in a PID namespace. `killpg(1)` is `kill(-1)`, which
    // would signal every process.
    if matches!(group_id, 0 | 1) {
        _ = kill_current_process_group(signal);
    } else if let Some(group_id) = convert_pid(group_id) {
        _ = kill_process_group(group_id, signal);
    }
}
