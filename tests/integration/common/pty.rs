//! Runs a program on a pseudo-terminal, and renders its output in a terminal emulator.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::sync::{Arc, Mutex};

use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, LocalModes, Winsize};

use super::process::{kill_group_if_running, reset_signal_dispositions};
use super::sandbox::Sandbox;
use super::wait::try_wait_for_value;

const ROW_COUNT: u16 = 50;
const COLUMN_COUNT: u16 = 80;

struct TerminalOutput {
    emulator: vt100::Parser,
    raw_bytes: Vec<u8>,
}

pub struct Pty {
    child: Child,
    master: File,
    /// Stays open, because a read of `master` can fail with output still pending once the last
    /// slave file descriptor is closed.
    _slave: OwnedFd,
    output: Arc<Mutex<TerminalOutput>>,
}

impl Pty {
    /// Spawns `command` as a session leader, on a terminal of `COLUMN_COUNT` by `ROW_COUNT` cells.
    #[allow(unsafe_code)]
    pub fn spawn_command(command: &mut Command) -> Pty {
        let (master, slave) = open_pty_pair();
        command
            .stdin(slave.try_clone().unwrap())
            .stdout(slave.try_clone().unwrap())
            .stderr(slave.try_clone().unwrap());
        let set_controlling_terminal = || {
            rustix::process::setsid()?;
            Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
        };
        // SAFETY: the closure makes only system calls, which are safe between fork and exec.
        let child =
            unsafe { reset_signal_dispositions(command).pre_exec(set_controlling_terminal) }
                .spawn()
                .unwrap();
        let output = spawn_output_reader(master.try_clone().unwrap());
        Pty {
            child,
            master,
            _slave: slave,
            output,
        }
    }

    /// Spawns an interactive sh with job control, and waits for its prompt, `$ `.
    pub fn spawn_interactive_shell(sandbox: &Sandbox) -> Pty {
        let pty = Pty::spawn_command(
            sandbox
                .build_command("sh")
                .arg("-i")
                .env("PS1", "$ ")
                .env_remove("ENV"),
        );
        pty.wait_for_text("$");
        pty
    }

    pub fn get_pid(&self) -> i32 {
        self.child.id() as i32
    }

    /// Writes `keys` as keyboard input: `\n` is Enter, `\x03` is Ctrl-C and `\x1a` is Ctrl-Z.
    pub fn send_keys(&self, keys: &str) {
        (&self.master).write_all(keys.as_bytes()).unwrap();
    }

    pub fn get_screen_text(&self) -> String {
        self.output.lock().unwrap().emulator.screen().contents()
    }

    /// Returns the rows of the screen. Unlike in `get_screen_text`, wrapped lines are not joined.
    pub fn get_screen_rows(&self) -> Vec<String> {
        let output = self.output.lock().unwrap();
        output.emulator.screen().rows(0, COLUMN_COUNT).collect()
    }

    /// Returns all output since the spawn, including escape sequences.
    pub fn get_raw_output(&self) -> String {
        String::from_utf8_lossy(&self.output.lock().unwrap().raw_bytes).into_owned()
    }

    /// Waits until the screen contains `expected`, and returns the screen text.
    #[track_caller]
    pub fn wait_for_text(&self, expected: &str) -> String {
        let probe = || Some(self.get_screen_text()).filter(|screen| screen.contains(expected));
        let Some(screen) = try_wait_for_value(probe) else {
            panic!(
                "timed out waiting for {expected:?}; screen:\n{}",
                self.get_screen_text()
            )
        };
        screen
    }

    /// Returns the ID of the terminal's foreground process group.
    pub fn get_foreground_group(&self) -> i32 {
        termios::tcgetpgrp(&self.master).unwrap().as_raw_pid()
    }

    pub fn is_echo_enabled(&self) -> bool {
        termios::tcgetattr(&self.master)
            .unwrap()
            .local_modes
            .contains(LocalModes::ECHO)
    }

    #[track_caller]
    pub fn wait_for_exit(&mut self) -> ExitStatus {
        let Some(status) = try_wait_for_value(|| self.child.try_wait().unwrap()) else {
            panic!(
                "timed out waiting for the process to exit; screen:\n{}",
                self.get_screen_text()
            )
        };
        status
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        kill_group_if_running(&mut self.child);
    }
}

/// Returns the master and the slave of a new pseudo-terminal.
fn open_pty_pair() -> (File, OwnedFd) {
    let master =
        pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    pty::unlockpt(&master).unwrap();
    let window_size = Winsize {
        ws_row: ROW_COUNT,
        ws_col: COLUMN_COUNT,
        ws_xpixel: 0,
        ws_ypixel: 0,
    };
    termios::tcsetwinsize(&master, window_size).unwrap();
    let slave_path = pty::ptsname(&master, Vec::new()).unwrap();
    let slave_flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let slave = rustix::fs::open(slave_path, slave_flags, Mode::empty()).unwrap();
    (File::from(master), slave)
}

/// Spawns a thread that copies everything from `master` into the returned value.
fn spawn_output_reader(mut master: File) -> Arc<Mutex<TerminalOutput>> {
    let output = Arc::new(Mutex::new(TerminalOutput {
        emulator: vt100::Parser::new(
            ROW_COUNT.try_into().unwrap(),
            COLUMN_COUNT.try_into().unwrap(),
            0,
        ),
        raw_bytes: Vec::new(),
    }));
    let shared_output = Arc::clone(&output);
    std::thread::spawn(move || {
        let mut buffer = [0; 4096];
        while let Ok(byte_count @ 1..) = master.read(&mut buffer) {
            let mut output = shared_output.lock().unwrap();
            output.emulator.process(&buffer[..byte_count]);
            output.raw_bytes.extend_from_slice(&buffer[..byte_count]);
        }
    });
    output
}
