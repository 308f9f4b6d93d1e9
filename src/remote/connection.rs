//! The state of the connection to one host that its session and its executors share: the frame
//! writer and the in-flight jobs.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::cluster_state::ClusterConfig;
use super::protocol::{CoordinatorMessage, FrameWriter, RemoteAttemptId, RemoteJobEvent};
use crate::event::Exit;

/// Carries the events of a job, each with its payload, to the job's executor.
pub type JobEventSender = mpsc::UnboundedSender<(RemoteJobEvent, Vec<u8>)>;

pub struct Connection {
    host_name: Arc<str>,
    config: Arc<ClusterConfig>,
    writer: FrameWriter,
    is_accepting_jobs: AtomicBool,
    upload_mutex: tokio::sync::Mutex<()>,
    /// `None` once the connection is closed.
    in_flight_jobs: Mutex<Option<HashMap<RemoteAttemptId, InFlightJob>>>,
    next_attempt_id: AtomicU64,
}

/// A job that has been sent and has not finished.
pub struct InFlightJob {
    pub event_sender: JobEventSender,
    /// The job has completed. Its executor may be blocked on output and not have seen that yet.
    pub is_idle: bool,
    pub send_time: Instant,
    pub input_bytes: usize,
}

impl Connection {
    pub fn new(host_name: Arc<str>, config: Arc<ClusterConfig>) -> Connection {
        Connection {
            writer: FrameWriter::new(host_name.clone()),
            host_name,
            config,
            is_accepting_jobs: AtomicBool::new(true),
            upload_mutex: tokio::sync::Mutex::default(),
            in_flight_jobs: Mutex::new(Some(HashMap::new())),
            next_attempt_id: AtomicU64::new(0),
        }
    }

    pub fn get_host_name(&self) -> &Arc<str> {
        &self.host_name
    }

    pub fn get_config(&self) -> &ClusterConfig {
        &self.config
    }

    pub fn get_writer(&self) -> &FrameWriter {
        &self.writer
    }

    pub fn is_accepting_jobs(&self) -> bool {
        self.is_accepting_jobs.load(Ordering::Acquire)
    }

    /// Makes executors return the jobs that they have not sent, as `Exit::NotStarted`.
    pub fn stop_accepting_jobs(&self) {
        self.is_accepting_jobs.store(false, Ordering::Release);
    }

    pub fn allocate_attempt_id(&self) -> RemoteAttemptId {
        self.next_attempt_id.fetch_add(1, Ordering::Relaxed)
    }

    /// Serializes uploads. A job holds the guard from its first upload frame until its `RunJob`.
    pub async fn lock_uploads(&self) -> tokio::sync::MutexGuard<'_, ()> {
        self.upload_mutex.lock().await
    }

    /// Returns false if the connection is closed. Otherwise, `job.event_sender` receives the job's
    /// events, the last of which is exactly one `Finished`.
    pub fn register_job(&self, id: RemoteAttemptId, job: InFlightJob) -> bool {
        let mut jobs = self.in_flight_jobs.lock();
        jobs.as_mut().map(|jobs| jobs.insert(id, job)).is_some()
    }

    pub fn count_in_flight_jobs(&self) -> usize {
        self.in_flight_jobs.lock().as_ref().map_or(0, HashMap::len)
    }

    /// Returns whether the attempt `id` has completed on the host, or is no longer in flight.
    pub fn is_job_idle(&self, id: RemoteAttemptId) -> bool {
        let jobs = self.in_flight_jobs.lock();
        let job = jobs.as_ref().and_then(|jobs| jobs.get(&id));
        job.is_none_or(|job| job.is_idle)
    }

    /// Forwards `event` to the executor of attempt `id`. On `Finished`, removes and returns the job.
    pub fn deliver_event(
        &self,
        id: RemoteAttemptId,
        event: RemoteJobEvent,
        payload: &[u8],
    ) -> Option<InFlightJob> {
        let is_finished = matches!(event, RemoteJobEvent::Finished(..));
        let mut jobs = self.in_flight_jobs.lock();
        let jobs = jobs.as_mut()?;
        let job = jobs.get_mut(&id)?;
        match event {
            RemoteJobEvent::Exited | RemoteJobEvent::Idle => job.is_idle = true,
            RemoteJobEvent::OutputPending { .. } => job.is_idle = false,
            _ => {}
        }
        // `Idle` repeats on every tick while the executor is blocked, and would fill the channel.
        if event != RemoteJobEvent::Idle {
            _ = job.event_sender.send((event, payload.to_vec()));
        }
        is_finished.then(|| jobs.remove(&id))?
    }

    /// Finishes every in-flight job with `Exit::Lost`. A job may have started even if its `Started`
    /// event was not received.
    pub fn close_connection(&self) {
        self.stop_accepting_jobs();
        self.writer.close_and_discard();
        let jobs = self.in_flight_jobs.lock().take().unwrap_or_default();
        for job in jobs.values() {
            let event = RemoteJobEvent::from_exit(Exit::Lost);
            _ = job.event_sender.send((event, Vec::new()));
        }
    }
}

/// Acknowledges the bytes of the output in a `SlotMessage` on drop, which allows the agent to send
/// more.
pub struct AckGuard {
    connection: Arc<Connection>,
    byte_count: usize,
}

impl AckGuard {
    pub fn new(connection: Arc<Connection>, byte_count: usize) -> AckGuard {
        AckGuard {
            connection,
            byte_count,
        }
    }
}

impl Drop for AckGuard {
    fn drop(&mut self) {
        let message = CoordinatorMessage::AckSlotOutput(self.byte_count);
        self.connection.writer.send_message(&message);
    }
}
