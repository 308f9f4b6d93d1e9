//! An agent whose jobs finish instantly, for measuring the coordinator alone. It runs as the
//! `--ssh-command`, and replies to each job with the job's input as its output.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::process::ExitCode;

use anyhow::Result;

use crate::codec::{decode_frame, encode_frame, encode_heartbeat};
use crate::event::{Exit, Stream};
use crate::messages::{AgentMessage, CoordinatorMessage, HANDSHAKE_LINE, RemoteJobEvent};

pub const NAME: &str = "mock-agent";

const SLOT_COUNT: usize = 8;

/// The last bytes of the script that would start a real agent.
const BOOTSTRAP_SCRIPT_SUFFIX: &[u8] = b"\n}\n";

pub fn run_mock_agent(_arguments: &[String]) -> Result<ExitCode> {
    let mut stdin = io::stdin().lock();
    let mut stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let (mut input, mut output, mut chunk) = (Vec::new(), Vec::new(), vec![0; 64 << 10]);
    let mut read_chunk = |input: &mut Vec<u8>| -> io::Result<bool> {
        let byte_count = stdin.read(&mut chunk)?;
        input.extend_from_slice(&chunk[..byte_count]);
        Ok(byte_count > 0)
    };
    while read_chunk(&mut input)? && !input.ends_with(BOOTSTRAP_SCRIPT_SUFFIX) {}
    input.clear();
    stdout.write_all(format!("{HANDSHAKE_LINE}\n").as_bytes())?;

    while read_chunk(&mut input)? {
        let mut remainder = &input[..];
        // The input may hold only a heartbeat, which has no other reply.
        encode_heartbeat(&mut output);
        while let Some((message, _)) = decode_frame(&mut remainder)? {
            encode_replies(message, &mut output);
        }
        input.drain(..input.len() - remainder.len());
        stdout.write_all(&output)?;
        output.clear();
    }
    Ok(ExitCode::SUCCESS)
}

fn encode_replies(message: CoordinatorMessage, output: &mut Vec<u8>) {
    match message {
        CoordinatorMessage::Start => {
            encode_frame(&AgentMessage::SlotCount(SLOT_COUNT), &[], output)
        }
        CoordinatorMessage::Shutdown => {
            encode_frame(&AgentMessage::ShutdownComplete(Vec::new()), &[], output)
        }
        CoordinatorMessage::RunJob(assignment) => {
            let line = [assignment.values.iter().next().unwrap_or_default(), b"\n"].concat();
            let slot_number = assignment.id as usize % SLOT_COUNT + 1;
            for (event, payload) in [
                (
                    RemoteJobEvent::Started {
                        slot_number,
                        pid: 1,
                    },
                    &[][..],
                ),
                (RemoteJobEvent::Output(Stream::Stdout), &line),
                (RemoteJobEvent::from_exit(Exit::Code(0)), &[]),
            ] {
                encode_frame(
                    &AgentMessage::JobEvent(assignment.id, event),
                    payload,
                    output,
                );
            }
        }
        _ => {}
    }
}
