//! Computes how many slots this machine can have.

use super::local::LocalExecutor;
use crate::config::Task;
use crate::platform;
use crate::runtime_pool::{RuntimePool, count_required_runtimes};

/// Each slot of a node costs the coordinator memory, even if it is unused.
const MAX_SLOTS_PER_NODE: usize = 4096;

/// File descriptors for everything except slots and runtimes.
const RESERVED_DESCRIPTOR_COUNT: u64 = 16;

/// Returns the max slot count of a node in a cluster.
pub fn get_max_slot_count(task: &Task) -> usize {
    match task.slot_names.len() {
        0 => MAX_SLOTS_PER_NODE,
        name_count => name_count,
    }
}

/// Returns the slot count with which this machine starts as a node of a cluster.
pub fn compute_initial_slot_count(task: &Task, requested_slot_count: usize) -> usize {
    let slot_count = requested_slot_count.min(get_max_slot_count(task));
    // An agent has one `--fetch` file open at a time for each job.
    fit_slots_to_descriptor_limit(task, slot_count, 1)
}

/// Raises the file descriptor limit as far as `requested_slot_count` requires, and returns the
/// slot count that fits, at least 1. Each slot also holds `files_per_job` open files.
pub fn fit_slots_to_descriptor_limit(
    task: &Task,
    requested_slot_count: usize,
    files_per_job: u64,
) -> usize {
    let descriptors_per_slot = LocalExecutor::count_descriptors(task) + files_per_job;
    let count_required_descriptors = |slot_count: usize| {
        RESERVED_DESCRIPTOR_COUNT
            + RuntimePool::DESCRIPTORS_PER_RUNTIME * count_required_runtimes(slot_count) as u64
            + descriptors_per_slot * slot_count as u64
    };
    let descriptor_limit =
        platform::raise_descriptor_limit(count_required_descriptors(requested_slot_count));
    (2..=requested_slot_count)
        .rfind(|&slot_count| count_required_descriptors(slot_count) <= descriptor_limit)
        .unwrap_or(1)
}
