//! Concurrency under the GNU make jobserver.

use super::scripts::{BARRIER_JOB, EXCLUSIVE_JOB};
use crate::common::{Sandbox, sort_lines};

/// Runs `recipe` under `make -j job_count`, and returns stdout. Asserts an empty stderr, where make
/// reports tokens that were not returned.
#[track_caller]
fn run_make(sandbox: &Sandbox, job_count: usize, recipe: &str) -> String {
    sandbox.write_file("Makefile", format!("all:\n\t{recipe}\n"));
    sandbox
        .run_sh(&format!("make -s -j{job_count}"))
        .assert_success()
}

#[test]
#[ignore = "requires make"]
fn make_jobserver_determines_slot_count() {
    let code = "echo $PARUN_SLOT; touch slot.$PARUN_SLOT; wait_for_file $(seq -f slot.%g 7)";
    let stdout = run_make(
        &Sandbox::with_script("job", code),
        7,
        "+seq 30 | parun --fail-fast ./job",
    );
    let mut slots = sort_lines(&stdout);
    slots.dedup();
    assert_eq!(slots, ["1", "2", "3", "4", "5", "6", "7"]);
}

#[test]
#[ignore = "requires make"]
fn jobs_option_overrides_make_jobserver() {
    let sandbox = Sandbox::with_script("job", EXCLUSIVE_JOB);
    assert_eq!(run_make(&sandbox, 8, "+parun -j1 ./job 1 2 3"), "1\n2\n3\n");
}

#[test]
#[ignore = "requires make"]
fn make_recipe_without_jobserver_access_succeeds() {
    assert_eq!(run_make(&Sandbox::new(), 8, "parun -k echo 1 2"), "1\n2\n");
}

#[test]
#[ignore = "requires make"]
fn make_jobserver_tokens_are_returned_on_exit() {
    let recipe = "+for iteration in $$(seq 30); do parun true 1 2 3 4 5 6; done";
    run_make(&Sandbox::new(), 3, recipe);
}

#[test]
fn fifo_jobserver_token_is_acquired_and_returned() {
    let sandbox = Sandbox::with_script("exclusive", EXCLUSIVE_JOB);
    sandbox.write_script("barrier", BARRIER_JOB);
    // The first run has only its implicit token. The second also acquires the token `T`.
    let code = "mkfifo tokens; exec 9<>tokens; export MAKEFLAGS=' -j2 --jobserver-auth=fifo:tokens'
        parun ./exclusive 1 2 3 && printf T >&9 && parun -k ./barrier ::: a b &&
        timeout 20 head -c1 <&9";
    assert_eq!(sandbox.run_sh(code).assert_success(), "1\n2\n3\na\nb\nT");
}
