//! The control protocol: one request line and its response lines, as JSON. `docs/formats.md` has the
//! schema; the names of the variants and fields here are that format.

use std::io::{BufRead, Write};

use anyhow::{Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::config::ControlCommand;
use crate::job::JobNumber;
use crate::platform::Pid;
use crate::util::json_bytes::JsonBytes;

/// Exceeds the hex encoding of the largest argv that Linux accepts by default.
pub const MAX_LINE_BYTES: u64 = 8 << 20;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    #[serde(flatten)]
    pub command: ControlCommand,
    /// The client's working directory, against which its relative paths are checked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub directory: Option<JsonBytes>,
}

/// Every variant except `Output` and `Skipped` is the last response of its connection.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Response {
    Output {
        stream: OutputStream,
        data: JsonBytes,
    },
    /// The client read too slowly, and missed this many bytes.
    Skipped {
        bytes: u64,
    },
    Status(RunStatus),
    Added {
        jobs: Vec<JobNumber>,
    },
    Exit {
        status: u8,
        error: Option<String>,
    },
    Ok,
    Error {
        message: String,
    },
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutputStream {
    Stdout,
    Stderr,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RunStatus {
    pub pid: Pid,
    pub name: Option<String>,
    /// The start of the run's command line, escaped for a terminal.
    pub command: String,
    /// In seconds.
    pub elapsed: f64,
    pub total: Option<u64>,
    pub finished: u64,
    pub succeeded: u64,
    pub failed: u64,
    pub cancelled: u64,
    pub running: u64,
    pub queued: u64,
    /// The sum over all nodes. `None` means no limit.
    pub slots: Option<usize>,
    /// The highest limit of one node, which `jobs` sets.
    pub slots_per_node: Option<usize>,
    pub paused: bool,
    /// Sorted by number.
    pub jobs: Vec<JobStatus>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobStatus {
    pub job: JobNumber,
    pub state: JobState,
    /// Escaped for a terminal.
    pub label: String,
    pub attempt: u32,
    /// In seconds.
    pub wall: Option<f64>,
    pub host: Option<String>,
    pub pid: Option<Pid>,
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    Queued,
    Running,
    Succeeded,
    Failed,
    Cancelled,
}

pub fn write_message(mut writer: impl Write, message: &impl Serialize) -> std::io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    writer.write_all(&line)
}

/// Returns `None` at the end of the stream.
pub fn read_message<T: DeserializeOwned>(reader: impl BufRead) -> Result<Option<T>> {
    let mut line = Vec::new();
    let byte_count = reader.take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? as u64;
    ensure!(
        byte_count < MAX_LINE_BYTES,
        "the line exceeds {MAX_LINE_BYTES} bytes"
    );
    Ok((byte_count > 0)
        .then(|| serde_json::from_slice(&line))
        .transpose()?)
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::any;

    use super::*;
    use crate::util::property_test::{check_property, generate_token_text};

    #[test]
    fn request_with_arbitrary_input_bytes_round_trips() {
        check_property(300, vec(vec(any::<u8>(), 0..20), 0..4), |inputs| {
            let inputs = inputs.into_iter().map(JsonBytes).collect();
            let request = Request {
                command: ControlCommand::Add { inputs },
                directory: None,
            };
            let mut line = Vec::new();
            write_message(&mut line, &request).unwrap();
            assert_eq!(read_message(&line[..]).unwrap(), Some(request));
        });
    }

    #[test]
    fn request_from_arbitrary_tokens_is_parsed_without_panic() {
        const TOKENS: &[u8] = b"{\"command\": { } [ ] , : \"add\" \"call\" \"tail\" \"jobs\" \
            \"inputs\": \"input\": \"job\": \"count\": {\"hex\": \"ff\" \"f\" 0 -1 1e99 \xff \n";
        check_property(2000, generate_token_text(TOKENS, 12), |line| {
            let request = read_message::<Request>(&line[..]);
            assert_eq!(matches!(request, Ok(None)), line.is_empty());
        });
    }
}
