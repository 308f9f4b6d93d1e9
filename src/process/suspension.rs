//! Suspends and resumes all process groups, for Ctrl-Z.

use std::time::{Duration, Instant};

use parking_lot::RwLockWriteGuard;

use super::group::{block_spawning, list_groups};
use crate::event::Signal;
use crate::platform::{self, Pid, ProcessHandle};

/// A process that still runs this long after SIGTSTP is assumed to have handled the signal.
const SIGTSTP_TIMEOUT: Duration = Duration::from_secs(1);

/// Keeps every process group stopped and blocks spawning. Resumes the groups on drop.
pub struct SuspendedGroups {
    suspension_time: Instant,
    /// The processes that SIGTSTP to their group should stop.
    sigtstp_pids: Vec<Pid>,
    /// The processes that received SIGSTOP, because they escaped their group or ignore SIGTSTP.
    sigstop_processes: Vec<ProcessHandle>,
    _spawn_guard: RwLockWriteGuard<'static, ()>,
}

pub fn suspend_all_groups() -> SuspendedGroups {
    let spawn_guard = block_spawning();
    let (mut sigtstp_pids, mut sigstop_processes) = (Vec::new(), Vec::new());
    for group in list_groups() {
        // Unlike SIGSTOP, SIGTSTP allows a nested parun to suspend its own jobs and its clock.
        group.send_signal(Signal::TSTP);
        let descendants = platform::list_descendants(group.get_id());
        for pid in descendants.into_iter().chain([group.get_id()]) {
            if !group.has_escaped(pid) && !platform::is_signal_ignored_by(pid, Signal::TSTP) {
                sigtstp_pids.push(pid);
            } else if let Some(process) = ProcessHandle::open_pid(pid) {
                process.send_signal(Signal::STOP);
                sigstop_processes.push(process);
            }
        }
    }
    SuspendedGroups {
        suspension_time: Instant::now(),
        sigtstp_pids,
        sigstop_processes,
        _spawn_guard: spawn_guard,
    }
}

impl Drop for SuspendedGroups {
    fn drop(&mut self) {
        // If SIGTSTP and SIGCONT both arrive during one fork, Linux delivers only SIGTSTP to the
        // new child. SIGCONT is therefore delayed until each process has stopped.
        for &pid in &self.sigtstp_pids {
            while self.suspension_time.elapsed() < SIGTSTP_TIMEOUT
                && platform::is_running_or_uninterruptible(pid)
            {
                std::thread::sleep(Duration::from_millis(1));
            }
        }
        for process in &self.sigstop_processes {
            process.send_signal(Signal::CONT);
        }
        for group in list_groups() {
            group.send_signal(Signal::CONT);
        }
    }
}
