//! Estimates how many jobs will run concurrently on a node, which determines their thread limit.

use std::time::Duration;

use super::capacity::Capacity;
use crate::job::Resources;
use crate::util::clock::ElapsedTime;

/// The max time for which the first job of a stream waits for further inputs. Without the wait, it
/// would count as the only job, although the next input is usually microseconds behind it.
const INITIAL_INPUT_TIMEOUT: Duration = Duration::from_millis(20);

pub(super) struct JobDemand {
    /// The queued and running jobs at the latest submission. It does not decrease as jobs finish, so
    /// all jobs of a list get the same estimate. `None` if backpressure has paused the input.
    job_count: Option<usize>,
    initial_wait: InitialWait,
}

enum InitialWait {
    BeforeFirstJob,
    Until(ElapsedTime),
    Finished,
}

impl JobDemand {
    pub fn new(waits_for_initial_inputs: bool) -> JobDemand {
        JobDemand {
            job_count: Some(0),
            initial_wait: match waits_for_initial_inputs {
                true => InitialWait::BeforeFirstJob,
                false => InitialWait::Finished,
            },
        }
    }

    /// `job_count` is the number of queued and running jobs, or `None` if the backlog is full.
    pub fn record_submission(&mut self, job_count: Option<usize>, now: ElapsedTime) {
        self.job_count = job_count;
        if let InitialWait::BeforeFirstJob = self.initial_wait {
            self.initial_wait = InitialWait::Until(now + INITIAL_INPUT_TIMEOUT);
        }
    }

    /// `job_count` is the number of queued and running jobs.
    pub fn close_input(&mut self, job_count: usize) {
        self.job_count.get_or_insert(job_count);
        self.finish_initial_wait();
    }

    pub fn finish_initial_wait(&mut self) {
        self.initial_wait = InitialWait::Finished;
    }

    /// Returns the time before which no job starts. Enough jobs to fill `capacities` end the wait.
    pub fn get_next_start_time(&self, capacities: &[Capacity]) -> ElapsedTime {
        match (&self.initial_wait, self.job_count) {
            (InitialWait::Until(deadline), Some(job_count))
                if job_count < sum_max_concurrency(capacities) =>
            {
                *deadline
            }
            _ => ElapsedTime::ZERO,
        }
    }

    /// Returns how many slots the known jobs fill on the node of `capacity`, which is one of
    /// `capacities`. `host_count` is the number of hosts under `--each-host`, and otherwise 0.
    pub fn estimate_job_count(
        &self,
        capacity: &Capacity,
        capacities: &[Capacity],
        host_count: usize,
    ) -> usize {
        let max_concurrency = capacity.get_max_concurrency();
        let Some(job_count) = self.job_count else {
            return max_concurrency;
        };
        // A host that is still connecting has no node, and no other node takes its jobs.
        if host_count > 0 {
            return job_count.div_ceil(host_count).min(max_concurrency);
        }
        // The nodes get equal numbers of jobs, until some of them are full.
        let node_count = capacities.iter().filter(|node| !node.is_closed()).count();
        let other_slot_count = sum_max_concurrency(capacities) - max_concurrency;
        (job_count.div_ceil(node_count.max(1)))
            .max(job_count.saturating_sub(other_slot_count))
            .min(max_concurrency)
    }
}

/// Returns how many jobs with `request` will run concurrently on the node of `capacity`, if
/// `job_count` of them have a slot there.
pub(super) fn estimate_concurrency(
    job_count: usize,
    request: Resources,
    capacity: &Capacity,
) -> usize {
    let fitting_count = (capacity.get_total_resources())
        .and_then(|total| total.memory_bytes.checked_div(request.memory_bytes));
    (job_count.min(fitting_count.map_or(usize::MAX, |count| count as usize)))
        .max((capacity.get_busy_slot_count()).min(capacity.get_max_concurrency()))
}

fn sum_max_concurrency(capacities: &[Capacity]) -> usize {
    (capacities.iter().map(Capacity::get_max_concurrency)).fold(0, usize::saturating_add)
}
