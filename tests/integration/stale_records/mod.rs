//! `--resume` after something has changed: a file, the command, the list or the journal itself.

mod commands;
mod corruption;
mod files;
mod fixtures;
mod job_numbers;
mod workers;
