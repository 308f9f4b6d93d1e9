//! `--serve`, with `add`, `call`, `close` and `wait`.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;

use rustix::process::Signal;

use super::support::*;
use crate::common::Sandbox;

#[test]
fn call_returns_output_and_exit_code_to_caller_only() {
    let sandbox = Sandbox::with_script("job", r"printf '%s\377' $1; echo log >&2; exit $1");
    let run = spawn_named_run(&sandbox, "-q --retries 1 --serve ./job");
    let output = run_control(&sandbox, "call 3").assert_exit_code(3);
    assert_eq!(
        (&output.stdout_bytes[..], &*output.stderr),
        (&b"3\xff"[..], "log\nlog\n")
    );
    run_control(&sandbox, "call 0").assert_exit_code(0);
    run_control(&sandbox, "close").assert_success();
    run.wait_for_exit()
        .assert_exit_code(1)
        .assert_stdout_equals("");
}

#[test]
fn call_with_large_output_loses_nothing() {
    let sandbox = Sandbox::new();
    let _run = spawn_named_run(&sandbox, "--serve seq");
    let expected = sandbox.run_sh("seq 300000 | cksum").assert_success();
    assert_eq!(
        run_control(&sandbox, "call 300000 | cksum").assert_success(),
        expected
    );
}

#[test]
fn call_of_journaled_input_replays_its_stdout() {
    let sandbox = Sandbox::with_script("job", "echo $1 >> starts; echo result $1");
    for _ in 0..2 {
        let run = spawn_named_run(&sandbox, "--resume journal --serve ./job");
        assert_eq!(
            run_control(&sandbox, "call a").assert_success(),
            "result a\n"
        );
        run_control(&sandbox, "close").assert_success();
        assert_eq!(run.wait_for_exit().assert_success(), "");
    }
    assert_eq!(sandbox.read_file("starts"), "a\n");
}

#[test]
fn call_whose_client_exits_cancels_job() {
    let sandbox = create_job_sandbox();
    let _run = spawn_named_run(&sandbox, "--serve ./job");
    let call = sandbox.spawn_sh("parun --ctl run call a");
    wait_for_starts(&sandbox, "a\n");
    call.send_signal(Signal::TERM);
    wait_for_count(&sandbox, "cancelled", 1);
}

#[test]
fn call_with_path_relative_to_another_directory_is_refused() {
    let sandbox = Sandbox::new();
    let _run = spawn_named_run(&sandbox, "--serve cat");
    (sandbox.run_sh(
        "mkdir other; echo wrong > page; cd other; echo right > page; parun --ctl run call page",
    ))
    .assert_exit_code(2)
    .assert_stderr_contains("other/page");
    assert_eq!(
        run_control(&sandbox, "call other/page").assert_success(),
        "right\n"
    );
}

#[test]
fn serve_runs_listed_and_added_inputs_and_ignores_stdin() {
    let sandbox = Sandbox::new();
    sandbox.write_file("list", "unread\n");
    for (operands, expected) in [("echo x", "x b\n"), ("echo x ::: a", "x a\nx b\n")] {
        let run = spawn_named_run(&sandbox, &format!("-k --serve {operands} < list"));
        run_control(&sandbox, "add b && parun --ctl run close").assert_success();
        assert_eq!(run.wait_for_exit().assert_success(), expected);
    }
}

#[test]
fn add_after_close_is_refused() {
    let sandbox = create_job_sandbox();
    let _run = spawn_named_run(&sandbox, "--serve ./job ::: a");
    (run_control(&sandbox, "close && parun --ctl run add b"))
        .assert_exit_code(2)
        .assert_stderr_contains("closed");
}

#[test]
fn wait_returns_exit_code_of_run() {
    let sandbox = Sandbox::new();
    let run = spawn_named_run(&sandbox, "--serve false ::: a");
    let mut client = UnixStream::connect(sandbox.get_runtime_directory().join("run.sock")).unwrap();
    client.write_all(b"{\"command\":\"wait\"}\n").unwrap();
    run_control(&sandbox, "close").assert_success();
    let response = BufReader::new(client).lines().next().unwrap().unwrap();
    assert_eq!(response, r#"{"type":"exit","status":1,"error":null}"#);
    run.wait_for_exit().assert_exit_code(1);
}

#[test]
fn wait_after_closed_run_has_exited_returns_its_exit_code() {
    let sandbox = Sandbox::new();
    let run = spawn_named_run(&sandbox, "--serve false ::: a");
    run_control(&sandbox, "close").assert_success();
    run.wait_for_exit().assert_exit_code(1);
    run_control(&sandbox, "wait").assert_exit_code(1);
    sandbox
        .run_sh("parun --name run true ::: a")
        .assert_success();
    assert!(!sandbox.get_runtime_directory().join("run.exit").exists());
}

#[test]
fn call_receives_late_stdout() {
    let sandbox = Sandbox::with_script("job", "(sleep 0.5; echo late) & echo early");
    let _run = spawn_named_run(&sandbox, "--serve ./job");
    assert_eq!(
        run_control(&sandbox, "call a").assert_success(),
        "early\nlate\n"
    );
}

#[test]
fn restart_of_job_with_conflicting_output_path_is_refused() {
    let sandbox = Sandbox::new();
    let _run = spawn_named_run(&sandbox, "--serve --save {/}.out echo");
    run_control(&sandbox, "call a/x").assert_success();
    run_control(&sandbox, "call b/x").assert_exit_code(1);
    (run_control(&sandbox, "restart 2"))
        .assert_exit_code(2)
        .assert_stderr_contains("rejected");
    assert_eq!(sandbox.read_file("x.out"), "a/x\n");
}

#[test]
fn tail_after_spliced_output_prints_no_outdated_lines() {
    let sandbox = Sandbox::with_script(
        "job",
        "seq 500000; sleep 0.2; echo a; sleep 0.2; echo last; exit 1",
    );
    let _run = spawn_named_run(&sandbox, "--serve ./job ::: a | cat > /dev/null");
    wait_for_count(&sandbox, "failed", 1);
    let output = run_control(&sandbox, "tail 1").assert_success();
    run_control(&sandbox, "close").assert_success();
    assert!(output.is_empty() || output.ends_with("last\n"), "{output}");
}
