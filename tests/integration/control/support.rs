//! Starts a run named `run`, and sends it commands.

use serde_json::Value;

use crate::common::{
    CommandOutput, RunningProcess, Sandbox, format_file_wait_loop, wait_for_value,
};

/// Writes the script `job`. It logs its input to `starts`, prints to stderr, waits
/// for the file `release-INPUT`, and fails if the file `fail-INPUT` exists.
pub fn write_job_script(sandbox: &Sandbox) {
    let release_wait_loop = format_file_wait_loop("release-$1");
    let code = format!(
        "echo $1 >> starts; echo started $1 >&2; {release_wait_loop}; echo exiting $1 >&2; [ ! -e fail-$1 ]"
    );
    sandbox.write_script("job", &code);
}

pub fn create_job_sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    write_job_script(&sandbox);
    sandbox
}

pub fn spawn_named_run(sandbox: &Sandbox, arguments: &str) -> RunningProcess {
    let run = sandbox.spawn_sh(&format!("parun --name run {arguments}"));
    wait_for_value("the socket", || {
        sandbox
            .get_runtime_directory()
            .join("run.sock")
            .exists()
            .then_some(())
    });
    run
}

pub fn run_control(sandbox: &Sandbox, command: &str) -> CommandOutput {
    sandbox.run_sh(&format!("parun --ctl run {command}"))
}

pub fn fetch_status(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&run_control(sandbox, "status --json").assert_success()).unwrap()
}

/// Waits until the `field` of the status equals `expected`, and returns the status.
pub fn wait_for_count(sandbox: &Sandbox, field: &str, expected: u64) -> Value {
    wait_for_value(&format!("{field} = {expected}"), || {
        Some(fetch_status(sandbox)).filter(|status| status[field] == expected)
    })
}

/// Waits until the `job` script has logged the inputs in `expected`, one per line.
pub fn wait_for_starts(sandbox: &Sandbox, expected: &str) {
    let read_starts = || std::fs::read_to_string(sandbox.get_path("starts")).ok();
    wait_for_value(expected, || {
        read_starts().filter(|starts| starts == expected)
    });
}

pub fn release_jobs(sandbox: &Sandbox, inputs: &[&str]) {
    inputs
        .iter()
        .for_each(|input| sandbox.write_file(format!("release-{input}"), ""));
}
