//! `--joblog`: a tab-separated table with a row for each attempt. `docs/formats.md` has the columns.

use std::io::Write;
use std::time::SystemTime;

use anyhow::Result;

use super::attempt_record::AttemptRecord;
use super::record_file::RecordFile;
use crate::config::{Command, JobLogConfig, LOCAL_HOST_NAME, Task};
use crate::event::{Exit, Outcome};
use crate::job::{Job, Slot};
use crate::template::{quote_control_bytes, write_command_line};
use crate::util::clock;
use crate::util::last_byte::read_last_byte;
use crate::util::shell_quote::{enclose_in_single_quotes, quote_for_sh};

const GNU_COLUMNS: &str =
    "Seq\tHost\tStarttime\tJobRuntime\tSend\tReceive\tExitval\tSignal\tCommand";
const EXTRA_COLUMNS: &str = "\tInput\tCpuTime\tPeakMemory";

pub struct JobLog {
    file: RecordFile,
    task: &'static Task,
    has_extra_columns: bool,
    has_only_results: bool,
}

impl JobLog {
    /// Writes the header, unless rows are appended to a file that has content.
    pub fn open_log(config: &JobLogConfig, task: &'static Task) -> Result<JobLog> {
        let file = RecordFile::open_path(&config.path, "write the job log to", config.appends)?;
        let extra_columns = if config.has_extra_columns {
            EXTRA_COLUMNS
        } else {
            ""
        };
        match config
            .appends
            .then(|| read_last_byte(&config.path))
            .flatten()
        {
            None => file.write_bytes(format!("{GNU_COLUMNS}{extra_columns}\n").as_bytes())?,
            Some(b'\n') => {}
            // An earlier run was killed within a row.
            Some(_) => file.write_bytes(b"\n")?,
        }
        Ok(JobLog {
            file,
            task,
            has_extra_columns: config.has_extra_columns,
            has_only_results: config.has_only_results,
        })
    }

    pub fn write_row(&self, record: &AttemptRecord) -> Result<()> {
        if self.has_only_results
            && (record.retry_delay.is_some() || record.outcome == Outcome::Interrupted)
        {
            return Ok(());
        }
        let start_time = record.start.map_or(record.exit_time, |(_, time)| *time);
        let start_unix_time = (SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
            .saturating_sub(clock::get_elapsed_time().saturating_sub(start_time));
        let (exit_code, signal_number) = derive_exit_columns(record);
        let mut row = Vec::with_capacity(256);
        write!(
            row,
            "{}\t{}\t{:.3}\t{:10.3}\t{}\t{}\t{exit_code}\t{signal_number}\t",
            record.job.visible_number,
            record.host.unwrap_or(LOCAL_HOST_NAME),
            start_unix_time.as_secs_f64(),
            record.get_wall_time().unwrap_or_default().as_secs_f64(),
            record.job.input.block.len(),
            record.output.byte_count,
        )?;
        row.extend(self.format_command(record));
        if self.has_extra_columns {
            row.push(b'\t');
            row.extend(format_input(record.job));
            row.push(b'\t');
            let usage = record.result.usage;
            if let Some(usage) = usage {
                write!(row, "{:.3}", usage.cpu_time.as_secs_f64())?;
            }
            row.push(b'\t');
            if let Some(byte_count) = usage.and_then(|usage| usage.peak_memory_bytes) {
                write!(row, "{byte_count}")?;
            }
        }
        row.push(b'\n');
        self.file.write_bytes(&row)
    }

    /// Returns a command line that has no control byte, and does not start a spreadsheet formula.
    fn format_command(&self, record: &AttemptRecord) -> Vec<u8> {
        let slot = (record.start).map_or_else(
            || Slot::new(1, &self.task.slot_names),
            |(slot, _)| slot.clone(),
        );
        let mut line = Vec::new();
        write_command_line(self.task, record.job, &slot, &mut line);
        // As in GNU parallel, a NUL represents a newline.
        if self.task.displayed_command.is_some() {
            return bstr::ByteSlice::replace(&line[..], "\n", "\0");
        }
        // `quote_control_bytes` requires single quotes around each such byte, which code can lack.
        if matches!(self.task.command, Command::Code(_)) && line.iter().any(u8::is_ascii_control) {
            let code = std::mem::replace(&mut line, b"eval ".to_vec());
            quote_for_sh(&code, &mut line);
        }
        if let [b'=' | b'+' | b'-' | b'@', ..] = line[..] {
            line.insert(0, b'\\');
        }
        quote_control_bytes(&line)
    }
}

/// Returns `Exitval` and `Signal`. As in GNU parallel, `Exitval` is -1 after a timeout.
fn derive_exit_columns(record: &AttemptRecord) -> (i32, i32) {
    let has_own_exit = matches!(record.outcome, Outcome::Succeeded | Outcome::Failed);
    match record.result.exit {
        Exit::Signal(signal) => (if has_own_exit { 0 } else { -1 }, signal.0),
        Exit::Code(exit_code) if has_own_exit => (exit_code, 0),
        _ => (-1, 0),
    }
}

/// Returns each value as a shell word that starts with a single quote.
fn format_input(job: &Job) -> Vec<u8> {
    let mut words = Vec::new();
    for value in job.input.values.iter() {
        words.extend((!words.is_empty()).then_some(b' '));
        enclose_in_single_quotes(value, &mut words);
    }
    quote_control_bytes(&words)
}
