//! The sole owner of the terminal. It also writes stdout and stderr, since either may be a TTY.

mod deferred_stderr;
mod label_abbreviation;
mod screen;
mod stdio;
mod style;
mod tty;

use std::fmt::Display;
use std::io;
use std::os::fd::BorrowedFd;
use std::sync::LazyLock;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use rustix::stdio::{stderr, stdout};
use rustix::termios;

pub use self::label_abbreviation::{abbreviate_label, compute_label_width_limit, record_label};
pub use self::screen::Screen;
use self::stdio::{StdoutDestination, detect_stdout_destination, get_stream_fd, is_dumb_terminal};
pub use self::style::{Palette, TextStyle, truncate_middle};
pub use self::tty::{TerminalModes, Tty};
use crate::event::Stream;
use crate::platform;
use crate::spill_buffer::SpillStorage;

const SCREEN_LOCK_TIMEOUT: Duration = Duration::from_millis(200);

pub struct Terminal {
    /// Indexed by `Stream`.
    is_terminal: [bool; 2],
    /// `None` selects automatic detection.
    color_override: Option<bool>,
    stdout_destination: StdoutDestination,
    spill_storage: &'static SpillStorage,
    screen: Mutex<Screen>,
}

impl Terminal {
    pub fn new(color_override: Option<bool>) -> Terminal {
        let is_terminal = [stdout(), stderr()].map(termios::isatty);
        let terminal_stream = [Stream::Stderr, Stream::Stdout]
            .into_iter()
            .find(|&stream| is_terminal[stream as usize]);
        let spill_storage = &*Box::leak(Box::default());
        Terminal {
            spill_storage,
            is_terminal,
            color_override,
            stdout_destination: detect_stdout_destination(is_terminal[0], is_terminal[1]),
            screen: Mutex::new(Screen::new(
                terminal_stream.map(get_stream_fd),
                spill_storage,
            )),
        }
    }

    pub fn is_terminal(&self, stream: Stream) -> bool {
        self.is_terminal[stream as usize]
    }

    /// Returns whether stdout is a pipe whose reader may write to stderr's terminal.
    pub fn is_stdout_piped(&self) -> bool {
        self.stdout_destination == StdoutDestination::Piped
    }

    /// Returns whether stdout is a terminal, or the same file as stderr.
    pub fn is_stdout_shared(&self) -> bool {
        self.stdout_destination == StdoutDestination::Shared
    }

    /// Returns whether stdout and stderr are the same pipe or file, as after `2>&1`.
    pub fn has_merged_streams(&self) -> bool {
        self.is_stdout_shared() && !self.is_terminal(Stream::Stdout)
    }

    /// Returns whether stdout is a terminal on which `--output status` can draw its rows.
    pub fn supports_status_rows(&self) -> bool {
        self.is_terminal(Stream::Stdout) && !is_dumb_terminal()
    }

    /// Returns the storage that all buffered output shares.
    pub fn get_spill_storage(&self) -> &'static SpillStorage {
        self.spill_storage
    }

    pub fn get_palette(&self, stream: Stream) -> Palette {
        Palette::new(self.color_override.unwrap_or_else(|| {
            self.is_terminal(stream)
                && !is_dumb_terminal()
                && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        }))
    }

    /// Returns the terminal's column count, or 80 if it is unknown.
    pub fn get_width(&self) -> usize {
        read_window_dimension(|size| size.ws_col).unwrap_or(80)
    }

    /// Returns the terminal's row count, or 24 if it is unknown.
    pub fn get_height(&self) -> usize {
        read_window_dimension(|size| size.ws_row).unwrap_or(24)
    }

    /// Writes job output to `stream` without corrupting the status area.
    pub fn write_output(&self, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        if stream == Stream::Stderr || self.is_stdout_shared() {
            return self.lock_screen().write_job_output(stream, bytes);
        }
        if self.is_stdout_piped() {
            self.lock_screen().hide_status_area_temporarily();
        }
        platform::write_all(stdout(), bytes)
    }

    /// Returns stdout if it is a pipe whose contents `Screen` does not need to inspect, and hides
    /// the status area as `write_output` does.
    pub fn prepare_stdout_splice(&self) -> Option<BorrowedFd<'static>> {
        static IS_STDOUT_PIPE: LazyLock<bool> =
            LazyLock::new(|| platform::increase_pipe_capacity(stdout()));
        match self.stdout_destination {
            StdoutDestination::Shared => return None,
            StdoutDestination::Piped => self.lock_screen().hide_status_area_temporarily(),
            StdoutDestination::Independent => {}
        }
        IS_STDOUT_PIPE.then(stdout)
    }

    /// Writes `parun: MESSAGE` to stderr. Ignores write errors, which cannot be reported.
    pub fn print_message(&self, prefix_style: TextStyle, message: impl Display) {
        let palette = self.get_palette(Stream::Stderr);
        let prefix = palette.apply_style(prefix_style, "parun:");
        self.lock_screen()
            .write_message(format!("{prefix} {message}\n").as_bytes());
    }

    /// Precedes the contiguous stdout of one job, which parun's messages must not split.
    pub fn begin_stdout_segment(&self) {
        if self.has_merged_streams() {
            self.lock_screen().defer_messages();
        }
    }

    /// Follows the stdout of one job, whose last line will not be continued.
    pub fn end_stdout_segment(&self) {
        if self.is_stdout_shared() {
            self.lock_screen().end_stdout_segment();
        }
    }

    pub fn lock_screen(&self) -> MutexGuard<'_, Screen> {
        self.screen.lock()
    }

    /// Erases the status area and returns the locked screen. Returns `None` if a blocked write
    /// holds the lock for `SCREEN_LOCK_TIMEOUT`.
    pub fn try_clear_status_area(&self) -> Option<MutexGuard<'_, Screen>> {
        let mut screen = self.screen.try_lock_for(SCREEN_LOCK_TIMEOUT)?;
        screen.clear_status_area();
        Some(screen)
    }
}

fn read_window_dimension(select_dimension: fn(termios::Winsize) -> u16) -> Option<usize> {
    [stderr(), stdout()]
        .into_iter()
        .find_map(|fd| termios::tcgetwinsize(fd).ok())
        .map(|window_size| usize::from(select_dimension(window_size)))
        .filter(|&dimension| dimension > 0)
}
