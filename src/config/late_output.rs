//! How parun treats the output that a job's background processes write after the job has exited.

use serde::{Deserialize, Serialize};

use crate::event::Stream;

/// The only argument of the process that copies late output after parun has exited.
pub const FORWARDER_OPTION: &str = "--forward-late-output";

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct LateOutputPolicy {
    pub awaited_streams: AwaitedStreams,
    /// `--retries`. The late stdout of an attempt that is retried is discarded.
    pub retry_count: u32,
}

/// The streams that must reach end of file before a job is complete.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum AwaitedStreams {
    #[default]
    None,
    Stdout,
    StdoutAndStderr,
}

impl AwaitedStreams {
    pub fn as_slice(self) -> &'static [Stream] {
        match self {
            AwaitedStreams::None => &[],
            AwaitedStreams::Stdout => &[Stream::Stdout],
            AwaitedStreams::StdoutAndStderr => &[Stream::Stdout, Stream::Stderr],
        }
    }
}
