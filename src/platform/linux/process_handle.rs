//! A pidfd for any process, including one that is not parun's child.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{PidfdFlags, pidfd_open, pidfd_send_signal};

use crate::event::Signal;
use crate::platform::unix::process::{Pid, convert_pid};
use crate::platform::unix::signal::convert_signal;

/// Refers to one process. Its signals cannot reach a later process that reuses the PID.
pub struct ProcessHandle {
    pid: Pid,
    pidfd: OwnedFd,
}

impl ProcessHandle {
    pub fn open_pid(pid: Pid) -> Option<ProcessHandle> {
        let pidfd = ProcessHandle::open_pidfd(pid).ok()?;
        Some(ProcessHandle { pid, pidfd })
    }

    /// Like `open_pid`, but returns the pidfd itself, or the cause of a failure.
    pub fn open_pidfd(pid: Pid) -> std::io::Result<OwnedFd> {
        let pid = convert_pid(pid).ok_or(rustix::io::Errno::SRCH)?;
        Ok(pidfd_open(pid, PidfdFlags::empty())?)
    }

    pub fn get_pid(&self) -> Pid {
        self.pid
    }

    pub fn is_alive(&self) -> bool {
        let mut poll_fds = [PollFd::new(&self.pidfd, PollFlags::IN)];
        poll(&mut poll_fds, Some(&Timespec::default())) == Ok(0)
    }

    /// Ignores errors, because the process may have exited.
    pub fn send_signal(&self, signal: Signal) {
        if let Some(signal) = convert_signal(signal) {
            _ = pidfd_send_signal(&self.pidfd, signal);
        }
    }
}

/// The file descriptor becomes readable when the process exits.
impl AsFd for ProcessHandle {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.pidfd.as_fd()
    }
}
