//! Reaps the orphans that parun adopts when it is PID 1, as in a container without an init process.

use std::io;
use std::time::Duration;

use super::group::{block_spawning, enable_orphan_reaping, is_group_leader};
use crate::platform;

/// The delay while parun has no child, or while another thread must reap the oldest zombie.
const RETRY_DELAY: Duration = Duration::from_millis(10);

/// Starts a thread that reaps orphans, if parun is PID 1. It must precede the first spawn.
pub fn start_orphan_reaper() -> io::Result<()> {
    if platform::get_own_pid() == 1 {
        enable_orphan_reaping();
        std::thread::Builder::new().spawn(|| {
            loop {
                if !try_reap_orphan() {
                    std::thread::sleep(RETRY_DELAY);
                }
            }
        })?;
    }
    Ok(())
}

/// Waits until a child has exited. Reaps it and returns true if parun did not spawn it.
fn try_reap_orphan() -> bool {
    let Some(pid) = platform::peek_exited_child().filter(|&pid| !is_group_leader(pid)) else {
        return false;
    };
    let _spawn_guard = block_spawning();
    !is_group_leader(pid)
        && !platform::is_signal_monitor(pid)
        && platform::try_reap_child(pid).is_some()
}
