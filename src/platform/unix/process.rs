//! Process and process group IDs, and state changes of children.

use std::ffi::c_int;
use std::mem::MaybeUninit;

use crate::event::{Exit, Signal};

/// A process ID or a process group ID. It is 0 for one outside parun's PID namespace, which
/// rustix's `Pid` cannot represent; calls that can return 0 therefore use libc.
pub type Pid = i32;

/// Returns `None` unless `pid` is positive.
pub fn convert_pid(pid: Pid) -> Option<rustix::process::Pid> {
    rustix::process::Pid::from_raw(pid.max(0))
}

pub fn get_own_pid() -> Pid {
    rustix::process::getpid().as_raw_pid()
}

pub fn get_own_group_id() -> Pid {
    // SAFETY: `getpgrp` has no precondition.
    unsafe { libc::getpgrp() }
}

/// Returns the process group ID of `pid`, or -1 if that process does not exist.
pub fn get_process_group_id(pid: Pid) -> Pid {
    // SAFETY: `getpgid` has no precondition.
    unsafe { libc::getpgid(pid) }
}

/// Returns 0 in the child, and the child's PID in the parent. No other thread may have started.
pub fn fork_single_threaded_process() -> std::io::Result<Pid> {
    // SAFETY: without another thread, no lock is held and no data is being modified.
    super::errno::check_return_value(unsafe { libc::fork() })
}

/// Calls `wait4` with `wait_flags`. Returns `None` if it did not reap `pid`.
pub fn wait_for_child(pid: Pid, wait_flags: c_int) -> Option<(Exit, libc::rusage)> {
    let mut wait_status = 0;
    let mut usage = MaybeUninit::<libc::rusage>::zeroed();
    // SAFETY: the pointers are valid for the call, and a zeroed `rusage` is valid.
    let (reaped_pid, usage) = unsafe {
        (
            libc::wait4(pid, &mut wait_status, wait_flags, usage.as_mut_ptr()),
            usage.assume_init(),
        )
    };
    let exit = if libc::WIFSIGNALED(wait_status) {
        Exit::Signal(Signal(libc::WTERMSIG(wait_status)))
    } else {
        Exit::Code(libc::WEXITSTATUS(wait_status))
    };
    (reaped_pid == pid).then_some((exit, usage))
}

/// Returns a stopped child and the signal that stopped it. Each stop is reported once.
pub fn take_stopped_child() -> Option<(Pid, Signal)> {
    wait_for_any_child(libc::WSTOPPED | libc::WNOHANG).map(|(pid, status)| (pid, Signal(status)))
}

/// Blocks until a child has exited, and does not reap it. Returns `None` if there is no child.
pub fn peek_exited_child() -> Option<Pid> {
    wait_for_any_child(libc::WEXITED | libc::WNOWAIT).map(|(pid, _)| pid)
}

/// Calls `waitid` with `wait_flags`, and returns the child's PID and `si_status`.
fn wait_for_any_child(wait_flags: c_int) -> Option<(Pid, c_int)> {
    let mut info = MaybeUninit::<libc::siginfo_t>::zeroed();
    // SAFETY: a zeroed `siginfo_t` is valid, and its PID remains 0 if no child matches.
    unsafe {
        libc::waitid(libc::P_ALL, 0, info.as_mut_ptr(), wait_flags);
        let info = info.assume_init();
        (info.si_pid() != 0).then(|| (info.si_pid(), info.si_status()))
    }
}
