//! Prints parun's own messages: warnings, errors, failed jobs and the summary.

use std::fmt::{Display, Write};

use parking_lot::Mutex;

use super::attempt_record::AttemptRecord;
use super::job_names::format_job_name;
use super::output_summary::OutputSummary;
use super::units::{format_count, format_duration};
use super::unsuccessful_jobs::UnsuccessfulJobs;
use crate::config::MessageLevel;
use crate::event::{Exit, Outcome, Stream};
use crate::job::Job;
use crate::scheduler::{JobCounts, StopReason};
use crate::terminal::{Terminal, TextStyle};
use crate::util::clock;
use crate::util::escape::escape_for_terminal;

pub struct Reporter {
    terminal: &'static Terminal,
    message_level: MessageLevel,
    unsuccessful_jobs: Mutex<UnsuccessfulJobs>,
}

impl Reporter {
    pub fn new(terminal: &'static Terminal, message_level: MessageLevel) -> Reporter {
        Reporter {
            terminal,
            message_level,
            unsuccessful_jobs: Mutex::default(),
        }
    }

    pub fn print_warning(&self, message: impl Display) {
        if self.message_level == MessageLevel::Normal {
            self.terminal.print_message(TextStyle::Warning, message);
        }
    }

    pub fn print_error(&self, message: impl Display) {
        self.terminal.print_message(TextStyle::Error, message);
    }

    /// Prints a message if the attempt failed.
    pub fn report_attempt(&self, record: &AttemptRecord, max_attempt_count: u32) {
        if record.job.attempt > 1 {
            // `--ctl restart` revokes the outcome of an earlier attempt.
            self.unsuccessful_jobs.lock().remove_job(record.job);
        }
        let mut cause = match (record.outcome, &record.result.exit) {
            (Outcome::Succeeded, _) => return,
            (Outcome::Interrupted, _) => {
                return self.unsuccessful_jobs.lock().add_interruption(record.job);
            }
            (Outcome::Cancelled, _) => {
                let verb = if record.retry_delay.is_some() {
                    "restarted"
                } else {
                    "cancelled"
                };
                return self
                    .print_warning(format_args!("{} was {verb}", format_job_name(record.job)));
            }
            (_, Exit::Fatal(_)) => return self.record_failure(record.job, "see the error above"),
            (_, Exit::Code(..255)) if self.message_level == MessageLevel::Minimal => return,
            (outcome, exit) => outcome.describe_failure(exit).unwrap_or_default(),
        };
        if let Some(host) = record.host {
            _ = write!(cause, " (on {})", escape_for_terminal(host));
        }
        let Some(delay) = record.retry_delay else {
            return self.report_failure(record.job, cause, record.output);
        };
        let (name, next_attempt) = (format_job_name(record.job), record.job.attempt + 1);
        let mut message = format!(
            "{name} failed: {cause}; attempt {next_attempt} of {max_attempt_count} follows"
        );
        if !delay.is_zero() {
            _ = write!(message, " in {}", format_duration(delay));
        }
        self.print_warning(message);
    }

    pub fn report_failure(&self, job: &Job, cause: impl Display, output: &OutputSummary) {
        self.print_error(format_args!("{} failed: {cause}", format_job_name(job)));
        self.unsuccessful_jobs
            .lock()
            .add_failure(job, cause, output);
    }

    /// Adds a failure to those that the summary lists.
    pub fn record_failure(&self, job: &Job, cause: impl Display) {
        (self.unsuccessful_jobs.lock()).add_failure(job, cause, &OutputSummary::default());
    }

    pub fn print_summary(&self, counts: JobCounts, stop_reason: Option<StopReason>) {
        if self.message_level == MessageLevel::Minimal {
            if stop_reason == Some(StopReason::Halted(Outcome::Failed))
                && describe_remaining_inputs(counts).is_some()
            {
                self.print_error("halted on failure: the remaining inputs never ran");
            }
            return;
        }
        let mut clauses = Vec::new();
        if counts.failed > 0 && stop_reason == Some(StopReason::Halted(Outcome::Succeeded)) {
            // In a search for one success, failures are expected and are not an error of the run.
            clauses.push(format!("{} failed", format_count(counts.failed, "job")));
        } else if counts.failed > 0 && counts.count_executed() > 1 {
            self.print_failure_list(counts);
        }
        let interrupted_names = self.unsuccessful_jobs.lock().format_interrupted_names();
        for (count, verb) in [
            (counts.cancelled, "cancelled"),
            (
                counts.interrupted,
                &format!("interrupted{interrupted_names}"),
            ),
        ] {
            clauses.extend((count > 0).then(|| format!("{} {verb}", format_count(count, "job"))));
        }
        clauses.extend(describe_remaining_inputs(counts));
        if !clauses.is_empty() {
            let prefix = match stop_reason {
                Some(StopReason::Halted(Outcome::Succeeded)) => "halted on success: ",
                Some(StopReason::Halted(_)) => "halted on failure: ",
                Some(StopReason::CompletionCountReached) => "halted on job count: ",
                Some(StopReason::RequestedByJob) => "stopped by a job: ",
                Some(StopReason::Aborted) | None => "",
            };
            self.print_warning(format_args!("{prefix}{}", clauses.join(", ")));
        } else if counts.failed == 0 && self.message_level == MessageLevel::Normal {
            self.print_success_summary(counts);
        }
    }

    fn print_failure_list(&self, counts: JobCounts) {
        let job_count = format_count(counts.count_executed(), "job");
        let mut message = match counts.up_to_date {
            0 => format!("{} of {job_count} failed:", counts.failed),
            count => format!(
                "{} of {job_count} failed, and {count} more up to date:",
                counts.failed
            ),
        };
        message += &self.unsuccessful_jobs.lock().format_failures(counts.failed);
        self.print_error(message);
    }

    /// Prints only on a terminal, after a progress bar or skipped jobs.
    fn print_success_summary(&self, counts: JobCounts) {
        let has_shown_progress =
            self.terminal.lock_screen().has_drawn_progress() && !self.terminal.is_stdout_piped();
        let has_skipped_jobs =
            counts.resumed + counts.up_to_date > 0 && self.terminal.is_terminal(Stream::Stderr);
        if !has_shown_progress && !has_skipped_jobs {
            return;
        }
        let job_count = format_count(counts.count_executed(), "job");
        let duration = format_duration(clock::get_elapsed_time());
        let mut message = format!("{job_count} done in {duration}");
        if counts.up_to_date > 0 {
            _ = write!(message, ", {} up to date", counts.up_to_date);
        }
        if counts.resumed > 0 {
            _ = write!(message, ", {} done before", counts.resumed);
        }
        self.terminal.print_message(TextStyle::Success, message);
    }
}

fn describe_remaining_inputs(counts: JobCounts) -> Option<String> {
    let input_count = format_count(counts.count_remaining(), "input");
    match (counts.count_remaining(), counts.total) {
        (0, Some(_)) => None,
        (0, None) => Some("the rest of the input was not read".into()),
        (_, Some(_)) => Some(format!("{input_count} never ran")),
        (_, None) => Some(format!("at least {input_count} never ran")),
    }
}
