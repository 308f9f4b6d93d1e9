//! Tests of `open_inputs` on real files and pipes.

mod batches;
mod blocks;
mod csv;
mod fixtures;
mod json_lines;
mod lists;
mod malformed_input;
mod match_groups;
mod misread_data;
mod products;
mod record_start;
