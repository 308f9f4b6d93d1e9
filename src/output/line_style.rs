//! Formats a job's label as the prefix of its output lines.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bstr::ByteSlice;
use console::measure_text_width;

use crate::job::Job;
use crate::terminal::{
    Palette, TextStyle, abbreviate_label, compute_label_width_limit, record_label,
};
use crate::util::escape::escape_for_terminal;

/// A longer label with several values is abbreviated to its first and last value.
const MAX_LABEL_BYTES: usize = 1024;

/// The max display width of all labels so far. On a terminal, labels are padded to it.
static MAX_LABEL_WIDTH: AtomicUsize = AtomicUsize::new(0);

/// Adds the escaped `label` to those that prefixes are aligned with and distinguished from.
pub(super) fn register_label_for_alignment(
    label: &str,
    get_terminal_width: impl FnOnce() -> usize,
) {
    record_label(label);
    let width = measure_text_width(label);
    // The width of an abbreviation depends on the labels that follow.
    if width > MAX_LABEL_WIDTH.load(Relaxed)
        && width <= compute_label_width_limit(get_terminal_width())
    {
        update_max_label_width(label);
    }
}

/// Raises `MAX_LABEL_WIDTH` to the display width of `label`, and returns its new value.
fn update_max_label_width(label: &str) -> usize {
    let width = measure_text_width(label);
    MAX_LABEL_WIDTH.fetch_max(width, Relaxed).max(width)
}

#[derive(Clone, Copy)]
pub(super) struct LineStyle {
    pub is_terminal: bool,
    /// Whether lines are prefixed with the job's label.
    pub is_tagged: bool,
    pub palette: Palette,
}

impl LineStyle {
    pub fn format_prefix(self, job: &Job, get_terminal_width: impl FnOnce() -> usize) -> Vec<u8> {
        if !self.is_tagged {
            return Vec::new();
        }
        let mut label = job.get_display_label();
        let mut values = job.input.values.iter();
        let is_custom = job.custom_label.is_some();
        if label.len() > MAX_LABEL_BYTES
            && !is_custom
            && let (Some(first_value), Some(last_value)) = (values.next(), values.last())
        {
            label = [first_value, b" ... ", last_value].concat();
        }
        let text_style = TextStyle::JobLabel(job.number.0);
        let apply_color = |text| self.palette.apply_style(text_style, text).into_bytes();
        if self.is_terminal {
            let width_limit = compute_label_width_limit(get_terminal_width());
            let label = abbreviate_label(&escape_for_terminal(label), width_limit);
            let padded_width = update_max_label_width(&label).min(width_limit);
            let padding = padded_width.saturating_sub(measure_text_width(&label));
            let mut prefix = apply_color(format!("{label}{:padding$} │", ""));
            prefix.push(b' ');
            return prefix;
        }
        // A script may parse the label, so it is escaped only if it is colored or contains control
        // characters, which could act as field or line separators. `--label` may contain those.
        if self.palette.has_color() || (!is_custom && label.chars().any(char::is_control)) {
            label = apply_color(escape_for_terminal(label));
        }
        label.push(b'\t');
        label
    }
}
