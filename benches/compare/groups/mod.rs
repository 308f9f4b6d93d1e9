//! The benchmark groups. Each is printed as one table.

mod common;
mod control;
mod data;
mod edge_cases;
mod jobs;
mod long_runs;
mod output;
mod remote;
mod shell;
mod threads;
mod workloads;

pub use common::Group;

pub const ALL_GROUPS: &[Group] = &[
    jobs::GROUP,
    output::GROUP,
    shell::GROUP,
    long_runs::GROUP,
    control::GROUP,
    data::GROUP,
    remote::GROUP,
    threads::GROUP,
    workloads::GROUP,
    edge_cases::GROUP,
];
