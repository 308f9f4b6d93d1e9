//! Job scripts that detect whether jobs run concurrently.

/// Prints its input, or exits with code 9 if another job is running.
pub const EXCLUSIVE_JOB: &str = "mkdir lock || exit 9; sleep 0.02; rmdir lock; echo $1";

/// Prints its input once jobs `a` and `b` have both started, or fails if they do not overlap.
pub const BARRIER_JOB: &str = "echo >$1; wait_for_file a b || exit; echo $1";
