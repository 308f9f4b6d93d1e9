//! Determines whether and when progress is shown, and draws it: as a bar on a terminal, or as lines
//! in a log.

use std::time::Duration;

use console::measure_text_width;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::progress::{
    compute_mean_rate, format_bar_message, format_progress_line, format_running_jobs,
};
use super::status_area_target::StatusAreaTarget;
use super::status_rows::{RecentOutputReader, format_status_rows};
use crate::config::{CaptureMode, DisplayConfig, MessageLevel, OutputMode};
use crate::event::Stream;
use crate::scheduler::RunSnapshot;
use crate::terminal::{Terminal, TextStyle};
use crate::util::clock::{self, ElapsedTime};

/// A shorter run shows no bar.
const BAR_DELAY: Duration = Duration::from_millis(500);

const MIN_BAR_WIDTH: usize = 5;
const MAX_BAR_WIDTH: usize = 30;

/// A log receives its first line at this time. The interval then doubles up to `MAX_LOG_INTERVAL`.
const FIRST_LOG_LINE_TIME: Duration = Duration::from_secs(1);
const MAX_LOG_INTERVAL: Duration = Duration::from_secs(30);

/// indicatif's moving average spans about 15 seconds. Below this many jobs per second it has too few
/// samples, and the mean of the entire run is used.
const MIN_RATE_FOR_MOVING_AVERAGE: f64 = 1.0;

pub struct ProgressDisplay {
    terminal: &'static Terminal,
    /// `--progress` was specified.
    is_forced: bool,
    bar: Option<ProgressBar>,
    /// Counts only executed jobs, so that resumed ones do not inflate the rate.
    rate_estimator: ProgressBar,
    next_log_line_time: Option<ElapsedTime>,
    /// Present if each running job has a row, under `--output status`.
    recent_output_reader: Option<RecentOutputReader>,
}

impl ProgressDisplay {
    /// Returns `None` if there is neither progress nor an unterminated line of a job to show.
    pub fn new(
        terminal: &'static Terminal,
        display: &DisplayConfig,
        capture_mode: CaptureMode,
        recent_output_reader: RecentOutputReader,
    ) -> Option<ProgressDisplay> {
        let is_stderr_terminal = terminal.is_terminal(Stream::Stderr);
        let is_forced = display.progress == Some(true);
        let owns_terminal = capture_mode != CaptureMode::Inherit
            && (is_stderr_terminal || terminal.is_terminal(Stream::Stdout));
        let has_bar = is_stderr_terminal
            && (display.progress).unwrap_or(display.message_level == MessageLevel::Normal);
        let has_status_rows =
            display.mode == Some(OutputMode::Status) && terminal.supports_status_rows();
        (is_forced || owns_terminal).then(|| ProgressDisplay {
            terminal,
            is_forced,
            bar: has_bar.then(|| {
                let target = Box::new(StatusAreaTarget::new(terminal, is_forced));
                ProgressBar::with_draw_target(None, ProgressDrawTarget::term_like(target))
            }),
            recent_output_reader: has_status_rows.then_some(recent_output_reader),
            rate_estimator: ProgressBar::hidden(),
            next_log_line_time: (is_forced && !is_stderr_terminal).then_some(FIRST_LOG_LINE_TIME),
        })
    }

    pub fn redraw_progress(&mut self, take_snapshot: impl Fn() -> RunSnapshot) {
        let now = clock::get_elapsed_time();
        if self.next_log_line_time.is_some_and(|time| time <= now) {
            self.next_log_line_time = Some(now + now.min(MAX_LOG_INTERVAL));
            let palette = self.terminal.get_palette(Stream::Stderr);
            let line = format_progress_line(&take_snapshot(), palette);
            self.terminal.print_message(TextStyle::Dim, line);
        }
        let is_bar_due = self.is_forced || self.recent_output_reader.is_some() || now >= BAR_DELAY;
        if let Some(bar) = self.bar.as_ref().filter(|_| is_bar_due) {
            return self.draw_bar(bar, &take_snapshot());
        }
        let rows = (self.recent_output_reader.as_ref())
            .map_or_default(|reader| format_status_rows(&take_snapshot(), self.terminal, reader));
        (self.terminal.lock_screen()).draw_status_area(&rows, self.is_forced);
    }

    fn estimate_rate(&self, snapshot: &RunSnapshot) -> f64 {
        (self.rate_estimator).update(|state| state.set_pos(snapshot.counts.count_executed()));
        let (recent_rate, mean_rate) = (self.rate_estimator.per_sec(), compute_mean_rate(snapshot));
        match recent_rate.min(mean_rate) >= MIN_RATE_FOR_MOVING_AVERAGE {
            true => recent_rate,
            false => mean_rate,
        }
    }

    fn draw_bar(&self, bar: &ProgressBar, snapshot: &RunSnapshot) {
        let palette = self.terminal.get_palette(Stream::Stderr);
        let terminal_width = self.terminal.get_width();
        let rate = self.estimate_rate(snapshot);
        let mut message = format_bar_message(snapshot, rate, palette, terminal_width);
        let bar_width = (terminal_width / 3)
            .min(MAX_BAR_WIDTH)
            .min(terminal_width.saturating_sub(measure_text_width(&message) + 2));
        let rows = match &self.recent_output_reader {
            Some(reader) => format_status_rows(snapshot, self.terminal, reader),
            None => Vec::from_iter(
                format_running_jobs(snapshot, terminal_width)
                    .map(|text| palette.apply_style(TextStyle::Dim, text)),
            ),
        };
        message.extend(rows.iter().flat_map(|row| ["\n", row]));
        let template = match snapshot.counts.total {
            Some(1..) if bar_width >= MIN_BAR_WIDTH => {
                format!("{{bar:{bar_width}.green/dim}} {{text}}")
            }
            _ => "{text}".into(),
        };
        let Ok(style) = ProgressStyle::with_template(&template) else {
            return;
        };
        console::set_colors_enabled(palette.has_color());
        // A key, unlike `set_message`, causes no draw of its own.
        let write_text = move |_: &indicatif::ProgressState, text: &mut dyn std::fmt::Write| {
            _ = text.write_str(&message);
        };
        bar.set_style(style.progress_chars("━─").with_key("text", write_text));
        bar.update(|state| {
            state.set_len(snapshot.counts.total.unwrap_or(0));
            state.set_pos(snapshot.counts.count_finished());
        });
    }
}
