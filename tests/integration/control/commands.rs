//! The commands that inspect and change a run.

use super::support::*;
use crate::common::Sandbox;
use crate::remote::mock_ssh::create_remote_sandbox;

/// Calls `check` with the options for a local run, and for a run on one remote host.
fn check_local_and_remote_run(check: impl Fn(&Sandbox, &str)) {
    check(&create_job_sandbox(), "");
    let sandbox = create_remote_sandbox();
    write_job_script(&sandbox);
    check(&sandbox, "--ssh-command ./client --ssh host");
}

#[test]
fn status_lists_running_and_failed_jobs() {
    let sandbox = create_job_sandbox();
    sandbox.write_file("fail-a", "");
    release_jobs(&sandbox, &["a"]);
    let run = spawn_named_run(&sandbox, "-j1 ./job a b c");
    wait_for_starts(&sandbox, "a\nb\n");
    let status = wait_for_count(&sandbox, "running", 1);
    let states: Vec<_> = status["jobs"]
        .as_array()
        .unwrap()
        .iter()
        .map(|job| &job["state"])
        .collect();
    assert_eq!(states, ["failed", "running", "queued"]);
    let text = run_control(&sandbox, "status").assert_success();
    assert!(
        text.starts_with("1/3 finished, 1 running, 1 failed; 1 slot;"),
        "{text}"
    );
    assert!(text.contains("a: exit code 1\n2    running"), "{text}");
    let run_list = sandbox.run_sh("parun --ctl").assert_success();
    assert!(run_list.contains(&run.get_pid().to_string()), "{run_list}");
    assert!(run_list.contains("1/3 finished"), "{run_list}");
}

#[test]
fn tail_prints_earlier_output_and_follows_until_job_finishes() {
    check_local_and_remote_run(|sandbox, options| {
        let run = spawn_named_run(sandbox, &format!("{options} ./job a"));
        run.wait_for_stderr("started a");
        let tail = sandbox.spawn_sh("parun --ctl run tail 1");
        tail.wait_for_stdout("started a");
        release_jobs(sandbox, &["a"]);
        assert_eq!(
            tail.wait_for_exit().assert_success(),
            "started a\nexiting a\n"
        );
        run.wait_for_exit().assert_exit_code(0);
    });
}

#[test]
fn cancel_terminates_job_without_retry_and_fails_run() {
    check_local_and_remote_run(|sandbox, options| {
        let run = spawn_named_run(
            sandbox,
            &format!("{options} -j1 -k --retries 2 --events events ./job a b c"),
        );
        wait_for_starts(sandbox, "a\n");
        release_jobs(sandbox, &["c"]);
        run_control(sandbox, "cancel 2").assert_success();
        run_control(sandbox, "cancel 1").assert_success();
        run.wait_for_exit()
            .assert_exit_code(1)
            .assert_stderr_contains("2 jobs cancelled");
        assert_eq!(sandbox.read_file("starts"), "a\nc\n");
        assert_eq!(
            sandbox
                .read_file("events")
                .matches(r#""outcome":"cancelled""#)
                .count(),
            2
        );
    });
}

#[test]
fn cancel_of_unknown_job_is_an_error() {
    let sandbox = create_job_sandbox();
    let _run = spawn_named_run(&sandbox, "./job a");
    run_control(&sandbox, "cancel 7")
        .assert_exit_code(2)
        .assert_stderr_contains("job 7 has not been queued");
}

#[test]
fn restart_of_running_job_runs_it_again() {
    check_local_and_remote_run(|sandbox, options| {
        let run = spawn_named_run(sandbox, &format!("{options} ./job a"));
        run.wait_for_stderr("started a");
        run_control(sandbox, "restart 1").assert_success();
        wait_for_starts(sandbox, "a\na\n");
        release_jobs(sandbox, &["a"]);
        run.wait_for_exit().assert_exit_code(0);
    });
}

#[test]
fn restart_of_failed_job_replaces_its_failure() {
    let sandbox = create_job_sandbox();
    sandbox.write_file("fail-a", "");
    release_jobs(&sandbox, &["a"]);
    let run = spawn_named_run(&sandbox, "-j2 ./job a b");
    wait_for_count(&sandbox, "failed", 1);
    run.wait_for_stderr("a failed");
    std::fs::remove_file(sandbox.get_path("fail-a")).unwrap();
    run_control(&sandbox, "restart 1").assert_success();
    release_jobs(&sandbox, &["b"]);
    run.wait_for_exit().assert_exit_code(0);
}

#[test]
fn restart_after_stdout_reached_pipe_is_refused() {
    let sandbox = create_job_sandbox();
    let run = spawn_named_run(&sandbox, "-s 'echo result; ./job $1' a");
    run.wait_for_stdout("result");
    run_control(&sandbox, "restart 1")
        .assert_exit_code(2)
        .assert_stderr_contains("has written stdout");
    release_jobs(&sandbox, &["a"]);
    run.wait_for_exit()
        .assert_exit_code(0)
        .assert_stdout_equals("result\n");
}

#[test]
fn pause_starts_no_job_until_resume() {
    check_local_and_remote_run(|sandbox, options| {
        let run = spawn_named_run(sandbox, &format!("{options} -j1 ./job a b"));
        wait_for_starts(sandbox, "a\n");
        run_control(sandbox, "pause").assert_success();
        release_jobs(sandbox, &["a", "b"]);
        wait_for_count(sandbox, "succeeded", 1);
        let status = wait_for_count(sandbox, "queued", 1);
        assert_eq!(
            (&status["paused"], &status["slots"]),
            (&true.into(), &1.into())
        );
        assert_eq!(sandbox.read_file("starts"), "a\n");
        run_control(sandbox, "resume").assert_success();
        run.wait_for_exit().assert_exit_code(0);
    });
}

#[test]
fn jobs_command_sets_concurrency() {
    check_local_and_remote_run(|sandbox, options| {
        let _run = spawn_named_run(sandbox, &format!("{options} -j1 ./job a b c d"));
        run_control(sandbox, "jobs 3").assert_success();
        assert_eq!(wait_for_count(sandbox, "running", 3)["slots"], 3);
    });
}

#[test]
fn add_after_end_of_list_runs_inputs() {
    let sandbox = create_job_sandbox();
    let run = spawn_named_run(&sandbox, "-j1 ./job a");
    run_control(&sandbox, "add b -c").assert_success();
    assert_eq!(fetch_status(&sandbox)["total"], 3);
    release_jobs(&sandbox, &["a", "b", "-c"]);
    run.wait_for_exit().assert_exit_code(0);
    assert_eq!(sandbox.read_file("starts"), "a\nb\n-c\n");
}

#[test]
fn close_with_open_stdin_ends_run() {
    let sandbox = Sandbox::new();
    let mut input = sandbox.create_fifo("input");
    std::io::Write::write_all(&mut input, b"a\n").unwrap();
    let run = spawn_named_run(&sandbox, "echo < input");
    run.wait_for_stdout("a\n");
    run_control(&sandbox, "close").assert_success();
    run.wait_for_exit()
        .assert_exit_code(0)
        .assert_stderr_contains("the rest of the input is not read");
}
