//! The run's side of the control socket. Each client has its own thread, so a slow one delays no job,
//! signal or other client.

mod commands;
mod listener;
mod status;
mod streaming;

pub use self::commands::CommandExecutor;
pub use self::listener::ControlServer;
