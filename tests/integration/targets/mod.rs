//! `--target`, `--depends` and `--force`.

mod combinations;
mod conflicts;
mod crash;
mod fixtures;
mod freshness;
mod publication;
