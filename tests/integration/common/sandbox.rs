//! A temporary working directory with a controlled environment, in which a test runs commands.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tempfile::TempDir;

use super::command_output::CommandOutput;
use super::process::{CommandRunner, RunningProcess};
use super::wait::wait_for_value;

pub const PARUN: &str = env!("CARGO_BIN_EXE_parun");

/// Contains the commands that jobs can call. `wait_for_file PATH... || exit` waits until every
/// `PATH` exists, and fails with a message after about 20 seconds.
const HELPER_DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/integration/common/bin");

/// Environment variables that would change the behavior under test if they were inherited.
const REMOVED_VARIABLES: [&str; 9] = [
    "OMP_NUM_THREADS",
    "PARUN_JOBS",
    "PARUN_SHELL",
    "PARUN_LOG",
    "NO_COLOR",
    "PYTHONUNBUFFERED",
    "MAKEFLAGS",
    "CARGO_MAKEFLAGS",
    "MFLAGS",
];

/// Calls `check` twice, each time with a new sandbox that contains `code` as the script `job`. Its
/// second argument is the sh text that makes parun run `code`: first as a program, then with `-s`.
pub fn run_as_program_and_shell_code(code: &str, check: impl Fn(&Sandbox, &str)) {
    for job_arguments in ["./job", r#"-s "$(cat job)""#] {
        check(&Sandbox::with_script("job", code), job_arguments);
    }
}

/// A temporary directory. Commands that run in it have parun and `HELPER_DIRECTORY` on `PATH`.
/// The second directory holds the control sockets, which must not appear in the first.
pub struct Sandbox(TempDir, TempDir);

impl Sandbox {
    pub fn new() -> Sandbox {
        Sandbox(tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap())
    }

    /// Creates a sandbox that contains `code` as the executable script `name`.
    pub fn with_script(name: &str, code: &str) -> Sandbox {
        let sandbox = Sandbox::new();
        sandbox.write_script(name, code);
        sandbox
    }

    pub fn get_path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn get_runtime_directory(&self) -> PathBuf {
        self.1.path().join("runtime")
    }

    pub fn has_file(&self, name: impl AsRef<Path>) -> bool {
        self.get_path(name).exists()
    }

    pub fn write_file(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        fs::write(self.get_path(name), content).unwrap();
    }

    /// Writes `code` as an executable sh script.
    pub fn write_script(&self, name: &str, code: &str) {
        // A child process writes the file. If this process opened it, a concurrent fork in another
        // test could inherit the file descriptor, and executing the script would fail with ETXTBSY.
        let script = format!("#!/bin/sh\n{code}\n");
        self.build_command("sh")
            .args(["-c", r#"printf %s "$1" >"$0""#, name, &script])
            .run_to_completion()
            .assert_success();
        fs::set_permissions(self.get_path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    #[track_caller]
    pub fn read_file(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.get_path(name)).unwrap()).into_owned()
    }

    /// Waits until the file `name` ends with a newline, and returns its content without it.
    #[track_caller]
    pub fn wait_for_line(&self, name: &str) -> String {
        wait_for_value(name, || {
            let content = fs::read_to_string(self.get_path(name)).ok()?;
            content.strip_suffix('\n').map(str::to_owned)
        })
    }

    #[track_caller]
    pub fn wait_for_pid(&self, name: &str) -> i32 {
        self.wait_for_line(name).parse().unwrap()
    }

    pub fn build_command(&self, program: impl AsRef<OsStr>) -> Command {
        let inherited_path = std::env::var_os("PATH").unwrap();
        let search_directories = [
            Path::new(PARUN).parent().unwrap(),
            Path::new(HELPER_DIRECTORY),
        ]
        .map(Path::to_owned)
        .into_iter()
        .chain(std::env::split_paths(&inherited_path));
        let mut command = Command::new(program);
        command
            .current_dir(self.0.path())
            .env("PATH", std::env::join_paths(search_directories).unwrap())
            .env("HOME", self.0.path())
            .env("PARUN_RUNTIME_DIR", self.get_runtime_directory())
            .env("TERM", "xterm")
            .env("LC_ALL", "C.UTF-8")
            .stdin(Stdio::null());
        for name in REMOVED_VARIABLES {
            command.env_remove(name);
        }
        command
    }

    pub fn build_parun_command<A: AsRef<OsStr>>(
        &self,
        args: impl IntoIterator<Item = A>,
    ) -> Command {
        let mut command = self.build_command(PARUN);
        command.args(args);
        command
    }

    /// Builds the command `shell -c code`.
    pub fn build_shell_command(&self, shell: &str, code: &str) -> Command {
        let mut command = self.build_command(shell);
        command.args(["-c", code]);
        command
    }

    /// Creates a FIFO and opens it for writing. Its reader gets EOF when the result is dropped.
    pub fn create_fifo(&self, name: &str) -> File {
        self.run_mkfifo(name);
        File::options()
            .read(true)
            .write(true)
            .open(self.get_path(name))
            .unwrap()
    }

    fn run_mkfifo(&self, name: &str) {
        self.build_command("mkfifo")
            .arg(name)
            .run_to_completion()
            .assert_success();
    }

    /// Calls `spawn_sh` with stdout redirected to a pipe, and waits until the pipe is full. Returns
    /// the process and the read end of the pipe.
    pub fn spawn_with_blocked_stdout(&self, code: &str) -> (RunningProcess, File) {
        self.run_mkfifo("stdout");
        let process = self.spawn_sh(&format!("{code} >stdout"));
        let reader = File::open(self.get_path("stdout")).unwrap();
        let writer = File::options()
            .write(true)
            .open(self.get_path("stdout"))
            .unwrap();
        wait_for_value("a full pipe", || {
            let mut poll_fds = [PollFd::new(&writer, PollFlags::OUT)];
            (poll(&mut poll_fds, Some(&Timespec::default())) == Ok(0)).then_some(())
        });
        (process, reader)
    }

    /// Runs `code` in sh to completion.
    #[track_caller]
    pub fn run_sh(&self, code: &str) -> CommandOutput {
        self.build_shell_command("sh", code).run_to_completion()
    }

    /// Runs `code` in sh, and asserts exit code 0, an empty stderr and `expected_stdout`.
    #[track_caller]
    pub fn assert_sh_stdout(&self, code: &str, expected_stdout: &str) {
        let output = self.run_sh(code);
        assert_eq!(
            (output.status.code(), &*output.stderr, &*output.stdout),
            (Some(0), "", expected_stdout),
            "{code}"
        );
    }

    /// Spawns `code`, which must be one simple command. sh `exec`s it, so signals reach it directly.
    pub fn spawn_sh(&self, code: &str) -> RunningProcess {
        self.build_shell_command("sh", &format!("exec {code}"))
            .spawn_captured()
    }
}
