//! One job's time as the terminal's foreground process group, with the saved terminal modes.

use std::sync::Arc;

use crate::event::{AttemptResult, Exit, Signal};
use crate::platform::{self, Pid};
use crate::process::ProcessGroup;
use crate::terminal::{TerminalModes, Tty};

pub(super) struct ForegroundLease {
    group: Arc<ProcessGroup>,
    /// An idle child in `group` that reveals a Ctrl-C or Ctrl-Z, which only that group receives.
    signal_monitor: Option<Pid>,
    /// Another process in parun's pipeline has accessed the terminal and is stopped.
    has_stopped_pager: bool,
    tty: Tty,
    /// parun's modes, or the job's while the lease is suspended.
    saved_modes: Option<TerminalModes>,
    is_suspended: bool,
    was_terminating_at_start: bool,
}

impl ForegroundLease {
    pub fn grant_to_group(tty: Tty, group: Arc<ProcessGroup>) -> ForegroundLease {
        let mut lease = ForegroundLease {
            signal_monitor: platform::spawn_signal_monitor(group.get_id()).ok(),
            was_terminating_at_start: group.get_termination_signal().is_some(),
            group,
            tty,
            has_stopped_pager: false,
            saved_modes: None,
            is_suspended: true,
        };
        lease.toggle_foreground_group();
        lease
    }

    pub fn get_group(&self) -> &Arc<ProcessGroup> {
        &self.group
    }

    pub fn get_signal_monitor(&self) -> Option<Pid> {
        self.signal_monitor
    }

    pub fn has_stopped_pager(&self) -> bool {
        self.has_stopped_pager
    }

    pub fn record_stopped_pager(&mut self) {
        self.has_stopped_pager = true;
    }

    pub fn is_suspended(&self) -> bool {
        self.is_suspended
    }

    /// Restores parun's foreground group and modes. Returns whether the lease was active.
    pub fn suspend_lease(&mut self) -> bool {
        let was_active = !self.is_suspended;
        if was_active {
            self.toggle_foreground_group();
        }
        was_active
    }

    /// Returns the terminal to the job. Returns false if parun is now in the background.
    pub fn resume_lease(&mut self) -> bool {
        let is_foreground = self.tty.is_own_group_foreground();
        if is_foreground {
            self.toggle_foreground_group();
        }
        is_foreground
    }

    /// Returns whether Ctrl-C killed the signal monitor, as opposed to a SIGINT from parun.
    pub fn is_keyboard_interrupt(&self, monitor_result: &AttemptResult) -> bool {
        monitor_result.exit == Exit::Signal(Signal::INT)
            && (self.was_terminating_at_start || self.group.get_termination_signal().is_none())
    }

    fn toggle_foreground_group(&mut self) {
        self.is_suspended = !self.is_suspended;
        if let Some(modes) = std::mem::replace(&mut self.saved_modes, self.tty.get_modes()) {
            self.tty.set_modes(&modes);
        }
        self.tty.set_foreground_group(match self.is_suspended {
            true => platform::get_own_group_id(),
            false => self.group.get_id(),
        });
    }
}
