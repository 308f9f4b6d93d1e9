//! `--ctl`, `--name` and `--serve`.

mod combinations;
mod commands;
mod dashboard;
mod restart;
mod service;
mod socket;
mod support;
