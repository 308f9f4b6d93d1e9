//! Handles an agent's messages on the coordinator, and keeps the host's capacity up to date.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};

use super::cluster_state::UnpausedAgentGuard;
use super::connection::{AckGuard, Connection};
use super::node::RemoteNode;
use super::prefetch::PrefetchEstimator;
use super::protocol::{
    AgentMessage, CoordinatorMessage, FrameReader, HEARTBEAT_TIMEOUT, ReadEvent, RemoteAttemptId,
    RemoteJobEvent,
};
use super::session_context::{ClusterEvent, SessionContext};
use crate::event::{Exit, FatalError, SlotMessage, Stream};
use crate::job::Resources;

const HOST_TIMEOUT_MARGIN: Duration = Duration::from_secs(5);

/// Returns the time without a heartbeat after which a host counts as lost. It exceeds
/// `HEARTBEAT_TIMEOUT + grace_period`, so the agent kills its jobs before they are retried elsewhere.
fn compute_host_timeout(grace_period: Duration) -> Duration {
    grace_period.saturating_add(HEARTBEAT_TIMEOUT + HOST_TIMEOUT_MARGIN)
}

pub struct MessageHandler<'a> {
    connection: &'a Arc<Connection>,
    context: &'a SessionContext,
    prefetch_estimator: PrefetchEstimator,
    resources: Option<Resources>,
    /// `None` until the agent reports its slot count.
    node: Option<RemoteNode>,
    /// `None` while the agent is paused.
    unpaused_guard: Option<UnpausedAgentGuard<'a>>,
    status: DisconnectStatus,
}

/// The state of an agent when its connection closed.
#[derive(Default)]
pub struct DisconnectStatus {
    /// The agent had reported its slot count.
    pub was_ready: bool,
    pub abort_cause: Option<FatalError>,
    pub is_shutdown_complete: bool,
    /// The streams of the client that carry late output after the shutdown.
    pub late_streams: Vec<Stream>,
}

impl<'a> MessageHandler<'a> {
    pub fn new(
        connection: &'a Arc<Connection>,
        context: &'a SessionContext,
        max_prefetch_count: usize,
    ) -> MessageHandler<'a> {
        MessageHandler {
            connection,
            context,
            prefetch_estimator: PrefetchEstimator::new(max_prefetch_count),
            resources: None,
            node: None,
            unpaused_guard: Some(context.control.register_unpaused_agent()),
            status: DisconnectStatus::default(),
        }
    }

    /// Removes the host and its slots from the run.
    pub fn close_connection(mut self) -> DisconnectStatus {
        self.status.was_ready = self.node.is_some();
        // The node closes first, so that the retries of its lost jobs go to other nodes.
        self.close_node();
        self.connection.close_connection();
        self.status
    }

    /// Handles messages until `ShutdownComplete` or the end of the stream. Fails on an invalid frame
    /// or a heartbeat timeout.
    pub async fn run_read_loop(&mut self, reader: &mut FrameReader) -> Result<()> {
        let host_timeout = compute_host_timeout(self.context.config.agent_config.task.grace_period);
        loop {
            reader.dispatch_messages(|message, payload| self.handle_message(message, payload))?;
            if self.status.is_shutdown_complete {
                return Ok(());
            }
            self.update_prefetch_count();
            match reader.wait_for_event().await {
                ReadEvent::DataReceived => {}
                ReadEvent::Tick { idle_time } if idle_time > host_timeout => bail!(
                    "heartbeat timeout: no data received for {} s",
                    host_timeout.as_secs()
                ),
                ReadEvent::Tick { .. } => self.drain_queue_if_stalled(),
                ReadEvent::EndOfStream => return Ok(()),
            }
        }
    }

    fn drain_queue_if_stalled(&mut self) {
        if self.prefetch_estimator.tick_and_detect_stall()
            && let Some(node) = &self.node
            && self.connection.count_in_flight_jobs() > node.get_slot_count()
        {
            self.update_prefetch_count();
            let writer = self.connection.get_writer();
            writer.send_message(&CoordinatorMessage::DrainQueue);
        }
    }

    fn handle_message(&mut self, message: AgentMessage, payload: &[u8]) {
        let host_name = self.connection.get_host_name();
        match message {
            AgentMessage::Resources(resources) => self.resources = Some(resources),
            AgentMessage::SlotCount(slot_count) => {
                log::debug!("{host_name}: slot count is {slot_count}");
                let (connection, context) = (self.connection, self.context);
                let add_node = || {
                    RemoteNode::add_to_dispatcher(connection, context, slot_count, self.resources)
                };
                let node = self.node.get_or_insert_with(add_node);
                let prefetch_count = self.prefetch_estimator.get_prefetch_count(slot_count);
                node.set_capacity(slot_count, prefetch_count);
            }
            AgentMessage::JobEvent(id, event) => self.handle_job_event(id, event, payload),
            AgentMessage::SlotMessage(message) => self.forward_slot_message(message),
            AgentMessage::Paused => self.unpaused_guard = None,
            AgentMessage::Resumed => {
                self.unpaused_guard = Some(self.context.control.register_unpaused_agent());
            }
            AgentMessage::Aborted(cause) => {
                log::debug!("{host_name}: agent aborted");
                self.close_node();
                self.status.abort_cause = Some(cause);
            }
            AgentMessage::ShutdownComplete(late_streams) => {
                self.status.is_shutdown_complete = true;
                self.status.late_streams = late_streams;
            }
        }
    }

    fn handle_job_event(&mut self, id: RemoteAttemptId, mut event: RemoteJobEvent, payload: &[u8]) {
        let mut measured_timings = None;
        if let RemoteJobEvent::Finished(result, timings) = &mut event {
            measured_timings = (result.exit != Exit::NotStarted).then_some(*timings);
            if let Exit::Fatal(error) = &mut result.exit {
                self.prepend_host_name(&mut error.message);
            }
        }
        let finished_job = self.connection.deliver_event(id, event, payload);
        if let Some((job, timings)) = finished_job.zip(measured_timings) {
            let time_on_host = timings.queue_time.saturating_add(timings.run_time);
            let round_trip_time = job.send_time.elapsed().saturating_sub(time_on_host);
            let estimator = &mut self.prefetch_estimator;
            estimator.record_sample(round_trip_time, timings.run_time, job.input_bytes);
        }
    }

    fn forward_slot_message(&self, mut message: SlotMessage) {
        match &mut message {
            SlotMessage::Output { source: text, .. }
            | SlotMessage::Warning(text)
            | SlotMessage::Error(FatalError { message: text, .. }) => self.prepend_host_name(text),
            SlotMessage::WorkerMisaligned { host, .. } => {
                *host = Some(self.connection.get_host_name().clone())
            }
            SlotMessage::LateOutput(..) => {}
        }
        let output_length = message.get_output_length();
        let ack_guard = output_length.map(|length| AckGuard::new(self.connection.clone(), length));
        (self.context).send_event(ClusterEvent::SlotMessage(message, ack_guard));
    }

    fn prepend_host_name(&self, text: &mut String) {
        *text = format!("{}: {text}", self.connection.get_host_name());
    }

    fn update_prefetch_count(&mut self) {
        if let Some(node) = &mut self.node {
            let slot_count = node.get_slot_count();
            let prefetch_count = self.prefetch_estimator.get_prefetch_count(slot_count);
            node.set_capacity(slot_count, prefetch_count);
        }
    }

    fn close_node(&self) {
        if let Some(node) = &self.node {
            node.close_node();
        }
        self.connection.stop_accepting_jobs();
    }
}
