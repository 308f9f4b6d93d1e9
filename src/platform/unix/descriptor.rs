//! File descriptors: taking ownership of inherited ones, polling, and blocking writes.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{BorrowedFd, OwnedFd, RawFd};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::errno::check_return_value;
use crate::util::backpressure;

/// Returns a close-on-exec duplicate of the inherited `fd`. Closes `fd` to keep jobs from
/// inheriting it, unless it is stdin, stdout or stderr.
pub fn take_inherited_descriptor(fd: RawFd) -> io::Result<File> {
    // SAFETY: F_GETFD modifies nothing, and fails if `fd` is not open.
    let fd_flags = check_return_value(unsafe { libc::fcntl(fd, libc::F_GETFD) })?;
    if fd_flags & libc::FD_CLOEXEC != 0 {
        return Err(Errno::BADF.into());
    }
    // SAFETY: `fd` is open and has no owner, because parun opens everything with close-on-exec.
    unsafe {
        let duplicate = BorrowedFd::borrow_raw(fd).try_clone_to_owned()?;
        if fd > libc::STDERR_FILENO {
            rustix::io::close(fd);
        }
        Ok(duplicate.into())
    }
}

/// Reads the inherited `fd` until EOF, and closes it as `take_inherited_descriptor` does.
pub fn read_and_close(fd: RawFd) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    take_inherited_descriptor(fd)?.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Blocks until `fd` reports one of `events`. An inherited descriptor needs this if another
/// program has made it non-blocking.
pub fn wait_until_ready(fd: BorrowedFd, events: PollFlags) -> io::Result<()> {
    match poll(&mut [PollFd::new(&fd, events)], None) {
        Ok(_) | Err(Errno::INTR) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// Returns whether `fd` reports `POLLHUP`. Does not block.
pub fn has_hung_up(fd: BorrowedFd) -> bool {
    let mut poll_fds = [PollFd::new(&fd, PollFlags::empty())];
    poll(&mut poll_fds, Some(&Timespec::default())).is_ok()
        && poll_fds[0].revents() == PollFlags::HUP
}

/// Registers `fd` with the current thread's Tokio runtime.
pub fn register_with_runtime(fd: OwnedFd, interest: Interest) -> io::Result<AsyncFd<OwnedFd>> {
    // SAFETY: an `OwnedFd` refers to the same open file for its entire lifetime.
    Ok(unsafe { AsyncFd::register_with_interest(fd, interest) }?)
}

/// Writes all of `bytes`, and blocks even if `fd` is non-blocking.
pub fn write_all(fd: BorrowedFd, mut bytes: &[u8]) -> io::Result<()> {
    let _blocking_guard = backpressure::begin_blocking();
    while !bytes.is_empty() {
        match rustix::io::write(fd, bytes) {
            Ok(written_count) => bytes = &bytes[written_count..],
            Err(Errno::INTR) => {}
            Err(Errno::AGAIN) => wait_until_ready(fd, PollFlags::OUT)?,
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}
