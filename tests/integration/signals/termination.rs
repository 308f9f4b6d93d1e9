//! SIGINT (Ctrl-C), SIGTERM, SIGHUP and SIGKILL.

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use super::fixtures::create_sandbox_with_blocking_job;
use crate::common::{CommandRunner, Pty, Sandbox, Signal, get_process_state, wait_until_exited};

/// Writes its PID to the file `pid`, then prints until it is killed.
const INFINITE_OUTPUT_JOB: &str = "echo $$ >pid; exec yes";

#[test]
fn termination_signal_is_forwarded_to_jobs_and_reraised() {
    for (signal, signal_name) in [
        (Signal::INT, "INT"),
        (Signal::TERM, "TERM"),
        (Signal::HUP, "HUP"),
    ] {
        let trap = format!("trap 'echo {signal_name} $1; exit 0' {signal_name}");
        let sandbox = create_sandbox_with_blocking_job(&trap);
        let parun = sandbox.spawn_sh("parun -k -j2 job.sh a b c");
        let job_pids = ["pid.a", "pid.b"].map(|pid_file| sandbox.wait_for_pid(pid_file));
        parun.send_signal(signal);
        let output = parun
            .wait_for_exit()
            .assert_killed_by(signal)
            .assert_stderr_contains("2 jobs interrupted (a, b), 1 input never ran");
        assert_eq!(output.stdout, format!("{signal_name} a\n{signal_name} b\n"));
        assert_eq!(job_pids.map(get_process_state), [None, None]);
    }
}

#[test]
fn second_ctrl_c_kills_job_that_ignores_signals() {
    let sandbox = create_sandbox_with_blocking_job("trap '' INT TERM");
    let mut pty = Pty::spawn_command(&mut sandbox.build_parun_command(["job.sh", "a"]));
    let job_pid = sandbox.wait_for_pid("pid.a");
    pty.send_keys("\x03");
    pty.wait_for_text("waiting for 1 job (a); another Ctrl-C kills");
    assert!(get_process_state(job_pid).is_some());
    pty.send_keys("\x03");
    assert_eq!(pty.wait_for_exit().signal(), Some(libc::SIGINT));
    assert_eq!(get_process_state(job_pid), None);
}

#[test]
fn sigint_terminates_all_descendants_of_job() {
    // `timeout` moves its command to another process group.
    let sandbox = create_sandbox_with_blocking_job(
        "sleep 300 & echo $! >child.pid; timeout 300 sh -c 'echo $$ >detached.pid; exec sleep 300' &",
    );
    let parun = sandbox.spawn_sh("parun job.sh a");
    let pids =
        ["pid.a", "child.pid", "detached.pid"].map(|pid_file| sandbox.wait_for_pid(pid_file));
    parun.send_signal(Signal::INT);
    parun.wait_for_exit().assert_killed_by(Signal::INT);
    assert_eq!(pids.map(get_process_state), [None; 3]);
}

#[test]
fn sigterm_escalates_to_sigkill_after_grace_period() {
    let sandbox = create_sandbox_with_blocking_job("trap '' TERM");
    let parun = sandbox.spawn_sh("parun --grace 0.1 job.sh a");
    let job_pid = sandbox.wait_for_pid("pid.a");
    parun.send_signal(Signal::TERM);
    parun.wait_for_exit().assert_killed_by(Signal::TERM);
    assert_eq!(get_process_state(job_pid), None);
}

#[test]
fn first_sigint_with_drain_waits_for_running_jobs() {
    let sandbox = create_sandbox_with_blocking_job("trap 'echo finished $1' EXIT");
    let parun = sandbox.spawn_sh("parun -j1 --drain job.sh a b");
    sandbox.wait_for_pid("pid.a");
    parun.send_signal(Signal::INT);
    parun.wait_for_stderr("waiting for 1 job (a); another Ctrl-C interrupts");
    sandbox.write_file("release", "");
    let output = parun
        .wait_for_exit()
        .assert_killed_by(Signal::INT)
        .assert_stderr_contains("parun: 1 input never ran");
    assert_eq!(output.stdout, "finished a\n");
}

#[test]
fn second_sigint_with_drain_interrupts_running_jobs() {
    let sandbox = create_sandbox_with_blocking_job("");
    let parun = sandbox.spawn_sh("parun --drain job.sh a");
    sandbox.wait_for_pid("pid.a");
    parun.send_signal(Signal::INT);
    parun.wait_for_stderr("waiting for");
    parun.send_signal(Signal::INT);
    parun
        .wait_for_exit()
        .assert_killed_by(Signal::INT)
        .assert_stderr_contains("1 job interrupted");
}

#[test]
fn signal_ignored_at_startup_remains_ignored() {
    let sandbox = create_sandbox_with_blocking_job("kill -HUP $$");
    let parun = sandbox.spawn_sh("nohup parun -j1 job.sh a b");
    sandbox.wait_for_pid("pid.a");
    parun.send_signal(Signal::HUP);
    sandbox.write_file("release", "");
    parun.wait_for_exit().assert_success();
}

#[test]
fn sigkill_of_parun_kills_jobs_and_their_children() {
    for command in ["job.sh", "'./job.sh {}; true'", "parun job.sh :::"] {
        let sandbox =
            create_sandbox_with_blocking_job("trap '' INT TERM HUP; sleep 300 & echo $! >child.$1");
        let parun = sandbox.spawn_sh(&format!("parun -j2 {command} a b"));
        let pids =
            ["pid.a", "pid.b", "child.a", "child.b"].map(|pid_file| sandbox.wait_for_pid(pid_file));
        parun.send_signal(Signal::KILL);
        pids.into_iter().for_each(wait_until_exited);
    }
}

#[test]
fn sigint_terminates_run_blocked_on_stdin() {
    let sandbox = Sandbox::new();
    let parun = sandbox
        .build_parun_command(["echo"])
        .stdin(Stdio::piped())
        .spawn_captured();
    let mut stdin = parun.child.stdin.as_ref().unwrap();
    stdin.write_all(b"a\n").unwrap();
    parun.wait_for_stdout("a\n");
    parun.send_signal(Signal::INT);
    parun.wait_for_exit().assert_killed_by(Signal::INT);
}

#[test]
fn sigterm_terminates_run_blocked_on_stdout() {
    let sandbox = Sandbox::with_script("job.sh", INFINITE_OUTPUT_JOB);
    let (parun, _reader) = sandbox.spawn_with_blocked_stdout("parun --grace 0.1 job.sh a");
    parun.send_signal(Signal::TERM);
    parun.wait_for_exit().assert_killed_by(Signal::TERM);
    wait_until_exited(sandbox.wait_for_pid("pid"));
}

#[test]
fn second_sigint_terminates_run_blocked_on_stdout() {
    let sandbox = Sandbox::with_script("job.sh", INFINITE_OUTPUT_JOB);
    let (parun, _reader) = sandbox.spawn_with_blocked_stdout("parun job.sh a");
    parun.send_signal(Signal::INT);
    parun.wait_for_stderr("another Ctrl-C");
    parun.send_signal(Signal::INT);
    parun.wait_for_exit().assert_killed_by(Signal::INT);
    wait_until_exited(sandbox.wait_for_pid("pid"));
}

/// A duplicate SIGINT would make the inner parun kill the job before its trap finishes.
#[test]
fn sigint_is_forwarded_once_to_nested_run() {
    let sandbox = create_sandbox_with_blocking_job("trap 'sleep 0.2; echo cleanup; exit' INT");
    let parun = sandbox.spawn_sh("parun parun job.sh ::: a");
    sandbox.wait_for_pid("pid.a");
    parun.send_signal(Signal::INT);
    let output = parun.wait_for_exit().assert_killed_by(Signal::INT);
    assert_eq!(output.stdout, "cleanup\n");
}
