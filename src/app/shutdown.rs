//! The steps after the last job: flushing results, the summary, `--then` and the last event.

use anyhow::{Context, Result};

use super::exit_status::{ExitStatus, RunResult};
use crate::cli;
use crate::config::{DisplayConfig, ExitCodePolicy, ForwarderStyle};
use crate::event::{Outcome, Stream};
use crate::interrupt::InterruptHandler;
use crate::journal::Journal;
use crate::output::Output;
use crate::process;
use crate::report::{StatusThread, format_progress_line};
use crate::runner::{ErrorStatus, Sinks};
use crate::scheduler::{Dispatcher, JobCounts, Scheduler, StopReason};
use crate::terminal::{Terminal, TextStyle};
use crate::util::clock;

pub struct Shutdown {
    pub display: &'static DisplayConfig,
    pub dispatcher: &'static Dispatcher,
    pub terminal: &'static Terminal,
    pub status_thread: &'static StatusThread,
    pub output: &'static Output,
    pub sinks: &'static Sinks,
    pub interrupt_handler: &'static InterruptHandler,
}

impl Shutdown {
    /// Transfers the pipes that background processes still hold open to forwarder processes.
    pub async fn transfer_late_pipes(&self) {
        let pipes = process::collect_late_pipes().await;
        if pipes.is_empty() {
            return;
        }
        let error_handler = self.sinks.error_handler;
        // A forwarder's output must follow all buffered output.
        error_handler.abort_on_error(self.output.flush_all());
        let result = process::spawn_forwarders(pipes, ForwarderStyle::from_display(self.display));
        error_handler
            .abort_on_error(result.context("cannot forward the output of background processes"));
    }

    /// Flushes all results, prints the summary, and returns the result of the jobs.
    pub fn summarize_run(&self) -> (RunResult, JobCounts) {
        self.status_thread.stop_redrawing();
        self.terminal.lock_screen().clear_status_area();
        self.flush_results();
        let (counts, stop_reason, halting_exit) = self.dispatcher.read_scheduler(|scheduler, _| {
            let halting_exit = scheduler.get_halting_exit().cloned();
            (
                scheduler.get_counts(),
                scheduler.get_stop_reason(),
                halting_exit,
            )
        });
        let error_status = self.sinks.error_handler.get_first_status();
        let result = match (
            self.interrupt_handler.get_first_signal(),
            error_status,
            halting_exit,
        ) {
            (Some(signal), ..) => RunResult::Signal(signal),
            (_, Some(status), _) => RunResult::Error(status),
            (.., Some(exit)) => RunResult::HaltedByExit(exit),
            _ if stop_reason == Some(StopReason::Halted(Outcome::Succeeded)) => RunResult::Success,
            // The jobs that `now,done=N` interrupts are not failures.
            _ if stop_reason == Some(StopReason::CompletionCountReached)
                && counts.failed + counts.cancelled == 0 =>
            {
                RunResult::Success
            }
            _ if counts.failed + counts.interrupted + counts.cancelled > 0 => RunResult::JobsFailed,
            _ => RunResult::Success,
        };
        if result != RunResult::Error(ErrorStatus::BrokenPipe) {
            self.print_statistics();
            // After an error, the summary is printed only if it adds information.
            let has_job_results =
                counts.count_executed() > 0 && (stop_reason.is_some() || counts.failed > 0);
            if error_status.is_none() || has_job_results {
                self.sinks.reporter.print_summary(counts, stop_reason);
            }
        }
        if let (RunResult::JobsFailed, Some(hint)) = (&result, &self.display.failure_hint) {
            self.sinks.reporter.print_warning(hint);
        }
        match (self.sinks.failed_list).map(|list| list.write_list(self.sinks.reporter)) {
            Some(Err(error)) => {
                let status = self.sinks.error_handler.report_error(error);
                match result {
                    RunResult::Signal(_) => (result, counts),
                    _ => (RunResult::Error(status), counts),
                }
            }
            _ => (result, counts),
        }
    }

    /// Counts pending retries as failed, then flushes the output and the journal.
    fn flush_results(&self) {
        let (reporter, error_handler) = (self.sinks.reporter, self.sinks.error_handler);
        for job in
            (self.dispatcher).update_scheduler(|scheduler, _| scheduler.fail_pending_retries())
        {
            reporter.record_failure(&job, "the run stopped before its retry");
        }
        error_handler.abort_on_error(self.output.flush_all());
        error_handler.abort_on_error(
            self.sinks
                .journal
                .iter()
                .try_for_each(Journal::sync_to_disk),
        );
    }

    /// Prints the last progress line of a log, and the report of `--stats`.
    fn print_statistics(&self) {
        let palette = self.terminal.get_palette(Stream::Stderr);
        if self.display.progress == Some(true) && !self.terminal.is_terminal(Stream::Stderr) {
            let snapshot = self.dispatcher.read_scheduler(Scheduler::take_snapshot);
            (self.terminal).print_message(TextStyle::Dim, format_progress_line(&snapshot, palette));
        }
        if let Some(statistics) = &self.sinks.statistics {
            let (now, width) = (clock::get_elapsed_time(), self.terminal.get_width());
            let report = statistics.lock().format_report(now, palette, width);
            self.terminal.lock_screen().write_message(report.as_bytes());
        }
    }

    /// Awaits `then_command` only if every job has succeeded, and returns the overall result.
    pub async fn run_then_command(
        &self,
        then_command: impl Future<Output = Result<RunResult>>,
        jobs_result: RunResult,
        counts: JobCounts,
    ) -> RunResult {
        if jobs_result != RunResult::Success || !counts.have_all_succeeded() {
            self.sinks.reporter.print_error(
                "--then did not run, because not every job succeeded; with --resume FILE, \
                 repeating the command line runs only the remaining jobs",
            );
            return match jobs_result {
                RunResult::Success => RunResult::JobsFailed,
                failure => failure,
            };
        }
        let result = (then_command.await)
            .unwrap_or_else(|error| RunResult::Error(self.sinks.error_handler.report_error(error)));
        (self.interrupt_handler.get_first_signal()).map_or(result, RunResult::Signal)
    }

    /// Prints `unread_stdin_hint` if it applies, and writes the `run_ended` event.
    pub fn finish_run(
        &self,
        result: RunResult,
        counts: JobCounts,
        unread_stdin_hint: Option<String>,
    ) -> RunResult {
        if let Some(hint) = unread_stdin_hint
            && self.terminal.is_terminal(Stream::Stderr)
            && cli::has_unread_stdin_data()
        {
            self.sinks.reporter.print_warning(hint);
        }
        let exit = match result.to_exit_status(ExitCodePolicy::Native) {
            ExitStatus::Code(exit_code) => Ok(exit_code),
            ExitStatus::Signal(signal) => Err(signal),
        };
        match (self.sinks.event_log.iter()).try_for_each(|log| log.write_run_ended(counts, exit)) {
            Ok(()) => result,
            Err(error) => RunResult::Error(self.sinks.error_handler.report_error(error)),
        }
    }
}
