//! The result of parsing a command line, common to all front ends.

use crate::config::{Config, ControlAction, SemaphoreRequest};

#[derive(Debug)]
pub enum Action {
    Run(Box<Config>),
    /// Runs one job while it holds a slot of a semaphore.
    RunInSemaphore(SemaphoreRequest, Box<Config>),
    /// Waits for the jobs of the semaphore with this name.
    WaitForSemaphore(Vec<u8>),
    /// Writes help, the version or a script to stdout.
    Print(Vec<u8>),
    /// Serves a coordinator over stdin and stdout.
    Agent,
    /// Copies the output of processes that have outlived a run.
    Forwarder,
    /// Inspects or changes another run.
    Control(ControlAction),
}

/// The output of `--version`.
pub const VERSION_LINE: &str = concat!("parun ", env!("CARGO_PKG_VERSION"), "\n");
