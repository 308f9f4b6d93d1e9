//! Runs the parun binary in a temporary directory: to completion, in the background, or on a pty.

mod command_output;
mod process;
mod pty;
mod sandbox;
mod seeds;
pub mod shells;
mod wait;

pub use rustix::process::Signal;

pub use self::command_output::{CommandOutput, sort_lines};
pub use self::process::{CommandRunner, RunningProcess, send_signal};
pub use self::pty::Pty;
pub use self::sandbox::{PARUN, Sandbox, run_as_program_and_shell_code};
pub use self::seeds::read_seed_range;
pub use self::wait::{
    format_file_wait_loop, get_process_state, wait_for_value, wait_until_exited, wait_until_stopped,
};
