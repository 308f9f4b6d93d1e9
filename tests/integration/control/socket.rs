//! The life cycle of the socket, and clients that misbehave.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;

use rustix::process::Signal;

use super::support::*;
use crate::common::{Sandbox, wait_for_value};

#[test]
fn unnamed_run_is_reachable_by_pid_and_removes_its_socket() {
    let sandbox = create_job_sandbox();
    let run = sandbox.spawn_sh("parun ./job a");
    let socket_path = sandbox
        .get_runtime_directory()
        .join(format!("{}.sock", run.get_pid()));
    wait_for_value("the socket", || {
        sandbox.has_file(&socket_path).then_some(())
    });
    sandbox
        .run_sh(&format!("parun --ctl {} cancel 1", run.get_pid()))
        .assert_success();
    run.wait_for_exit().assert_exit_code(1);
    assert!(!sandbox.has_file(&socket_path));
}

#[test]
fn name_of_live_run_is_refused() {
    let sandbox = create_job_sandbox();
    let _run = spawn_named_run(&sandbox, "--serve ./job");
    (sandbox.run_sh("parun --name run touch ::: file"))
        .assert_exit_code(2)
        .assert_stderr_contains("already exists");
    assert!(!sandbox.has_file("file"));
}

#[test]
fn name_of_killed_run_is_reusable() {
    let sandbox = create_job_sandbox();
    let run = spawn_named_run(&sandbox, "--serve ./job");
    run.send_signal(Signal::KILL);
    run.wait_for_exit();
    sandbox.assert_sh_stdout("parun --name run echo a; ls $PARUN_RUNTIME_DIR", "a\n");
}

#[test]
fn shared_runtime_directory_fails_only_named_run() {
    let sandbox = Sandbox::new();
    sandbox
        .run_sh("mkdir -m 755 $PARUN_RUNTIME_DIR")
        .assert_success();
    (sandbox.run_sh("parun --name run echo a"))
        .assert_exit_code(2)
        .assert_stderr_contains("grants access to other users");
    sandbox.assert_sh_stdout("parun sleep 1.2; ls $PARUN_RUNTIME_DIR", "");
}

#[test]
fn invalid_name_is_a_usage_error() {
    for name in ["12", "../x", "status", "''"] {
        let output = Sandbox::new().run_sh(&format!("parun --name {name} echo a"));
        output
            .assert_exit_code(2)
            .assert_stderr_contains("--name")
            .assert_stdout_equals("");
    }
}

#[test]
fn malformed_request_gets_error_response() {
    let sandbox = Sandbox::new();
    let _run = spawn_named_run(&sandbox, "--serve echo");
    let mut client = UnixStream::connect(sandbox.get_runtime_directory().join("run.sock")).unwrap();
    client.write_all(b"{\"command\":\"cancel\"}\n").unwrap();
    let mut response = String::new();
    client.read_to_string(&mut response).unwrap();
    assert!(
        response.starts_with(r#"{"type":"error","message":"invalid request: missing field"#),
        "{response}"
    );
}

#[test]
fn clients_that_never_read_or_write_delay_no_job() {
    let sandbox = create_job_sandbox();
    let run = spawn_named_run(
        &sandbox,
        "--then 'wc -c' -s './job $1; head -c 20000000 /dev/zero' a",
    );
    let connect = || UnixStream::connect(sandbox.get_runtime_directory().join("run.sock")).unwrap();
    let (_silent_client, mut stalled_client) = (connect(), connect());
    stalled_client
        .write_all(b"{\"command\":\"tail\",\"job\":1}\n")
        .unwrap();
    stalled_client.read_exact(&mut [0]).unwrap();
    release_jobs(&sandbox, &["a"]);
    run.wait_for_stdout("20000000\n");
}
