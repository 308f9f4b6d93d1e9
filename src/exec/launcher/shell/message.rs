//! Parses the messages that a shell sends to parun: its own reports, and its job's requests.

use bstr::ByteSlice;

use crate::event::{FatalError, JobRequest};
use crate::util::escape::escape_for_terminal;

/// A state change of the shell itself.
#[derive(PartialEq)]
pub enum ShellReport {
    /// The functions and aliases that the startup files of a warm shell defined. Precedes `Ready`.
    Definitions(Vec<u8>),
    /// A warm shell is waiting for its first job.
    Ready,
    /// A job or `--setup` has finished with this exit code.
    Finished(i32),
    /// The shell found the continue flag cleared, and did not start the job whose markers it wrote last.
    Declined,
    /// A warm shell is exiting because of a signal. Holds the exit code of its last command.
    Signaled(i32),
    SyntaxError(FatalError),
}

pub enum ShellMessage {
    Report(ShellReport),
    Request {
        job_generation: u64,
        request: JobRequest,
    },
}

/// Parses `record`, a one-byte tag followed by a payload. The payload of a request starts with the
/// job generation and a space. Returns `None` if `record` is malformed.
pub fn parse_message(record: &[u8]) -> Option<ShellMessage> {
    let (&tag, payload) = record.split_first()?;
    let parse_exit_code = || payload.to_str().ok()?.parse().ok();
    let parse_request = |create_request: fn(Vec<u8>) -> JobRequest| {
        let (job_generation, argument) = payload.split_once_str(" ")?;
        Some(ShellMessage::Request {
            job_generation: job_generation.to_str().ok()?.parse().ok()?,
            request: create_request(argument.to_vec()),
        })
    };
    Some(ShellMessage::Report(match tag {
        b'D' => ShellReport::Definitions(payload.to_vec()),
        b'R' => ShellReport::Ready,
        b'=' => ShellReport::Finished(parse_exit_code()?),
        b'N' => ShellReport::Declined,
        b'T' => ShellReport::Signaled(parse_exit_code()?),
        b'E' => ShellReport::SyntaxError(parse_syntax_error(payload)),
        b'S' => return parse_request(|_| JobRequest::Stop),
        b'A' => return parse_request(JobRequest::AddInput),
        b'L' => return parse_request(JobRequest::Lock),
        b'U' => return parse_request(JobRequest::Unlock),
        _ => return None,
    }))
}

/// The first line of `payload` names the code, and the other lines are the shell's diagnostic.
fn parse_syntax_error(payload: &[u8]) -> FatalError {
    let mut lines = payload.lines().map(escape_for_terminal);
    let code_name = lines.next().unwrap_or_default();
    let diagnostic: String = lines.map(|line| format!("\n  {line}")).collect();
    FatalError::from_message(format!("{code_name} has a syntax error:{diagnostic}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::property_test::{check_property, generate_token_text};

    #[test]
    fn parse_message_on_any_record_escapes_diagnostics_and_preserves_inputs() {
        let tokens = b"R = T E S A A1 L U 0 1 -1 99999999999999999999 \n \x1b \xff";
        check_property(
            10_000,
            generate_token_text(tokens, 6),
            |record| match parse_message(&record) {
                Some(ShellMessage::Report(ShellReport::SyntaxError(error))) => {
                    assert!(!error.message.contains('\x1b'));
                }
                Some(ShellMessage::Request {
                    request: JobRequest::AddInput(value),
                    ..
                }) => assert_eq!(record.split_once_str(" ").unwrap().1, value),
                _ => {}
            },
        );
    }
}
