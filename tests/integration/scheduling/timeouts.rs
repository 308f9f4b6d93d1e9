//! `--timeout` and `--grace`.

use crate::common::{Sandbox, run_as_program_and_shell_code, wait_until_exited};

#[test]
fn timeout_terminates_process_tree_and_keeps_partial_output() {
    let code = "echo partial; sleep 200 & echo $! >child.pid; setsid sleep 200 & echo $! >detached.pid; wait";
    run_as_program_and_shell_code(code, |sandbox, job| {
        let output = sandbox
            .run_sh(&format!("parun --timeout 1 {job} a"))
            .assert_exit_code(1)
            .assert_stderr_contains("a failed: timed out");
        assert_eq!(output.stdout, "partial\n");
        wait_until_exited(sandbox.wait_for_pid("child.pid"));
        wait_until_exited(sandbox.wait_for_pid("detached.pid"));
    });
}

#[test]
fn timeout_sends_sigkill_after_grace_period() {
    let code = "trap 'echo sigterm' TERM; while :; do sleep 0.05; done";
    run_as_program_and_shell_code(code, |sandbox, job| {
        let output = sandbox
            .run_sh(&format!("parun --timeout 0.7s --grace 500ms {job} a"))
            .assert_exit_code(1)
            .assert_stderr_contains("timed out");
        assert_eq!(output.stdout, "sigterm\n");
    });
}

#[test]
fn timed_out_job_fails_despite_exit_code_0_and_frees_its_slot() {
    let code = "trap 'exit 0' TERM; [ $1 = b ] || sleep 200; echo $1";
    run_as_program_and_shell_code(code, |sandbox, job| {
        let output = sandbox
            .run_sh(&format!("parun -j1 --timeout 1 {job} a b"))
            .assert_exit_code(1)
            .assert_stderr_contains("a failed: timed out");
        assert_eq!(output.stdout, "b\n");
    });
}

#[test]
fn finished_job_does_not_time_out_while_stdout_is_blocked() {
    let sandbox = Sandbox::with_script("job", "printf '%50000s\\n' $1");
    sandbox.write_script("worker", "while read input; do ./job $input; done");
    sandbox.write_script(
        "pipeline",
        "parun -j2 --timeout 1 \"$@\" ::: 1 2 3 4 | { sleep 2; wc -l; }",
    );
    let pipelines = ["./job", "-k -s '. ./job'", "--worker ./worker"]
        .map(|job| sandbox.spawn_sh(&format!("./pipeline {job}")));
    let line_counts = pipelines.map(|pipeline| pipeline.wait_for_exit().assert_success());
    assert_eq!(line_counts, ["4\n"; 3]);
}

#[test]
fn timeout_accepts_durations_with_units() {
    for duration in ["90", "100.5s", "2m", "1h30m"] {
        Sandbox::new()
            .run_sh(&format!("parun --timeout {duration} true a"))
            .assert_success();
    }
}

#[test]
fn invalid_timeout_error_shows_example_durations() {
    Sandbox::new()
        .run_sh("parun --timeout soon true a")
        .assert_exit_code(2)
        .assert_stderr_contains("such as 90, 1.5s");
}
