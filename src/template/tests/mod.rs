//! Tests of placeholders, from their source text to the arguments that a job receives.

mod code_analysis;
mod command_line;
mod fixtures;
mod path_operations;
mod shells;
mod text;
