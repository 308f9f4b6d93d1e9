//! What the job log and the summary of a run state about the output of one attempt.

use std::path::PathBuf;

use bstr::ByteSlice;

use crate::event::Stream;
use crate::terminal::truncate_middle;
use crate::util::escape::escape_for_terminal;

const MAX_TAIL_BYTES: usize = 1024;
const MAX_LINE_WIDTH: usize = 200;

#[derive(Default)]
pub struct OutputSummary {
    /// Of stdout and stderr.
    pub(super) byte_count: u64,
    pub(super) log_path: Option<PathBuf>,
    stderr_tail: Vec<u8>,
}

impl OutputSummary {
    pub fn record_chunk(&mut self, stream: Stream, bytes: &[u8]) {
        self.byte_count += bytes.len() as u64;
        if stream == Stream::Stderr {
            let tail = &mut self.stderr_tail;
            tail.extend_from_slice(&bytes[bytes.len().saturating_sub(MAX_TAIL_BYTES)..]);
            tail.drain(..tail.len().saturating_sub(MAX_TAIL_BYTES));
        }
    }

    pub fn with_log_path(self, log_path: Option<PathBuf>) -> OutputSummary {
        OutputSummary { log_path, ..self }
    }

    /// Returns the last non-blank line of stderr, without colors, escaped and truncated.
    pub(super) fn format_last_stderr_line(&self) -> Option<String> {
        let tail = self.stderr_tail.to_str_lossy();
        let text = console::strip_ansi_codes(&tail);
        let mut lines = text.rsplit(['\n', '\r']).map(str::trim);
        let line = lines.find(|line| !line.is_empty())?;
        Some(truncate_middle(&escape_for_terminal(line), MAX_LINE_WIDTH))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn last_stderr_line_across_chunks_omits_colors_and_blank_lines() {
        let mut summary = OutputSummary::default();
        summary.record_chunk(Stream::Stderr, &[b'x'; 5000]);
        summary.record_chunk(Stream::Stderr, b"\n10%\r\x1b[31mno such");
        summary.record_chunk(Stream::Stdout, b"result\n");
        summary.record_chunk(Stream::Stderr, b" file\x1b[0m\n \n");
        assert_eq!(summary.format_last_stderr_line().unwrap(), "no such file");
    }
}
