//! Sends a job's output to a client, for `tail` and `call`.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Result, bail};

use crate::control::protocol::{OutputStream, Response, write_message};
use crate::event::{Exit, Outcome};
use crate::platform;
use crate::runner::{CallResult, OutputChunk};
use crate::util::json_bytes::JsonBytes;

/// How often a waiting thread checks whether its client has disconnected.
pub const CLIENT_POLL_INTERVAL: Duration = Duration::from_millis(200);

/// Keeps a response within `MAX_LINE_BYTES`, even if every byte needs a JSON escape.
const MAX_DATA_BYTES: usize = 256 << 10;

pub fn is_client_disconnected(client: &UnixStream) -> bool {
    platform::has_hung_up(client.as_fd())
}

pub fn send_output(client: &UnixStream, stream: OutputStream, bytes: &[u8]) -> io::Result<()> {
    bytes.chunks(MAX_DATA_BYTES).try_for_each(|chunk| {
        write_message(
            client,
            &Response::Output {
                stream,
                data: JsonBytes(chunk.to_vec()),
            },
        )
    })
}

/// Forwards `chunks` until the job finishes or the client disconnects.
pub fn forward_chunks(
    client: &UnixStream,
    chunks: &Receiver<OutputChunk>,
    is_job_unfinished: impl Fn() -> bool,
) -> io::Result<()> {
    loop {
        match chunks.recv_timeout(CLIENT_POLL_INTERVAL) {
            Ok(chunk) => {
                if let bytes @ 1.. = chunk.skipped_byte_count {
                    write_message(client, &Response::Skipped { bytes })?;
                }
                send_output(client, OutputStream::Stdout, &chunk.bytes)?;
            }
            Err(RecvTimeoutError::Timeout)
                if !is_client_disconnected(client) && is_job_unfinished() => {}
            Err(_) => return Ok(()),
        }
    }
}

/// Waits for the result of a call, and sends its output. Calls `cancel_job` if the client
/// disconnects first.
pub fn send_call_result(
    client: &UnixStream,
    results: &Receiver<CallResult>,
    cancel_job: impl FnOnce(),
) -> Result<Response> {
    let CallResult {
        output,
        outcome,
        exit,
    } = loop {
        match results.recv_timeout(CLIENT_POLL_INTERVAL) {
            Ok(result) => break result,
            Err(RecvTimeoutError::Disconnected) => bail!("the run stopped before the job finished"),
            Err(RecvTimeoutError::Timeout) if is_client_disconnected(client) => {
                cancel_job();
                bail!("the client disconnected");
            }
            Err(RecvTimeoutError::Timeout) => {}
        }
    };
    output
        .stderr
        .copy_chunks(|bytes| send_output(client, OutputStream::Stderr, bytes))?;
    output
        .stdout
        .copy_chunks(|bytes| send_output(client, OutputStream::Stdout, bytes))?;
    let (status, error) = match (outcome, &exit) {
        (Outcome::Succeeded, Exit::Code(exit_code))
        | (Outcome::Failed, Exit::Code(exit_code @ 1..)) => (*exit_code as u8, None),
        (Outcome::Failed, Exit::Signal(signal)) => {
            (signal.to_shell_code(), outcome.describe_failure(&exit))
        }
        _ => (1, outcome.describe_failure(&exit)),
    };
    Ok(Response::Exit { status, error })
}
