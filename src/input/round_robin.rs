//! Distributes blocks round-robin across a fixed number of jobs, each of which reads a pipe.

use std::io::{PipeWriter, Write};
use std::sync::mpsc::{self, Sender};

use anyhow::{Context, Result};

use super::reader::InputReader;
use crate::job::{Input, InputPipe};

/// Returns one input for each of the first `job_count` blocks. It ends only after all `blocks`
/// have been written, so that it can report a read error.
pub fn distribute_blocks(blocks: InputReader, job_count: usize) -> InputReader {
    let (sender, receiver) = mpsc::channel();
    let mut write_all_blocks = Some(move || {
        if let Err(error) = write_blocks(blocks, job_count, &sender) {
            _ = sender.send(Err(error));
        }
    });
    InputReader::from_fn(move || {
        // A thread that starts at the first read inherits the blocked signals.
        if let Some(write_all_blocks) = write_all_blocks.take() {
            (std::thread::Builder::new().spawn(write_all_blocks))
                .context("cannot start the thread of --round-robin")?;
        }
        receiver.recv().ok().transpose()
    })
}

fn write_blocks(
    blocks: InputReader,
    job_count: usize,
    sender: &Sender<Result<Input>>,
) -> Result<()> {
    let mut writers: Vec<PipeWriter> = Vec::new();
    for (block, job_index) in blocks.zip((0..job_count).cycle()) {
        let block = block?.block;
        if job_index == writers.len() {
            let (reader, writer) =
                std::io::pipe().context("cannot create a pipe for --round-robin")?;
            writers.push(writer);
            _ = sender.send(Ok(Input {
                pipe: Some(InputPipe::new(reader.into())),
                ..Input::default()
            }));
        }
        // A job is not required to read all of its stdin.
        _ = writers[job_index].write_all(&block);
    }
    Ok(())
}
