//! Acts on prepared jobs: queues the runnable ones, replays the completed ones, fails the rest.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io::{self, BufRead};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;

use anyhow::{Result, ensure};
use parking_lot::Mutex;

use super::error_handler::ErrorHandler;
use super::job_monitor::{CallOutput, CallResult};
use super::job_preparer::{JobPreparer, PreparedJob};
use super::sinks::Sinks;
use crate::event::{Exit, Outcome, Stream};
use crate::job::{Input, Job, JobNumber, Resources};
use crate::output::Output;
use crate::report::{AttemptRecord, format_replay_header};
use crate::scheduler::Dispatcher;
use crate::util::clock;
use crate::util::cstring_list::CStringList;

pub struct JobSubmitter {
    dispatcher: &'static Dispatcher,
    output: &'static Output,
    sinks: &'static Sinks,
    error_handler: &'static ErrorHandler,
    preparer: Mutex<JobPreparer>,
    /// Changes only under the lock of `preparer`.
    is_input_closed: AtomicBool,
    /// How often the failed attempts of a job added a value that its retry has not repeated yet.
    previously_added_values: Mutex<HashMap<(JobNumber, Vec<u8>), usize>>,
}

impl JobSubmitter {
    pub fn new(
        dispatcher: &'static Dispatcher,
        output: &'static Output,
        sinks: &'static Sinks,
        error_handler: &'static ErrorHandler,
        preparer: JobPreparer,
    ) -> JobSubmitter {
        JobSubmitter {
            dispatcher,
            output,
            sinks,
            error_handler,
            preparer: Mutex::new(preparer),
            is_input_closed: AtomicBool::new(false),
            previously_added_values: Mutex::default(),
        }
    }

    /// Returns false if the input has been closed.
    pub(super) fn submit_input(&self, input: Input) -> Result<bool> {
        let mut preparer = self.preparer.lock();
        if self.is_input_closed() {
            return Ok(false);
        }
        preparer.push_input(input);
        self.submit_prepared_jobs(&mut preparer).map(|()| true)
    }

    pub(super) fn is_input_closed(&self) -> bool {
        self.is_input_closed.load(Ordering::Relaxed)
    }

    /// Handles an input of `--ctl`. With a `caller`, the job's output and result go there.
    pub(super) fn submit_external_value(
        &self,
        value: &[u8],
        caller: Option<Sender<CallResult>>,
    ) -> Result<JobNumber> {
        let mut preparer = self.preparer.lock();
        let mut call_output = CallOutput {
            stdout: self.output.create_spill_buffer(),
            stderr: self.output.create_spill_buffer(),
        };
        let prepared_job = preparer.prepare_external_job(value, |job, stdout| match caller {
            Some(_) => copy_chunks(stdout, |chunk| call_output.stdout.push(chunk)),
            None => self.replay_stdout(job, stdout),
        })?;
        let job_number = prepared_job.get_job().number;
        match (caller, &prepared_job) {
            (Some(caller), PreparedJob::Runnable(_) | PreparedJob::Rejected(..)) => {
                self.sinks
                    .monitor
                    .register_call(job_number, call_output, caller);
            }
            (Some(caller), _) => {
                _ = caller.send(CallResult {
                    output: call_output,
                    outcome: Outcome::Succeeded,
                    exit: Exit::Code(0),
                });
            }
            (None, _) => {}
        }
        self.submit_prepared_job(prepared_job, &mut preparer);
        self.submit_prepared_jobs(&mut preparer)
            .map(|()| job_number)
    }

    /// Handles `parun_add`. A retry does not add a value a second time.
    pub(super) fn submit_added_value(&self, parent_job: JobNumber, value: &[u8]) -> Result<()> {
        let key = (parent_job, value.to_vec());
        if let Entry::Occupied(mut entry) = self.previously_added_values.lock().entry(key) {
            *entry.get_mut() -= 1;
            if *entry.get() == 0 {
                entry.remove();
            }
            return Ok(());
        }
        let mut preparer = self.preparer.lock();
        preparer.push_added_value(value)?;
        self.submit_prepared_jobs(&mut preparer)
    }

    /// Records the values that an attempt passed to `parun_add`, before its job runs again.
    pub(super) fn record_added_values(&self, parent_job: JobNumber, values: &CStringList) {
        for value in values.iter() {
            let key = (parent_job, value.to_vec());
            *self.previously_added_values.lock().entry(key).or_default() += 1;
        }
    }

    /// Fails if replayed stdout included that of inputs which this run does not have.
    pub(super) fn check_replayed_batches(&self) -> Result<()> {
        let unmatched_count = self.preparer.lock().count_unmatched_batch_inputs();
        ensure!(
            unmatched_count == 0 || self.output.is_stdout_terminal(),
            "the journal stores the stdout of a batch as one unit, so this run's stdout includes \
             that of inputs no longer in the list ({unmatched_count}); restore them, or use a new \
             journal"
        );
        Ok(())
    }

    /// Reports the error that ended the input, if any. The jobs before it still run.
    pub(super) fn close_input(&self, input_result: Result<()>) {
        let mut preparer = self.preparer.lock();
        if self.is_input_closed.swap(true, Ordering::Relaxed) {
            return;
        }
        preparer.close_input();
        if let Some(warning) = preparer.describe_outdated_jobs() {
            self.sinks.reporter.print_warning(warning);
        }
        let submit_result = self.submit_prepared_jobs(&mut preparer);
        if let Err(error) = input_result.and(submit_result) {
            self.error_handler.report_error(error);
        }
        (self.dispatcher).update_scheduler(|scheduler, _| scheduler.close_input());
    }

    fn submit_prepared_jobs(&self, preparer: &mut JobPreparer) -> Result<()> {
        while let Some(prepared_job) =
            preparer.prepare_next_job(|job, stdout| self.replay_stdout(job, stdout))?
        {
            self.submit_prepared_job(prepared_job, preparer);
        }
        Ok(())
    }

    fn submit_prepared_job(&self, prepared_job: PreparedJob, preparer: &mut JobPreparer) {
        match &prepared_job {
            PreparedJob::Runnable(job) => self.output.reserve_label_width(job),
            PreparedJob::AlreadyComplete(job) | PreparedJob::UpToDate(job) => self.skip_output(job),
            PreparedJob::Rejected(job, error) => self.report_rejection(job, error),
        }
        let added_input_count = preparer.take_added_input_count();
        self.dispatcher.update_scheduler(|scheduler, now| {
            scheduler.increase_total(added_input_count);
            match prepared_job {
                PreparedJob::Runnable(job) => scheduler.submit_job(job, now),
                PreparedJob::AlreadyComplete(_) => scheduler.record_resumed_job(),
                PreparedJob::UpToDate(_) => scheduler.record_up_to_date_job(),
                PreparedJob::Rejected(..) => scheduler.record_rejected_job(now),
            }
        });
    }

    fn replay_stdout(&self, job: &Job, stdout: &mut dyn BufRead) -> io::Result<()> {
        if self.output.is_stdout_terminal() {
            return Ok(());
        }
        let mut job_output = self.output.create_job_output(job, false);
        copy_chunks(stdout, |chunk| {
            (self.error_handler).abort_on_error(job_output.write_chunk(Stream::Stdout, chunk));
        })?;
        job_output.record_outcome(Outcome::Succeeded, true, |palette| {
            format_replay_header(job, palette)
        });
        (self.error_handler).abort_on_error(job_output.finish_attempt(false));
        Ok(())
    }

    fn skip_output(&self, job: &Job) {
        (self.error_handler).abort_on_error(self.output.skip_job(job.number));
    }

    /// Fails `job`, which a slot has taken, if it exceeds every node. Returns whether it did.
    pub(super) fn reject_oversized_job(&self, job: &Job) -> bool {
        if job.resources == Resources::default() {
            return false;
        }
        let message =
            (self.dispatcher).read_scheduler(|scheduler, _| scheduler.describe_shortage(job));
        let Some(message) = message else {
            return false;
        };
        self.report_rejection(job, &anyhow::Error::msg(message));
        (self.dispatcher)
            .update_scheduler(|scheduler, now| scheduler.reject_attempt(job.number, now));
        true
    }

    fn report_rejection(&self, job: &Job, error: &anyhow::Error) {
        self.report_unstarted_job(job, Exit::Failed(format!("{error:#}")), Outcome::Failed);
    }

    pub(super) fn report_cancellation(&self, job: &Job) {
        self.report_unstarted_job(job, Exit::NotStarted, Outcome::Cancelled);
    }

    fn report_unstarted_job(&self, job: &Job, exit: Exit, outcome: Outcome) {
        self.skip_output(job);
        self.sinks.record_attempt(&AttemptRecord {
            job,
            start: None,
            host: None,
            exit_time: clock::get_elapsed_time(),
            result: &exit.into(),
            output: &Default::default(),
            outcome,
            retry_delay: None,
        });
    }
}

fn copy_chunks(reader: &mut dyn BufRead, mut write_chunk: impl FnMut(&[u8])) -> io::Result<()> {
    while let chunk @ [_, ..] = reader.fill_buf()? {
        let byte_count = chunk.len();
        write_chunk(chunk);
        reader.consume(byte_count);
    }
    Ok(())
}
