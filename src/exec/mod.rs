//! Runs one job on this machine. Has no queue, retry or timeout logic.

mod capacity;
mod cpu_variables;
mod executor;
mod job_directory;
mod launcher;
mod local;
mod output_wait;
mod per_job;
mod plan;
mod slot_output;
mod spawn_error;
mod streams;
mod worker;

pub use self::capacity::{
    compute_initial_slot_count, fit_slots_to_descriptor_limit, get_max_slot_count,
};
pub use self::executor::{Executor, JobObserver};
pub use self::launcher::{
    BASH_STATE_SERIALIZER, FISH_STATE_SERIALIZER, ZSH_STATE_SERIALIZER, check_preload_command,
    check_shell,
};
pub use self::local::LocalExecutor;
pub use self::plan::{ExecutionPlan, get_literal_program_name};
