//! Waits for a blocked signal without dequeuing it, by polling a signalfd.

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};

use crate::platform::unix::errno::check_return_value;
use crate::platform::unix::signal::SignalSet;

pub struct SignalWaiter(OwnedFd);

impl SignalWaiter {
    pub fn new() -> io::Result<SignalWaiter> {
        let empty_set = SignalSet::from_signals([]);
        // SAFETY: the set is initialized, and the new file descriptor has no other owner.
        unsafe {
            let fd = check_return_value(libc::signalfd(-1, empty_set.as_raw(), libc::SFD_CLOEXEC))?;
            Ok(SignalWaiter(OwnedFd::from_raw_fd(fd)))
        }
    }

    /// Blocks until one of `signals` is pending or `timeout` expires.
    pub fn wait_until_pending(&self, signals: SignalSet, timeout: Option<Duration>) {
        // SAFETY: the set is initialized, and the file descriptor is a signalfd.
        unsafe { libc::signalfd(self.0.as_raw_fd(), signals.as_raw(), 0) };
        let timeout = timeout.and_then(|timeout| timeout.try_into().ok());
        _ = poll(&mut [PollFd::new(&self.0, PollFlags::IN)], timeout.as_ref());
    }
}
