//! `--halt` and `--fail-fast`.

use crate::common::{Sandbox, get_process_state, run_as_program_and_shell_code, sort_lines};

/// Job `bad` fails once jobs `a`, `b` and `c` have started. Each of those writes the PID of a child
/// to `INPUT.pid`, and waits for the file `release`.
const FAIL_WHILE_OTHERS_RUN: &str = "if [ $1 = bad ]; then wait_for_file a.started b.started c.started; exit 1; fi
    sh -c 'echo $$ >$0.pid; echo >$0.started; until [ -e release ]; do sleep 0.01; done' $1; echo $1";

#[test]
fn fail_fast_with_one_slot_runs_only_first_failing_job() {
    run_as_program_and_shell_code("echo $1; exit 1", |sandbox, job| {
        let output = sandbox
            .run_sh(&format!("parun -j1 --fail-fast {job} 1 2 3 4 5"))
            .assert_exit_code(1)
            .assert_stderr_contains("4 inputs never ran");
        assert_eq!(output.stdout, "1\n");
    });
}

#[test]
fn halt_triggers_on_failure_count_failure_percentage_or_success_count() {
    run_as_program_and_shell_code("echo $1; exit $1", |sandbox, job| {
        for (policy, exit_code, expected_stdout) in [
            ("soon,fail=2", 1, "1\n0\n2\n"),
            ("now,fail=50%", 1, "1\n0\n2\n3\n"),
            ("soon,success=1", 0, "1\n0\n"),
        ] {
            let output = sandbox
                .run_sh(&format!("parun -j1 --halt {policy} {job} 1 0 2 3 0 0"))
                .assert_exit_code(exit_code)
                .assert_stderr_contains("never ran");
            assert_eq!(output.stdout, expected_stdout, "{policy}");
        }
    });
}

#[test]
fn halt_ignores_failed_attempts_that_are_retried() {
    let output = Sandbox::new()
        .run_sh("parun -j1 --fail-fast --retries 1 -s '[ -e $1 ] && echo $1 || ! touch $1' a b");
    assert_eq!(output.assert_exit_code(0).stdout, "a\nb\n");
}

#[test]
fn halt_terminates_run_with_infinite_input() {
    Sandbox::new()
        .run_sh("yes | parun --fail-fast false")
        .assert_exit_code(1)
        .assert_stderr_contains("at least");
}

#[test]
fn halt_soon_waits_for_running_jobs() {
    run_as_program_and_shell_code(FAIL_WHILE_OTHERS_RUN, |sandbox, job| {
        let parun = sandbox.spawn_sh(&format!(
            "parun -j4 --halt soon,fail=1 {job} a b c bad skipped"
        ));
        parun.wait_for_stderr("bad failed");
        sandbox.write_file("release", "");
        let output = parun
            .wait_for_exit()
            .assert_exit_code(1)
            .assert_stderr_contains("1 input never ran");
        assert_eq!(sort_lines(&output.stdout), ["a", "b", "c"]);
    });
}

#[test]
fn halt_now_terminates_running_jobs() {
    run_as_program_and_shell_code(FAIL_WHILE_OTHERS_RUN, |sandbox, job| {
        let output = sandbox
            .run_sh(&format!(
                "parun -j4 --halt now,fail=1 {job} a b c bad skipped"
            ))
            .assert_exit_code(1)
            .assert_stderr_contains("3 jobs interrupted (a, b, c), 1 input never ran");
        assert_eq!(output.stdout, "");
        for pid_file in ["a.pid", "b.pid", "c.pid"] {
            assert_eq!(get_process_state(sandbox.wait_for_pid(pid_file)), None);
        }
    });
}
