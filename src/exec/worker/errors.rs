//! The messages for a worker that violates the line protocol.

use crate::config::CaptureMode;
use crate::event::{FatalError, SlotMessage, SlotMessageSink};
use crate::platform::Pid;
use crate::util::escape::escape_for_terminal;

const MAX_QUOTED_BYTES: usize = 200;

/// Returns the usual cause of a missing reply, and its fix.
pub fn get_buffering_hint(capture: CaptureMode) -> &'static str {
    match capture {
        CaptureMode::PseudoTerminals => {
            "it must write and flush each reply before it reads the next line; \
             mawk requires -W interactive"
        }
        _ => "most programs buffer their output in a pipe: make it flush each line, or add --pty",
    }
}

/// Withdraws the replies of the worker `pid`, and returns the error. It quotes `output` from its
/// first line, because any of its lines may be the unexpected one.
pub fn report_unexpected_output(
    output: &[u8],
    pid: Pid,
    message_sink: &SlotMessageSink,
) -> FatalError {
    message_sink(SlotMessage::WorkerMisaligned { host: None, pid });
    let lines = output.trim_ascii_end();
    FatalError::from_message(format!(
        "unexpected output line from worker, which would misalign later replies: '{}'; \
         write exactly one line for each input, and send other output to stderr",
        escape_for_terminal(&lines[..lines.len().min(MAX_QUOTED_BYTES)])
    ))
}
