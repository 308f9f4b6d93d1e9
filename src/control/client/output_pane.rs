//! Follows the output of the dashboard's selected job, and converts it to printable lines.

use std::collections::VecDeque;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use anyhow::Result;
use bstr::ByteSlice;
use parking_lot::Mutex;

use super::connection::RunClient;
use crate::config::ControlCommand;
use crate::control::protocol::Response;
use crate::job::JobNumber;
use crate::util::escape::escape_for_terminal;

const MAX_SCROLLBACK_BYTES: usize = 256 << 10;

/// Dropping it closes the connection, which ends its thread.
pub struct OutputPane {
    socket: UnixStream,
    output: Arc<Mutex<VecDeque<u8>>>,
}

impl OutputPane {
    pub fn follow_job(client: &RunClient, job: JobNumber) -> Result<OutputPane> {
        let mut responses = client.send_command(ControlCommand::Tail { job })?;
        let pane = OutputPane {
            socket: responses.clone_socket()?,
            output: Arc::default(),
        };
        let shared_output = pane.output.clone();
        std::thread::Builder::new().spawn(move || {
            loop {
                let bytes = match responses.read_response() {
                    Ok(Response::Output { data, .. }) => data.0,
                    Ok(Response::Skipped { bytes }) => {
                        format!("\n[{bytes} bytes skipped]\n").into()
                    }
                    _ => return,
                };
                let mut output = shared_output.lock();
                output.extend(bytes);
                let excess_byte_count = output.len().saturating_sub(MAX_SCROLLBACK_BYTES);
                output.drain(..excess_byte_count);
            }
        })?;
        Ok(pane)
    }

    /// Returns the last `max_count` rows of the output, wrapped at `width` columns.
    pub fn format_last_rows(&self, width: usize, max_count: usize) -> Vec<String> {
        format_last_rows(self.output.lock().make_contiguous(), width, max_count)
    }
}

impl Drop for OutputPane {
    fn drop(&mut self) {
        _ = self.socket.shutdown(Shutdown::Both);
    }
}

fn format_last_rows(output: &[u8], width: usize, max_count: usize) -> Vec<String> {
    let rows_from_end = output
        .lines()
        .rev()
        .flat_map(|line| wrap_line(&sanitize_line(line), width).into_iter().rev());
    let mut rows: Vec<_> = rows_from_end.take(max_count).collect();
    rows.reverse();
    rows
}

/// Keeps the text after the last carriage return, removes colors, and escapes other control bytes.
fn sanitize_line(line: &[u8]) -> String {
    let visible_part = line
        .rsplit_str("\r")
        .find(|part| !part.is_empty())
        .unwrap_or_default();
    escape_for_terminal(
        console::strip_ansi_codes(&visible_part.to_str_lossy()).replace('\t', "    "),
    )
}

fn wrap_line(line: &str, width: usize) -> Vec<String> {
    let (mut rows, mut row, mut row_width) = (Vec::new(), String::new(), 0);
    for character in line.chars() {
        let character_width = console::measure_text_width(character.encode_utf8(&mut [0; 4]));
        if row_width + character_width > width && !row.is_empty() {
            rows.push(std::mem::take(&mut row));
            row_width = 0;
        }
        row.push(character);
        row_width += character_width;
    }
    rows.push(row);
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_with_escape_sequences_yields_only_printable_rows() {
        let output = b"old\n\x1b[2J\x1b[31mred\x1b[0m\n10%\r99%\r\nbell\x07 and more\n";
        assert_eq!(
            format_last_rows(output, 10, 4),
            ["red", "99%", r"bell\x07 a", "nd more"]
        );
    }
}
