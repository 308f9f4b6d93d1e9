//! Allows indicatif to draw into the status area. `Screen` keeps control of the cursor.

use std::{fmt, io};

use indicatif::TermLike;
use parking_lot::Mutex;

use crate::terminal::Terminal;

/// Collects the lines of one frame, and draws them on `flush`.
pub struct StatusAreaTarget {
    terminal: &'static Terminal,
    is_forced: bool,
    lines: Mutex<Vec<String>>,
}

impl StatusAreaTarget {
    pub fn new(terminal: &'static Terminal, is_forced: bool) -> StatusAreaTarget {
        StatusAreaTarget {
            terminal,
            is_forced,
            lines: Mutex::default(),
        }
    }
}

impl fmt::Debug for StatusAreaTarget {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("StatusAreaTarget")
    }
}

impl TermLike for StatusAreaTarget {
    fn width(&self) -> u16 {
        self.terminal.get_width() as u16
    }

    fn height(&self) -> u16 {
        self.terminal.get_height() as u16
    }

    fn write_line(&self, line: &str) -> io::Result<()> {
        self.write_str(line)
    }

    /// indicatif writes each line in one call, and its padding in another.
    fn write_str(&self, text: &str) -> io::Result<()> {
        if !text.trim().is_empty() {
            self.lines.lock().push(text.to_owned());
        }
        Ok(())
    }

    fn flush(&self) -> io::Result<()> {
        let lines = std::mem::take(&mut *self.lines.lock());
        (self.terminal.lock_screen()).draw_status_area(&lines, self.is_forced);
        Ok(())
    }

    fn clear_line(&self) -> io::Result<()> {
        Ok(())
    }

    fn move_cursor_up(&self, _: usize) -> io::Result<()> {
        Ok(())
    }

    fn move_cursor_down(&self, _: usize) -> io::Result<()> {
        Ok(())
    }

    fn move_cursor_right(&self, _: usize) -> io::Result<()> {
        Ok(())
    }

    fn move_cursor_left(&self, _: usize) -> io::Result<()> {
        Ok(())
    }
}
