//! The protocol state of one attempt on an agent: its uploaded files, credit and lock requests.

use std::mem::{self, DropGuard};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, oneshot};

use crate::artifacts::FileTransaction;
use crate::event::{JobHandle, JobRequest};
use crate::job::{Input, Job, JobNumber};
use crate::remote::protocol::{
    AgentMessage, FrameWriter, INITIAL_CREDIT_BYTES, JobAssignment, MAX_CHUNK_BYTES, Priority,
    RemoteAttemptId, RemoteJobEvent,
};
use crate::util::cstring_list::CStringList;

/// The data that precedes a `RunJob` or `Start` message.
pub struct Upload {
    pub block: Vec<u8>,
    pub files: FileTransaction,
}

impl Default for Upload {
    fn default() -> Upload {
        Upload {
            block: Vec::new(),
            files: FileTransaction::new("store"),
        }
    }
}

/// Is shared by the attempt's slot and the message loop.
pub struct AgentAttempt {
    id: RemoteAttemptId,
    job: Job,
    fetch_paths: CStringList,
    receive_time: Instant,
    writer: Arc<FrameWriter>,
    /// One permit per payload byte that the attempt may send. An abort closes it.
    credit: Semaphore,
    state: Mutex<AttemptState>,
}

struct AttemptState {
    uploaded_files: FileTransaction,
    /// Set when the job starts.
    handle: Option<Arc<dyn JobHandle>>,
    last_request_id: u64,
    /// The request id and the waker of each lock request that has not been granted.
    lock_waiters: Vec<(u64, oneshot::Sender<()>)>,
}

impl AgentAttempt {
    pub fn new(
        assignment: JobAssignment,
        mut upload: Upload,
        writer: Arc<FrameWriter>,
    ) -> AgentAttempt {
        // A queued job must hold no file descriptor.
        upload.files.close_file();
        let input = Input {
            pipe: None,
            host: None,
            values: assignment.values,
            named_values: assignment.named_values,
            has_dash_prefix: assignment.has_dash_prefix,
            pattern_match: Default::default(),
            block: upload.block,
        };
        AgentAttempt {
            id: assignment.id,
            job: Job {
                is_known_read_only: false,
                number: assignment.job_number,
                visible_number: assignment.job_number,
                attempt: assignment.attempt_number,
                input: Arc::new(input),
                resources: assignment.resources,
                node_concurrency: assignment.node_concurrency,
                targets: assignment.targets,
                custom_label: assignment.custom_label,
            },
            fetch_paths: assignment.fetch_paths,
            receive_time: Instant::now(),
            writer,
            credit: Semaphore::new(INITIAL_CREDIT_BYTES),
            state: Mutex::new(AttemptState {
                uploaded_files: upload.files,
                handle: None,
                last_request_id: 0,
                lock_waiters: Vec::new(),
            }),
        }
    }

    pub fn get_id(&self) -> RemoteAttemptId {
        self.id
    }

    /// Returns the job with the number that the coordinator assigned to it, for the executor.
    pub fn get_job(&self) -> &Job {
        &self.job
    }

    /// Returns the job with the attempt id as its number, for the agent's scheduler.
    pub fn create_scheduler_job(&self) -> Job {
        Job {
            number: JobNumber(self.id),
            ..self.job.clone()
        }
    }

    pub fn get_fetch_paths(&self) -> &CStringList {
        &self.fetch_paths
    }

    /// Returns the files and directories of the job's targets that the coordinator needs.
    pub fn get_output_roots(&self) -> Option<&CStringList> {
        let roots = self
            .job
            .targets
            .as_ref()
            .map(|targets| &targets.output_roots);
        roots.filter(|roots| !roots.is_empty())
    }

    pub fn get_receive_time(&self) -> Instant {
        self.receive_time
    }

    pub fn take_uploaded_files(&self) -> FileTransaction {
        let empty_transaction = Upload::default().files;
        mem::replace(&mut self.state.lock().uploaded_files, empty_transaction)
    }

    pub fn record_start(&self, handle: Arc<dyn JobHandle>) {
        self.state.lock().handle = Some(handle);
    }

    /// Has no effect unless the job has started.
    pub fn replace_handle(&self, new_handle: Arc<dyn JobHandle>) {
        if let Some(handle) = &mut self.state.lock().handle {
            *handle = new_handle;
        }
    }

    pub fn has_started(&self) -> bool {
        self.state.lock().handle.is_some()
    }

    /// Discards further output and file data instead of waiting for credit.
    pub fn mark_aborted(&self) {
        self.credit.close();
    }

    pub fn is_aborted(&self) -> bool {
        self.credit.is_closed()
    }

    pub fn add_credit(&self, byte_count: usize) {
        self.credit.add_permits(byte_count);
    }

    /// Returns whether the job has completed, and only a lack of credit delays its `Finished` event.
    pub fn is_blocked_on_credit(&self) -> bool {
        self.credit.available_permits() < MAX_CHUNK_BYTES
            && (self.state.lock().handle.as_ref()).is_some_and(|handle| handle.is_idle())
    }

    pub fn grant_lock(&self, request_id: u64) {
        let waiters = &mut self.state.lock().lock_waiters;
        for (_, waker) in waiters.extract_if(.., |(id, _)| *id == request_id) {
            _ = waker.send(());
        }
    }

    pub fn send_event(&self, event: RemoteJobEvent, priority: Priority) {
        let message = AgentMessage::JobEvent(self.id, event);
        self.writer.send_frame(&message, &[], priority);
    }

    /// Waits for credit, and sends `event` with a `payload` of at most `MAX_CHUNK_BYTES`.
    pub async fn send_flow_controlled_event(&self, event: RemoteJobEvent, payload: &[u8]) {
        if let Ok(permits) = self.credit.acquire_many(payload.len() as u32).await {
            permits.forget();
            let message = AgentMessage::JobEvent(self.id, event);
            (self.writer).send_frame(&message, payload, Priority::Coalesced);
        }
    }

    /// Sends `request`. For a lock, it waits for the grant, and cancels the request if it is dropped.
    pub async fn send_request(&self, request: JobRequest) {
        let is_lock = matches!(request, JobRequest::Lock(_));
        let (waker, grant) = oneshot::channel();
        let request_id = {
            let state = &mut *self.state.lock();
            state.last_request_id += 1;
            (state.lock_waiters).extend(is_lock.then_some((state.last_request_id, waker)));
            state.last_request_id
        };
        let event = RemoteJobEvent::Request(request_id, request);
        self.send_event(event, Priority::Immediate);
        if is_lock {
            let cancellation = DropGuard::new(request_id, |id| {
                self.send_event(RemoteJobEvent::LockCancelled(id), Priority::Immediate);
            });
            _ = grant.await;
            DropGuard::dismiss(cancellation);
        }
    }
}
