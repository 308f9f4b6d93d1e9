//! Measures the time during which parun's output is blocked. It does not count toward `--timeout`.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;

use super::clock::{self, ElapsedTime};

static IS_ENABLED: AtomicBool = AtomicBool::new(false);

static STATE: Mutex<BlockedTime> = Mutex::new(BlockedTime {
    waiter_count: 0,
    start_time: ElapsedTime::ZERO,
    completed_duration: Duration::ZERO,
});

struct BlockedTime {
    waiter_count: usize,
    /// When `waiter_count` last became positive.
    start_time: ElapsedTime,
    completed_duration: Duration,
}

/// Until this is called, `begin_blocking` costs no lock and no clock reading.
pub fn enable_measurement() {
    IS_ENABLED.store(true, Relaxed);
}

/// Counts the time until it is dropped as blocked. Overlapping intervals count once.
pub struct BlockingGuard(());

pub fn begin_blocking() -> Option<BlockingGuard> {
    IS_ENABLED.load(Relaxed).then(|| {
        let mut state = STATE.lock();
        if state.waiter_count == 0 {
            state.start_time = clock::get_elapsed_time();
        }
        state.waiter_count += 1;
        BlockingGuard(())
    })
}

impl Drop for BlockingGuard {
    fn drop(&mut self) {
        let state = &mut *STATE.lock();
        state.waiter_count -= 1;
        if state.waiter_count == 0 {
            state.completed_duration += clock::get_elapsed_time().saturating_sub(state.start_time);
        }
    }
}

/// Returns the total blocked time up to `now`, or `None` if it is not measured.
pub fn get_blocked_duration(now: ElapsedTime) -> Option<Duration> {
    IS_ENABLED.load(Relaxed).then(|| {
        let state = STATE.lock();
        match state.waiter_count {
            0 => state.completed_duration,
            _ => state.completed_duration + now.saturating_sub(state.start_time),
        }
    })
}
