//! parun's non-blocking ends of the pipes and pseudo-terminals that connect it to its children.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::buffer::spare_capacity;
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, OptionalActions, OutputModes, Winsize};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use crate::platform;

const DEFAULT_PIPE_CAPACITY: usize = 64 * 1024;

/// The read size for an enlarged pipe: it amortizes the system call and fits in the CPU cache.
const ENLARGED_READ_BYTES: usize = 256 * 1024;

const DEFAULT_WINDOW_SIZE: Winsize = Winsize {
    ws_row: 24,
    ws_col: 80,
    ws_xpixel: 0,
    ws_ypixel: 0,
};

/// Reads a child's output.
pub struct PipeReader {
    /// `None` after EOF.
    fd: Option<AsyncFd<OwnedFd>>,
    is_enlarged: bool,
}

impl PipeReader {
    /// Returns the reader of a new pipe, and the write end for the child.
    pub fn create_pipe() -> io::Result<(PipeReader, OwnedFd)> {
        let (read_end, write_end) = io::pipe()?;
        Ok((PipeReader::new(read_end.into())?, write_end.into()))
    }

    /// Returns the reader of a new pseudo-terminal without output processing, and the slave end for
    /// the child.
    pub fn create_pseudo_terminal() -> io::Result<(PipeReader, OwnedFd)> {
        let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC)?;
        pty::grantpt(&master)?;
        pty::unlockpt(&master)?;
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let slave = rustix::fs::open(pty::ptsname(&master, Vec::new())?, flags, Mode::empty())?;
        let mut modes = termios::tcgetattr(&slave)?;
        modes.output_modes.remove(OutputModes::OPOST);
        termios::tcsetattr(&slave, OptionalActions::Now, &modes)?;
        let window_size = termios::tcgetwinsize(io::stderr()).unwrap_or(DEFAULT_WINDOW_SIZE);
        termios::tcsetwinsize(&slave, window_size)?;
        Ok((PipeReader::new(master)?, slave))
    }

    pub fn new(fd: OwnedFd) -> io::Result<PipeReader> {
        Ok(PipeReader {
            fd: Some(register_nonblocking_fd(fd, Interest::READABLE)?),
            is_enlarged: false,
        })
    }

    /// Returns a reader that is at EOF.
    pub fn new_closed() -> PipeReader {
        PipeReader {
            fd: None,
            is_enlarged: false,
        }
    }

    pub fn is_closed(&self) -> bool {
        self.fd.is_none()
    }

    /// Returns `None` after EOF.
    pub fn get_descriptor(&self) -> Option<BorrowedFd<'_>> {
        self.fd.as_ref().map(AsFd::as_fd)
    }

    /// Returns `None` after EOF.
    pub fn into_descriptor(self) -> Option<OwnedFd> {
        self.fd.map(AsyncFd::into_inner)
    }

    /// Returns whether no process holds the write end open.
    pub fn has_hung_up(&self) -> bool {
        self.get_descriptor().is_none_or(platform::has_hung_up)
    }

    /// Waits until `read_available_bytes` may return data. Never completes after EOF. Cancel-safe.
    pub async fn wait_until_readable(&self) {
        match &self.fd {
            Some(fd) => _ = fd.readable().await,
            None => std::future::pending().await,
        }
    }

    /// Appends the available bytes to `buffer` without blocking, and returns their count.
    pub fn read_available_bytes(&mut self, buffer: &mut Vec<u8>) -> usize {
        let Some(fd) = &self.fd else { return 0 };
        buffer.reserve(if self.is_enlarged {
            ENLARGED_READ_BYTES
        } else {
            DEFAULT_PIPE_CAPACITY
        });
        match rustix::io::read(fd, spare_capacity(buffer)) {
            Err(Errno::AGAIN) => {
                // Clears the runtime's readiness flag, which is edge-triggered.
                _ = fd.try_io(Interest::READABLE, |_| {
                    Err::<(), _>(io::ErrorKind::WouldBlock.into())
                });
                0
            }
            // A pseudo-terminal reports EOF as an error.
            Ok(0) | Err(_) => {
                self.fd = None;
                0
            }
            Ok(byte_count) => {
                if byte_count >= DEFAULT_PIPE_CAPACITY && !self.is_enlarged {
                    platform::increase_pipe_capacity(fd.as_fd());
                    self.is_enlarged = true;
                }
                byte_count
            }
        }
    }

    /// Waits for bytes, appends them to `buffer` and returns their count: 0 at EOF. Cancel-safe.
    pub async fn read_next_chunk(&mut self, buffer: &mut Vec<u8>) -> usize {
        while !self.is_closed() {
            self.wait_until_readable().await;
            if let byte_count @ 1.. = self.read_available_bytes(buffer) {
                return byte_count;
            }
        }
        0
    }

    /// Returns the pipe if it was enlarged, which happens once its writer has filled it.
    pub fn get_enlarged_pipe(&self) -> Option<BorrowedFd<'_>> {
        let enlarged_pipe = self.fd.as_ref().filter(|_| self.is_enlarged);
        enlarged_pipe.map(AsFd::as_fd)
    }

    /// Returns the max number of unread bytes that the pipe can contain.
    pub fn get_capacity(&self) -> usize {
        if self.is_enlarged {
            platform::MAX_PIPE_CAPACITY
        } else {
            DEFAULT_PIPE_CAPACITY
        }
    }
}

/// Writes to a child's stdin.
pub struct PipeWriter(AsyncFd<OwnedFd>);

impl PipeWriter {
    /// Returns the writer of a new pipe, and the read end for the child.
    pub fn create_pipe() -> io::Result<(PipeWriter, OwnedFd)> {
        let (read_end, write_end) = io::pipe()?;
        Ok((PipeWriter::new(write_end.into())?, read_end.into()))
    }

    pub fn new(fd: OwnedFd) -> io::Result<PipeWriter> {
        register_nonblocking_fd(fd, Interest::WRITABLE).map(PipeWriter)
    }

    /// Returns the number of written bytes that the child has not read yet.
    pub fn count_unread_bytes(&self) -> usize {
        rustix::io::ioctl_fionread(&self.0).unwrap_or(0) as usize
    }

    pub async fn write_all(&self, mut bytes: &[u8]) -> io::Result<()> {
        if bytes.len() > DEFAULT_PIPE_CAPACITY {
            platform::increase_pipe_capacity(self.0.as_fd());
        }
        // The first write bypasses the runtime, which has not yet polled a new pipe for readiness.
        bytes = &bytes[rustix::io::write(&self.0, bytes).unwrap_or(0)..];
        while !bytes.is_empty() {
            let try_write = |fd: &OwnedFd| Ok(rustix::io::write(fd, bytes)?);
            bytes = &bytes[self.0.async_io(Interest::WRITABLE, try_write).await?..];
        }
        Ok(())
    }
}

impl AsFd for PipeWriter {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

fn register_nonblocking_fd(fd: OwnedFd, interest: Interest) -> io::Result<AsyncFd<OwnedFd>> {
    rustix::fs::fcntl_setfl(&fd, OFlags::NONBLOCK)?;
    platform::register_with_runtime(fd, interest)
}
