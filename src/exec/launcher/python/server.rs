//! A running fork server. Each job is a child of the server, and leads its own process group.

use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use super::channel::{ServerChannel, ServerMessage};
use crate::event::{AttemptResult, Exit, JobEvent, Stream};
use crate::exec::executor::JobObserver;
use crate::exec::spawn_error::{classify_open_error, classify_spawn_error};
use crate::job::Slot;
use crate::process::{Child, PipeWriter, Spawner, report_adopted_stop};
use crate::util::cstring_list::CStringList;

/// The server is killed when this is dropped.
pub struct ForkServer {
    process: Child,
    channel: ServerChannel,
    /// What the imports wrote, indexed by `Stream`. It is part of the output of each job.
    import_output: [Vec<u8>; 2],
    spawner: Spawner,
}

impl ForkServer {
    pub fn new(process: Child, channel: ServerChannel, import_output: [Vec<u8>; 2]) -> ForkServer {
        // A job would otherwise receive each signal twice, as a descendant of the server.
        process.get_group().exclude_from_broadcasts();
        ForkServer {
            process,
            channel,
            import_output,
            spawner: Spawner::default(),
        }
    }

    pub fn has_exited(&self) -> bool {
        self.process.get_group().has_leader_exited()
    }

    /// `request` holds the job's environment variables, an empty string, and its arguments. After
    /// an `Err`, the server is unusable.
    pub async fn run_job(
        &self,
        request: &CStringList,
        stdio: [OwnedFd; 3],
        slot: &Slot,
        grace_period: Duration,
        observer: &impl JobObserver,
    ) -> Result<AttemptResult, Exit> {
        let (child, request_pipe) = self.fork_job(stdio).await?;
        let pid = child.get_group().get_id();
        observer
            .handle_event(child.get_group().create_start_event(slot))
            .await;
        let streams = [Stream::Stdout, Stream::Stderr];
        for (stream, output) in streams.into_iter().zip(&self.import_output) {
            if !output.is_empty() {
                observer
                    .handle_event(JobEvent::Output(stream, output))
                    .await;
            }
        }
        // The write fails if a signal has already terminated the job.
        _ = request_pipe.write_all(request.as_bytes()).await;
        drop(request_pipe);

        loop {
            tokio::select! {
                biased;
                () = child.wait_for_exit() => break,
                message = self.channel.receive_message() => match message {
                    Some(ServerMessage::Stopped(signal)) => report_adopted_stop(pid, signal),
                    _ => return Err(create_server_failure()),
                },
            }
        }
        child.wait_and_reap(grace_period).await;
        self.channel.request_reap();
        loop {
            match self.channel.receive_message().await {
                Some(ServerMessage::Stopped(_)) => {}
                Some(ServerMessage::Exited(result)) => return Ok(result),
                _ => return Err(create_server_failure()),
            }
        }
    }

    /// Returns the job's process, which waits for the end of file on the returned pipe.
    async fn fork_job(&self, stdio: [OwnedFd; 3]) -> Result<(Child, PipeWriter), Exit> {
        let (request_pipe, read_end) = PipeWriter::create_pipe().map_err(classify_open_error)?;
        let [stdin, stdout, stderr] = &stdio;
        let descriptors = [stdin, stdout, stderr, &read_end].map(AsFd::as_fd);
        (self.channel.request_fork(descriptors)).map_err(|_| create_server_failure())?;
        let child = match self.channel.receive_message().await {
            Some(ServerMessage::Forked(pid)) => self.spawner.adopt_child(pid),
            Some(ServerMessage::ForkFailed(error)) => Err(error),
            _ => return Err(create_server_failure()),
        };
        let child = child.map_err(|error| classify_spawn_error("python", &error))?;
        Ok((child, request_pipe))
    }
}

fn create_server_failure() -> Exit {
    Exit::Failed("its --preload server exited".into())
}
