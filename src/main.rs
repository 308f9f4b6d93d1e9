//! parun runs a command for each input, on all CPUs. `docs/architecture.md` maps the modules.

mod app;
mod artifacts;
mod cli;
mod config;
mod control;
mod event;
mod exec;
mod foreground;
mod input;
mod interrupt;
mod job;
mod journal;
mod output;
mod platform;
mod process;
mod remote;
mod report;
mod runner;
mod runtime_directory;
mod runtime_pool;
mod scheduler;
mod semaphore;
mod signals;
mod spill_buffer;
mod template;
mod terminal;
mod util;

fn main() {
    app::run_main(std::env::args_os().collect()).exit_process()
}
