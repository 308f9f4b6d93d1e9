//! Under `--no-subshell`, sends the shell a sequence of short jobs at once, because a round trip
//! for each would cost more than the job. All jobs of a sequence write to one pair of pipes.

mod prefetcher;
mod runner;
mod values;

pub use self::prefetcher::Prefetcher;
pub use self::runner::{FinalJob, JobSequence, SequencePipes};
pub use self::values::set_sequence_values;
