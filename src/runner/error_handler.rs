//! Handles parun's own errors: records the first, prints each message once, and stops the run.

use std::collections::HashSet;
use std::io::ErrorKind;

use parking_lot::Mutex;

use crate::event::{FatalError, Signal};
use crate::output::WriteError;
use crate::report::{Reporter, StatusThread};
use crate::scheduler::{Dispatcher, StopReason};

/// How an error affects parun's exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorStatus {
    /// The reader of stdout, such as `head`, has exited. No message is printed.
    BrokenPipe,
    /// 126 or 127: the command cannot be executed, or was not found.
    CommandNotRunnable(u8),
    Other,
}

impl ErrorStatus {
    pub fn from_error(error: &anyhow::Error) -> ErrorStatus {
        let write_error = error.downcast_ref::<WriteError>();
        if write_error.is_some_and(|write| write.error.kind() == ErrorKind::BrokenPipe) {
            return ErrorStatus::BrokenPipe;
        }
        match error.downcast_ref() {
            None | Some(FatalError { exit_code: 2, .. }) => ErrorStatus::Other,
            Some(FatalError { exit_code, .. }) => ErrorStatus::CommandNotRunnable(*exit_code),
        }
    }
}

pub struct ErrorHandler {
    dispatcher: &'static Dispatcher,
    reporter: &'static Reporter,
    status_thread: &'static StatusThread,
    state: Mutex<ErrorState>,
}

#[derive(Default)]
struct ErrorState {
    first_status: Option<ErrorStatus>,
    /// Many slots can encounter the same error.
    printed_messages: HashSet<String>,
    exhausted_resources: HashSet<String>,
}

impl ErrorHandler {
    pub fn new(
        dispatcher: &'static Dispatcher,
        reporter: &'static Reporter,
        status_thread: &'static StatusThread,
    ) -> ErrorHandler {
        ErrorHandler {
            dispatcher,
            reporter,
            status_thread,
            state: Mutex::default(),
        }
    }

    pub fn get_first_status(&self) -> Option<ErrorStatus> {
        self.state.lock().first_status
    }

    /// Prints `error` and makes the run fail. Scheduling continues.
    pub fn report_error(&self, error: impl Into<anyhow::Error>) -> ErrorStatus {
        let error = error.into();
        let (status, message) = (ErrorStatus::from_error(&error), format!("{error:#}"));
        let mut state = self.state.lock();
        // Errors after a broken pipe are its consequences.
        let is_silent =
            [*state.first_status.get_or_insert(status), status].contains(&ErrorStatus::BrokenPipe);
        let should_print = state.printed_messages.insert(message.clone()) && !is_silent;
        drop(state);
        if should_print {
            self.reporter.print_error(message);
        }
        status
    }

    /// Reports an error after which no further job can succeed. Running jobs finish.
    pub fn stop_scheduling_with_error(&self, error: impl Into<anyhow::Error>) {
        self.stop_run(None, error.into());
    }

    /// If `result` is an error, reports it and sends SIGTERM to every job, because their results
    /// would be lost too.
    pub fn abort_on_error(&self, result: Result<(), impl Into<anyhow::Error>>) {
        if let Err(error) = result {
            self.stop_run(Some(Signal::TERM), error.into());
        }
    }

    fn stop_run(&self, signal: Option<Signal>, error: anyhow::Error) {
        self.dispatcher.update_scheduler(|scheduler, now| {
            scheduler.stop_scheduling(StopReason::Aborted, signal, now);
        });
        self.report_error(error);
    }

    /// Warns once for each `resource` that concurrency is reduced to `slot_limit`. Never blocks.
    pub fn warn_resource_limit(&self, resource: &str, slot_limit: usize) {
        if (self.state.lock().exhausted_resources).insert(resource.to_owned()) {
            let reporter = self.reporter;
            let message = format!(
                "{resource} limit reached: reducing concurrency to {slot_limit}; see ulimit -a"
            );
            (self.status_thread).queue_task(|| reporter.print_warning(message));
        }
    }
}
