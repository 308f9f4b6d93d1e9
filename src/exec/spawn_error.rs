//! Maps the I/O errors that prevent a job from starting to an `Exit`.

use std::io;

use rustix::io::Errno;

use crate::event::{Exit, FatalError};
use crate::util::escape::format_io_error;

/// Returns the `Exit` of a job whose stdin, stdout or stderr could not be opened.
pub fn classify_open_error(error: io::Error) -> Exit {
    classify_nonfatal_error(&error).unwrap_or_else(|| {
        let cause = format_io_error(&error);
        let message = format!("cannot open a job's streams: {cause}");
        Exit::Fatal(FatalError::from_message(message))
    })
}

/// Returns the `Exit` of a job whose program could not be spawned.
pub fn classify_spawn_error(program_name: &str, error: &io::Error) -> Exit {
    classify_nonfatal_error(error).unwrap_or_else(|| {
        let is_missing = Errno::from_io_error(error) == Some(Errno::NOENT);
        Exit::Fatal(FatalError {
            message: format!("cannot run {program_name}: {}", format_io_error(error)),
            exit_code: if is_missing { 127 } else { 126 },
        })
    })
}

/// Returns `None` if `error` would affect every job.
fn classify_nonfatal_error(error: &io::Error) -> Option<Exit> {
    Some(match Errno::from_io_error(error)? {
        Errno::AGAIN => Exit::ResourceExhausted("process".into()),
        Errno::MFILE | Errno::NFILE | Errno::NOSPC => {
            Exit::ResourceExhausted("file descriptor".into())
        }
        Errno::NOMEM => Exit::ResourceExhausted("memory".into()),
        Errno::TOOBIG => {
            Exit::Failed("too long for a command line; --stdin {} passes it on stdin".into())
        }
        _ => return None,
    })
}
