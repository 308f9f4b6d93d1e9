//! Inspects and changes a run from outside: signals, deadlines, the control socket and `--ctl`.

mod client;
mod handle;
mod protocol;
mod server;
mod signal_thread;
mod socket_directory;

pub use self::client::execute_control_action;
pub use self::handle::{RunHandle, RunNodes};
pub use self::server::{CommandExecutor, ControlServer};
pub use self::signal_thread::SignalThread;
pub use self::socket_directory::ControlSocket;
