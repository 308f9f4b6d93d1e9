//! The lower bound for any runner: two threads that spawn and wait, and capture no output.
//! `spawn-loop N PROGRAM [ARG...]` appends N lines of stdin to each command.

use std::io;
use std::process::{Command, ExitCode};
use std::sync::Mutex;
use std::thread;

use anyhow::{Result, bail};

/// The benchmark executable runs the spawn loop when it is invoked through a symlink of this name.
pub const NAME: &str = "spawn-loop";

pub fn run_spawn_loop(helper_arguments: &[String]) -> Result<ExitCode> {
    let [batch_size, program, arguments @ ..] = helper_arguments else {
        bail!("usage: {NAME} N PROGRAM [ARG...]");
    };
    let batch_size: usize = batch_size.parse()?;
    let text = io::read_to_string(io::stdin())?;
    let lines = Mutex::new(text.lines());
    let run_slot = || loop {
        let inputs: Vec<&str> = lines.lock().unwrap().by_ref().take(batch_size).collect();
        if inputs.is_empty() {
            break;
        }
        let status = Command::new(program).args(arguments).args(inputs).status();
        assert!(status.is_ok_and(|status| status.success()), "a job failed");
    };
    thread::scope(|scope| {
        scope.spawn(run_slot);
        run_slot();
    });
    Ok(ExitCode::SUCCESS)
}
