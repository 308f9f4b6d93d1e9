//! Splits a byte stream into complete lines.

use bstr::ByteSlice;

use super::line_budget::LineBudget;

/// Buffers the unterminated last line of a stream.
#[derive(Default)]
pub struct LineBuffer {
    partial_line: Vec<u8>,
    budget: LineBudget,
}

impl LineBuffer {
    /// Appends `bytes`, and returns the lines that they complete, with their newlines. A line that
    /// exceeds the `LineBudget` is returned in parts.
    pub fn extract_lines(&mut self, bytes: &[u8]) -> Vec<u8> {
        let split_index = match bytes.rfind_byte(b'\n') {
            Some(newline_index) => {
                // A remainder that exceeds the budget is returned by the next call.
                self.budget.try_reserve(bytes.len() - newline_index - 1);
                newline_index + 1
            }
            None if !self
                .budget
                .try_reserve(self.partial_line.len() + bytes.len()) =>
            {
                bytes.len()
            }
            None => {
                self.partial_line.extend_from_slice(bytes);
                return Vec::new();
            }
        };
        let (complete, remainder) = bytes.split_at(split_index);
        let mut lines = std::mem::replace(&mut self.partial_line, remainder.to_vec());
        lines.extend_from_slice(complete);
        lines
    }

    /// Removes and returns the unterminated last line.
    pub fn take_partial_line(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.partial_line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::line_budget::MAX_LINE_BYTES;

    #[test]
    fn extract_lines_across_chunks_returns_only_complete_lines() {
        let mut buffer = LineBuffer::default();
        assert_eq!(buffer.extract_lines(b"a"), b"");
        assert_eq!(buffer.extract_lines(b"b\nc\nd"), b"ab\nc\n");
        assert_eq!(buffer.take_partial_line(), b"d");
    }

    #[test]
    fn extract_lines_over_limit_returns_partial_line() {
        let mut buffer = LineBuffer::default();
        assert_eq!(buffer.extract_lines(&vec![b'a'; MAX_LINE_BYTES]), b"");
        assert_eq!(buffer.extract_lines(b"a").len(), MAX_LINE_BYTES + 1);
    }
}
