//! The file system, environment variables and stdin as the parser sees them, behind a trait that
//! tests implement.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{Access, FileType, Stat};

use super::shell_names::{get_unversioned_name, is_shell};
use crate::platform;
use crate::process::Program;

/// Whether stdin is a pipe, and for which process it was created.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StdinPipe {
    /// stdin is not a pipe, or is inherited from the parent process, as in a `while read` loop.
    NoneOrInherited,
    /// A shell created the pipe for this process, as in `ls | parun`.
    Direct,
    UnknownOrigin,
}

/// Whether stdin is a regular file, and whether it was opened for this process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StdinFile {
    /// stdin is not a regular file with data.
    None,
    /// The unread file is also the parent's stdin. The parent has inherited it, or has opened it
    /// for this process, as dash and a shell function do.
    SharedWithParent,
    /// The file was opened for this process, as in `parun < list`.
    Redirected,
    /// Another process has read from the file, as a `while read` loop does.
    PartlyRead,
}

pub trait Environment {
    /// Returns whether a glob could have matched `path`. A dangling symbolic link exists.
    fn path_exists(&self, path: &[u8]) -> bool;
    /// Returns whether the program lookup finds `name`.
    fn is_program(&self, name: &[u8]) -> bool;
    /// Returns whether `path` is a regular file with neither execute permission nor a shebang.
    fn is_data_file(&self, path: &[u8]) -> bool;
    /// Returns the environment variable `name`, or `None` if it is unset or empty.
    fn get_variable(&self, name: &str) -> Option<OsString>;
    fn is_stdin_terminal(&self) -> bool;
    fn is_stdin_dev_null(&self) -> bool;
    fn classify_stdin_pipe(&self) -> StdinPipe;
    fn classify_stdin_file(&self) -> StdinFile;
}

/// The environment of this process.
pub struct SystemEnvironment;

impl Environment for SystemEnvironment {
    fn path_exists(&self, path: &[u8]) -> bool {
        std::fs::symlink_metadata(OsStr::from_bytes(path)).is_ok()
    }

    fn is_program(&self, name: &[u8]) -> bool {
        Program::find_executable(name, None, None).is_ok()
    }

    fn is_data_file(&self, path: &[u8]) -> bool {
        let path = Path::new(OsStr::from_bytes(path));
        let mut magic_bytes = [0; 2];
        path.is_file()
            && rustix::fs::access(path, Access::EXEC_OK).is_err()
            && File::open(path)
                .and_then(|mut file| file.read(&mut magic_bytes))
                .is_ok()
            && magic_bytes != *b"#!"
    }

    fn get_variable(&self, name: &str) -> Option<OsString> {
        std::env::var_os(name).filter(|value| !value.is_empty())
    }

    fn is_stdin_terminal(&self) -> bool {
        io::stdin().is_terminal()
    }

    fn is_stdin_dev_null(&self) -> bool {
        // `st_rdev` is 0 for a pipe or regular file, which saves the `stat` of `/dev/null`.
        let get_device_id = |stat: rustix::io::Result<Stat>| stat.map_or(0, |stat| stat.st_rdev);
        let stdin_device_id = get_device_id(rustix::fs::fstat(rustix::stdio::stdin()));
        stdin_device_id != 0 && stdin_device_id == get_device_id(rustix::fs::stat("/dev/null"))
    }

    fn classify_stdin_pipe(&self) -> StdinPipe {
        let is_pipe = rustix::fs::fstat(rustix::stdio::stdin())
            .is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode) == FileType::Fifo);
        if !is_pipe {
            return StdinPipe::NoneOrInherited;
        }
        let Some(parent_fds) = platform::list_parent_stdin_descriptors() else {
            return StdinPipe::UnknownOrigin;
        };
        let Some(parent_executable) = platform::get_parent_executable() else {
            return StdinPipe::UnknownOrigin;
        };
        let parent_name = get_unversioned_name(parent_executable.as_os_str().as_bytes());
        let is_parent_stdin = parent_fds.contains(&0);
        match (is_shell(parent_name), is_parent_stdin) {
            // fish keeps the pipe of a loop at an arbitrary file descriptor, and briefly also a pipe
            // that it has just created for this process.
            (true, false) if parent_name == b"fish" && !parent_fds.is_empty() => {
                StdinPipe::UnknownOrigin
            }
            (true, false) => StdinPipe::Direct,
            // A loop would have read its first line, so the parent may be the `--init` function.
            (true, true) if platform::is_parent_read_count_zero() => StdinPipe::UnknownOrigin,
            (_, true) => StdinPipe::NoneOrInherited,
            (false, false) => StdinPipe::UnknownOrigin,
        }
    }

    fn classify_stdin_file(&self) -> StdinFile {
        let stdin = rustix::stdio::stdin();
        let has_data =
            |stat: Stat| FileType::from_raw_mode(stat.st_mode).is_file() && stat.st_size > 0;
        if !rustix::fs::fstat(stdin).is_ok_and(has_data) {
            StdinFile::None
        } else if rustix::fs::tell(stdin).is_ok_and(|offset| offset > 0) {
            StdinFile::PartlyRead
        } else if platform::list_parent_stdin_descriptors().is_some_and(|fds| !fds.contains(&0)) {
            StdinFile::Redirected
        } else {
            StdinFile::SharedWithParent
        }
    }
}

/// Returns whether a stdin of unknown origin holds data that no process will read.
pub fn has_unread_stdin_data() -> bool {
    let is_in_fish_loop =
        platform::list_parent_stdin_descriptors().is_some_and(|fds| fds.iter().any(|&fd| fd > 0));
    !is_in_fish_loop
        && rustix::io::ioctl_fionread(io::stdin()).is_ok_and(|byte_count| byte_count > 0)
}
