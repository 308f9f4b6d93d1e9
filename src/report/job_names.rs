//! Names jobs in messages.

use super::units::format_count;
use crate::job::Job;
use crate::terminal::{abbreviate_label, record_label};
use crate::util::escape::escape_for_terminal;

/// The maximum number of jobs that one message names.
pub(super) const MAX_LISTED_JOBS: usize = 5;

const MAX_NAME_WIDTH: usize = 120;
const MAX_LISTED_NAME_WIDTH: usize = 30;

/// Returns the job's label, escaped for a terminal.
fn escape_label(job: &Job) -> String {
    match escape_for_terminal(job.get_display_label()) {
        label if label.is_empty() => "''".into(),
        label => label,
    }
}

/// Returns the job's label for a table or a list, escaped and abbreviated.
pub fn format_job_label(job: &Job) -> String {
    abbreviate_label(&escape_label(job), MAX_NAME_WIDTH)
}

/// Returns the job's label for a sentence, in which a bare number would read as a count.
pub fn format_job_name(job: &Job) -> String {
    let label = format_job_label(job);
    let is_numeric = label.bytes().all(|byte| b"0123456789 .,+-".contains(&byte))
        && label.bytes().any(|byte| byte.is_ascii_digit());
    match (is_numeric, &job.custom_label) {
        (false, _) => label,
        (true, None) => format!("input {label}"),
        (true, Some(_)) => format!("job '{label}'"),
    }
}

/// Returns the labels of `jobs`, each in at most `max_width` columns.
pub(super) fn format_distinct_labels<'a>(
    jobs: impl Iterator<Item = &'a Job>,
    max_width: usize,
) -> Vec<String> {
    let labels: Vec<_> = jobs.map(escape_label).collect();
    labels.iter().for_each(|label| record_label(label));
    (labels
        .iter()
        .map(|label| abbreviate_label(label, max_width)))
    .collect()
}

/// Returns text such as "2 jobs (a, b)".
pub fn format_job_list(jobs: &[Job]) -> String {
    let mut names =
        format_distinct_labels(jobs.iter().take(MAX_LISTED_JOBS), MAX_LISTED_NAME_WIDTH);
    names.extend((jobs.len() > MAX_LISTED_JOBS).then(|| "…".into()));
    let job_count = format_count(jobs.len() as u64, "job");
    format!("{job_count} ({})", names.join(", "))
}
