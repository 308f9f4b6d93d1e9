//! `-p`: prompts on the terminal before each job.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use tokio::sync::{Mutex, mpsc};

use super::error_handler::ErrorHandler;
use crate::config::Task;
use crate::event::{JobEvent, JobHandle, Signal};
use crate::foreground::ForegroundArbiter;
use crate::job::{Job, JobNumber, Slot};
use crate::output::Output;
use crate::scheduler::{AttemptDecision, Dispatcher};
use crate::template;
use crate::terminal::{Terminal, Tty};
use crate::util::escape::{escape_for_terminal, format_io_error};

pub fn open_confirmation_tty() -> Result<Tty> {
    Tty::open_controlling().map_err(|error| {
        anyhow!(
            "-p requires a terminal for its prompts: {}",
            format_io_error(&error)
        )
    })
}

pub struct Confirmation {
    tty: Tty,
    task: &'static Task,
    dispatcher: &'static Dispatcher,
    terminal: &'static Terminal,
    output: &'static Output,
    error_handler: &'static ErrorHandler,
    arbiter: &'static ForegroundArbiter,
    /// A retried or requeued job is not confirmed again. The lock is held from taking a job until
    /// its answer, which keeps the prompts in order.
    confirmed_jobs: Mutex<HashSet<JobNumber>>,
}

#[derive(Clone, Copy)]
enum PromptResult {
    Confirmed,
    Declined,
    /// The run stopped during the prompt.
    Cancelled,
}

struct PromptHandle(mpsc::UnboundedSender<PromptResult>);

impl JobHandle for PromptHandle {
    fn terminate_job(&self, _: Signal) {
        _ = self.0.send(PromptResult::Cancelled);
    }
}

impl Confirmation {
    pub fn new(
        tty: Tty,
        task: &'static Task,
        dispatcher: &'static Dispatcher,
        terminal: &'static Terminal,
        output: &'static Output,
        error_handler: &'static ErrorHandler,
        arbiter: &'static ForegroundArbiter,
    ) -> Confirmation {
        Confirmation {
            tty,
            task,
            dispatcher,
            terminal,
            output,
            error_handler,
            arbiter,
            confirmed_jobs: Mutex::default(),
        }
    }

    /// Returns the next job from `wait_for_job` that the user confirms.
    pub(super) async fn wait_for_confirmed_job(
        &'static self,
        wait_for_job: impl AsyncFn() -> Option<Job>,
        slot: &Slot,
    ) -> Option<Job> {
        let mut confirmed_jobs = self.confirmed_jobs.lock().await;
        loop {
            let job = wait_for_job().await?;
            if confirmed_jobs.contains(&job.number) {
                return Some(job);
            }
            match self.prompt_user(&job, slot).await {
                PromptResult::Confirmed => {
                    confirmed_jobs.insert(job.number);
                    return Some(job);
                }
                PromptResult::Declined => {
                    (self.error_handler).abort_on_error(self.output.skip_job(job.number));
                    (self.dispatcher)
                        .update_scheduler(|scheduler, _| scheduler.decline_job(job.number));
                }
                PromptResult::Cancelled => self.dispatcher.update_scheduler(|scheduler, now| {
                    scheduler.release_attempt(job.number, AttemptDecision::Requeue, now);
                }),
            }
        }
    }

    async fn prompt_user(&'static self, job: &Job, slot: &Slot) -> PromptResult {
        let (sender, mut results) = mpsc::unbounded_channel();
        let event = JobEvent::Pending(Arc::new(PromptHandle(sender.clone())));
        (self.dispatcher)
            .update_scheduler(|scheduler, now| scheduler.record_event(job.number, &event, now));
        let mut command = Vec::new();
        template::write_command_line(self.task, job, slot, &mut command);
        let question = format!("{} ?...", escape_for_terminal(command));
        tokio::select! {
            biased;
            _ = results.recv() => return PromptResult::Cancelled,
            () = self.arbiter.reserve_terminal() => {}
        }
        tokio::task::spawn_blocking(move || match self.prompt_for_confirmation(question) {
            Ok(true) => _ = sender.send(PromptResult::Confirmed),
            Ok(false) => _ = sender.send(PromptResult::Declined),
            Err(error) => self.error_handler.stop_scheduling_with_error(anyhow!(
                "cannot prompt on the terminal: {}",
                format_io_error(&error)
            )),
        });
        let result = results.recv().await.unwrap_or(PromptResult::Cancelled);
        self.terminal.lock_screen().end_interaction();
        self.arbiter.release_reservation();
        result
    }

    fn prompt_for_confirmation(&self, question: String) -> std::io::Result<bool> {
        let mut screen = self.terminal.lock_screen();
        screen.begin_question(question.clone());
        self.tty.write_question(&question)?;
        drop(screen);
        self.tty.read_answer()
    }
}
