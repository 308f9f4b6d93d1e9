//! A client of make's jobserver: a pipe that contains one token byte for each job that may start.
//!
//! The `jobserver` crate needs a SIGUSR1 handler to cancel a blocking acquisition. Without
//! cancellation, a token can be acquired while parun exits, and make loses it permanently.

use std::ffi::OsStr;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use rustix::event::PollFlags;

use super::descriptor::wait_until_ready;
use super::make_flags::MakeFlags;

pub struct Jobserver {
    pipe: File,
    job_limit: Option<usize>,
}

impl Jobserver {
    /// Opens the jobserver that `MAKEFLAGS` names. Must be called before any file is opened: make
    /// closes the descriptors for some commands, but leaves their numbers in `MAKEFLAGS`.
    pub fn open_inherited() -> Option<Jobserver> {
        let make_flags = MakeFlags::parse_variable(std::env::var_os("MAKEFLAGS")?.as_bytes());
        let pipe_path = find_pipe_path(&make_flags.jobserver_address?)?;
        // Reopening creates a new open file description, so O_NONBLOCK affects only parun.
        let pipe = OpenOptions::new()
            .read(true)
            .write(true)
            .custom_flags(libc::O_NONBLOCK)
            .open(pipe_path);
        Some(Jobserver {
            pipe: pipe.ok()?,
            job_limit: make_flags.job_limit,
        })
    }

    /// Returns the number of tokens, including the implicit one, if `MAKEFLAGS` states it.
    pub fn get_job_limit(&self) -> Option<usize> {
        self.job_limit
    }

    /// Blocks until a token may be available, without acquiring it.
    pub fn wait_for_token(&self) -> io::Result<()> {
        wait_until_ready(self.pipe.as_fd(), PollFlags::IN)
    }

    pub fn try_acquire_token(&self) -> Option<u8> {
        let mut token = [0];
        (&self.pipe).read_exact(&mut token).ok().map(|()| token[0])
    }

    pub fn release_token(&self, token: u8) {
        // The pipe cannot be full, because `token` was read from it.
        _ = (&self.pipe).write_all(&[token]);
    }
}

/// Returns the path of the pipe that `option_value`, the value of `--jobserver-auth`, refers to.
fn find_pipe_path(option_value: &[u8]) -> Option<PathBuf> {
    if let Some(fifo_path) = option_value.strip_prefix(b"fifo:") {
        let fifo_path = PathBuf::from(OsStr::from_bytes(fifo_path));
        return get_pipe_inode(&fifo_path).map(|_| fifo_path);
    }
    let (read_fd, write_fd) = option_value.to_str().ok()?.split_once(',')?;
    let [read_path, write_path] =
        [read_fd, write_fd].map(|fd| PathBuf::from(format!("/proc/self/fd/{fd}")));
    (get_pipe_inode(&read_path)? == get_pipe_inode(&write_path)?).then_some(read_path)
}

/// Returns `None` unless `path` refers to a pipe or FIFO.
fn get_pipe_inode(path: &Path) -> Option<u64> {
    let metadata = fs::metadata(path).ok()?;
    metadata.file_type().is_fifo().then(|| metadata.ino())
}
