//! `--worker`: one persistent process per slot, which writes one reply line for each input line.

mod errors;
mod launcher_event;
mod process;

use std::rc::Rc;
use std::sync::Arc;

use bstr::ByteSlice;
use tokio::sync::Mutex;

use self::errors::{get_buffering_hint, report_unexpected_output};
use self::process::{ExchangeResult, MAX_REPLY_BYTES, WorkerProcess};
use super::executor::{Executor, JobObserver};
use super::launcher::SlotLauncher;
use super::plan::ExecutionPlan;
use crate::event::{
    Exit, FatalError, JobEvent, JobHandle, Signal, SlotMessage, SlotMessageSink, Stream,
};
use crate::job::{Job, Slot};

pub struct WorkerExecutor {
    /// Locked by the launcher task for as long as a worker process runs.
    launcher: Rc<Mutex<SlotLauncher>>,
    process: Option<WorkerProcess>,
    plan: Arc<ExecutionPlan>,
    slot: Slot,
    message_sink: SlotMessageSink,
    request_buffer: Vec<u8>,
    reply_buffer: Vec<u8>,
}

impl WorkerExecutor {
    pub(super) fn new(
        launcher: SlotLauncher,
        plan: Arc<ExecutionPlan>,
        slot: Slot,
        message_sink: SlotMessageSink,
    ) -> WorkerExecutor {
        WorkerExecutor {
            launcher: Rc::new(Mutex::new(launcher)),
            process: None,
            plan,
            slot,
            message_sink,
            request_buffer: Vec::new(),
            reply_buffer: Vec::new(),
        }
    }

    /// Sends the values of `job` as one tab-separated line, and forwards the reply as its stdout.
    async fn send_request(&mut self, job: &Job, observer: &impl JobObserver) -> Exit {
        let values = job.input.values.as_bytes();
        if values.contains(&b'\n') {
            return Exit::Failed("a worker cannot be sent an input containing a newline".into());
        }
        self.request_buffer.clear();
        self.request_buffer.extend(
            values
                .iter()
                .map(|&byte| if byte == 0 { b'\t' } else { byte }),
        );
        self.request_buffer.pop();
        self.request_buffer.push(b'\n');
        loop {
            if let Some(exit) = self.try_send_request(job, observer).await {
                return exit;
            }
        }
    }

    /// Returns `None` if the process exited on its own after its last reply, without reading this
    /// request.
    async fn try_send_request(&mut self, job: &Job, observer: &impl JobObserver) -> Option<Exit> {
        if let Some(process) = self.process.take_if(|process| process.is_terminated()) {
            process.shut_down(&self.message_sink).await;
        }
        let process = match &mut self.process {
            Some(process) => process,
            None => {
                match WorkerProcess::start_worker(&self.launcher, &self.plan, job, observer).await {
                    Ok(process) => self.process.insert(process),
                    Err(exit) => return Some(exit),
                }
            }
        };
        // The startup of a new worker counts toward this job's timeout: the protocol has no ready
        // message, and a worker that hangs during startup must time out too.
        let pid = process.get_group().get_id();
        observer
            .handle_event(process.get_group().create_start_event(&self.slot))
            .await;

        let buffering_hint = get_buffering_hint(self.plan.task.capture);
        let warn_no_reply = || {
            if self.slot.number == 1 {
                let warning = format!("no reply from the worker yet; {buffering_hint}");
                (self.message_sink)(SlotMessage::Warning(warning));
            }
        };
        let reply = &mut self.reply_buffer;
        reply.clear();
        let had_replied = process.has_replied();
        let result = process
            .exchange_lines(&self.request_buffer, reply, observer, warn_no_reply)
            .await;
        let first_line_length = reply.find_byte(b'\n').map_or(0, |index| index + 1);
        let exit = match result {
            ExchangeResult::Replied if first_line_length == reply.len() => {
                observer
                    .handle_event(JobEvent::Output(Stream::Stdout, reply))
                    .await;
                return Some(Exit::Code(0));
            }
            ExchangeResult::Replied if first_line_length == 0 => {
                let max_mebibytes = MAX_REPLY_BYTES >> 20;
                Exit::Failed(format!("the reply is longer than {max_mebibytes} MiB"))
            }
            ExchangeResult::Replied | ExchangeResult::UnexpectedOutput => {
                Exit::Fatal(report_unexpected_output(reply, pid, &self.message_sink))
            }
            ExchangeResult::Deadlocked if had_replied => {
                Exit::Failed("the worker wrote no reply line".into())
            }
            ExchangeResult::Deadlocked => Exit::Fatal(FatalError::from_message(format!(
                "the worker has read its line and waits for another without a reply; \
                 {buffering_hint}"
            ))),
            ExchangeResult::Exited {
                exit,
                has_read_request,
            } => {
                let was_terminated = process.is_terminated();
                self.process = None;
                return (has_read_request || was_terminated || !had_replied).then(|| match exit {
                    Exit::Code(exit_code) => Exit::Failed(format!(
                        "the worker exited with code {exit_code} and no reply"
                    )),
                    exit => exit,
                });
            }
        };
        process.get_group().terminate_job(Signal::KILL);
        Some(exit)
    }
}

impl Executor for WorkerExecutor {
    async fn execute_job(&mut self, job: &Job, observer: impl JobObserver) {
        let exit = self.send_request(job, &observer).await;
        observer.finish_attempt(exit.into());
    }

    async fn shut_down(self) {
        if let Some(process) = self.process {
            process.shut_down(&self.message_sink).await;
        }
        self.launcher.lock().await.shut_down().await;
    }
}
