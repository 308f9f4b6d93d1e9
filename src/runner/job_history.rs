//! The latest finished jobs, in bounded memory, for `status`, `tail` and `restart`.

use std::collections::VecDeque;
use std::time::Duration;

use crate::event::{Exit, Outcome};
use crate::job::{Job, JobNumber};
use crate::report::AttemptRecord;

/// A successful job that is shorter than this is not retained, so short jobs take no lock here.
const MIN_RETAINED_SUCCESS_TIME: Duration = Duration::from_millis(100);

const MAX_SUCCEEDED_JOBS: usize = 100;
const MAX_UNSUCCESSFUL_JOBS: usize = 1000;

/// The max size of the inputs and output in each of the two lists.
const MAX_LIST_BYTES: usize = 2 << 20;

#[derive(Clone)]
pub struct FinishedJob {
    pub job: Job,
    pub outcome: Outcome,
    pub failure_cause: Option<String>,
    /// The job failed a check before its start, such as that of its output paths.
    pub is_rejected: bool,
    pub wall_time: Option<Duration>,
    pub host: Option<String>,
    pub recent_output: Vec<u8>,
    pub has_forwarded_stdout: bool,
}

impl FinishedJob {
    pub(super) fn new(
        record: &AttemptRecord,
        recent_output: Vec<u8>,
        has_forwarded_stdout: bool,
    ) -> FinishedJob {
        FinishedJob {
            job: record.job.clone(),
            outcome: record.outcome,
            failure_cause: record.outcome.describe_failure(&record.result.exit),
            is_rejected: record.start.is_none() && matches!(record.result.exit, Exit::Failed(_)),
            wall_time: record.get_wall_time(),
            host: record.host.map(str::to_owned),
            recent_output,
            has_forwarded_stdout,
        }
    }

    fn estimate_memory_bytes(&self) -> usize {
        self.job.input.estimate_memory_bytes() + self.recent_output.capacity()
    }
}

/// Successes have their own list, so that they do not evict failures.
#[derive(Default)]
pub struct JobHistory {
    succeeded_jobs: BoundedJobList,
    unsuccessful_jobs: BoundedJobList,
}

#[derive(Default)]
struct BoundedJobList {
    jobs: VecDeque<FinishedJob>,
    byte_count: usize,
}

impl JobHistory {
    pub(super) fn retains_attempt(record: &AttemptRecord) -> bool {
        record.outcome != Outcome::Succeeded
            || record.get_wall_time() >= Some(MIN_RETAINED_SUCCESS_TIME)
    }

    pub(super) fn push_job(&mut self, job: FinishedJob) {
        let (list, max_job_count) = match job.outcome {
            Outcome::Succeeded => (&mut self.succeeded_jobs, MAX_SUCCEEDED_JOBS),
            _ => (&mut self.unsuccessful_jobs, MAX_UNSUCCESSFUL_JOBS),
        };
        list.byte_count += job.estimate_memory_bytes();
        list.jobs.push_back(job);
        while list.jobs.len() > max_job_count || list.byte_count > MAX_LIST_BYTES {
            list.remove_job(0);
        }
    }

    pub fn list_jobs(&self) -> impl Iterator<Item = &FinishedJob> {
        self.succeeded_jobs
            .jobs
            .iter()
            .chain(&self.unsuccessful_jobs.jobs)
    }

    pub fn find_job(&self, job_number: JobNumber) -> Option<&FinishedJob> {
        self.list_jobs()
            .find(|finished| finished.job.number == job_number)
    }

    pub fn remove_unsuccessful_job(&mut self, job_number: JobNumber) -> Option<FinishedJob> {
        let list = &mut self.unsuccessful_jobs;
        list.remove_job(
            list.jobs
                .iter()
                .position(|finished| finished.job.number == job_number)?,
        )
    }
}

impl BoundedJobList {
    fn remove_job(&mut self, index: usize) -> Option<FinishedJob> {
        let job = self.jobs.remove(index)?;
        self.byte_count -= job.estimate_memory_bytes();
        Some(job)
    }
}
