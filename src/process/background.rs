//! Detects whether a job of a persistent process has left other processes in its process group.

use std::time::{Duration, Instant};

use crate::platform::{self, Pid};

/// Within this time the system cannot cycle through all PIDs, so a range of them is unambiguous.
const MAX_RANGE_AGE: Duration = Duration::from_millis(250);

/// Probing more PIDs than this costs more than a scan of the process table.
const MAX_RANGE_LENGTH: Pid = 1024;

pub struct BackgroundProcessDetector {
    group_id: Pid,
    /// No member of the group but its leader had a PID up to this one, at `check_time`.
    checked_pid: Pid,
    check_time: Instant,
}

impl BackgroundProcessDetector {
    /// The leader `group_id` must have been spawned just before.
    pub fn new(group_id: Pid) -> BackgroundProcessDetector {
        BackgroundProcessDetector {
            group_id,
            checked_pid: group_id,
            check_time: Instant::now(),
        }
    }

    /// Returns whether the group has a member besides its leader. After a short job, this probes
    /// only the PIDs that the system has allocated since the previous call.
    pub fn has_background_process(&mut self) -> bool {
        let previous_time = std::mem::replace(&mut self.check_time, Instant::now());
        if let Some(last_pid) = platform::get_last_allocated_pid()
            && let previous_pid = std::mem::replace(&mut self.checked_pid, last_pid)
            && self.check_time - previous_time < MAX_RANGE_AGE
            && (0..=MAX_RANGE_LENGTH).contains(&(last_pid - previous_pid))
        {
            let is_member = |pid| platform::get_process_group_id(pid) == self.group_id;
            return (previous_pid + 1..=last_pid).any(|pid| pid != self.group_id && is_member(pid));
        }
        platform::list_members_by_group().contains_key(&self.group_id)
    }
}
