//! Starts a fork server, and waits until it has imported the libraries.

use std::future::pending;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;

use tempfile::TempDir;

use super::channel::{ServerChannel, ServerMessage};
use super::command::PythonCommand;
use super::server::ForkServer;
use crate::config::{JobStdin, Task};
use crate::event::{Exit, JobEvent, JobHandle, Signal, Stream};
use crate::exec::executor::JobObserver;
use crate::exec::launcher::direct::ResolvedCommand;
use crate::exec::spawn_error::{classify_open_error, classify_spawn_error};
use crate::exec::streams::OutputReaders;
use crate::platform::SpawnRequest;
use crate::process::{Child, ProcessContext, Spawner};
use crate::util::escape::{escape_for_terminal, format_io_error};

macro_rules! include_modules {
    ($($file_name:literal),*) => {
        &[$(($file_name, include_str!(concat!("text/", $file_name)))),*]
    };
}

/// The file name and the source code of each Python module.
const SERVER_MODULES: &[(&str, &str)] = include_modules!(
    "parun_bootstrap.py",
    "parun_finalization.py",
    "parun_generators.py",
    "parun_imports.py",
    "parun_safety.py",
    "parun_server.py",
    "sitecustomize.py"
);

pub enum StartupError {
    /// The reason why jobs must run normally.
    Unavailable(String),
    /// The result of the job that was waiting for the server.
    JobExit(Exit),
}

/// The server has the environment variables and the working directory of `job_command`.
pub async fn start_server(
    task: &Task,
    command: &PythonCommand,
    context: &ProcessContext,
    job_command: &ResolvedCommand<'_>,
    observer: &impl JobObserver,
) -> Result<ForkServer, StartupError> {
    let module_directory = write_server_modules().map_err(|error| {
        let cause = format_io_error(&error);
        StartupError::Unavailable(format!("cannot write to the temporary directory: {cause}"))
    })?;
    let (child, channel, mut readers) =
        spawn_server(task, command, context, job_command, &module_directory)
            .map_err(StartupError::JobExit)?;
    let group = child.get_group().clone();
    (observer.handle_event(JobEvent::Pending(group.clone()))).await;

    let mut import_output = [Vec::new(), Vec::new()];
    let mut read_output = |readers: &mut OutputReaders, stream| {
        (readers.get_reader(stream)).read_available_bytes(&mut import_output[stream as usize])
    };
    let mut import_timeout = std::pin::pin!(async {
        match task.preload.and_then(|preload| preload.import_timeout) {
            Some(timeout) => tokio::time::sleep(timeout).await,
            None => pending().await,
        }
    });
    let message = loop {
        tokio::select! {
            biased;
            message = channel.receive_message() => break message,
            () = &mut import_timeout => {
                break Some(ServerMessage::Unavailable("the imports exceed --timeout".into()));
            }
            stream = readers.wait_until_readable() => {
                read_output(&mut readers, stream);
            }
        }
    };
    group.notify_job_finished();
    let reason = match (group.get_termination_signal(), message) {
        (Some(signal), _) => {
            drop(channel);
            child.wait_and_reap(task.grace_period).await;
            return Err(StartupError::JobExit(Exit::Signal(signal)));
        }
        (None, Some(ServerMessage::Ready)) => {
            for stream in [Stream::Stdout, Stream::Stderr] {
                while read_output(&mut readers, stream) > 0 {}
            }
            return Ok(ForkServer::new(child, channel, import_output));
        }
        (None, Some(ServerMessage::Unavailable(reason))) => escape_for_terminal(reason).to_string(),
        (None, _) => "Python exited during its startup or an import".to_owned(),
    };
    group.terminate_job(Signal::KILL);
    child.wait_and_reap(task.grace_period).await;
    Err(StartupError::Unavailable(reason))
}

fn write_server_modules() -> io::Result<TempDir> {
    let directory = TempDir::with_prefix("parun-preload-")?;
    for (file_name, source_code) in SERVER_MODULES {
        std::fs::write(directory.path().join(file_name), source_code)?;
    }
    Ok(directory)
}

/// Connects the server to the same kinds of streams as a job, which determine Python's buffering.
fn spawn_server(
    task: &Task,
    command: &PythonCommand,
    context: &ProcessContext,
    job_command: &ResolvedCommand<'_>,
    module_directory: &TempDir,
) -> Result<(Child, ServerChannel, OutputReaders), Exit> {
    let (channel, server_socket) = ServerChannel::open_channel().map_err(classify_open_error)?;
    let (readers, write_ends) =
        OutputReaders::open_streams(task.capture).map_err(classify_open_error)?;
    let [stdout, stderr] = write_ends.each_ref().map(|fd| fd.as_ref().map(AsFd::as_fd));

    let mut args = command.interpreter_words.clone();
    let bootstrap_path = module_directory.path().join("parun_bootstrap.py");
    args.push(bootstrap_path.as_os_str().as_bytes());
    args.push(match task.stdin {
        JobStdin::Null => b"null",
        _ => b"pipe",
    });
    args.append(&command.target_words);
    let request = SpawnRequest {
        path: &command.executable_path,
        args: &args,
        env: &context.env,
        extra_env: &job_command.env,
        working_directory: (job_command.job_directory.as_deref())
            .or(context.working_directory.as_deref()),
        stdio: [Some(server_socket.as_fd()), stdout, stderr],
    };
    let child = Spawner::default().spawn_child(&request).map_err(|error| {
        classify_spawn_error(&escape_for_terminal(request.path.to_bytes()), &error)
    })?;
    Ok((child, channel, readers))
}
