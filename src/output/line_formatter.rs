//! Splits a job's output into complete lines, and prefixes each line.

use bstr::ByteSlice;
use console::strip_ansi_codes;

use crate::util::line_budget::LineBudget;

/// The max length of a partial line in the status area.
const MAX_DISPLAYED_LINE_BYTES: usize = 1024;

const ESCAPE: u8 = 0x1b;

pub(super) struct LineFormatter {
    prefix: Vec<u8>,
    is_terminal: bool,
    /// The buffered bytes after the last newline.
    partial_line: Vec<u8>,
    /// A line that exceeds it is emitted in parts, and other jobs' output is buffered until its end.
    budget: LineBudget,
    /// Whether the prefix and the start of the current line have been emitted.
    is_line_start_emitted: bool,
}

impl LineFormatter {
    pub fn new(prefix: Vec<u8>, is_terminal: bool) -> LineFormatter {
        LineFormatter {
            prefix,
            is_terminal,
            partial_line: Vec::new(),
            budget: LineBudget::default(),
            is_line_start_emitted: false,
        }
    }

    fn has_unterminated_line(&self) -> bool {
        self.is_line_start_emitted || !self.partial_line.is_empty()
    }

    /// Appends the lines that `chunk` completes to `output`, and buffers the remainder.
    pub fn format_chunk(&mut self, mut chunk: &[u8], output: &mut Vec<u8>) {
        if self.has_unterminated_line()
            && let Some(newline_index) = chunk.find_byte(b'\n')
        {
            let mut line = std::mem::take(&mut self.partial_line);
            line.extend_from_slice(&chunk[..=newline_index]);
            self.emit_line(&line, output);
            self.is_line_start_emitted = false;
            chunk = &chunk[newline_index + 1..];
        }
        let split_index = chunk.rfind_byte(b'\n').map_or(0, |index| index + 1);
        let (complete_lines, remainder) = chunk.split_at(split_index);
        if self.is_terminal && memchr::memchr2(b'\r', ESCAPE, complete_lines).is_some() {
            for line in complete_lines.lines_with_terminator() {
                self.emit_line(line, output);
            }
        } else {
            append_prefixed_lines(&self.prefix, complete_lines, output);
        }

        self.partial_line.extend_from_slice(remainder);
        if self.is_terminal && remainder.contains(&b'\r') {
            let overwritten_count = count_overwritten_bytes(&self.partial_line);
            self.partial_line.drain(..overwritten_count);
        }
        if (self.is_line_start_emitted && !self.partial_line.is_empty())
            || !self.budget.try_reserve(self.partial_line.len())
        {
            let line_part = std::mem::take(&mut self.partial_line);
            self.emit_line(&line_part, output);
            self.is_line_start_emitted = true;
        }
    }

    /// Appends an unterminated last line to `output`, with a newline.
    pub fn finish_last_line(&mut self, output: &mut Vec<u8>) {
        if self.has_unterminated_line() {
            self.format_chunk(b"\n", output);
        }
    }

    /// Appends `line`, which may be part of a line, to `output`.
    fn emit_line(&self, mut line: &[u8], output: &mut Vec<u8>) {
        if !self.is_line_start_emitted {
            output.extend_from_slice(&self.prefix);
            if self.is_terminal {
                line = &line[count_overwritten_bytes(line)..];
            }
        }
        match line.strip_suffix(b"\n") {
            // A color that the job does not reset must not affect the next job's line.
            Some(text) if self.is_terminal && text.contains(&ESCAPE) => {
                output.extend_from_slice(text);
                output.extend_from_slice(b"\x1b[0m\n");
            }
            _ => output.extend_from_slice(line),
        }
    }

    /// Returns the prefix and the buffered partial line, without the latter's escape sequences and
    /// control characters, for the status area.
    pub fn format_partial_line(&self) -> Option<String> {
        let length = self.partial_line.len().min(MAX_DISPLAYED_LINE_BYTES);
        let text = strip_ansi_codes(&self.partial_line[..length].to_str_lossy())
            .replace('\t', " ")
            .replace(char::is_control, "");
        (!text.is_empty()).then(|| format!("{}{text}", self.prefix.as_bstr()))
    }
}

/// Returns the length of the start of `line` that is overwritten after a carriage return, as in
/// the output of a progress bar.
fn count_overwritten_bytes(line: &[u8]) -> usize {
    line.trim_end_with(|character| character == '\r' || character == '\n')
        .rfind_byte(b'\r')
        .map_or(0, |index| index + 1)
}

fn append_prefixed_lines(prefix: &[u8], lines: &[u8], output: &mut Vec<u8>) {
    if prefix.is_empty() {
        return output.extend_from_slice(lines);
    }
    let mut start_index = 0;
    for newline_index in memchr::memchr_iter(b'\n', lines) {
        output.extend_from_slice(prefix);
        output.extend_from_slice(&lines[start_index..=newline_index]);
        start_index = newline_index + 1;
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::sample::select;

    use super::*;
    use crate::util::line_budget::MAX_LINE_BYTES;
    use crate::util::property_test::check_property;

    fn format_chunks(is_terminal: bool, chunks: &[&[u8]]) -> Vec<u8> {
        let mut formatter = LineFormatter::new(b"x ".to_vec(), is_terminal);
        let mut output = Vec::new();
        for chunk in chunks {
            formatter.format_chunk(chunk, &mut output);
        }
        formatter.finish_last_line(&mut output);
        output
    }

    #[test]
    fn line_formatter_with_any_chunk_size_produces_same_lines() {
        let strategy = (vec(select(b"ab\r\n\xff".to_vec()), 40), 1..9usize);
        check_property(500, strategy, |(mut text, chunk_size)| {
            text.push(b'\n');
            let chunks: Vec<_> = text.chunks(chunk_size).collect();
            let expected = text.lines_with_terminator().flat_map(|line| [b"x ", line]);
            assert_eq!(format_chunks(false, &chunks), bstr::concat(expected));
            assert_eq!(format_chunks(true, &chunks), format_chunks(true, &[&text]));
        });
    }

    #[test]
    fn line_formatter_on_terminal_drops_text_overwritten_by_carriage_return() {
        let output = format_chunks(true, &[b"1%\r2%", b"\r3%\r"]);
        assert_eq!(output.as_bstr(), "x 3%\r\n");
    }

    #[test]
    fn line_formatter_with_line_over_buffer_limit_emits_one_prefix() {
        let chunk = vec![b'a'; MAX_LINE_BYTES];
        let expected = [b"x ", &chunk[..], &chunk, b"b\nx c\n"].concat();
        assert!(format_chunks(false, &[&chunk, &chunk, b"b", b"\nc"]) == expected);
    }
}
