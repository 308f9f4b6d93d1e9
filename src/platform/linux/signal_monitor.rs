//! An idle child in a job's process group, whose wait status reveals the terminal's signals.

use std::ffi::{c_int, c_uint};
use std::io;
use std::sync::atomic::{AtomicI32, Ordering};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Resource, getrlimit, setpgid};

use crate::event::Signal;
use crate::platform::unix::errno::check_return_value;
use crate::platform::unix::process::{Pid, convert_pid};
use crate::platform::unix::signal::SignalSet;

/// Bounds the wait for a new monitor, which a SIGTSTP to its group can stop before it is ready.
const STARTUP_TIMEOUT: Timespec = Timespec {
    tv_sec: 2,
    tv_nsec: 0,
};

/// At most one monitor exists at a time.
static LAST_MONITOR_PID: AtomicI32 = AtomicI32::new(0);

pub fn is_signal_monitor(pid: Pid) -> bool {
    LAST_MONITOR_PID.load(Ordering::Relaxed) == pid
}

/// Forks a child into the process group `group_id`. SIGINT terminates it and SIGTSTP stops it,
/// regardless of how the job handles those signals.
pub fn spawn_signal_monitor(group_id: Pid) -> io::Result<Pid> {
    let group_id = convert_pid(group_id);
    let monitored_signals = SignalSet::from_signals([Signal::INT, Signal::TSTP]);
    let descriptor_limit = getrlimit(Resource::Nofile).current.unwrap_or(1 << 20);
    let (ready_reader, ready_writer) = io::pipe()?;
    // SAFETY: the child makes only async-signal-safe calls, and never returns.
    let pid = check_return_value(unsafe { libc::fork() })?;
    // Both processes set the group, because either may run first. In the child, `pid` is 0.
    _ = setpgid(convert_pid(pid), group_id);
    if pid != 0 {
        LAST_MONITOR_PID.store(pid, Ordering::Relaxed);
        // Until the child has unblocked SIGINT, a later SIGKILL would hide a pending one.
        drop(ready_writer);
        _ = poll(
            &mut [PollFd::new(&ready_reader, PollFlags::IN)],
            Some(&STARTUP_TIMEOUT),
        );
        return Ok(pid);
    }
    monitored_signals.unblock_signals();
    // The child's copies would keep the pipes of jobs and of `ParentDeathGuard` open.
    // SAFETY: the child never uses a file descriptor again.
    unsafe {
        if libc::syscall(libc::SYS_close_range, 0, c_uint::MAX, 0) != 0 {
            for fd in 0..descriptor_limit {
                libc::close(fd as c_int);
            }
        }
    }
    loop {
        rustix::event::pause();
    }
}
