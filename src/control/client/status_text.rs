//! Formats a `RunStatus` as text.

use std::time::Duration;

use console::{Alignment, measure_text_width, pad_str};

use crate::control::protocol::{JobState, JobStatus, RunStatus};
use crate::report::{format_count, format_whole_seconds};

pub fn format_seconds(seconds: f64) -> String {
    format_whole_seconds(Duration::try_from_secs_f64(seconds).unwrap_or_default())
}

pub fn format_job_state(state: JobState) -> &'static str {
    match state {
        JobState::Queued => "queued",
        JobState::Running => "running",
        JobState::Succeeded => "done",
        JobState::Failed => "failed",
        JobState::Cancelled => "cancelled",
    }
}

/// Returns the label, followed by the host, the attempt and the error where they apply.
pub fn format_job_description(job: &JobStatus) -> String {
    let host = job.host.as_ref().map(|host| format!(" (on {host})"));
    let attempt = (job.attempt > 1).then(|| format!(" (attempt {})", job.attempt));
    let error = job.error.as_ref().map(|error| format!(": {error}"));
    [Some(job.label.clone()), host, attempt, error]
        .into_iter()
        .flatten()
        .collect()
}

/// Returns text such as "3/12 finished, 2 running, 1 failed".
pub fn format_progress(status: &RunStatus) -> String {
    let total = status
        .total
        .map(|total| format!("/{total}"))
        .unwrap_or_default();
    let mut fields = vec![format!("{}{total} finished", status.finished)];
    fields.extend(status.paused.then(|| "paused".into()));
    let counts = [
        (status.running, "running"),
        (status.failed, "failed"),
        (status.cancelled, "cancelled"),
    ];
    let nonzero_counts = counts.into_iter().filter(|&(count, _)| count > 0);
    fields.extend(nonzero_counts.map(|(count, state)| format!("{count} {state}")));
    fields.join(", ")
}

/// Returns the progress, the concurrency and the elapsed time.
pub fn format_status_line(status: &RunStatus) -> String {
    let slots = status.slots.map_or("no slot limit".into(), |count| {
        format_count(count as u64, "slot")
    });
    format!(
        "{}; {slots}; {}",
        format_progress(status),
        format_seconds(status.elapsed)
    )
}

pub fn format_run_status(status: &RunStatus) -> String {
    let rows: Vec<_> = (status.jobs.iter())
        .filter(|job| !matches!(job.state, JobState::Queued | JobState::Succeeded))
        .map(|job| {
            let wall_time = job.wall.map(format_seconds).unwrap_or_default();
            [
                job.job.to_string(),
                format_job_state(job.state).into(),
                wall_time,
                format_job_description(job),
            ]
        })
        .collect();
    let table = (!rows.is_empty()).then(|| format_table(["JOB", "STATE", "TIME", "INPUT"], rows));
    format!(
        "{}\n{}",
        format_status_line(status),
        table.unwrap_or_default()
    )
}

pub fn format_run_list(statuses: &[RunStatus]) -> String {
    let rows = statuses.iter().map(|status| {
        [
            status.pid.to_string(),
            status.name.clone().unwrap_or_else(|| "-".into()),
            format_seconds(status.elapsed),
            format_progress(status),
            status.command.clone(),
        ]
    });
    format_table(
        ["PID", "NAME", "TIME", "PROGRESS", "COMMAND"],
        rows.collect(),
    )
}

fn format_table<const N: usize>(header: [&str; N], mut rows: Vec<[String; N]>) -> String {
    rows.insert(0, header.map(String::from));
    let widths: [usize; N] = std::array::from_fn(|index| {
        rows.iter()
            .map(|row| measure_text_width(&row[index]))
            .max()
            .unwrap_or(0)
    });
    let format_row = |row: &[String; N]| {
        let cells = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| pad_str(cell, width, Alignment::Left, None));
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(format_row).collect()
}
