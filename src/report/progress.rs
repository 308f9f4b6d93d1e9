//! Formats the text of the progress bar, and its one-line form for a log.

use std::time::Duration;

use console::measure_text_width;

use super::job_names::format_distinct_labels;
use super::units::{format_rate, format_whole_seconds};
use crate::scheduler::RunSnapshot;
use crate::terminal::{Palette, TextStyle};

/// How many of the longest-running jobs are named.
const MAX_NAMED_JOBS: usize = 3;

const LOG_LINE_WIDTH: usize = 120;

/// Returns the mean number of jobs per second since the run started.
pub(super) fn compute_mean_rate(snapshot: &RunSnapshot) -> f64 {
    snapshot.counts.count_executed() as f64 / snapshot.elapsed_time.as_secs_f64()
}

/// Returns the fields in order of importance, because a narrow terminal omits the last ones.
fn format_fields(snapshot: &RunSnapshot, jobs_per_second: f64, palette: Palette) -> Vec<String> {
    let counts = snapshot.counts;
    let finished_count = counts.count_finished();
    let mut fields = vec![match counts.total {
        Some(total @ 1..) => {
            let percentage = u128::from(finished_count) * 100 / u128::from(total);
            format!("{finished_count}/{total} {percentage}%")
        }
        _ => format!("{finished_count} done"),
    }];
    if counts.failed > 0 {
        let text = format!("{} failed", counts.failed);
        fields.push(palette.apply_style(TextStyle::Error, text));
    }
    if snapshot.is_waiting_for_memory {
        fields.push(palette.apply_style(TextStyle::Warning, "waiting for memory"));
    }
    if snapshot.is_paused && snapshot.slot_limits.iter().any(|&limit| limit > 0) {
        fields.push(palette.apply_style(TextStyle::Warning, "paused by --ctl"));
    } else if snapshot.is_paused {
        fields.push(palette.apply_style(TextStyle::Warning, "paused: no slots (SIGUSR1 adds one)"));
    } else if counts.count_executed() > 0 {
        let remaining_seconds = (counts.count_remaining() as f64 / jobs_per_second).ceil();
        if counts.total.is_some()
            && counts.count_remaining() > 0
            && let Ok(remaining_time) = Duration::try_from_secs_f64(remaining_seconds)
        {
            fields.push(format!("{} left", format_whole_seconds(remaining_time)));
        }
        fields.push(format_rate(jobs_per_second));
    }
    fields
}

/// Returns the fields beside the bar that fit in `width` columns.
pub(super) fn format_bar_message(
    snapshot: &RunSnapshot,
    jobs_per_second: f64,
    palette: Palette,
    width: usize,
) -> String {
    let mut fields = format_fields(snapshot, jobs_per_second, palette);
    while fields.len() > 1 && measure_text_width(&fields.join(" · ")) >= width {
        fields.pop();
    }
    fields.join(" · ")
}

/// Returns text such as "2 running: a 5s, b 1s" for `width` columns, unless no job is running.
pub(super) fn format_running_jobs(snapshot: &RunSnapshot, width: usize) -> Option<String> {
    let running_count = snapshot.running_jobs.len();
    let named_count = running_count.min((width / 26).clamp(1, MAX_NAMED_JOBS));
    // The prefix takes up to 14 columns, and each job's time and separator up to 9.
    let name_width = width.saturating_sub(14).checked_div(named_count)?;
    let name_width = name_width.saturating_sub(9).max(8);
    let named_jobs = &snapshot.running_jobs[..named_count];
    let names = format_distinct_labels(
        named_jobs.iter().map(|running_job| &running_job.job),
        name_width,
    );
    let descriptions: Vec<_> = (named_jobs.iter().zip(names))
        .map(|(running_job, name)| {
            let duration = snapshot.elapsed_time.saturating_sub(running_job.start_time);
            format!("{name} {}", format_whole_seconds(duration))
        })
        .collect();
    Some(format!(
        "{running_count} running: {}",
        descriptions.join(", ")
    ))
}

/// Returns the progress as one line, for a stderr that is not a terminal.
pub fn format_progress_line(snapshot: &RunSnapshot, palette: Palette) -> String {
    let mut fields = format_fields(snapshot, compute_mean_rate(snapshot), palette);
    fields.extend(format_running_jobs(snapshot, LOG_LINE_WIDTH));
    fields.join(", ")
}
