//! The failed and interrupted jobs that the summary of a run names.

use std::fmt::{Display, Write};

use super::job_names::{MAX_LISTED_JOBS, format_job_label};
use super::output_summary::OutputSummary;
use crate::job::{Job, JobNumber};
use crate::util::escape::escape_path;

/// Exceeds `MAX_LISTED_JOBS`, so that another job can replace one that is restarted.
const MAX_STORED_JOBS: usize = 100;

#[derive(Default)]
pub(super) struct UnsuccessfulJobs {
    failures: Vec<(JobNumber, String)>,
    interrupted_names: Vec<(JobNumber, String)>,
}

impl UnsuccessfulJobs {
    pub fn remove_job(&mut self, job: &Job) {
        for entries in [&mut self.failures, &mut self.interrupted_names] {
            entries.retain(|(number, _)| *number != job.number);
        }
    }

    pub fn add_failure(&mut self, job: &Job, cause: impl Display, output: &OutputSummary) {
        self.remove_job(job);
        if self.failures.len() == MAX_STORED_JOBS {
            return;
        }
        let mut text = format!("\n  {}: {cause}", format_job_label(job));
        if let Some(line) = output.format_last_stderr_line() {
            _ = write!(text, "\n    stderr: {line}");
        }
        if let Some(path) = &output.log_path {
            _ = write!(text, "\n    log: {}", escape_path(path));
        }
        self.failures.push((job.number, text));
    }

    pub fn add_interruption(&mut self, job: &Job) {
        if self.interrupted_names.len() < MAX_STORED_JOBS {
            (self.interrupted_names).push((job.number, format_job_label(job)));
        }
    }

    /// Returns indented lines, each of which follows a newline.
    pub fn format_failures(&self, failed_count: u64) -> String {
        let listed = &self.failures[..self.failures.len().min(MAX_LISTED_JOBS)];
        let mut text: String = listed.iter().map(|(_, text)| text.as_str()).collect();
        if let unlisted_count @ 1.. = failed_count.saturating_sub(listed.len() as u64) {
            _ = write!(text, "\n  and {unlisted_count} more");
        }
        text
    }

    /// Returns text such as " (a, b)", in input order. It is empty if no job was interrupted.
    pub fn format_interrupted_names(&mut self) -> String {
        self.interrupted_names.sort();
        let entries = self.interrupted_names.iter();
        let mut names: Vec<_> = (entries.take(MAX_LISTED_JOBS))
            .map(|(_, name)| name.as_str())
            .collect();
        names.extend((self.interrupted_names.len() > MAX_LISTED_JOBS).then_some("…"));
        match names.is_empty() {
            true => String::new(),
            false => format!(" ({})", names.join(", ")),
        }
    }
}
