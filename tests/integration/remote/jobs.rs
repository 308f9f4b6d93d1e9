//! Job modes and job options on remote hosts.

use super::mock_ssh::{PARUN_SSH, create_remote_sandbox};
use crate::common::{sort_lines, wait_until_exited};

#[test]
fn short_jobs_run_exactly_once_with_ordered_output() {
    let sandbox = create_remote_sandbox();
    let stdout = sandbox
        .run_sh(&format!(
            "seq 1500 | {PARUN_SSH} a,b -k -s 'echo $1; echo $1 >> executed'"
        ))
        .assert_success();
    assert_eq!(stdout, sandbox.run_sh("seq 1500").assert_success());
    assert_eq!(
        sort_lines(&sandbox.read_file("executed")),
        sort_lines(&stdout)
    );
}

#[test]
fn pipe_blocks_round_trip_unchanged() {
    let command_line = format!("seq 1000000 > in; {PARUN_SSH} a,b -k --pipe cat < in | cmp - in");
    create_remote_sandbox()
        .run_sh(&command_line)
        .assert_success();
}

#[test]
fn remote_workers_reply_to_every_input() {
    let sandbox = create_remote_sandbox();
    let stdout = sandbox
        .run_sh(&format!("seq 3000 | {PARUN_SSH} a,b -k --worker cat"))
        .assert_success();
    assert_eq!(stdout, sandbox.run_sh("seq 3000").assert_success());
}

#[test]
fn failure_message_and_events_include_host() {
    let sandbox = create_remote_sandbox();
    sandbox
        .run_sh(&format!("{PARUN_SSH} a --events events -s 'exit $1' 3"))
        .assert_exit_code(1)
        .assert_stderr_contains("exit code 3 (on a)");
    assert_eq!(
        sandbox.read_file("events").matches(r#""host":"a""#).count(),
        2
    );
}

#[test]
fn timed_out_remote_job_is_terminated_and_retried() {
    let sandbox = create_remote_sandbox();
    let code = "[ -e pid ] || { sleep 100 & echo $! > pid; wait; }; echo $1";
    let output = sandbox
        .run_sh(&format!(
            "{PARUN_SSH} a --timeout 2 --retries 1 -s '{code}' retried"
        ))
        .assert_exit_code(0)
        .assert_stderr_contains("timed out");
    assert_eq!(output.stdout, "retried\n");
    wait_until_exited(sandbox.wait_for_pid("pid"));
}

#[test]
fn setup_and_teardown_run_on_remote_host() {
    let options = "--setup 'x=setup-$HOST' --teardown 'echo teardown $x'";
    let output = create_remote_sandbox()
        .run_sh(&format!("{PARUN_SSH} 1/a {options} -s 'echo $x $1' 1"))
        .assert_exit_code(0)
        .assert_stderr_contains("teardown setup-a");
    assert_eq!(output.stdout, "setup-a 1\n");
}

#[test]
fn parun_lock_is_exclusive_across_hosts() {
    let code = "parun_lock name; mkdir locked && sleep 0.01 && rmdir locked && parun_unlock name && echo $1";
    let stdout = create_remote_sandbox()
        .run_sh(&format!("seq 20 | {PARUN_SSH} 2/a,2/b -s '{code}'"))
        .assert_success();
    assert_eq!(stdout.lines().count(), 20);
}

#[test]
fn parun_add_on_remote_host_enqueues_input() {
    let code = "echo $1; [ $1 != 20 ] || parun_add 21";
    let stdout = create_remote_sandbox()
        .run_sh(&format!("seq 20 | {PARUN_SSH} 2/a,2/b -s '{code}'"))
        .assert_success();
    assert_eq!(stdout.lines().count(), 21);
}

#[test]
fn no_subshell_on_remote_host_shares_state_until_exit() {
    let code = "count=$((count + 1)); echo $HOST $1 $count; [ $1 != b ] || exit 0";
    create_remote_sandbox().assert_sh_stdout(
        &format!("{PARUN_SSH} 1/h --no-subshell -k -s '{code}' a b c"),
        "h a 1\nh b 2\nh c 1\n",
    );
}
