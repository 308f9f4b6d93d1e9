//! Draws the status area (jobs' partial lines and the progress bar) below the output.
//!
//! The cursor stays on the line above the status area. Erasing therefore needs no row count, which
//! a resize would invalidate, and preserves other text on the cursor's line: a job's prompt,
//! typeahead, or the output of the pipeline's last program.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io;
use std::os::fd::BorrowedFd;
use std::time::Duration;

use rustix::termios::{self, LocalModes};

use super::deferred_stderr::DeferredStderr;
use super::stdio::{get_stream_fd, is_dumb_terminal};
use crate::event::Stream;
use crate::job::JobNumber;
use crate::platform;
use crate::spill_buffer::{SpillBuffer, SpillStorage};
use crate::util::clock::{self, ElapsedTime};

const ERASE_BELOW: &[u8] = b"\x1b[J";
const ERASE_LINE: &[u8] = b"\r\x1b[K";

/// The min age of a displayed partial line, and the min time between a write to a piped stdout and
/// the next drawing, because the pipe's reader may write to the terminal.
const DISPLAY_DELAY: Duration = Duration::from_millis(200);

pub struct Screen {
    /// stderr if it is a terminal, otherwise stdout if it is one.
    terminal_fd: Option<BorrowedFd<'static>>,
    /// The bytes that draw the status area. Empty while it is not displayed.
    rendered_status_area: Vec<u8>,
    /// The stream whose last written line has no newline.
    unterminated_stream: Option<Stream>,
    deferred_stderr: DeferredStderr,
    /// Whether a job's stderr is written only in complete lines.
    buffers_stderr_lines: bool,
    /// Whether a job's stdout is being streamed to the file that stderr also refers to.
    defers_messages: bool,
    /// Whether partial lines are displayed only as prompts.
    hides_partial_lines: bool,
    /// Keyed by job number and stream index.
    partial_lines: BTreeMap<(JobNumber, usize), PartialLine>,
    /// Until this time, only a forced call draws the status area.
    hidden_until: ElapsedTime,
    interaction: Option<Interaction>,
    /// Whether the progress bar was ever drawn.
    has_drawn_progress: bool,
}

struct PartialLine {
    start_time: ElapsedTime,
    text: String,
}

/// A dialog with the user, during which the status area is hidden.
#[derive(PartialEq)]
enum Interaction {
    /// A process is reading the terminal. If it belongs to a job, that job's partial lines are
    /// displayed as its prompts.
    Process(Option<JobNumber>),
    /// parun awaits the answer to this question, which is redrawn below any output.
    Question(String),
}

impl Screen {
    pub(super) fn new(
        terminal_fd: Option<BorrowedFd<'static>>,
        spill_storage: &'static SpillStorage,
    ) -> Screen {
        Screen {
            terminal_fd,
            rendered_status_area: Vec::new(),
            unterminated_stream: None,
            deferred_stderr: DeferredStderr::new(spill_storage),
            buffers_stderr_lines: false,
            defers_messages: false,
            hides_partial_lines: false,
            partial_lines: BTreeMap::new(),
            hidden_until: ElapsedTime::ZERO,
            interaction: None,
            has_drawn_progress: false,
        }
    }

    pub fn has_drawn_progress(&self) -> bool {
        self.has_drawn_progress
    }

    /// Requires that every stderr line of a job is eventually terminated.
    pub fn buffer_stderr_lines(&mut self) {
        self.buffers_stderr_lines = true;
    }

    pub fn hide_partial_lines(&mut self) {
        self.hides_partial_lines = true;
    }

    /// Writes a job's `bytes` to `stream`, so that neither stream splits a line of the other.
    pub(super) fn write_job_output(&mut self, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        let has_only_complete_lines =
            self.deferred_stderr.partial_line.is_empty() && bytes.ends_with(b"\n");
        if stream == Stream::Stdout || !self.buffers_stderr_lines || has_only_complete_lines {
            return self.write_output(stream, bytes);
        }
        self.deferred_stderr.push_line_parts(bytes);
        if self.unterminated_stream != Some(Stream::Stdout) {
            self.flush_deferred_stderr();
        }
        Ok(())
    }

    /// Writes `bytes` to `stream`. Defers stderr output that would split a stdout line.
    fn write_output(&mut self, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        if stream == Stream::Stderr && self.unterminated_stream == Some(Stream::Stdout) {
            self.deferred_stderr.output.push(bytes);
            return Ok(());
        }
        if stream == Stream::Stdout
            && !self.deferred_stderr.output.is_empty()
            && let Some(newline_index) = memchr::memrchr(b'\n', bytes)
        {
            let (complete_lines, remainder) = bytes.split_at(newline_index + 1);
            self.write_and_redraw(stream, complete_lines)?;
            self.flush_deferred_stderr();
            return self.write_output(stream, remainder);
        }
        self.write_and_redraw(stream, bytes)
    }

    /// Writes the non-empty `bytes` above the status area or the pending question.
    fn write_and_redraw(&mut self, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        if self.may_have_process_prompt() {
            self.start_line_after_prompt();
        }
        self.unterminated_stream = (!bytes.ends_with(b"\n")).then_some(stream);
        let stream_fd = get_stream_fd(stream);
        let has_question = matches!(self.interaction, Some(Interaction::Question(_)));
        if self.rendered_status_area.is_empty() && !has_question {
            return platform::write_all(stream_fd, bytes);
        }
        // Nothing can be redrawn below an unterminated line.
        if self.unterminated_stream.is_some() {
            self.rendered_status_area.clear();
            if has_question {
                self.interaction = Some(Interaction::Process(None));
            }
        }
        let (erase_sequence, redrawn_bytes) = match &self.interaction {
            Some(Interaction::Question(question)) => (ERASE_LINE, question.as_bytes()),
            _ => (ERASE_BELOW, &self.rendered_status_area[..]),
        };
        // `stream` is the terminal, unless it is a redirected stderr while stdout is the terminal.
        match self.terminal_fd.filter(|_| termios::isatty(stream_fd)) {
            Some(fd) => platform::write_all(fd, &[erase_sequence, bytes, redrawn_bytes].concat()),
            None => platform::write_all(stream_fd, bytes),
        }
    }

    /// Returns whether the cursor's line may contain a prompt that parun did not write.
    fn may_have_process_prompt(&self) -> bool {
        matches!(self.interaction, Some(Interaction::Process(_)))
            && self.unterminated_stream.is_none()
    }

    /// Writes parun's own newline-terminated `lines` to stderr.
    pub fn write_message(&mut self, lines: &[u8]) {
        if self.defers_messages {
            return self.deferred_stderr.messages.push(lines);
        }
        if self.unterminated_stream == Some(Stream::Stderr)
            || (self.unterminated_stream.is_some() && self.terminal_fd.is_some())
        {
            self.flush_deferred_stderr();
            _ = self.write_and_redraw(Stream::Stderr, b"\n");
        }
        _ = self.write_output(Stream::Stderr, lines);
    }

    /// Defers parun's messages until `end_stdout_segment`.
    pub(super) fn defer_messages(&mut self) {
        self.defers_messages = true;
    }

    /// Writes the deferred stderr output and messages.
    pub(super) fn end_stdout_segment(&mut self) {
        self.flush_deferred_stderr();
        self.defers_messages = false;
        let messages = self.deferred_stderr.messages.take_contents();
        self.write_stderr_buffer(&messages);
    }

    fn write_stderr_buffer(&mut self, buffer: &SpillBuffer) {
        _ = buffer.copy_chunks(|bytes| self.write_and_redraw(Stream::Stderr, bytes));
    }

    fn flush_deferred_stderr(&mut self) {
        let output = self.deferred_stderr.output.take_contents();
        self.write_stderr_buffer(&output);
        if self.terminal_fd.is_none() && self.unterminated_stream == Some(Stream::Stdout) {
            self.unterminated_stream = None;
        }
    }

    /// Erases the status area, and suppresses it for `DISPLAY_DELAY`.
    pub(super) fn hide_status_area_temporarily(&mut self) {
        self.clear_status_area();
        self.hidden_until = clock::get_elapsed_time() + DISPLAY_DELAY;
    }

    pub fn clear_status_area(&mut self) {
        if !std::mem::take(&mut self.rendered_status_area).is_empty() {
            self.write_to_terminal(ERASE_BELOW);
        }
    }

    fn write_to_terminal(&self, bytes: &[u8]) {
        if let Some(fd) = self.terminal_fd {
            _ = platform::write_all(fd, bytes);
        }
    }

    /// Erases the input that the terminal has echoed on the cursor's line, such as `^C`.
    pub fn erase_echoed_input(&mut self) {
        if self.unterminated_stream.is_none() {
            self.write_to_terminal(ERASE_LINE);
        }
    }

    /// Starts a new line if a job has written a prompt directly to `/dev/tty`.
    pub fn start_line_after_prompt(&mut self) {
        self.clear_status_area();
        // A full row of spaces wraps only if the cursor is past the first column.
        let window_size = self
            .terminal_fd
            .and_then(|fd| termios::tcgetwinsize(fd).ok());
        let column_count = window_size.map_or(0, |size| usize::from(size.ws_col));
        self.write_to_terminal(format!("{:column_count$}\r\x1b[K", "").as_bytes());
    }

    /// Sets the partial line of `job` on `stream`. With `None`, removes it.
    pub fn set_partial_line(&mut self, job: JobNumber, stream: Stream, text: Option<String>) {
        let key = (job, stream as usize);
        let Some(text) = text else {
            self.partial_lines.remove(&key);
            return;
        };
        if self.interaction == Some(Interaction::Process(Some(job))) {
            self.write_to_terminal(format!("\r{text}\x1b[K").as_bytes());
        }
        let line = self
            .partial_lines
            .entry(key)
            .or_insert_with(|| PartialLine {
                start_time: clock::get_elapsed_time(),
                text: String::new(),
            });
        line.text = text;
    }

    /// Hides the status area until `end_interaction`. Displays the partial lines of `job`, which
    /// are its prompts.
    pub fn begin_job_interaction(&mut self, job: Option<JobNumber>) {
        self.clear_status_area();
        self.interaction = Some(Interaction::Process(job));
        let mut lines = self.partial_lines.iter();
        if let Some((_, prompt)) = lines.rfind(|((number, _), _)| Some(*number) == job) {
            self.write_to_terminal(prompt.text.as_bytes());
        }
    }

    /// Hides the status area until `end_interaction`, and redraws `question` after any output.
    pub fn begin_question(&mut self, question: String) {
        self.clear_status_area();
        self.interaction = Some(Interaction::Question(question));
    }

    pub fn end_interaction(&mut self) {
        if self.may_have_process_prompt() {
            self.start_line_after_prompt();
        }
        if let Some(Interaction::Question(_)) = self.interaction.take() {
            self.erase_echoed_input();
        }
    }

    /// Draws the partial lines and `status_lines`, if parun is in the foreground and nothing else
    /// is using the terminal. `is_forced` overrides `hide_status_area_temporarily`.
    pub fn draw_status_area(&mut self, status_lines: &[String], is_forced: bool) {
        let Some(fd) = self.terminal_fd else { return };
        let now = clock::get_elapsed_time();
        let is_foreground = termios::tcgetpgrp(fd)
            .is_ok_and(|group_id| group_id.as_raw_pid() == platform::get_own_group_id());
        if !is_foreground {
            return self.rendered_status_area.clear();
        }
        // A pager or an editor at the end of the pipeline disables canonical mode.
        let is_canonical_mode = termios::tcgetattr(fd)
            .is_ok_and(|modes| modes.local_modes.contains(LocalModes::ICANON));
        if self.interaction.is_some()
            || self.unterminated_stream.is_some()
            || (now < self.hidden_until && !is_forced)
            || !is_canonical_mode
            || is_dumb_terminal()
        {
            return self.clear_status_area();
        }
        let (column_count, row_count) = match termios::tcgetwinsize(fd) {
            Ok(size) if size.ws_col > 0 && size.ws_row > 0 => {
                (usize::from(size.ws_col), usize::from(size.ws_row))
            }
            _ => (80, 24),
        };
        let lines = (self.partial_lines.values())
            .filter(|line| !self.hides_partial_lines && line.start_time + DISPLAY_DELAY <= now)
            .map(|line| &line.text)
            .take(row_count / 3)
            .chain(status_lines)
            .take(row_count - 1)
            .map(|line| console::truncate_str(line, column_count - 1, "…"));
        let status_area = render_below_cursor(&Vec::from_iter(lines));
        if status_area != self.rendered_status_area {
            self.write_to_terminal(&[ERASE_BELOW, &status_area].concat());
            self.rendered_status_area = status_area;
            self.has_drawn_progress |= !status_lines.is_empty();
        }
    }
}

/// Returns the bytes that draw `lines` below the cursor and then restore the cursor position.
fn render_below_cursor(lines: &[Cow<str>]) -> Vec<u8> {
    if lines.is_empty() {
        return Vec::new();
    }
    // A saved cursor position is not adjusted by scrolling, so the terminal is scrolled first.
    // Unlike a newline, a vertical tab preserves the column.
    let scroll_sequence = format!("{}\x1b[{}A", "\x0b".repeat(lines.len()), lines.len());
    format!("{scroll_sequence}\x1b7\r\n{}\x1b8", lines.join("\r\n")).into_bytes()
}
