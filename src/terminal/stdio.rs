//! Properties of parun's stdout and stderr.

use std::os::fd::BorrowedFd;

use rustix::fs::{FileType, Stat, fstat};
use rustix::stdio::{stderr, stdout};

use crate::event::Stream;

/// Whether writes to stdout can interleave with stderr or the status area.
#[derive(PartialEq)]
pub(super) enum StdoutDestination {
    /// stdout is a terminal, or the same file as stderr.
    Shared,
    /// stdout is a pipe whose reader may write to stderr's terminal.
    Piped,
    Independent,
}

pub(super) fn detect_stdout_destination(
    is_stdout_terminal: bool,
    is_stderr_terminal: bool,
) -> StdoutDestination {
    let [stdout_stat, stderr_stat] = [stdout(), stderr()].map(|fd| fstat(fd).ok());
    let get_file_id = |stat: Option<Stat>| stat.map(|stat| (stat.st_dev, stat.st_ino));
    match stdout_stat.map(|stat| FileType::from_raw_mode(stat.st_mode)) {
        _ if is_stdout_terminal => StdoutDestination::Shared,
        Some(FileType::CharacterDevice) => StdoutDestination::Independent,
        _ if get_file_id(stdout_stat) == get_file_id(stderr_stat) => StdoutDestination::Shared,
        Some(FileType::Fifo) if is_stderr_terminal => StdoutDestination::Piped,
        _ => StdoutDestination::Independent,
    }
}

pub(super) fn get_stream_fd(stream: Stream) -> BorrowedFd<'static> {
    match stream {
        Stream::Stdout => stdout(),
        Stream::Stderr => stderr(),
    }
}

/// Returns whether `TERM` is `dumb`, which denotes a terminal without escape sequences.
pub(super) fn is_dumb_terminal() -> bool {
    std::env::var_os("TERM").is_some_and(|name| name == "dumb")
}
