//! Measures one run of a command, from its spawn to its exit and the end of its output.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::process::{Child, Command};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::io::Errno;
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{Winsize, tcsetwinsize};

use super::benchmark::{OutputSink, StdinSource};
use super::metric::{Sample, poll_process};
use super::settings::Build;
use super::workspace::Workspace;

/// A command that times only part of its run writes two timestamps, in seconds, to this file.
const TIMESTAMPS_FILE: &str = "timestamps";

/// Runs `command_line` with `build` as `parun`, and copies its output to `output`.
pub fn measure_command(
    workspace: &Workspace,
    command_line: &str,
    build: Build,
    output: &mut dyn Write,
) -> Result<Sample> {
    let benchmark = workspace.get_benchmark();
    let sink = benchmark.output_sink;
    workspace.run_script(&benchmark.reset_script)?;
    let mut words = shell_words::split(command_line)?;
    if let OutputSink::Terminal = sink {
        words.splice(..0, ["setsid".into(), "--ctty".into()]);
    }
    let mut command = workspace.build_command(&words[0], build)?;
    command.args(&words[1..]);
    command.stderr(File::create(workspace.get_path("stderr"))?);
    let producer = connect_stdin(&benchmark.stdin_source, workspace, &mut command)?;
    let source = connect_output(sink, &mut command)?;

    let start_time = Instant::now();
    let mut child = command.spawn()?;
    // `command` holds the write end of the output, which would prevent EOF.
    drop(command);
    let pid = child.id();
    let requires_polling = benchmark
        .get_metrics()
        .iter()
        .any(|(metric, _)| metric.requires_polling());
    let (first_output_time, status, seconds, snapshots) = thread::scope(|scope| {
        let poller = requires_polling.then(|| scope.spawn(|| poll_process(pid, start_time)));
        let first_output_time = copy_output(&source, sink, output);
        // A pipe is closed here, which terminates a run into `TruncatedPipe`. A terminal stays
        // open, because closing it would send SIGHUP.
        let _terminal = matches!(sink, OutputSink::Terminal).then_some(source);
        let status = child.wait();
        let seconds = start_time.elapsed().as_secs_f64();
        let snapshots = poller.and_then(|poller| poller.join().ok());
        (
            first_output_time,
            status,
            seconds,
            snapshots.unwrap_or_default(),
        )
    });
    if let Some(mut producer) = producer {
        producer.wait()?;
    }

    let status = status?;
    ensure!(
        status.success() || matches!(sink, OutputSink::TruncatedPipe(_)),
        "{status}: {:.400}",
        String::from_utf8_lossy(&fs::read(workspace.get_path("stderr"))?).trim_end()
    );
    Ok(Sample {
        seconds: read_reported_seconds(workspace)?.unwrap_or(seconds),
        first_output_seconds: first_output_time?.map(|time| (time - start_time).as_secs_f64()),
        snapshots,
    })
}

/// Returns the process that writes to stdin, if there is one.
fn connect_stdin(
    source: &StdinSource,
    workspace: &Workspace,
    command: &mut Command,
) -> Result<Option<Child>> {
    match source {
        StdinSource::Empty => {}
        StdinSource::File(name) => _ = command.stdin(File::open(workspace.get_path(name))?),
        StdinSource::Script(script) => {
            let mut producer = workspace.build_script_command(script)?.spawn()?;
            command.stdin(producer.stdout.take().context("stdout is not piped")?);
            return Ok(Some(producer));
        }
    }
    Ok(None)
}

fn connect_output(sink: OutputSink, command: &mut Command) -> io::Result<File> {
    let (read_end, write_end) = match sink {
        OutputSink::Terminal => open_terminal()?,
        _ => io::pipe().map(|(read, write)| (read.into(), write.into()))?,
    };
    if let OutputSink::Terminal = sink {
        command.stdin(write_end.try_clone()?);
    }
    if let OutputSink::Terminal | OutputSink::MergedPipe = sink {
        command.stderr(write_end.try_clone()?);
    }
    command.stdout(write_end);
    Ok(read_end.into())
}

fn open_terminal() -> io::Result<(OwnedFd, OwnedFd)> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let pty_master = pty::openpt(flags)?;
    pty::unlockpt(&pty_master)?;
    let size = Winsize {
        ws_row: 30,
        ws_col: 100,
        ws_xpixel: 0,
        ws_ypixel: 0,
    };
    tcsetwinsize(&pty_master, size)?;
    let pty_slave = pty::ioctl_tiocgptpeer(&pty_master, flags)?;
    Ok((pty_master, pty_slave))
}

/// Copies `source` to `output` until EOF, and returns the arrival time of the first byte.
fn copy_output(
    source: &File,
    sink: OutputSink,
    output: &mut dyn Write,
) -> io::Result<Option<Instant>> {
    let mut source = source.take(match sink {
        OutputSink::TruncatedPipe(bytes) => bytes,
        _ => u64::MAX,
    });
    let mut buffer = [0; 128 << 10];
    let mut first_byte_time = None;
    loop {
        let byte_count = match source.read(&mut buffer) {
            // A pty reports EOF as EIO.
            Err(error) if Errno::from_io_error(&error) == Some(Errno::IO) => 0,
            result => result?,
        };
        if byte_count == 0 {
            return Ok(first_byte_time);
        }
        first_byte_time.get_or_insert_with(Instant::now);
        output.write_all(&buffer[..byte_count])?;
        if let OutputSink::ThrottledPipe = sink {
            // Limits the rate to 50 MB/s, regardless of the size of the tool's writes.
            thread::sleep(Duration::from_nanos(20 * byte_count as u64));
        }
    }
}

fn read_reported_seconds(workspace: &Workspace) -> Result<Option<f64>> {
    let path = workspace.get_path(TIMESTAMPS_FILE);
    let Ok(text) = fs::read_to_string(&path) else {
        return Ok(None);
    };
    fs::remove_file(path)?;
    let (start_time, end_time) = text
        .trim()
        .split_once(' ')
        .context("expected two timestamps")?;
    Ok(Some(end_time.parse::<f64>()? - start_time.parse::<f64>()?))
}
