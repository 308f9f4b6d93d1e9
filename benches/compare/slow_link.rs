//! Simulates network latency: `slow-link MILLISECONDS PROGRAM [ARG...]` runs `PROGRAM`, and delays
//! both its stdin and its stdout by `MILLISECONDS`.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::process::{Command, ExitCode, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

pub const NAME: &str = "slow-link";

pub fn run_slow_link(helper_arguments: &[String]) -> Result<ExitCode> {
    let [delay, program, arguments @ ..] = helper_arguments else {
        bail!("usage: {NAME} MILLISECONDS PROGRAM [ARG...]");
    };
    let delay = Duration::from_millis(delay.parse()?);
    let mut command = Command::new(program);
    command
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut client = command.spawn()?;
    let (client_stdin, client_stdout) = client
        .stdin
        .take()
        .zip(client.stdout.take())
        .context("stdin or stdout is not piped")?;
    thread::spawn(move || copy_with_delay(io::stdin(), client_stdin, delay));
    // `io::stdout` is line-buffered, so this writes to a duplicate of its file descriptor.
    copy_with_delay(
        client_stdout,
        File::from(io::stdout().as_fd().try_clone_to_owned()?),
        delay,
    )?;
    client.wait()?;
    Ok(ExitCode::SUCCESS)
}

fn copy_with_delay(
    mut reader: impl Read + Send + 'static,
    mut writer: impl Write,
    delay: Duration,
) -> io::Result<()> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(byte_count @ 1..) = reader.read(&mut buffer) {
            _ = sender.send((Instant::now() + delay, buffer[..byte_count].to_vec()));
        }
    });
    receiver.into_iter().try_for_each(|(delivery_time, bytes)| {
        thread::sleep(delivery_time.saturating_duration_since(Instant::now()));
        writer.write_all(&bytes)
    })
}
