//! Signals that terminate or suspend a run.

mod fixtures;
mod suspension;
mod termination;
