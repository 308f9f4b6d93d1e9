//! Formats the rows of `--output status`: the label, elapsed time and last line of each running job.

use bstr::ByteSlice;
use console::{Alignment, measure_text_width, pad_str, strip_ansi_codes, truncate_str};

use super::job_names::format_distinct_labels;
use super::units::format_whole_seconds;
use crate::event::Stream;
use crate::job::JobNumber;
use crate::scheduler::RunSnapshot;
use crate::terminal::{Terminal, TextStyle, compute_label_width_limit};

/// The rows for the cursor and the progress bar.
const RESERVED_ROW_COUNT: usize = 2;

/// Bounds the cost of a redraw.
const MAX_LINE_BYTES: usize = 4096;

/// Returns the latest output of a running job.
pub type RecentOutputReader = Box<dyn Fn(JobNumber) -> Vec<u8> + Send>;

/// Returns rows that fit in the terminal, for the longest-running jobs.
pub(super) fn format_status_rows(
    snapshot: &RunSnapshot,
    terminal: &Terminal,
    read_recent_output: &RecentOutputReader,
) -> Vec<String> {
    let (width, palette) = (terminal.get_width(), terminal.get_palette(Stream::Stdout));
    let max_row_count = terminal
        .get_height()
        .saturating_sub(RESERVED_ROW_COUNT)
        .max(2);
    let listed_jobs = match &snapshot.running_jobs[..] {
        jobs if jobs.len() > max_row_count => &jobs[..max_row_count - 1],
        jobs => jobs,
    };
    let jobs = listed_jobs.iter().map(|running_job| &running_job.job);
    let labels = format_distinct_labels(jobs, compute_label_width_limit(width));
    let times: Vec<_> = (listed_jobs.iter())
        .map(|job| format_whole_seconds(snapshot.elapsed_time.saturating_sub(job.start_time)))
        .collect();
    let [label_width, time_width] = [&labels, &times].map(|column| {
        column
            .iter()
            .map(|text| measure_text_width(text))
            .max()
            .unwrap_or(0)
    });
    let mut rows = Vec::new();
    for ((running_job, label), time) in listed_jobs.iter().zip(labels).zip(times) {
        let job_number = running_job.job.number;
        let label = pad_str(&label, label_width, Alignment::Left, None);
        let row = format!(
            "{} {} {}",
            palette.apply_style(TextStyle::JobLabel(job_number.0), label),
            palette.apply_style(TextStyle::Dim, format_args!("{time:>time_width$} │")),
            extract_last_line(&read_recent_output(job_number)),
        );
        rows.push(truncate_str(&row, width.max(2) - 1, "…").into_owned());
    }
    if let unlisted_count @ 1.. = snapshot.running_jobs.len() - listed_jobs.len() {
        rows.push(palette.apply_style(TextStyle::Dim, format_args!("and {unlisted_count} more")));
    }
    rows
}

/// Returns the last line of `output` that has visible text, without escape sequences and control
/// characters. A carriage return also ends a line, as in the output of a progress bar.
fn extract_last_line(output: &[u8]) -> String {
    (output.rsplit(|byte| b"\r\n".contains(byte)))
        .map(|line| {
            strip_ansi_codes(&line[..line.len().min(MAX_LINE_BYTES)].to_str_lossy())
                .replace('\t', " ")
                .replace(char::is_control, "")
        })
        .find(|text| !text.trim().is_empty())
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn last_line_with_control_sequences_is_last_visible_text() {
        assert_eq!(
            extract_last_line(b"a\n1%\r\x1b[2J2%\x07\r\n\x1b[0m\n"),
            "2%"
        );
        assert_eq!(extract_last_line(b""), "");
    }
}
