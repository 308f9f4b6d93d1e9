//! ANSI colors, and truncation of text to a display width.

use std::fmt::Display;

use console::measure_text_width;

#[derive(Clone, Copy)]
pub enum TextStyle {
    Error,
    Warning,
    Success,
    Dim,
    /// One of five colors that distinguish jobs, selected by the job number.
    JobLabel(u64),
}

/// Applies text styles if color is enabled for a stream.
#[derive(Clone, Copy)]
pub struct Palette {
    has_color: bool,
}

impl Palette {
    pub(super) fn new(has_color: bool) -> Palette {
        Palette { has_color }
    }

    pub fn has_color(self) -> bool {
        self.has_color
    }

    pub fn apply_style(self, style: TextStyle, text: impl Display) -> String {
        let sgr_code = match style {
            _ if !self.has_color => return text.to_string(),
            TextStyle::Error => "1;31",
            TextStyle::Warning => "1;33",
            TextStyle::Success => "32",
            TextStyle::Dim => "2",
            TextStyle::JobLabel(number) => ["34", "36", "35", "32", "33"][(number % 5) as usize],
        };
        format!("\x1b[{sgr_code}m{text}\x1b[0m")
    }
}

/// Replaces the middle of `text` with an ellipsis if it is wider than `max_width` columns. The
/// suffix receives two thirds of the width, because paths usually differ there.
pub fn truncate_middle(text: &str, max_width: usize) -> String {
    if text.len() <= max_width || take_width(text.chars(), max_width).eq(text.chars()) {
        return text.to_owned();
    }
    let prefix_width = max_width / 3;
    let suffix_width = max_width.saturating_sub(prefix_width + 1);
    let reversed_suffix: Vec<char> = take_width(text.chars().rev(), suffix_width).collect();
    take_width(text.chars(), prefix_width)
        .chain(['…'])
        .chain(reversed_suffix.into_iter().rev())
        .collect()
}

/// Returns the leading `characters` whose total display width is at most `max_width`.
fn take_width(
    characters: impl Iterator<Item = char>,
    max_width: usize,
) -> impl Iterator<Item = char> {
    let mut total_width = 0;
    characters.take_while(move |character| {
        total_width += measure_text_width(character.encode_utf8(&mut [0; 4]));
        total_width <= max_width
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn truncate_middle_with_long_text_keeps_prefix_and_suffix() {
        assert_eq!(
            truncate_middle("photos/2024/beach.jpg", 15),
            "photo…beach.jpg"
        );
    }

    #[test]
    fn truncate_middle_with_non_ascii_text_counts_columns() {
        assert_eq!(truncate_middle("日本語のファイル", 9), "日…イル");
        assert_eq!(truncate_middle("é.jpg", 5), "é.jpg");
    }
}
