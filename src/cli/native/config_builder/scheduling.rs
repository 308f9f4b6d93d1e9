//! Builds the `Concurrency` and the `SchedulingPolicy`.

use std::os::unix::ffi::OsStrExt;

use anyhow::{Result, anyhow};

use crate::cli::environment::Environment;
use crate::cli::native::options::{Options, SchedulingOptions};
use crate::cli::value_parsers::parse_concurrency;
use crate::config::{
    Concurrency, ExitMatcher, HaltCondition, HaltThreshold, ResourceTemplates, SchedulingPolicy,
    Task,
};
use crate::util::escape::escape_for_terminal;

const FAIL_FAST_CONDITION: HaltCondition = HaltCondition {
    terminates_running_jobs: false,
    threshold: HaltThreshold::FailureCount(1),
};

/// The order of precedence is `--slots`, `--jobs`, `PARUN_JOBS`.
pub fn resolve_concurrency(
    options: &SchedulingOptions,
    environment: &dyn Environment,
) -> Result<Concurrency> {
    if !options.slots.is_empty() {
        return Ok(Concurrency::Exactly(options.slots.len()));
    }
    match (options.jobs, environment.get_variable("PARUN_JOBS")) {
        (None, Some(value)) => parse_concurrency(&value.to_string_lossy()).map_err(|cause| {
            let value = escape_for_terminal(value.as_bytes());
            anyhow!("PARUN_JOBS is '{value}': {cause}")
        }),
        (concurrency, _) => Ok(concurrency.unwrap_or_default()),
    }
}

pub fn build_scheduling_policy(
    options: &Options,
    task: &Task,
    resources: ResourceTemplates,
) -> SchedulingPolicy {
    let (scheduling, failure) = (&options.scheduling, &options.failure);
    let mut policy = SchedulingPolicy {
        timeout: failure.timeout,
        retries: failure.retries.unwrap_or(0),
        retry_delay: failure.retry_delay.unwrap_or_default(),
        halt_conditions: match failure.fail_fast {
            true => vec![FAIL_FAST_CONDITION],
            false => failure.halt.clone(),
        },
        min_start_interval: scheduling.rate,
        min_free_bytes: scheduling.min_free_mem,
        largest_first: scheduling.largest_first,
        resources,
        waits_for_initial_inputs: !scheduling.no_thread_limit && scheduling.cpus.is_none(),
        has_persistent_processes: task.is_worker
            || (task.preload.is_some() && options.control.serve),
        drain: scheduling.drain,
        ..SchedulingPolicy::default()
    };
    if !failure.ok_status.is_empty() {
        let exit_codes = failure.ok_status.iter().copied().map(i32::from);
        policy.success_exits = ExitMatcher::from_exit_codes(exit_codes);
    }
    policy
}
