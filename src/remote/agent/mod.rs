//! The agent: reads the coordinator's messages on stdin, runs the jobs, and replies on stdout.
//!
//! The main thread serves only the connection, so no job can delay a heartbeat or a signal.

mod attempt;
mod attempt_table;
mod context;
mod job_runner;
mod job_source;
mod job_targets;
mod observer;
mod preflight;
mod scratch_directory;
mod server;
mod slot_contents;
mod slot_messages;
mod termination_signal;

use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use tokio::sync::mpsc;
use tokio::time::timeout;

use self::server::AgentServer;
use super::protocol::{AgentMessage, FrameReader, FrameWriter, HANDSHAKE_LINE, HEARTBEAT_TIMEOUT};
use crate::event::{FatalError, Stream};
use crate::platform;
use crate::process::{self, PipeReader, PipeWriter};
use crate::runtime_pool::RuntimePool;
use crate::util::escape::format_io_error;

/// Identifies the connection in the diagnostic log.
const PEER_NAME: &str = "coordinator";

/// Serves one coordinator. It must be called before any other thread starts.
pub fn run_agent() -> Result<()> {
    ensure!(
        !io::stdin().is_terminal(),
        "--agent is for another parun to start; use --ssh or --slurm"
    );
    let start_and_serve = || {
        let (abort_sender, abort_receiver) = mpsc::unbounded_channel();
        termination_signal::spawn_signal_thread(abort_sender.clone())?;
        let handshake = format!("{HANDSHAKE_LINE}\n");
        platform::write_all(io::stdout().as_fd(), handshake.as_bytes())?;
        let (_, runtime) = RuntimePool::new()?;
        runtime.run_until(serve_connection(abort_sender, abort_receiver))
    };
    start_and_serve()
        .map_err(|error| anyhow!("cannot serve as an agent: {}", format_io_error(&error)))
}

async fn serve_connection(
    abort_sender: mpsc::UnboundedSender<FatalError>,
    abort_receiver: mpsc::UnboundedReceiver<FatalError>,
) -> io::Result<()> {
    let stdin = PipeReader::new(io::stdin().as_fd().try_clone_to_owned()?)?;
    let stdout = PipeWriter::new(io::stdout().as_fd().try_clone_to_owned()?)?;
    let mut reader = FrameReader::new(PEER_NAME.into(), stdin, Vec::new());
    let writer = Arc::new(FrameWriter::new(PEER_NAME.into()));
    let write_task = tokio::task::spawn_local({
        let writer = writer.clone();
        async move { writer.run_write_loop(&stdout).await }
    });
    let server = AgentServer::new(writer.clone(), abort_sender);
    let forwarder_style = server.run_message_loop(&mut reader, abort_receiver).await;
    let late_pipes = match forwarder_style {
        Some(_) => process::collect_late_pipes().await,
        None => Vec::new(),
    };
    let mut late_streams = vec![Stream::Stdout, Stream::Stderr];
    late_streams
        .retain(|&stream| (late_pipes.iter()).any(|pipe| pipe.source.destination == Some(stream)));
    log::debug!("agent shutdown complete");
    writer.send_message(&AgentMessage::ShutdownComplete(late_streams));
    writer.close_after_flush();
    _ = timeout(HEARTBEAT_TIMEOUT, write_task).await;
    if let Some(style) = forwarder_style.filter(|_| !late_pipes.is_empty()) {
        // The coordinator closes stdin once it no longer interprets the output of its client.
        let mut stdin = reader.into_pipe();
        let end_of_stdin = async { while stdin.read_next_chunk(&mut Vec::new()).await > 0 {} };
        _ = timeout(HEARTBEAT_TIMEOUT, end_of_stdin).await;
        process::spawn_forwarders(late_pipes, style)?;
    }
    Ok(())
}
