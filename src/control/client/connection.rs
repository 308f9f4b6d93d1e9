//! Sends one request to a run, and reads its responses.

use std::io::{BufReader, ErrorKind};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};

use crate::config::ControlCommand;
use crate::control::protocol::{Request, Response, RunStatus, read_message, write_message};
use crate::control::socket_directory::SocketDirectory;
use crate::util::escape::format_io_error;
use crate::util::json_bytes::JsonBytes;

/// How long a client waits for the socket of a run that has just been started.
pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const CONNECT_RETRY_INTERVAL: Duration = Duration::from_millis(10);

/// A run that Ctrl-Z has stopped accepts connections, but does not answer.
const STATUS_TIMEOUT: Duration = Duration::from_secs(2);

pub struct RunClient<'a> {
    pub directory: &'a SocketDirectory,
    /// A name or a process ID.
    pub run: &'a str,
    pub connect_timeout: Duration,
}

pub struct ResponseReader {
    reader: BufReader<UnixStream>,
    run: String,
}

impl RunClient<'_> {
    pub fn send_command(&self, command: ControlCommand) -> Result<ResponseReader> {
        let socket = self.connect_with_retries()?;
        if command == ControlCommand::Status {
            socket.set_read_timeout(Some(STATUS_TIMEOUT))?;
        }
        let directory = std::env::current_dir().ok();
        let directory = directory.map(|path| JsonBytes(path.into_os_string().into_vec()));
        // If the run rejects the request early, its response explains the failed write.
        _ = write_message(&socket, &Request { command, directory });
        Ok(ResponseReader {
            reader: BufReader::new(socket),
            run: self.run.to_owned(),
        })
    }

    /// Sends a command that has one response, and waits at most `STATUS_TIMEOUT` for it.
    pub fn fetch_response(&self, command: ControlCommand) -> Result<Response> {
        let mut responses = self.send_command(command)?;
        (responses.reader.get_ref()).set_read_timeout(Some(STATUS_TIMEOUT))?;
        responses.read_response()
    }

    pub fn fetch_status(&self) -> Result<RunStatus> {
        match self.fetch_response(ControlCommand::Status)? {
            Response::Status(status) => Ok(status),
            _ => bail!("run {} sent an unexpected response to status", self.run),
        }
    }

    fn connect_with_retries(&self) -> Result<UnixStream> {
        let (run, start_time) = (self.run, Instant::now());
        loop {
            match self.directory.connect_to_run(run) {
                Ok(socket) => return Ok(socket),
                Err(error)
                    if !matches!(
                        error.kind(),
                        ErrorKind::NotFound | ErrorKind::ConnectionRefused
                    ) =>
                {
                    bail!("cannot connect to run {run}: {}", format_io_error(&error))
                }
                Err(_) if start_time.elapsed() >= self.connect_timeout => {
                    bail!("no run has the name or process ID {run}; parun --ctl lists the runs")
                }
                Err(_) => std::thread::sleep(CONNECT_RETRY_INTERVAL),
            }
        }
    }
}

impl ResponseReader {
    /// Converts `Response::Error` to an error.
    pub fn read_response(&mut self) -> Result<Response> {
        let run = &self.run;
        let response = read_message(&mut self.reader).map_err(|error| {
            match error.downcast_ref::<std::io::Error>() {
                Some(error) if error.kind() == ErrorKind::WouldBlock => {
                    anyhow!("run {run} does not respond; it may be suspended")
                }
                Some(error) => anyhow!("cannot read from run {run}: {}", format_io_error(error)),
                None => error.context(format!("invalid response from run {run}")),
            }
        })?;
        match response.with_context(|| format!("run {run} exited without a response"))? {
            Response::Error { message } => bail!(message),
            response => Ok(response),
        }
    }

    /// Returns a handle with which another thread can shut the connection down.
    pub fn clone_socket(&self) -> std::io::Result<UnixStream> {
        self.reader.get_ref().try_clone()
    }
}
