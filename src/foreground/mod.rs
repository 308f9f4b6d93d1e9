//! Makes a job that uses `/dev/tty`, as sudo and ssh do, the terminal's foreground process group.

mod arbiter;
mod job_lookup;
mod lease;

pub use self::arbiter::{ForegroundArbiter, ForegroundEvent};
