//! The controlling terminal: its foreground process group, its modes, and yes/no questions.

use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, Write};

use rustix::termios::{self, OptionalActions, Termios};

use crate::platform::{self, Pid};
use crate::signals;

pub struct Tty(File);

pub struct TerminalModes(Termios);

impl Tty {
    pub fn open_controlling() -> io::Result<Tty> {
        OpenOptions::new()
            .read(true)
            .write(true)
            .open("/dev/tty")
            .map(Tty)
    }

    pub fn is_own_group_foreground(&self) -> bool {
        self.is_foreground_group(platform::get_own_group_id())
    }

    pub fn is_foreground_group(&self, group_id: Pid) -> bool {
        termios::tcgetpgrp(&self.0)
            .is_ok_and(|foreground_id| foreground_id.as_raw_pid() == group_id)
    }

    pub fn set_foreground_group(&self, group_id: Pid) {
        if let Some(group_id) = rustix::process::Pid::from_raw(group_id) {
            _ = termios::tcsetpgrp(&self.0, group_id);
        }
    }

    pub fn get_modes(&self) -> Option<TerminalModes> {
        termios::tcgetattr(&self.0).ok().map(TerminalModes)
    }

    pub fn set_modes(&self, modes: &TerminalModes) {
        _ = termios::tcsetattr(&self.0, OptionalActions::Now, &modes.0);
    }

    pub fn write_question(&self, question: &str) -> io::Result<()> {
        (&self.0).write_all(question.as_bytes())
    }

    /// Reads a line, and returns whether it starts with `y` or `Y`.
    pub fn read_answer(&self) -> io::Result<bool> {
        let mut answer = Vec::new();
        signals::with_sigttin_unblocked(|| {
            BufReader::with_capacity(1, &self.0).read_until(b'\n', &mut answer)
        })?;
        Ok(matches!(
            answer.trim_ascii_start().first(),
            Some(b'y' | b'Y')
        ))
    }
}
