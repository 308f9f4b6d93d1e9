//! `--retries`, `--retry-delay` and `--ok-status`.

use super::event_times::read_event_times;
use crate::common::{CommandRunner, Sandbox, Signal, run_as_program_and_shell_code};

const SUCCEED_ON_THIRD_ATTEMPT: &str =
    "echo >>attempts; attempt=$(wc -l <attempts); echo try $attempt; [ $attempt = 3 ]";

#[test]
fn retries_stop_at_first_success_and_print_only_its_stdout() {
    run_as_program_and_shell_code(SUCCEED_ON_THIRD_ATTEMPT, |sandbox, job| {
        let output = sandbox
            .run_sh(&format!("parun --retries 5 {job} a"))
            .assert_exit_code(0)
            .assert_stderr_contains("attempt 3 of 6");
        assert_eq!(output.stdout, "try 3\n");
    });
}

#[test]
fn exhausted_retries_fail_job_and_print_only_last_stdout() {
    run_as_program_and_shell_code(SUCCEED_ON_THIRD_ATTEMPT, |sandbox, job| {
        let output = sandbox.run_sh(&format!("parun --retries 1 {job} a"));
        assert_eq!(output.assert_exit_code(1).stdout, "try 2\n");
    });
}

#[test]
fn timed_out_job_is_retried_and_keeps_output_order() {
    let code = "echo $1; [ $1 = b ] || [ -e attempted ] || { touch attempted; sleep 200; }";
    run_as_program_and_shell_code(code, |sandbox, job| {
        let output = sandbox.run_sh(&format!("parun -k -j2 --timeout 1 --retries 1 {job} a b"));
        assert_eq!(output.assert_exit_code(0).stdout, "a\nb\n");
    });
}

#[test]
fn retry_delay_doubles_after_each_attempt() {
    let sandbox = Sandbox::new();
    sandbox
        .run_sh("parun --retries 3 --retry-delay 50ms --events events false a")
        .assert_exit_code(1);
    let start_times = read_event_times(&sandbox, "job_started");
    assert_eq!(start_times.len(), 4);
    for ([previous, next], min_delay) in start_times.array_windows().zip([0.05, 0.1, 0.2]) {
        assert!(next - previous >= min_delay, "{start_times:?}");
    }
}

#[test]
fn job_occupies_no_slot_during_retry_delay() {
    run_as_program_and_shell_code("[ $1 = b ] && echo b succeeded", |sandbox, job| {
        let parun = sandbox.spawn_sh(&format!("parun -j1 --retries 1 --retry-delay 1h {job} a b"));
        parun.wait_for_stdout("b succeeded");
        parun.send_signal(Signal::TERM);
        parun
            .wait_for_exit()
            .assert_killed_by(Signal::TERM)
            .assert_stderr_contains("a: the run stopped before its retry");
    });
}

/// Each value is enqueued as many times as the attempt that added it most often did.
#[test]
fn retry_does_not_duplicate_inputs_added_by_earlier_attempts() {
    let code = r#"echo $1; [ $1 = a ] || exit 0; echo >>attempts
        case $(wc -l <attempts) in 1) parun_add x x; false;; 2) parun_add x y; false;; 3) parun_add x x x y;; esac"#;
    let output = Sandbox::new()
        .build_parun_command([
            "-k",
            "--retries",
            "2",
            "--retry-delay",
            "0",
            "-s",
            code,
            "a",
        ])
        .run_to_completion();
    assert_eq!(output.assert_exit_code(0).stdout, "a\nx\nx\ny\nx\n");
}

#[test]
fn ok_status_defines_successful_exit_codes() {
    run_as_program_and_shell_code("exit $1", |sandbox, job| {
        sandbox
            .run_sh(&format!("parun --ok-status 0,1 {job} 0 1"))
            .assert_success();
        sandbox
            .run_sh(&format!("parun --ok-status 0,1 {job} 2"))
            .assert_exit_code(1)
            .assert_stderr_contains("exit code 2");
        sandbox
            .run_sh(&format!("parun --ok-status 1 {job} 0"))
            .assert_exit_code(1)
            .assert_stderr_contains("exit code 0");
    });
}
