//! `--target`: determines whether a job's declared outputs are up to date, and replaces them
//! safely.

mod freshness;
mod leftovers;
mod sidecars;
mod staging_directory;
mod target_transaction;

pub use self::freshness::{FreshnessChecker, list_targets};
pub use self::target_transaction::TargetTransaction;
