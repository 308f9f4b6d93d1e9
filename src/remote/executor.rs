//! The executor for a remote host: sends a job to the agent, and forwards its events to the observer.

use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Instant;

use anyhow::{Result, ensure};
use tokio::sync::mpsc;

use super::connection::{Connection, InFlightJob, JobEventSender};
use super::file_transfer::{FetchedFiles, upload_files};
use super::job_handles::PendingJobHandle;
use super::protocol::{
    CoordinatorMessage, INITIAL_CREDIT_BYTES, JobAssignment, MAX_CHUNK_BYTES, MAX_FRAME_BYTES,
    Priority, RemoteAttemptId, RemoteJobEvent,
};
use super::tree_transfer::TreeReceiver;
use crate::config::JobStdin;
use crate::event::{AttemptResult, Exit, JobEvent, JobRequest};
use crate::exec::{Executor, JobObserver};
use crate::job::{Job, Slot};
use crate::util::cstring_list::CStringList;

/// The max flow control window of one job. The window starts at `INITIAL_CREDIT_BYTES`, which keeps
/// memory use low when the output of many short jobs is blocked.
const MAX_WINDOW_BYTES: usize = 2 << 20;

/// Has at most one job in flight on its host, either running or queued.
pub struct RemoteExecutor {
    connection: Arc<Connection>,
    event_sender: JobEventSender,
    event_receiver: mpsc::UnboundedReceiver<(RemoteJobEvent, Vec<u8>)>,
}

/// A `parun_lock` request that has not been granted.
struct PendingLock<'a> {
    request_id: u64,
    acquisition: Pin<Box<dyn Future<Output = ()> + 'a>>,
}

impl RemoteExecutor {
    pub fn new(connection: Arc<Connection>) -> RemoteExecutor {
        let (event_sender, event_receiver) = mpsc::unbounded_channel();
        RemoteExecutor {
            connection,
            event_sender,
            event_receiver,
        }
    }

    /// Sends `job` with its files and its block. Returns the paths to fetch, or `None` if the job
    /// was cancelled or the host accepts no more jobs.
    async fn send_job(&self, job: &Job, handle: &PendingJobHandle) -> Result<Option<CStringList>> {
        let (config, input) = (self.connection.get_config(), &*job.input);
        let input_bytes = input.estimate_memory_bytes();
        ensure!(
            input_bytes - input.block.len() < MAX_FRAME_BYTES / 2,
            "input is too long to send to a remote host"
        );
        let fetch_paths = config.transfer_plan.expand_fetch_paths(job)?;
        let targets = config.transfer_plan.select_targets(job)?;
        let needs_upload = config.transfer_plan.has_per_job_files()
            || config.agent_config.task.stdin == JobStdin::Block;
        let (_upload_guard, upload_result) = match needs_upload {
            true => (
                Some(self.connection.lock_uploads().await),
                Box::pin(self.upload_job_data(job, handle)).await,
            ),
            false => (None, Ok(())),
        };
        if upload_result.is_ok() && handle.should_send() {
            let assignment = JobAssignment {
                id: handle.get_attempt_id(),
                job_number: job.visible_number,
                attempt_number: job.attempt,
                resources: job.resources,
                node_concurrency: job.node_concurrency,
                custom_label: job.custom_label.clone(),
                values: input.values.clone(),
                named_values: input.named_values.clone(),
                has_dash_prefix: input.has_dash_prefix,
                fetch_paths: fetch_paths.clone(),
                targets,
            };
            let in_flight_job = InFlightJob {
                event_sender: self.event_sender.clone(),
                is_idle: false,
                send_time: Instant::now(),
                input_bytes,
            };
            if handle.send_assignment(assignment, in_flight_job) {
                return Ok(Some(fetch_paths));
            }
        }
        if needs_upload {
            let writer = self.connection.get_writer();
            writer.send_message(&CoordinatorMessage::DiscardUpload);
        }
        upload_result.map(|()| None)
    }

    async fn upload_job_data(&self, job: &Job, handle: &PendingJobHandle) -> Result<()> {
        let (config, writer) = (self.connection.get_config(), self.connection.get_writer());
        let paths = config.transfer_plan.expand_send_paths(job)?;
        upload_files(&paths, writer, || handle.should_send()).await?;
        for chunk in job.input.block.chunks(MAX_CHUNK_BYTES) {
            writer.wait_for_capacity().await;
            writer.send_frame(&CoordinatorMessage::BlockData, chunk, Priority::Coalesced);
        }
        Ok(())
    }

    /// Returns the next event of attempt `id`. While it waits, it grants each of `pending_locks`
    /// that is acquired.
    async fn receive_event(
        &mut self,
        id: RemoteAttemptId,
        pending_locks: &mut Vec<PendingLock<'_>>,
    ) -> (RemoteJobEvent, Vec<u8>) {
        let poll_event = std::future::poll_fn(|context| {
            pending_locks.retain_mut(|lock| {
                let is_acquired = lock.acquisition.as_mut().poll(context).is_ready();
                if is_acquired {
                    let message = CoordinatorMessage::GrantLock(id, lock.request_id);
                    self.connection.get_writer().send_message(&message);
                }
                !is_acquired
            });
            match self.event_receiver.poll_recv(context) {
                Poll::Ready(Some(event)) => Poll::Ready(event),
                _ => Poll::Pending,
            }
        });
        poll_event.await
    }

    /// Forwards the events of a sent job to `observer`, and returns its result. Returns `None`
    /// if the job has freed its slot and waits for its output; another call then continues.
    async fn forward_events(
        &mut self,
        handle: &PendingJobHandle,
        job: &Job,
        fetch_paths: &CStringList,
        window: &mut ReceiveWindow,
        observer: &impl JobObserver,
    ) -> Option<AttemptResult> {
        let id = handle.get_attempt_id();
        let mut fetched_files = FetchedFiles::new(fetch_paths);
        let mut tree_receiver = (job.targets.as_ref())
            .map_or_default(|targets| TreeReceiver::new(&targets.output_roots));
        let mut pending_locks = Vec::new();
        loop {
            let (event, payload) = self.receive_event(id, &mut pending_locks).await;
            match event {
                RemoteJobEvent::Started { slot_number, pid } => {
                    let task = &self.connection.get_config().agent_config.task;
                    let slot = &Slot {
                        host: Some(self.connection.get_host_name().clone()),
                        ..Slot::new(slot_number.max(1), &task.slot_names)
                    };
                    let job_handle = handle.create_running_handle();
                    let event = JobEvent::Started {
                        slot,
                        pid,
                        job_handle,
                    };
                    observer.handle_event(event).await;
                }
                RemoteJobEvent::Output(stream) => {
                    let event = JobEvent::Output(stream, &payload);
                    observer.handle_event(event).await;
                }
                RemoteJobEvent::Request(request_id, request @ JobRequest::Lock(_)) => {
                    pending_locks.push(PendingLock {
                        request_id,
                        acquisition: Box::pin(observer.handle_event(JobEvent::Request(request))),
                    });
                }
                RemoteJobEvent::Request(_, request) => {
                    observer.handle_event(JobEvent::Request(request)).await;
                }
                RemoteJobEvent::LockCancelled(request_id) => {
                    pending_locks.retain(|lock| lock.request_id != request_id);
                }
                RemoteJobEvent::OutputPending { is_success } => {
                    let job_handle = handle.create_running_handle();
                    observer
                        .handle_event(JobEvent::OutputPending {
                            job_handle,
                            is_success,
                        })
                        .await;
                    // A failure may halt the run, so it must be reported before another job is sent.
                    if is_success {
                        return None;
                    }
                }
                RemoteJobEvent::Exited => observer.handle_event(JobEvent::Exited).await,
                // `Connection::deliver_event` records it.
                RemoteJobEvent::Idle => {}
                RemoteJobEvent::FileHeader { mode } => fetched_files.start_next_file(mode),
                RemoteJobEvent::FileData => fetched_files.write_bytes(&payload),
                RemoteJobEvent::TreeEntry(kind) => tree_receiver.create_entry(kind, &payload),
                RemoteJobEvent::TreeData => tree_receiver.write_bytes(&payload),
                RemoteJobEvent::Finished(result, _) => {
                    if let Some(error) = tree_receiver.into_error() {
                        return Some(Exit::Failed(error.to_string()).into());
                    }
                    if !fetch_paths.is_empty() && observer.is_success_exit(&result.exit) {
                        observer.accept_files(fetched_files.into_transaction());
                    }
                    return Some(result);
                }
            }
            // Credit is granted only for bytes that the observer has consumed. A job with blocked
            // output therefore blocks only itself, and the connection is always read.
            if let Some(credit_bytes) = window.consume_bytes(payload.len()) {
                let message = CoordinatorMessage::AddCredit(id, credit_bytes);
                self.connection.get_writer().send_message(&message);
            }
        }
    }

    /// Moves the event channel to a task that finishes the attempt, and opens a new one.
    fn finish_in_background(
        &mut self,
        handle: Arc<PendingJobHandle>,
        job: Job,
        fetch_paths: CStringList,
        mut window: ReceiveWindow,
        observer: impl JobObserver,
    ) {
        let successor = RemoteExecutor::new(self.connection.clone());
        let mut executor = std::mem::replace(self, successor);
        tokio::task::spawn_local(async move {
            loop {
                let events =
                    executor.forward_events(&handle, &job, &fetch_paths, &mut window, &observer);
                if let Some(result) = events.await {
                    return observer.finish_attempt(result);
                }
            }
        });
    }
}

impl Executor for RemoteExecutor {
    async fn execute_job(&mut self, job: &Job, observer: impl JobObserver) {
        let handle = Arc::new(PendingJobHandle::new(self.connection.clone()));
        let event = JobEvent::Pending(handle.clone());
        observer.handle_event(event).await;
        let result = match self.send_job(job, &handle).await {
            Ok(Some(fetch_paths)) => {
                let mut window = ReceiveWindow::new();
                match self
                    .forward_events(&handle, job, &fetch_paths, &mut window, &observer)
                    .await
                {
                    Some(result) => result,
                    None => {
                        return self.finish_in_background(
                            handle,
                            job.clone(),
                            fetch_paths,
                            window,
                            observer,
                        );
                    }
                }
            }
            Ok(None) => Exit::NotStarted.into(),
            Err(error) => Exit::Failed(format!("{error:#}")).into(),
        };
        observer.finish_attempt(result);
    }

    /// The agent owns the slots, and shuts them down after `CoordinatorMessage::Shutdown`.
    async fn shut_down(self) {}
}

/// The flow control window of one job. It grows by the bytes consumed, up to `MAX_WINDOW_BYTES`.
struct ReceiveWindow {
    window_bytes: usize,
    uncredited_bytes: usize,
}

impl ReceiveWindow {
    fn new() -> ReceiveWindow {
        ReceiveWindow {
            window_bytes: INITIAL_CREDIT_BYTES,
            uncredited_bytes: 0,
        }
    }

    /// Returns the credit to grant, once enough bytes have been consumed to justify a message.
    fn consume_bytes(&mut self, byte_count: usize) -> Option<usize> {
        self.uncredited_bytes += byte_count;
        if self.uncredited_bytes < (self.window_bytes / 4).max(MAX_CHUNK_BYTES) {
            return None;
        }
        let consumed_bytes = std::mem::take(&mut self.uncredited_bytes);
        let growth_bytes = consumed_bytes.min(MAX_WINDOW_BYTES - self.window_bytes);
        self.window_bytes += growth_bytes;
        Some(consumed_bytes + growth_bytes)
    }
}
