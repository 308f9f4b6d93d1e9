//! `restart` of a job whose stdout is still buffered.

use super::support::{
    release_jobs, run_control, spawn_named_run, wait_for_starts, write_job_script,
};
use crate::common::{Sandbox, wait_for_value};

/// Adds the script `print`, which writes `out INPUT` to stdout and then runs `job`. For input `b`,
/// it first waits for the file `begin-b`.
fn create_printing_sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    write_job_script(&sandbox);
    sandbox.write_script(
        "print",
        "[ $1 = a ] || wait_for_file begin-b; echo out $1; exec ./job $1",
    );
    sandbox
}

/// Waits until parun has read the stdout of the job for `input`, which precedes its stderr.
fn wait_for_logged_start(sandbox: &Sandbox, input: &str) {
    wait_for_value("the job's output in its log", || {
        let log = std::fs::read_to_string(sandbox.get_path(format!("{input}.log"))).ok();
        log.filter(|log| log.contains("out") && log.contains("started"))
    });
}

#[test]
fn restart_behind_streaming_job_discards_buffered_stdout() {
    for options in ["", "-k"] {
        let sandbox = create_printing_sandbox();
        let run = spawn_named_run(&sandbox, &format!("-j2 {options} ./print a b"));
        run.wait_for_stdout("out a");
        wait_for_starts(&sandbox, "a\n");
        sandbox.write_file("begin-b", "");
        run.wait_for_stderr("started b");
        run_control(&sandbox, "restart 2").assert_success();
        wait_for_starts(&sandbox, "a\nb\nb\n");
        release_jobs(&sandbox, &["a", "b"]);
        run.wait_for_exit()
            .assert_exit_code(0)
            .assert_stdout_equals("out a\nout b\n");
    }
}

#[test]
fn restart_of_failed_job_discards_buffered_stdout() {
    let sandbox = create_printing_sandbox();
    let run = spawn_named_run(&sandbox, "-j2 ./print a b");
    run.wait_for_stdout("out a");
    for name in ["fail-b", "release-b", "begin-b"] {
        sandbox.write_file(name, "");
    }
    run.wait_for_stderr("b failed");
    std::fs::remove_file(sandbox.get_path("fail-b")).unwrap();
    // The scheduler releases the job after the message.
    wait_for_value("the restart", || {
        run_control(&sandbox, "restart 2")
            .status
            .success()
            .then_some(())
    });
    release_jobs(&sandbox, &["a"]);
    run.wait_for_exit()
        .assert_exit_code(0)
        .assert_stdout_equals("out a\nout b\n");
}

#[test]
fn restart_under_retries_or_blocks_discards_buffered_stdout() {
    for options in ["--retries 2", "--retries 2 --tag", "--output blocks"] {
        let sandbox = create_printing_sandbox();
        let run = spawn_named_run(&sandbox, &format!("--log {{}}.log {options} ./print a"));
        wait_for_logged_start(&sandbox, "a");
        run_control(&sandbox, "restart 1").assert_success();
        wait_for_starts(&sandbox, "a\na\n");
        release_jobs(&sandbox, &["a"]);
        let stdout = run.wait_for_exit().assert_exit_code(0).stdout;
        assert_eq!(stdout.matches("out a").count(), 1, "{options}: {stdout}");
    }
}

#[test]
fn restart_after_interleaved_line_reached_pipe_is_refused() {
    let sandbox = create_printing_sandbox();
    let run = spawn_named_run(&sandbox, "--tag ./print a");
    run.wait_for_stdout("out a");
    run_control(&sandbox, "restart 1")
        .assert_exit_code(2)
        .assert_stderr_contains("has written stdout");
    release_jobs(&sandbox, &["a"]);
    run.wait_for_exit().assert_exit_code(0);
}
