//! `parun --parallel`, and its comparison with GNU parallel.

mod behavior;
mod differential;
mod fixtures;
mod generator;
