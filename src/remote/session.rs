//! The life cycle of the connection to one host, from the login to the agent's shutdown.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::sleep;

use super::cluster_state::{ClusterControl, DesiredState};
use super::connection::Connection;
use super::file_transfer::upload_files;
use super::message_handler::MessageHandler;
use super::protocol::{AgentConfig, CoordinatorMessage, FrameReader};
use super::session_context::SessionContext;
use super::transport::{ConnectionSpec, HandshakeResult, TransportClient, perform_handshake};
use crate::config::Concurrency;
use crate::event::FatalError;

/// A login that takes longer is reported, and releases its permit to the next login.
const SLOW_LOGIN_THRESHOLD: Duration = Duration::from_secs(5);

/// Serves one host until the cluster shuts down. `login_permits` limits concurrent logins.
pub async fn run_session(
    spec: ConnectionSpec,
    context: &SessionContext,
    login_permits: &Semaphore,
    max_prefetch_count: usize,
) -> Result<(), FatalError> {
    let host_name = &spec.host_name;
    let Some((client, mut reader)) = connect_to_agent(&spec, context, login_permits).await? else {
        return Ok(());
    };
    log::debug!("{host_name}: handshake complete");

    let connection = Arc::new(Connection::new(host_name.clone(), context.config.clone()));
    let mut handler = MessageHandler::new(&connection, context, max_prefetch_count);
    let write_frames = async {
        let writer = connection.get_writer();
        writer.run_write_loop(client.get_stdin()).await;
        // After a write error, the read loop soon reaches the end of its stream.
        pending().await
    };
    let read_result = tokio::select! {
        result = handler.run_read_loop(&mut reader) => result,
        Err(error) = control_agent(&connection, &spec, &context.control) => Err(error),
        result = write_frames => result,
    };
    let status = handler.close_connection();
    log::debug!(
        "{host_name}: disconnected, was_ready={} is_shutdown_complete={}",
        status.was_ready,
        status.is_shutdown_complete
    );

    let transport_error = match read_result {
        _ if !status.late_streams.is_empty() => {
            client
                .transfer_late_streams(reader.into_pipe(), &status.late_streams)
                .await;
            None
        }
        _ if status.is_shutdown_complete => {
            client.reap_or_detach().await;
            None
        }
        Ok(()) => Some(FatalError::from_message(
            client.collect_failure_cause().await,
        )),
        Err(error) => {
            client.terminate_client().await;
            Some(FatalError::from_message(error))
        }
    };
    let Some(mut error) = status.abort_cause.or(transport_error) else {
        return Ok(());
    };
    let cause = &error.message;
    error.message = match (status.was_ready, context.config.retry_count) {
        (false, _) => format!("cannot use {host_name}: {cause}"),
        (true, 0) if context.config.each_host_names.is_none() => {
            format!(
                "connection to {host_name} lost: {cause}; --retries 1 moves lost jobs to another host"
            )
        }
        (true, _) => format!("connection to {host_name} lost: {cause}"),
    };
    Err(error)
}

/// Spawns the client and performs the handshake. Returns `None` if the cluster shuts down first.
async fn connect_to_agent(
    spec: &ConnectionSpec,
    context: &SessionContext,
    login_permits: &Semaphore,
) -> Result<Option<(TransportClient, FrameReader)>, FatalError> {
    let (host_name, control) = (&spec.host_name, &context.control);
    let create_error = |verb: &str, cause: String| {
        FatalError::from_message(format!("cannot {verb} {host_name}: {cause}"))
    };
    let login_permit = tokio::select! {
        biased;
        () = control.wait_for_shutdown() => return Ok(None),
        permit = login_permits.acquire() => permit.ok(),
    };
    log::debug!("{host_name}: connecting");
    let (client, stdout) = TransportClient::spawn_client(spec)
        .map_err(|error| create_error("connect to", error.to_string()))?;
    let handshake_result = tokio::select! {
        result = perform_handshake(&client, stdout, spec) => result,
        never = report_slow_login(&client, host_name, context, login_permit) => never,
        () = control.wait_for_shutdown() => Ok(HandshakeResult::Unreachable),
    };
    match handshake_result.map_err(|error| create_error("use", error.to_string()))? {
        HandshakeResult::Connected(reader) => Ok(Some((client, reader))),
        _ if control.is_shutting_down() => {
            log::debug!("{host_name}: login cancelled");
            client.terminate_client().await;
            Ok(None)
        }
        HandshakeResult::Unreachable => {
            let cause = client.collect_failure_cause().await;
            let (cause, command) = (cause.trim_end_matches('.'), &spec.diagnostic_command);
            Err(create_error(
                "connect to",
                format!("{cause}; to diagnose, run: {command}"),
            ))
        }
        HandshakeResult::BootstrapFailed => {
            Err(create_error("use", client.collect_failure_cause().await))
        }
    }
}

/// Releases `login_permit` and sends a warning after `SLOW_LOGIN_THRESHOLD`.
async fn report_slow_login(
    client: &TransportClient,
    host_name: &str,
    context: &SessionContext,
    login_permit: Option<SemaphorePermit<'_>>,
) -> ! {
    sleep(SLOW_LOGIN_THRESHOLD).await;
    drop(login_permit);
    context.send_warning(match client.format_stderr_tail() {
        Some(stderr_text) => format!("still waiting for {host_name}: {stderr_text}"),
        None => format!("still waiting for {host_name}"),
    });
    pending().await
}

/// Configures and starts the agent, and forwards each change of the `DesiredState` to it.
async fn control_agent(
    connection: &Connection,
    spec: &ConnectionSpec,
    control: &ClusterControl,
) -> Result<()> {
    let (config, writer) = (connection.get_config(), connection.get_writer());
    let default_concurrency = config.agent_config.concurrency;
    writer.send_message(&CoordinatorMessage::Configure(Box::new(AgentConfig {
        concurrency: (spec.slot_count).map_or(default_concurrency, Concurrency::Exactly),
        allocated_cpu_count: spec.allocated_cpu_count,
        ..config.agent_config.clone()
    })));
    let start_agent = async {
        let common_paths = config.transfer_plan.get_common_paths();
        upload_files(common_paths, writer, || !control.is_shutting_down()).await?;
        if !control.is_shutting_down() {
            writer.send_message(&CoordinatorMessage::Start);
        }
        Ok(())
    };
    let forward_changes = async {
        forward_state_changes(connection, control).await;
        Ok(())
    };
    tokio::try_join!(start_agent, forward_changes).map(drop)
}

async fn forward_state_changes(connection: &Connection, control: &ClusterControl) {
    let writer = connection.get_writer();
    let (mut receiver, mut sent_state) = (control.subscribe_to_state(), DesiredState::default());
    while let Ok(state) =
        (receiver.wait_for(|state| *state != sent_state).await).map(|state| *state)
    {
        if state.slot_count_override != sent_state.slot_count_override {
            writer.send_message(&CoordinatorMessage::SetSlotCount(
                state.slot_count_override.1,
            ));
            sent_state.slot_count_delta = 0;
        }
        let delta = state.slot_count_delta - sent_state.slot_count_delta;
        if delta != 0 {
            writer.send_message(&CoordinatorMessage::AdjustSlotCount(delta));
        }
        if state.is_paused != sent_state.is_paused {
            writer.send_message(match state.is_paused {
                true => &CoordinatorMessage::Pause,
                false => &CoordinatorMessage::Resume,
            });
        }
        if state.is_shutting_down != sent_state.is_shutting_down {
            log::debug!("{}: requesting shutdown", connection.get_host_name());
            connection.stop_accepting_jobs();
            writer.send_message(&CoordinatorMessage::Shutdown);
        }
        sent_state = state;
    }
}
