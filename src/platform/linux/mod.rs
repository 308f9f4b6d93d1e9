//! Linux-specific facilities: `clone`, pidfds, signalfd, procfs, cgroups and `splice`.

mod cgroup;
pub mod cpus;
pub mod files;
pub mod group_usage;
mod math;
pub mod memory;
pub mod parent_death_guard;
pub mod peer;
pub mod pipe;
pub mod pipe_holders;
pub mod process_handle;
pub mod procfs;
pub mod reap;
pub mod signal_monitor;
pub mod signal_waiter;
pub mod spawn;
