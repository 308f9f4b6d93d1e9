//! The ssh or srun process that carries one connection.

use std::time::Duration;

use anyhow::Result;
use tokio::time::timeout;

use super::connection_spec::ConnectionSpec;
use super::subprocess::{StderrTail, spawn_subprocess};
use crate::event::{Exit, JobHandle, LateSource, Signal, Stream};
use crate::process::{Child, PipeReader, PipeWriter, register_late_pipe};

/// The max wait for the client to exit, after its stdin is closed and again after SIGTERM.
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);

pub struct TransportClient {
    child: Child,
    stdin: PipeWriter,
    stderr_tail: StderrTail,
}

impl TransportClient {
    /// Returns the client and its stdout.
    pub fn spawn_client(spec: &ConnectionSpec) -> Result<(TransportClient, PipeReader)> {
        let subprocess = spawn_subprocess(&spec.client_command, &spec.client_env)?;
        let client = TransportClient {
            child: subprocess.process,
            stdin: subprocess.stdin,
            stderr_tail: subprocess.stderr_tail,
        };
        Ok((client, subprocess.stdout))
    }

    pub fn get_stdin(&self) -> &PipeWriter {
        &self.stdin
    }

    pub fn format_stderr_tail(&self) -> Option<String> {
        self.stderr_tail.format_last_lines()
    }

    /// Returns the terminal to parun, if the client took it for a password prompt.
    pub fn release_terminal(&self) {
        self.child.get_group().notify_job_finished();
    }

    /// Reaps a client whose agent has shut down. A client that keeps running is detached: it carries
    /// the sessions of other programs, as the master of a multiplexed ssh connection does.
    pub async fn reap_or_detach(self) {
        drop(self.stdin);
        match has_exited_within_timeout(&self.child).await {
            true => _ = self.child.wait_and_reap(Duration::ZERO).await,
            false => self.child.detach_from_parent(),
        }
    }

    /// Detaches a client whose agent has shut down, and registers its `late_streams` as late pipes.
    pub async fn transfer_late_streams(self, stdout: PipeReader, late_streams: &[Stream]) {
        let stderr = self.stderr_tail.into_pipe().await;
        for (stream, pipe) in [(Stream::Stdout, stdout), (Stream::Stderr, stderr)] {
            let mut source = LateSource::from_remote_stream(stream);
            source
                .destination
                .take_if(|stream| !late_streams.contains(stream));
            register_late_pipe(pipe, source);
        }
        self.child.detach_from_parent();
    }

    /// Terminates the client without waiting for it to exit by itself.
    pub async fn terminate_client(self) {
        drop(self.stdin);
        terminate_child(&self.child).await;
        self.child.wait_and_reap(Duration::ZERO).await;
    }

    /// Reaps a client whose stdout has closed, and returns the cause of the disconnection. The
    /// client is terminated if it does not exit within `EXIT_TIMEOUT`.
    pub async fn collect_failure_cause(mut self) -> String {
        drop(self.stdin);
        if !has_exited_within_timeout(&self.child).await {
            terminate_child(&self.child).await;
        }
        let exit = self.child.wait_and_reap(Duration::ZERO).await.exit;
        match (self.stderr_tail.drain_and_format().await, exit) {
            (Some(stderr_text), _) => stderr_text,
            (None, Exit::Code(0)) => "the connection closed".into(),
            (None, exit) => format!("the connection closed ({exit})"),
        }
    }
}

async fn has_exited_within_timeout(child: &Child) -> bool {
    timeout(EXIT_TIMEOUT, child.wait_for_exit()).await.is_ok()
}

/// Sends SIGTERM before SIGKILL, which allows srun to cancel its job step.
async fn terminate_child(child: &Child) {
    child.get_group().terminate_job(Signal::TERM);
    if !has_exited_within_timeout(child).await {
        child.get_group().terminate_job(Signal::KILL);
    }
}
