//! Estimates how many jobs to queue on a host beyond its slot count, to hide the network latency.

use std::time::Duration;

use super::protocol::TICK_INTERVAL;

/// The max total size of the inputs that are queued on one host.
const MAX_PREFETCH_BYTES: usize = 16 << 20;

const MAX_PREFETCH_COUNT_PER_SLOT: usize = 256;

/// The time that the coordinator requires to replace a finished job, without network latency.
const DISPATCH_LATENCY: Duration = Duration::from_millis(2);

pub struct PrefetchEstimator {
    max_prefetch_count: usize,
    /// A decaying max, not a mean: the queue must outlast the connection's latency spikes.
    round_trip_time: Duration,
    /// An exponential moving average. It is `None` before the first sample and after a stall.
    mean_run_time: Option<Duration>,
    /// A decaying max of the size of one input.
    input_bytes: usize,
    time_since_last_sample: Duration,
}

impl PrefetchEstimator {
    pub fn new(max_prefetch_count: usize) -> PrefetchEstimator {
        PrefetchEstimator {
            max_prefetch_count,
            round_trip_time: Duration::ZERO,
            mean_run_time: None,
            input_bytes: 1,
            time_since_last_sample: Duration::ZERO,
        }
    }

    /// Updates the estimates with the measurements of a finished job.
    pub fn record_sample(
        &mut self,
        round_trip_time: Duration,
        run_time: Duration,
        input_bytes: usize,
    ) {
        let update_mean = |mean: Duration| mean - mean / 16 + run_time / 16;
        self.round_trip_time =
            round_trip_time.max(self.round_trip_time - self.round_trip_time / 256);
        self.mean_run_time = Some(self.mean_run_time.map_or(run_time, update_mean));
        self.input_bytes = input_bytes.max(self.input_bytes - self.input_bytes / 16);
        self.time_since_last_sample = Duration::ZERO;
    }

    /// Advances the time by `TICK_INTERVAL`. Returns true if the running jobs take longer than
    /// estimated, in which case the queued ones should move to other hosts.
    pub fn tick_and_detect_stall(&mut self) -> bool {
        self.time_since_last_sample += TICK_INTERVAL;
        let is_stalled = self.time_since_last_sample > TICK_INTERVAL + 4 * self.round_trip_time;
        if is_stalled {
            self.mean_run_time = None;
        }
        is_stalled
    }

    /// Returns the number of jobs that `slot_count` slots complete in two round trips.
    pub fn get_prefetch_count(&self, slot_count: usize) -> usize {
        let Some(mean_run_time) = self.mean_run_time else {
            return 0;
        };
        let count_per_slot = (2 * (self.round_trip_time + DISPATCH_LATENCY))
            .div_duration_f64(mean_run_time)
            .min(MAX_PREFETCH_COUNT_PER_SLOT as f64);
        ((slot_count as f64 * count_per_slot) as usize)
            .min(self.max_prefetch_count)
            .min(MAX_PREFETCH_BYTES / self.input_bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_estimator(round_trip_ms: u64, run_ms: u64, input_bytes: usize) -> PrefetchEstimator {
        let mut estimator = PrefetchEstimator::new(1000);
        estimator.record_sample(
            Duration::from_millis(round_trip_ms),
            Duration::from_millis(run_ms),
            input_bytes,
        );
        estimator
    }

    #[test]
    fn prefetch_count_covers_round_trips_only_for_short_jobs() {
        assert_eq!(PrefetchEstimator::new(1000).get_prefetch_count(4), 0);
        assert_eq!(create_estimator(50, 10, 100).get_prefetch_count(4), 41);
        assert_eq!(create_estimator(50, 5000, 100).get_prefetch_count(4), 0);
    }

    #[test]
    fn prefetch_count_is_bounded_by_job_and_byte_limits() {
        assert_eq!(create_estimator(50, 0, 100).get_prefetch_count(2), 512);
        assert_eq!(create_estimator(50, 0, 100).get_prefetch_count(64), 1000);
        assert_eq!(create_estimator(50, 1, 4 << 20).get_prefetch_count(64), 4);
    }

    #[test]
    fn prefetch_count_after_stall_is_zero() {
        let mut estimator = create_estimator(1, 1, 100);
        assert!(!estimator.tick_and_detect_stall());
        assert!(estimator.tick_and_detect_stall());
        assert_eq!(estimator.get_prefetch_count(4), 0);
    }
}
