//! Finds the job that a stopped process group belongs to.

use std::time::{Duration, Instant};

use crate::job::Job;
use crate::platform::Pid;
use crate::report::format_job_name;
use crate::scheduler::Dispatcher;

const LOOKUP_TIMEOUT: Duration = Duration::from_millis(500);
const LOOKUP_INTERVAL: Duration = Duration::from_millis(2);

/// Blocks for up to `LOOKUP_TIMEOUT`, because a job can stop before its slot reports its start.
pub(super) fn find_job_by_group(dispatcher: &Dispatcher, group_id: Pid) -> Option<Job> {
    let start_time = Instant::now();
    loop {
        let (running_job, has_unstarted_attempt) = dispatcher.read_scheduler(|scheduler, _| {
            let running_job = (scheduler.list_running_jobs()).find(|job| job.pid == group_id);
            (running_job, scheduler.has_unstarted_attempt())
        });
        if running_job.is_some() || !has_unstarted_attempt || start_time.elapsed() > LOOKUP_TIMEOUT
        {
            return running_job.map(|running_job| running_job.job);
        }
        std::thread::sleep(LOOKUP_INTERVAL);
    }
}

/// `job` is `None` for a process group that belongs to no job, such as that of `--setup`.
pub(super) fn format_group_name(job: Option<&Job>) -> String {
    job.map_or_else(|| "a command".into(), format_job_name)
}
