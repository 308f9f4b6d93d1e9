//! Feeds the inputs to the `JobSubmitter`: immediately if that is quick, and otherwise from a thread.

use std::io::{self, IsTerminal};

use super::job_submitter::JobSubmitter;
use crate::input::InputReader;
use crate::scheduler::Dispatcher;
use crate::signals;

/// A list of at most this many inputs needs no thread.
const MAX_IMMEDIATE_INPUTS: u64 = 256;

/// `can_submission_block` is true if submitting an input can write output, as a replay does.
pub fn start_reading_inputs(
    mut reader: InputReader,
    submitter: &'static JobSubmitter,
    dispatcher: &'static Dispatcher,
    can_submission_block: bool,
) -> io::Result<()> {
    if !reader.may_block() && !can_submission_block {
        // Two reads suffice to start the first job, and to determine whether it is the only one.
        let read_count = (reader.get_job_count())
            .filter(|&job_count| job_count <= MAX_IMMEDIATE_INPUTS)
            .map_or(2, |job_count| job_count + 1);
        if !(0..read_count).all(|_| submit_next_input(&mut reader, submitter)) {
            return Ok(());
        }
    }
    let reads_terminal = reader.may_block() && io::stdin().is_terminal();
    let mut submit_all_inputs = move || {
        while dispatcher.wait_for_backlog_capacity() && submit_next_input(&mut reader, submitter) {}
    };
    let run_thread = move || match reads_terminal {
        true => signals::with_sigttin_unblocked(submit_all_inputs),
        false => submit_all_inputs(),
    };
    std::thread::Builder::new().spawn(run_thread).map(drop)
}

/// Returns false once the input is closed.
fn submit_next_input(reader: &mut InputReader, submitter: &JobSubmitter) -> bool {
    let result = match reader.next() {
        Some(input) => match input.and_then(|input| submitter.submit_input(input)) {
            Ok(is_open) => return is_open,
            Err(error) => Err(error),
        },
        None => submitter.check_replayed_batches(),
    };
    submitter.close_input(result);
    false
}
