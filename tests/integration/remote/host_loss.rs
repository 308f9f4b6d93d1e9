//! Hosts whose agent is terminated, or whose connection is corrupted, during a run.

use super::mock_ssh::{PARUN_SSH, create_remote_sandbox, create_remote_sandbox_with_login};
use crate::common::Pty;

/// Repetitions of a test whose result depends on the order of two concurrent events.
const RACE_ITERATIONS: usize = 20;

#[test]
fn job_exiting_immediately_after_agent_sigterm_counts_as_lost() {
    let sandbox = create_remote_sandbox();
    for _ in 0..RACE_ITERATIONS {
        sandbox
            .run_sh(&format!("{PARUN_SSH} a sh -c 'kill -TERM $PPID' ::: x"))
            .assert_exit_code(2)
            .assert_stderr_contains("connection to host lost")
            .assert_stderr_contains("sent SIGTERM");
    }
}

#[test]
fn losing_last_host_during_last_job_aborts_run() {
    let sandbox = create_remote_sandbox();
    for _ in 0..RACE_ITERATIONS {
        sandbox
            .run_sh(&format!(
                "{PARUN_SSH} a sh -c 'kill -KILL $PPID; sleep 100' ::: x"
            ))
            .assert_exit_code(2)
            .assert_stderr_contains("connection to a lost");
    }
}

#[test]
fn losing_last_host_after_all_jobs_succeed_exits_0() {
    let output = create_remote_sandbox()
        .run_sh(&format!(
            "{PARUN_SSH} a --teardown 'kill -KILL $PPID' echo x"
        ))
        .assert_exit_code(0)
        .assert_stderr_contains("connection to a lost");
    assert_eq!(output.stdout, "x\n");
}

#[test]
fn corrupted_agent_stream_disconnects_host() {
    let code = "echo garbage > /proc/$PPID/fd/1; sleep 100";
    create_remote_sandbox()
        .run_sh(&format!("{PARUN_SSH} a sh -c '{code}' ::: x"))
        .assert_exit_code(2)
        .assert_stderr_contains(
            "connection to a lost: invalid frame: a program other than parun wrote",
        )
        .assert_stderr_contains("--retries 1");
}

#[test]
fn job_confirmed_for_lost_host_is_reassigned_without_second_prompt() {
    let sandbox = create_remote_sandbox_with_login(
        r#"[ "$1" = a ] || until [ -e "$HOME/release" ]; do sleep 0.01; done"#,
    );
    sandbox.write_script("job", "[ $HOST = b ] || kill -KILL $PPID; echo > $HOST$1");
    let command_line = format!("exec {PARUN_SSH} 4/a,1/b -p ./job 1 2");
    let mut pty = Pty::spawn_command(&mut sandbox.build_shell_command("sh", &command_line));
    pty.wait_for_text("job 1 ?...");
    pty.send_keys("y\n");
    pty.wait_for_text("job 2 ?...");
    pty.wait_for_text("connection to a lost");
    sandbox.write_file("release", "");
    pty.send_keys("y\n");
    assert_eq!(pty.wait_for_exit().code(), Some(1));
    assert!(sandbox.get_path("b2").exists());
}
