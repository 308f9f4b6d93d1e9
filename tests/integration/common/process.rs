//! Spawns a command in its own process group, and captures its output.

use std::fs::{self, File};
use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal};

use super::command_output::CommandOutput;
use super::wait::{get_process_state, try_wait_for_value};

pub trait CommandRunner {
    /// Spawns the command in a new process group, with stdout and stderr in temporary files.
    fn spawn_captured(&mut self) -> RunningProcess;

    #[track_caller]
    fn run_to_completion(&mut self) -> CommandOutput {
        self.spawn_captured().wait_for_exit()
    }

    /// Runs the command to completion, with `input` piped to its stdin.
    fn run_with_stdin(&mut self, input: impl AsRef<[u8]>) -> CommandOutput;
}

impl CommandRunner for Command {
    fn spawn_captured(&mut self) -> RunningProcess {
        let stdout_file = tempfile::tempfile().unwrap();
        let stderr_file = tempfile::tempfile().unwrap();
        let child = reset_signal_dispositions(self)
            .stdout(stdout_file.try_clone().unwrap())
            .stderr(stderr_file.try_clone().unwrap())
            .process_group(0)
            .spawn()
            .unwrap();
        RunningProcess {
            child,
            stdout_file,
            stderr_file,
        }
    }

    fn run_with_stdin(&mut self, input: impl AsRef<[u8]>) -> CommandOutput {
        let mut process = self.stdin(Stdio::piped()).spawn_captured();
        let mut stdin = process.child.stdin.take().unwrap();
        let input = input.as_ref().to_vec();
        std::thread::spawn(move || stdin.write_all(&input));
        process.wait_for_exit()
    }
}

/// A child process. If it is still running on drop, its process group receives SIGKILL.
pub struct RunningProcess {
    pub child: Child,
    stdout_file: File,
    stderr_file: File,
}

impl RunningProcess {
    pub fn get_pid(&self) -> i32 {
        self.child.id() as i32
    }

    pub fn send_signal(&self, signal: Signal) {
        send_signal(self.get_pid(), signal);
    }

    /// Writes `text` to the stdin of a process that was spawned with `Stdio::piped()`.
    pub fn write_stdin(&self, text: &str) {
        let mut stdin = self.child.stdin.as_ref().unwrap();
        stdin.write_all(text.as_bytes()).unwrap();
    }

    pub fn close_stdin(&mut self) {
        self.child.stdin = None;
    }

    #[track_caller]
    pub fn wait_for_stdout(&self, expected: &str) {
        self.wait_for_output(&self.stdout_file, expected);
    }

    #[track_caller]
    pub fn wait_for_stderr(&self, expected: &str) {
        self.wait_for_output(&self.stderr_file, expected);
    }

    /// Waits until `capture_file` contains `expected`. Panics as soon as the process has exited
    /// without writing it.
    #[track_caller]
    fn wait_for_output(&self, capture_file: &File, expected: &str) {
        let is_found = try_wait_for_value(|| {
            // The state is read first, because the process can write and exit between the two reads.
            let has_exited = get_process_state(self.get_pid()).is_none();
            let is_found = read_captured_text(capture_file).contains(expected);
            (is_found || has_exited).then_some(is_found)
        });
        assert!(
            is_found == Some(true),
            "the process did not write {expected:?}\nstdout:\n{}\nstderr:\n{}",
            read_captured_text(&self.stdout_file),
            read_captured_text(&self.stderr_file)
        );
    }

    #[track_caller]
    pub fn wait_for_exit(mut self) -> CommandOutput {
        let status = try_wait_for_value(|| self.child.try_wait().unwrap());
        let stdout_bytes = read_captured_bytes(&self.stdout_file);
        let stderr = read_captured_text(&self.stderr_file);
        let Some(status) = status else {
            panic!("timed out waiting for the process to exit; stderr:\n{stderr}")
        };
        CommandOutput {
            status,
            stdout: String::from_utf8_lossy(&stdout_bytes).into_owned(),
            stdout_bytes,
            stderr,
        }
    }
}

impl Drop for RunningProcess {
    fn drop(&mut self) {
        kill_group_if_running(&mut self.child);
    }
}

/// Reopens `capture_file` to read it, because its file offset is shared with the writer.
fn read_captured_bytes(capture_file: &File) -> Vec<u8> {
    fs::read(format!("/proc/self/fd/{}", capture_file.as_raw_fd())).unwrap()
}

fn read_captured_text(capture_file: &File) -> String {
    String::from_utf8_lossy(&read_captured_bytes(capture_file)).into_owned()
}

/// Sends `signal` to `pid`, which must be a descendant of the test.
pub fn send_signal(pid: i32, signal: Signal) {
    rustix::process::kill_process(Pid::from_raw(pid).unwrap(), signal).unwrap();
}

pub fn kill_group_if_running(group_leader: &mut Child) {
    if group_leader.try_wait().is_ok_and(|status| status.is_none()) {
        _ = rustix::process::kill_process_group(Pid::from_child(group_leader), Signal::KILL);
        _ = group_leader.wait();
    }
}

/// Restores the default action of the terminal signals in the child. Otherwise it inherits an
/// ignored SIGINT when a script runs the tests in the background.
#[allow(unsafe_code)]
pub fn reset_signal_dispositions(command: &mut Command) -> &mut Command {
    let restore_defaults = || {
        for signal in [
            libc::SIGINT,
            libc::SIGQUIT,
            libc::SIGHUP,
            libc::SIGTSTP,
            libc::SIGTTIN,
            libc::SIGTTOU,
        ] {
            // SAFETY: `SIG_DFL` installs no handler.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
        Ok(())
    };
    // SAFETY: `signal` is async-signal-safe, so it may be called between fork and exec.
    unsafe { command.pre_exec(restore_defaults) }
}
