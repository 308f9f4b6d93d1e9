//! A slot is a FIFO that its holder has locked and opened for writing. When the holder exits for any
//! reason, the kernel releases the lock and then reports `POLLHUP`, so waiting needs no timer.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{CWD, Mode, OFlags, mkfifoat};
use rustix::io::Errno;

/// Creates the slot at `path`, which is held until every copy of the result is closed.
pub fn create_slot_file(path: &Path) -> io::Result<File> {
    mkfifoat(CWD, path, Mode::RUSR | Mode::WUSR)?;
    let file = open_fifo(path, OFlags::RDWR)?;
    file.lock()?;
    Ok(file)
}

/// Returns a reader for `wait_for_any_release`, or `None` if no process holds the slot at `path`.
pub fn open_if_held(path: &Path) -> io::Result<Option<File>> {
    let reader = open_fifo(path, OFlags::RDONLY)?;
    match reader.try_lock_shared() {
        Ok(()) => Ok(None),
        Err(TryLockError::WouldBlock) => Ok(Some(reader)),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// Blocks until the slot of one of `readers` is released, or until `timeout` has elapsed.
pub fn wait_for_any_release<'a>(
    readers: impl Iterator<Item = &'a File>,
    timeout: Option<Duration>,
) -> io::Result<()> {
    let mut poll_fds = Vec::from_iter(readers.map(|file| PollFd::new(file, PollFlags::empty())));
    let timeout = timeout.and_then(|duration| Timespec::try_from(duration).ok());
    match poll(&mut poll_fds, timeout.as_ref()) {
        Ok(_) | Err(Errno::INTR) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

fn open_fifo(path: &Path, access_mode: OFlags) -> io::Result<File> {
    let flags = access_mode | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
}
