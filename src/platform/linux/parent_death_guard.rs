//! Kills a process group when parun exits, even if parun is killed by SIGKILL.

use std::ffi::c_int;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use rustix::fs::{OFlags, fcntl_setfl};
use rustix::pipe::fcntl_setpipe_size;

use crate::platform::unix::errno::check_return_value;
use crate::platform::unix::process::Pid;

const F_SETSIG: c_int = 10;

/// A pipe of which parun holds both ends. When one end closes, the kernel sends SIGKILL to the
/// `F_SETOWN` owner of the other. Either end may close first, so both are armed.
pub struct ParentDeathGuard {
    pipe_ends: [OwnedFd; 2],
}

impl ParentDeathGuard {
    pub fn new() -> io::Result<ParentDeathGuard> {
        let (reader, writer) = io::pipe()?;
        let pipe_ends: [OwnedFd; 2] = [reader.into(), writer.into()];
        // All pipes of a user share a quota of pages, and this pipe transfers no data.
        _ = fcntl_setpipe_size(&pipe_ends[0], 1);
        for fd in &pipe_ends {
            // SAFETY: F_SETSIG takes an integer, and `fd` is open.
            check_return_value(unsafe { libc::fcntl(fd.as_raw_fd(), F_SETSIG, libc::SIGKILL) })?;
            fcntl_setfl(fd, OFlags::ASYNC)?;
        }
        Ok(ParentDeathGuard { pipe_ends })
    }

    pub fn arm_for_group(&self, group_id: Pid) {
        for fd in &self.pipe_ends {
            // SAFETY: F_SETOWN takes an integer, and `fd` is open.
            unsafe { libc::fcntl(fd.as_raw_fd(), libc::F_SETOWN, -group_id) };
        }
    }

    /// Allows the remaining members of the process group to outlive parun.
    pub fn disarm_guard(&self) {
        self.arm_for_group(0);
    }
}
