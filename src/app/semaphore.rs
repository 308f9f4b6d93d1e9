//! `--semaphore`: runs one job while this process holds a slot, or waits for all such jobs.

use std::fs::File;
use std::io;

use anyhow::{Result, anyhow};

use super::exit_status::RunResult;
use super::run::run_jobs;
use crate::config::{
    AwaitedStreams, CaptureMode, Concurrency, Config, ExitMatcher, JobStdin, MessageLevel,
    OutputMode, SemaphoreRequest,
};
use crate::event::{Exit, Signal};
use crate::job::{Input, Job, JobNumber, Slot};
use crate::platform;
use crate::runtime_directory::RuntimeDirectory;
use crate::semaphore::{AcquiredSlot, DeferredOutput, Semaphore};
use crate::template::write_command_line;
use crate::terminal::{Terminal, TextStyle};
use crate::util::escape::{escape_for_terminal, format_io_error};

/// Acquires a slot, and runs the only job of `config`. For a background job, the calling process
/// returns at once, and its child continues. It must be called before any thread starts.
pub fn run_in_slot(request: &SemaphoreRequest, mut config: Config) -> Result<RunResult> {
    let convert_error = |error| format_semaphore_error(&request.name, &error);
    let is_output_deferred = config.task.capture != CaptureMode::Inherit;
    let deferred_output = (is_output_deferred.then(DeferredOutput::new).transpose())
        .map_err(|error| format_temporary_file_error(&error))?;
    let semaphore = open_semaphore(&request.name)?;
    let slot = semaphore.acquire_slot(request.slot_limit, request.timeout);
    let Some(slot) = slot.map_err(convert_error)? else {
        let name = escape_for_terminal(&request.name);
        print_error(&format!("timeout: semaphore '{name}' has no free slot"));
        return Ok(RunResult::ExitCode(1));
    };
    configure_single_job(&mut config, &slot);
    config.display.is_detached = request.is_background;

    let command_line = format_command_line(&config);
    let record_failure = |cause: &str| match request.records_failure {
        true => slot.write_failure_record(&format!("{command_line} failed: {cause}")),
        false => Ok(()),
    };
    // The record precedes the job, so it also exists after SIGKILL.
    record_failure("its parun process was killed").map_err(convert_error)?;
    if request.is_background && !detach_from_caller(&config).map_err(convert_error)? {
        return Ok(RunResult::Success);
    }

    if let Some(output) = &deferred_output {
        output.redirect_streams().map_err(convert_error)?;
    }
    let mut result = run_jobs(config);
    if let Some(output) = deferred_output
        && let Err(error) = output.flush_streams(|| semaphore.lock_output(&slot))
    {
        result = match error.kind() {
            io::ErrorKind::BrokenPipe => Ok(RunResult::Signal(Signal::PIPE)),
            _ => Err(anyhow!(
                "cannot write the output: {}",
                format_io_error(&error)
            )),
        };
    }
    match describe_failure(&result) {
        Some(cause) => record_failure(&cause),
        None if request.records_failure => slot.remove_failure_record(),
        None => Ok(()),
    }
    .and(semaphore.release_slot(slot))
    .map_err(convert_error)?;
    Ok(match result? {
        RunResult::HaltedByExit(Exit::Code(exit_code)) => RunResult::ExitCode(exit_code as u8),
        RunResult::HaltedByExit(Exit::Signal(signal)) => {
            RunResult::ExitCode(signal.to_shell_code())
        }
        result => result,
    })
}

/// Blocks until the semaphore `name` has no running job, and prints the recorded failures.
pub fn wait_for_jobs(name: &[u8]) -> Result<RunResult> {
    let failures = (open_semaphore(name)?.wait_for_failures())
        .map_err(|error| format_semaphore_error(name, &error))?;
    failures.iter().for_each(|failure| print_error(failure));
    Ok(match failures.is_empty() {
        true => RunResult::Success,
        false => RunResult::JobsFailed,
    })
}

fn open_semaphore(name: &[u8]) -> Result<Semaphore> {
    // A waiting process opens one file descriptor for each held slot.
    platform::raise_descriptor_limit(u64::MAX);
    Ok(Semaphore::new(RuntimeDirectory::open_default()?, name))
}

/// Makes the run pass the job's output unmodified, and return the job's exit.
fn configure_single_job(config: &mut Config, slot: &AcquiredSlot) {
    config.concurrency = Concurrency::Exactly(1);
    config.task.slot_names = vec![slot.get_number().to_string()];
    // Output that follows the release of the slot would have no destination.
    config.task.late_output.awaited_streams = AwaitedStreams::StdoutAndStderr;
    config.policy.halting_exits = ExitMatcher {
        matches_any_signal: true,
        ..ExitMatcher::from_exit_codes(1..=255)
    };
    config.display.mode = Some(OutputMode::Raw);
    config.display.tag = Some(false);
    config.display.progress = Some(false);
    config.display.message_level = MessageLevel::Minimal;
}

/// Forks, and returns true in the child, which shares the slot's lock.
fn detach_from_caller(config: &Config) -> io::Result<bool> {
    if config.task.stdin == JobStdin::Null {
        rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    }
    Ok(platform::fork_single_threaded_process()? == 0)
}

fn format_command_line(config: &Config) -> String {
    let (job, mut bytes) = (Job::new(JobNumber::FIRST, Input::default()), Vec::new());
    write_command_line(&config.task, &job, &Slot::new(1, &[]), &mut bytes);
    escape_for_terminal(bytes)
}

fn describe_failure(result: &Result<RunResult>) -> Option<String> {
    Some(match result {
        Ok(RunResult::Success) => return None,
        Ok(RunResult::HaltedByExit(exit)) => exit.to_string(),
        Ok(RunResult::Signal(signal)) => Exit::Signal(*signal).to_string(),
        Ok(_) => "see the error above".into(),
        Err(error) => format!("{error:#}"),
    })
}

fn print_error(message: &str) {
    Terminal::new(None).print_message(TextStyle::Error, message);
}

fn format_semaphore_error(name: &[u8], error: &io::Error) -> anyhow::Error {
    let (name, cause) = (escape_for_terminal(name), format_io_error(error));
    anyhow!("cannot use semaphore '{name}': {cause}")
}

fn format_temporary_file_error(error: &io::Error) -> anyhow::Error {
    let cause = format_io_error(error);
    anyhow!(
        "cannot create a file for the job's output: {cause}; set TMPDIR to a writable directory"
    )
}
