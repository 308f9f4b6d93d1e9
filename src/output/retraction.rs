//! Tracks whether the stdout of a running job can still be discarded, for `--ctl RUN restart`.

use std::collections::BTreeSet;
use std::fmt;

use crate::job::JobNumber;

/// Both sets contain only jobs whose attempt is unfinished.
#[derive(Default)]
pub(super) struct RetractionState {
    /// The jobs that have written a line to a pipe or file. Maintained only if stdout is
    /// interleaved per write, because the `Sequencer` tracks this for other segments.
    pub committed_jobs: BTreeSet<JobNumber>,
    /// The jobs whose further stdout is discarded.
    pub discarded_jobs: BTreeSet<JobNumber>,
}

#[derive(Debug)]
pub enum RetractionError {
    AlreadyWritten,
    StdoutBlocked,
}

impl fmt::Display for RetractionError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            RetractionError::AlreadyWritten => {
                "it has written stdout to a pipe or file, which would get it twice"
            }
            RetractionError::StdoutBlocked => {
                "a write to the run's stdout is blocked; retry when its reader continues"
            }
        })
    }
}

impl std::error::Error for RetractionError {}
