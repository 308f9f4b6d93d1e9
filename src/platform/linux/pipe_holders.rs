//! Finds the processes that hold the other end of a pipe or pseudo-terminal open.

use std::ffi::OsStr;
use std::fs;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::process_handle::ProcessHandle;
use super::procfs::{get_descriptor_path, is_running_or_uninterruptible, list_numeric_entries};
use crate::event::Signal;
use crate::platform::unix::process::{Pid, get_own_pid};

pub struct PipeHolder(ProcessHandle);

impl PipeHolder {
    pub fn get_pid(&self) -> Pid {
        self.0.get_pid()
    }

    pub fn read_name(&self) -> Vec<u8> {
        let name = fs::read(format!("/proc/{}/comm", self.get_pid())).unwrap_or_default();
        name.trim_ascii_end().to_vec()
    }

    pub fn is_in_own_session(&self) -> bool {
        // SAFETY: `getsid` has no precondition.
        unsafe { libc::getsid(self.get_pid()) == libc::getsid(0) }
    }

    /// Returns whether any thread of the process is running or in uninterruptible sleep.
    pub fn is_runnable(&self) -> bool {
        list_numeric_entries(&format!("/proc/{}/task", self.get_pid()))
            .any(is_running_or_uninterruptible)
    }

    pub fn send_signal(&self, signal: Signal) {
        self.0.send_signal(signal);
    }
}

/// Returns the processes that hold the peer of `read_end` open, in PID order. It excludes those that
/// also hold `read_end` with close-on-exec: parun, and a child between its `clone` and its exec.
pub fn list_pipe_holders(read_end: BorrowedFd) -> Vec<PipeHolder> {
    // The PIDs in a `/proc` of another PID namespace would identify other processes.
    let own_directory = PathBuf::from(get_own_pid().to_string());
    if !fs::read_link("/proc/self").is_ok_and(|directory| directory == own_directory) {
        return Vec::new();
    }
    let read_end_path = get_descriptor_path(read_end);
    let Ok(read_end_target) = fs::read_link(&read_end_path) else {
        return Vec::new();
    };
    let peer_target = match rustix::pty::ptsname(read_end, Vec::new()) {
        Ok(name) => OsStr::from_bytes(name.as_bytes()).into(),
        Err(_) => read_end_target.clone(),
    };
    let read_end_number = read_end.as_raw_fd();
    let is_holder = |pid: Pid| {
        let has_target = |fd, expected: &PathBuf| {
            fs::read_link(format!("/proc/{pid}/fd/{fd}")).is_ok_and(|target| target == *expected)
        };
        list_numeric_entries(&format!("/proc/{pid}/fd")).any(|fd| has_target(fd, &peer_target))
            && !(has_target(read_end_number, &read_end_target) && has_own_executable(pid))
    };
    // The second check detects a PID that was reused before its pidfd was opened, and a child that
    // has completed its exec in the meantime.
    list_numeric_entries("/proc")
        .filter(|&pid| is_holder(pid))
        .filter_map(ProcessHandle::open_pid)
        .filter(|process| is_holder(process.get_pid()))
        .map(PipeHolder)
        .collect()
}

fn has_own_executable(pid: Pid) -> bool {
    fs::read_link(format!("/proc/{pid}/exe")).ok() == fs::read_link("/proc/self/exe").ok()
}
