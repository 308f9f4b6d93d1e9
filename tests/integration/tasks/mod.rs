//! `--workdir`, `--repeat` and `--record-start`.

mod record_start;
mod repeat;
mod working_directory;
