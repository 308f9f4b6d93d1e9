//! General-purpose helpers that import nothing else from the crate.

pub mod backpressure;
pub mod clock;
pub mod cstring_list;
pub mod escape;
pub mod json_bytes;
pub mod last_byte;
pub mod line_budget;
pub mod line_buffer;
pub mod parallel_map;
#[cfg(test)]
pub mod property_test;
pub mod quantity;
pub mod shell_quote;
