//! The monotonic clock of a run. It excludes the time during which parun is suspended.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

/// A timestamp, as the time since the start of the run.
pub type ElapsedTime = Duration;

static START_TIME: LazyLock<Instant> = LazyLock::new(Instant::now);
static TOTAL_SUSPENDED_NANOS: AtomicU64 = AtomicU64::new(0);

/// The elapsed time at which the current suspension began, or `u64::MAX`. It is the clock's upper
/// bound, because other threads resume before the suspending thread has updated
/// `TOTAL_SUSPENDED_NANOS`.
static SUSPENSION_START_NANOS: AtomicU64 = AtomicU64::new(u64::MAX);

pub fn get_elapsed_time() -> ElapsedTime {
    let max_nanos = SUSPENSION_START_NANOS.load(Ordering::Acquire);
    let suspended_nanos = TOTAL_SUSPENDED_NANOS.load(Ordering::Acquire);
    let elapsed_nanos = (START_TIME.elapsed().as_nanos() as u64).saturating_sub(suspended_nanos);
    Duration::from_nanos(elapsed_nanos.min(max_nanos))
}

/// Excludes the time until it is dropped from the elapsed time. At most one may exist at a time.
pub struct StoppedClock {
    stop_time: Instant,
}

pub fn stop_clock() -> StoppedClock {
    SUSPENSION_START_NANOS.store(get_elapsed_time().as_nanos() as u64, Ordering::Release);
    StoppedClock {
        stop_time: Instant::now(),
    }
}

impl Drop for StoppedClock {
    fn drop(&mut self) {
        let suspended_nanos = self.stop_time.elapsed().as_nanos() as u64;
        TOTAL_SUSPENDED_NANOS.fetch_add(suspended_nanos, Ordering::Release);
        SUSPENSION_START_NANOS.store(u64::MAX, Ordering::Release);
    }
}

/// Calls `suspend_process`, and excludes its duration from the elapsed time.
pub fn run_with_clock_stopped(suspend_process: impl FnOnce()) {
    let _stopped_clock = stop_clock();
    suspend_process();
}
