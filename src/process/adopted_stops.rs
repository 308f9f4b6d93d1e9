//! Delivers the stops of adopted processes, which the kernel reports only to their parent.

use parking_lot::Mutex;

use crate::event::Signal;
use crate::platform::{self, Pid};

static ADOPTED_STOPS: Mutex<Vec<(Pid, Signal)>> = Mutex::new(Vec::new());

/// Records that `signal` has stopped the adopted process `pid`, and raises SIGCHLD.
pub fn report_adopted_stop(pid: Pid, signal: Signal) {
    ADOPTED_STOPS.lock().push((pid, signal));
    platform::signal_process(platform::get_own_pid(), Signal::CHLD);
}

/// Returns a stopped child or adopted process, and the signal that stopped it. Each stop is
/// reported once, unless the process has resumed since.
pub fn take_stopped_process() -> Option<(Pid, Signal)> {
    platform::take_stopped_child().or_else(|| {
        let mut stops = ADOPTED_STOPS.lock();
        std::iter::from_fn(|| stops.pop()).find(|&(pid, _)| platform::is_process_stopped(pid))
    })
}
