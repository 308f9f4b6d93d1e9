//! `--events`: writes the events of a run as JSON Lines. `docs/formats.md` has the schema.

use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use bstr::ByteSlice;
use serde::Serialize;

use super::attempt_record::AttemptRecord;
use super::record_file::RecordFile;
use crate::event::{Exit, Outcome, Signal, Stream};
use crate::job::{Job, Slot};
use crate::platform::{self, Pid};
use crate::scheduler::JobCounts;
use crate::util::json_bytes::JsonBytes;

const SCHEMA_VERSION: u32 = 1;

/// The names of the variants and fields are the documented format.
#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum EventRecord<'a> {
    RunStarted {
        version: u32,
        time: f64,
        pid: Pid,
        total: Option<u64>,
    },
    JobStarted {
        job: u64,
        attempt: u32,
        time: f64,
        input: Vec<JsonBytes<&'a [u8]>>,
        command: JsonBytes<&'a [u8]>,
        slot: &'a str,
        host: Option<&'a str>,
        pid: Pid,
    },
    Output {
        job: u64,
        attempt: u32,
        stream: &'a str,
        line: JsonBytes<&'a [u8]>,
        newline: bool,
    },
    JobEnded {
        job: u64,
        attempt: u32,
        time: f64,
        input: Vec<JsonBytes<&'a [u8]>>,
        host: Option<&'a str>,
        outcome: &'a str,
        will_retry: bool,
        status: Option<i32>,
        signal: Option<i32>,
        error: Option<String>,
        wall: Option<f64>,
        cpu: Option<f64>,
        peak_memory: Option<u64>,
    },
    RunEnded {
        time: f64,
        status: Option<u8>,
        signal: Option<i32>,
        succeeded: u64,
        failed: u64,
        interrupted: u64,
        cancelled: u64,
        resumed: u64,
        up_to_date: u64,
        not_run: u64,
    },
}

fn get_unix_time() -> f64 {
    SystemTime::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_micros() as f64
        / 1e6
}

pub struct EventLog {
    file: RecordFile,
}

impl EventLog {
    /// Blocks until a reader exists if `path` is a FIFO.
    pub fn open_path(path: &Path) -> Result<EventLog> {
        let file = RecordFile::open_path(path, "write events to", false)?;
        Ok(EventLog { file })
    }

    fn write_records<'a>(&self, records: impl IntoIterator<Item = EventRecord<'a>>) -> Result<()> {
        let mut lines = Vec::with_capacity(512);
        for record in records {
            serde_json::to_writer(&mut lines, &record)?;
            lines.push(b'\n');
        }
        self.file.write_bytes(&lines)
    }

    pub fn write_run_started(&self, total: Option<u64>) -> Result<()> {
        self.write_records([EventRecord::RunStarted {
            version: SCHEMA_VERSION,
            time: get_unix_time(),
            pid: platform::get_own_pid(),
            total,
        }])
    }

    pub fn write_job_started(
        &self,
        job: &Job,
        command: &[u8],
        slot: &Slot,
        pid: Pid,
    ) -> Result<()> {
        self.write_records([EventRecord::JobStarted {
            job: job.visible_number.0,
            attempt: job.attempt,
            time: get_unix_time(),
            input: job.input.values.iter().map(JsonBytes).collect(),
            command: JsonBytes(command),
            slot: &slot.name,
            host: slot.host.as_deref(),
            pid,
        }])
    }

    pub fn write_output(&self, job: &Job, stream: Stream, lines: &[u8]) -> Result<()> {
        if lines.is_empty() {
            return Ok(());
        }
        self.write_records(
            lines
                .lines_with_terminator()
                .map(|line| EventRecord::Output {
                    job: job.visible_number.0,
                    attempt: job.attempt,
                    stream: if stream == Stream::Stdout {
                        "stdout"
                    } else {
                        "stderr"
                    },
                    line: JsonBytes(line.strip_suffix(b"\n").unwrap_or(line)),
                    newline: line.ends_with(b"\n"),
                }),
        )
    }

    pub fn write_job_ended(&self, record: &AttemptRecord) -> Result<()> {
        let (status, signal, error) = match &record.result.exit {
            Exit::Code(exit_code) => (Some(*exit_code), None, None),
            Exit::Signal(signal) => (None, Some(signal.0), None),
            other => (None, None, Some(other.to_string())),
        };
        self.write_records([EventRecord::JobEnded {
            job: record.job.visible_number.0,
            attempt: record.job.attempt,
            time: get_unix_time(),
            input: record.job.input.values.iter().map(JsonBytes).collect(),
            host: record.host,
            outcome: match record.outcome {
                Outcome::Succeeded => "succeeded",
                Outcome::Failed => "failed",
                Outcome::TimedOut => "timed_out",
                Outcome::Interrupted => "interrupted",
                Outcome::Cancelled => "cancelled",
                Outcome::Lost => "lost",
            },
            will_retry: record.retry_delay.is_some(),
            status,
            signal,
            error,
            wall: record.get_wall_time().map(|time| time.as_secs_f64()),
            cpu: record
                .result
                .usage
                .map(|usage| usage.cpu_time.as_secs_f64()),
            peak_memory: record
                .result
                .usage
                .and_then(|usage| usage.peak_memory_bytes),
        }])
    }

    /// `exit` is parun's exit code, or the signal that terminates it.
    pub fn write_run_ended(&self, counts: JobCounts, exit: Result<u8, Signal>) -> Result<()> {
        self.write_records([EventRecord::RunEnded {
            time: get_unix_time(),
            status: exit.ok(),
            signal: exit.err().map(|signal| signal.0),
            succeeded: counts.succeeded,
            failed: counts.failed,
            interrupted: counts.interrupted,
            cancelled: counts.cancelled,
            resumed: counts.resumed,
            up_to_date: counts.up_to_date,
            not_run: counts.count_remaining() + counts.declined,
        }])
    }
}
