//! `--repeat` and `--each-host`: creates several jobs from each input.

use std::iter::repeat_n;
use std::sync::{Arc, OnceLock};

use super::reader::InputReader;
use crate::job::Input;

/// The hosts of a run. Those of Slurm are set only when the allocation is granted.
pub type HostNames = Arc<OnceLock<Vec<Arc<str>>>>;

/// Yields each input of `reader` `repeat_count` times in a row, so that none must be stored.
pub fn repeat_inputs(reader: InputReader, repeat_count: usize) -> InputReader {
    if repeat_count == 1 {
        return reader;
    }
    let job_count = (reader.get_job_count()).map(|count| count.saturating_mul(repeat_count as u64));
    flat_map_inputs(reader, move |input| repeat_n(input, repeat_count)).with_job_count(job_count)
}

/// Yields each input of `reader` once for every host, and blocks until `host_names` is set. An
/// empty input receives the host as its value.
pub fn repeat_on_each_host(reader: InputReader, host_names: HostNames) -> InputReader {
    let host_count = host_names.get().map(|names| names.len() as u64);
    let job_count = (reader.get_job_count().zip(host_count))
        .map(|(input_count, host_count)| input_count.saturating_mul(host_count));
    let may_block = reader.may_block() || host_count.is_none();
    let csv_layout = reader.get_csv_layout();
    let create_copies = move |input: Input| {
        let is_empty = input == Input::default();
        (host_names.wait().clone().into_iter()).map(move |host| {
            let mut copy = input.clone();
            if is_empty {
                copy.values.push(host.as_bytes());
            }
            copy.host = Some(host);
            copy
        })
    };
    (flat_map_inputs(reader, create_copies).with_job_count(job_count))
        .with_may_block(may_block)
        .with_csv_layout(csv_layout)
}

fn flat_map_inputs<I: Iterator<Item = Input> + Send + 'static>(
    mut reader: InputReader,
    mut create_copies: impl FnMut(Input) -> I + Send + 'static,
) -> InputReader {
    let mut copies: Option<I> = None;
    InputReader::from_fn(move || {
        loop {
            if let Some(input) = copies.as_mut().and_then(Iterator::next) {
                return Ok(Some(input));
            }
            let Some(input) = reader.next().transpose()? else {
                return Ok(None);
            };
            copies = Some(create_copies(input));
        }
    })
}
