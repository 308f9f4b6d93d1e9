//! POSIX facilities: file descriptors, resource limits, process IDs, signals and make's jobserver.

pub mod descriptor;
pub mod errno;
pub mod jobserver;
pub mod limits;
mod make_flags;
pub mod process;
pub mod signal;
pub mod socket;
