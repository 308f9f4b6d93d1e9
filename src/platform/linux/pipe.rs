//! Pipe capacity, and zero-copy transfer between pipes.

use std::os::fd::BorrowedFd;

use rustix::event::PollFlags;
use rustix::io::{Errno, ioctl_fionread};
use rustix::pipe::{SpliceFlags, fcntl_setpipe_size, splice};

use crate::platform::unix::descriptor::wait_until_ready;
use crate::util::backpressure;

/// The max capacity in bytes that an unprivileged process can set.
pub const MAX_PIPE_CAPACITY: usize = 1 << 20;

/// Raises the capacity of the pipe `fd` if the user's quota allows it, which reduces context
/// switches. Returns false if `fd` is not a pipe.
pub fn increase_pipe_capacity(fd: BorrowedFd) -> bool {
    fcntl_setpipe_size(fd, MAX_PIPE_CAPACITY) != Err(Errno::BADF)
}

/// Moves the bytes in the pipe `source` to the pipe `destination`, and blocks while that is full.
/// Returns the byte count: 0 if `source` is empty or on any error, which `read` and `write` then
/// report in more detail.
pub fn splice_pipe(source: BorrowedFd, destination: BorrowedFd) -> usize {
    let flags = SpliceFlags::NONBLOCK;
    loop {
        match splice(source, None, destination, None, MAX_PIPE_CAPACITY, flags) {
            Err(Errno::AGAIN) if ioctl_fionread(source).is_ok_and(|count| count > 0) => {
                let _blocking_guard = backpressure::begin_blocking();
                _ = wait_until_ready(destination, PollFlags::OUT);
            }
            result => return result.unwrap_or(0),
        }
    }
}
