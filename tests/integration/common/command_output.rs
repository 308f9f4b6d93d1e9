//! The exit status and captured output of a command, with chainable assertions.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use rustix::process::Signal;

#[derive(Debug)]
pub struct CommandOutput {
    pub status: ExitStatus,
    /// `stdout_bytes`, with invalid UTF-8 replaced.
    pub stdout: String,
    pub stdout_bytes: Vec<u8>,
    pub stderr: String,
}

impl CommandOutput {
    /// Asserts exit code 0 and an empty stderr, and returns stdout.
    #[track_caller]
    pub fn assert_success(self) -> String {
        assert_eq!(self.stderr, "", "{}", self.status);
        self.assert_exit_code(0).stdout
    }

    #[track_caller]
    pub fn assert_exit_code(self, expected_code: i32) -> CommandOutput {
        assert_eq!(
            self.status.code(),
            Some(expected_code),
            "{}; stderr:\n{}",
            self.status,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn assert_killed_by(self, signal: Signal) -> CommandOutput {
        assert_eq!(
            self.status.signal(),
            Some(signal.as_raw()),
            "{}; stderr:\n{}",
            self.status,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn assert_stdout_equals(self, expected: &str) -> CommandOutput {
        assert_eq!(self.stdout, expected, "stderr:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn assert_stderr_equals(self, expected: &str) -> CommandOutput {
        assert_eq!(self.stderr, expected);
        self
    }

    #[track_caller]
    pub fn assert_stderr_contains(self, expected: &str) -> CommandOutput {
        assert!(
            self.stderr.contains(expected),
            "expected {expected:?} in stderr:\n{}",
            self.stderr
        );
        self
    }
}

pub fn sort_lines(text: &str) -> Vec<&str> {
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort_unstable();
    lines
}
