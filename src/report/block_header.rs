//! Formats the line that precedes a job's output under `--output blocks`, `failed` and `status`.

use super::attempt_record::AttemptRecord;
use super::job_names::format_job_label;
use super::units::format_duration;
use crate::event::Outcome;
use crate::job::Job;
use crate::terminal::{Palette, TextStyle};
use crate::util::escape::escape_for_terminal;

/// Returns a line such as "==> a.txt: failed: exit code 1 (1.2s, attempt 2, on node1)".
pub fn format_block_header(record: &AttemptRecord, palette: Palette) -> String {
    let cause = record.outcome.describe_failure(&record.result.exit);
    let cause = escape_for_terminal(cause.unwrap_or_else(|| "succeeded".into()));
    let (style, mut text) = match record.outcome {
        Outcome::Succeeded => (TextStyle::Success, cause),
        Outcome::Interrupted | Outcome::Cancelled => (TextStyle::Warning, cause),
        Outcome::Failed | Outcome::TimedOut | Outcome::Lost => {
            (TextStyle::Error, format!("failed: {cause}"))
        }
    };
    let has_several_attempts = record.job.attempt > 1 || record.retry_delay.is_some();
    let details = [
        record.get_wall_time().map(format_duration),
        has_several_attempts.then(|| format!("attempt {}", record.job.attempt)),
        record
            .host
            .map(|host| format!("on {}", escape_for_terminal(host))),
    ];
    let details: Vec<_> = details.into_iter().flatten().collect();
    if !details.is_empty() {
        text = format!("{text} ({})", details.join(", "));
    }
    format_header(record.job, style, &text, palette)
}

/// Returns the header for the stdout that `--resume` replays from the journal.
pub fn format_replay_header(job: &Job, palette: Palette) -> String {
    format_header(
        job,
        TextStyle::Success,
        "succeeded in an earlier run",
        palette,
    )
}

fn format_header(job: &Job, style: TextStyle, text: &str, palette: Palette) -> String {
    palette.apply_style(style, format_args!("==> {}: {text}", format_job_label(job))) + "\n"
}
