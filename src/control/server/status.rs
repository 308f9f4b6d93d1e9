//! Builds the response to `status`.

use std::os::unix::ffi::OsStrExt;

use crate::control::protocol::{JobState, JobStatus, RunStatus};
use crate::event::Outcome;
use crate::job::Job;
use crate::platform;
use crate::report::format_job_label;
use crate::runner::{FinishedJob, JobMonitor};
use crate::scheduler::Dispatcher;
use crate::util::escape::escape_for_terminal;

const MAX_LISTED_QUEUED_JOBS: usize = 100;
const MAX_COMMAND_WORDS: usize = 24;
const MAX_COMMAND_WIDTH: usize = 200;

pub fn build_run_status(
    dispatcher: &Dispatcher,
    monitor: &JobMonitor,
    name: Option<String>,
) -> RunStatus {
    let (snapshot, queued_count, queued_jobs) = dispatcher.read_scheduler(|scheduler, now| {
        let queued_jobs: Vec<_> = scheduler
            .list_queued_jobs()
            .take(MAX_LISTED_QUEUED_JOBS)
            .cloned()
            .collect();
        (
            scheduler.take_snapshot(now),
            scheduler.count_queued_jobs(),
            queued_jobs,
        )
    });
    let mut jobs: Vec<_> = monitor
        .lock_history()
        .list_jobs()
        .map(describe_finished_job)
        .collect();
    jobs.extend(snapshot.running_jobs.iter().map(|running_job| {
        JobStatus {
            wall: Some(
                snapshot
                    .elapsed_time
                    .saturating_sub(running_job.start_time)
                    .as_secs_f64(),
            ),
            host: running_job.host.as_deref().map(escape_for_terminal),
            pid: Some(running_job.pid),
            ..describe_job(&running_job.job, JobState::Running)
        }
    }));
    jobs.extend(
        queued_jobs
            .iter()
            .map(|job| describe_job(job, JobState::Queued)),
    );
    // A job that finished after the snapshot occurs twice, with its final state first.
    jobs.sort_by_key(|job| job.job);
    jobs.dedup_by_key(|job| job.job);
    let counts = snapshot.counts;
    let finite_limits = Some(&snapshot.slot_limits).filter(|limits| !limits.contains(&usize::MAX));
    RunStatus {
        pid: platform::get_own_pid(),
        name,
        command: format_own_arguments(),
        elapsed: snapshot.elapsed_time.as_secs_f64(),
        total: counts.total,
        finished: counts.count_finished(),
        succeeded: counts.succeeded,
        failed: counts.failed,
        cancelled: counts.cancelled,
        running: snapshot.running_jobs.len() as u64,
        queued: queued_count as u64,
        slots: finite_limits.map(|limits| {
            limits
                .iter()
                .fold(0, |sum: usize, &limit| sum.saturating_add(limit))
        }),
        slots_per_node: finite_limits.and_then(|limits| limits.iter().copied().max()),
        paused: snapshot.is_paused,
        jobs,
    }
}

fn describe_job(job: &Job, state: JobState) -> JobStatus {
    JobStatus {
        job: job.number,
        state,
        label: format_job_label(job),
        attempt: job.attempt,
        wall: None,
        host: None,
        pid: None,
        error: None,
    }
}

fn describe_finished_job(finished: &FinishedJob) -> JobStatus {
    let state = match finished.outcome {
        Outcome::Succeeded => JobState::Succeeded,
        Outcome::Cancelled => JobState::Cancelled,
        _ => JobState::Failed,
    };
    JobStatus {
        wall: finished.wall_time.map(|time| time.as_secs_f64()),
        host: finished.host.as_deref().map(escape_for_terminal),
        error: (finished.failure_cause.as_deref())
            .filter(|_| state == JobState::Failed)
            .map(escape_for_terminal),
        ..describe_job(&finished.job, state)
    }
}

/// Omits the hidden options that the shell function of `--init` passes.
fn format_own_arguments() -> String {
    let mut arguments = std::env::args_os().skip(1).peekable();
    while let Some(option) = arguments.next_if(|word| word.as_bytes().starts_with(b"--caller")) {
        arguments.next_if(|_| option != "--caller-function");
    }
    let words: Vec<_> = arguments
        .take(MAX_COMMAND_WORDS)
        .map(|word| escape_for_terminal(word.as_bytes()))
        .collect();
    console::truncate_str(&words.join(" "), MAX_COMMAND_WIDTH, "…").into_owned()
}
