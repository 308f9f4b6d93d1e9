//! Integration tests: each module drives the real binary through one area of the product.

mod batches;
mod columns;
mod common;
mod crash;
mod docs;
mod forms;
mod init;
mod layers;
mod limits;
mod output;
mod prll;
mod processes;
mod randomized;
mod records;
mod remote;
mod resume;
mod shell;
mod shell_setup;
mod signals;
mod slurm;
mod ssh;
mod terminal;
mod then;
mod usage_errors;
mod workers;
mod xargs;
