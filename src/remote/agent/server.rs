//! The agent's message loop: handles the coordinator's messages, the heartbeat timeout and aborts.

use std::future::pending;
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};

use super::attempt::Upload;
use super::job_runner::JobRunner;
use super::scratch_directory::ScratchDirectory;
use super::{preflight, termination_signal};
use crate::config::ForwarderStyle;
use crate::event::FatalError;
use crate::process::{self, SuspendedGroups};
use crate::remote::protocol::{
    AgentConfig, AgentMessage, CoordinatorMessage, FrameReader, FrameWriter, HEARTBEAT_TIMEOUT,
    ReadEvent,
};
use crate::util::clock::{self, StoppedClock};

/// Replaces `HEARTBEAT_TIMEOUT` until `Configure` arrives. Before that, the coordinator can be
/// suspended without sending `Pause`.
const CONFIGURE_TIMEOUT: Duration = Duration::from_hours(1);

/// The max time for `--teardown` after an abort, in addition to the grace period.
const TEARDOWN_TIMEOUT: Duration = Duration::from_mins(1);

pub struct AgentServer {
    writer: Arc<FrameWriter>,
    abort_sender: mpsc::UnboundedSender<FatalError>,
    /// Set by `Configure`.
    config: Option<AgentConfig>,
    scratch_directory: Option<ScratchDirectory>,
    upload: Upload,
    /// Set by `Start`.
    job_runner: Option<JobRunner>,
    /// The sum of the `AdjustSlotCount` messages before `Start`.
    initial_slot_delta: isize,
    /// Set between `Pause` and `Resume`. The clock stops too, so no grace period expires.
    suspension: Option<(SuspendedGroups, StoppedClock)>,
    is_shutting_down: bool,
    abort_time: Option<Instant>,
}

impl AgentServer {
    pub fn new(
        writer: Arc<FrameWriter>,
        abort_sender: mpsc::UnboundedSender<FatalError>,
    ) -> AgentServer {
        AgentServer {
            writer,
            abort_sender,
            config: None,
            scratch_directory: None,
            upload: Upload::default(),
            job_runner: None,
            initial_slot_delta: 0,
            suspension: None,
            is_shutting_down: false,
            abort_time: None,
        }
    }

    /// Returns when every slot has exited after `Shutdown` or an abort, or when the timeout of an
    /// abort expires. The result is the style for forwarders, unless none may start.
    pub async fn run_message_loop(
        mut self,
        reader: &mut FrameReader,
        mut abort_receiver: mpsc::UnboundedReceiver<FatalError>,
    ) -> Option<ForwarderStyle> {
        let mut is_connected = true;
        loop {
            tokio::select! {
                event = reader.wait_for_event(), if is_connected => {
                    is_connected = self.handle_read_event(event, reader);
                    if !is_connected {
                        self.handle_disconnect();
                    }
                }
                Some(cause) = abort_receiver.recv() => self.abort_agent(cause),
                () = self.wait_for_shutdown() => break,
                () = self.wait_for_abort_timeout() => return None,
            }
        }
        // The loss of the jobs that a signal has terminated can finish the run before the abort
        // request for that signal arrives.
        if let Some(cause) = termination_signal::check_pending_signals() {
            self.abort_agent(cause);
        }
        // No further acknowledgement is read, and the late readers still send their last output.
        self.job_runner.as_ref()?.disable_flow_control();
        self.config?.forwarder_style
    }

    /// Waits until no job can arrive and every slot has exited. It is cancel safe.
    async fn wait_for_shutdown(&self) {
        match &self.job_runner {
            _ if !self.is_shutting_down => pending().await,
            Some(job_runner) => job_runner.wait_until_finished().await,
            None => {}
        }
    }

    async fn wait_for_abort_timeout(&self) {
        let (Some(abort_time), Some(config)) = (self.abort_time, &self.config) else {
            return pending().await;
        };
        let shutdown_timeout = config.task.grace_period.saturating_add(TEARDOWN_TIMEOUT);
        sleep(shutdown_timeout.saturating_sub(abort_time.elapsed())).await;
    }

    /// Returns false if the connection is lost.
    fn handle_read_event(&mut self, event: ReadEvent, reader: &mut FrameReader) -> bool {
        match event {
            ReadEvent::DataReceived => reader
                .dispatch_messages(|message, payload| self.handle_message(message, payload))
                .is_ok(),
            ReadEvent::Tick { idle_time } => {
                if let Some(job_runner) = &self.job_runner {
                    job_runner.report_idle_jobs();
                }
                let idle_timeout = match self.config {
                    Some(_) => HEARTBEAT_TIMEOUT,
                    None => CONFIGURE_TIMEOUT,
                };
                self.suspension.is_some() || idle_time <= idle_timeout
            }
            ReadEvent::EndOfStream => false,
        }
    }

    fn handle_disconnect(&mut self) {
        let cause = "agent lost its connection to the coordinator";
        self.abort_agent(FatalError::from_message(cause));
        self.writer.close_and_discard();
        if let Some(job_runner) = &self.job_runner {
            job_runner.disable_flow_control();
        }
    }

    fn handle_message(&mut self, message: CoordinatorMessage, payload: &[u8]) {
        match (message, &self.job_runner) {
            (CoordinatorMessage::Configure(config), _) => {
                self.run_or_abort(|server| server.apply_config(*config));
            }
            (CoordinatorMessage::Start, _) => self.run_or_abort(AgentServer::start_job_runner),
            // `files` records an error, and reports it on commit.
            (CoordinatorMessage::FileHeader { path, mode }, _) => {
                if let Some(directory) = &self.scratch_directory {
                    let staging_directory = Some(directory.get_path());
                    _ = (self.upload.files).begin_file(path.into(), mode, staging_directory);
                }
            }
            (CoordinatorMessage::FileData, _) => _ = self.upload.files.write_bytes(payload),
            (CoordinatorMessage::BlockData, _) => self.upload.block.extend_from_slice(payload),
            (CoordinatorMessage::DiscardUpload, _) => self.upload = Upload::default(),
            (CoordinatorMessage::Pause, _) => {
                if self.suspension.is_none() && self.abort_time.is_none() {
                    self.suspension = Some((process::suspend_all_groups(), clock::stop_clock()));
                }
                self.writer.send_message(&AgentMessage::Paused);
            }
            (CoordinatorMessage::Resume, _) => {
                self.suspension = None;
                self.writer.send_message(&AgentMessage::Resumed);
            }
            (CoordinatorMessage::Shutdown, _) => self.begin_shutdown(),
            (CoordinatorMessage::SetSlotCount(slot_count), None) => {
                self.initial_slot_delta = 0;
                if let Some(config) = &mut self.config {
                    config.concurrency = crate::config::Concurrency::Exactly(slot_count);
                }
            }
            (CoordinatorMessage::AdjustSlotCount(delta), None) => self.initial_slot_delta += delta,
            (CoordinatorMessage::RunJob(assignment), Some(job_runner)) => {
                job_runner.submit_job(assignment, mem::take(&mut self.upload));
            }
            (message, Some(job_runner)) => job_runner.handle_control_message(message),
            (_, None) => {}
        }
    }

    /// Runs `operation` unless the agent has aborted, and aborts it if `operation` fails.
    fn run_or_abort(&mut self, operation: impl FnOnce(&mut AgentServer) -> Result<()>) {
        if self.abort_time.is_none()
            && let Err(error) = operation(self)
        {
            self.abort_agent(error.downcast().unwrap_or_else(FatalError::from_message));
        }
    }

    fn apply_config(&mut self, mut config: AgentConfig) -> Result<()> {
        self.scratch_directory = preflight::enter_working_directory(&mut config)?;
        preflight::initialize_environment(&config)?;
        self.config = Some(config);
        Ok(())
    }

    fn start_job_runner(&mut self) -> Result<()> {
        let config = (self.config.as_ref()).context("protocol error: Start precedes Configure")?;
        let common_files = mem::take(&mut self.upload).files;
        let scratch_layout = (self.scratch_directory.as_ref())
            .map(|directory| directory.store_common_files(common_files))
            .transpose()?;
        self.job_runner = Some(JobRunner::start_runner(
            config,
            self.initial_slot_delta,
            scratch_layout,
            self.writer.clone(),
            self.abort_sender.clone(),
        )?);
        Ok(())
    }

    fn begin_shutdown(&mut self) {
        self.is_shutting_down = true;
        if let Some(job_runner) = &self.job_runner {
            job_runner.stop_accepting_jobs();
        }
    }

    /// Reports `cause`, terminates the jobs and shuts down. Only the first call has an effect.
    fn abort_agent(&mut self, cause: FatalError) {
        if self.abort_time.is_some() {
            return;
        }
        log::debug!("agent aborting");
        self.abort_time = Some(Instant::now());
        self.writer.send_message(&AgentMessage::Aborted(cause));
        self.begin_shutdown();
        if let Some(job_runner) = &self.job_runner {
            job_runner.abort_jobs();
        }
        self.suspension = None;
    }
}
