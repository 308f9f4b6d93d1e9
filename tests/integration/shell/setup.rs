//! `--setup` and `--teardown`.

use std::process::Command;

use crate::common::shells::{build_parun_with_shell, test_in_shells};
use crate::common::{CommandRunner, Sandbox, Signal, sort_lines};

test_in_shells! {
    [sh, bash, zsh]:
    code_inherits_setup_state_of_its_slot,
    program_inherits_exported_variables_and_working_directory,
    setup_and_teardown_run_once_despite_killed_shell,
    failed_setup_aborts_run_and_runs_teardown,
    teardown_runs_after_signal_during_setup_or_job,
    failed_teardown_fails_run,
    setup_is_skipped_on_syntax_error,
    worker_runs_between_setup_and_teardown,
}

test_in_shells! {
    [bash, zsh]:
    code_inherits_setup_functions_and_arrays,
}

/// Returns a parun command that runs `setup`, and whose teardown appends `teardown $x` to `log`.
fn build_parun_with_setup(sandbox: &Sandbox, shell: &str, setup: &str) -> Command {
    let args = ["--setup", setup, "--teardown", "echo teardown $x >>log"];
    build_parun_with_shell(sandbox, shell, args)
}

fn code_inherits_setup_state_of_its_slot(shell: &str) {
    let sandbox = Sandbox::new();
    sandbox.run_sh("mkfifo barrier").assert_success();
    let setup = "x=\"it's $PARUN_SLOT\"; unset REMOVED; mkdir $PARUN_SLOT; cd $PARUN_SLOT; printf initialized";
    let code = r#"[ $1 = 1 ] && echo >../barrier || read line <../barrier; echo "$x ${PWD##*/} ${REMOVED-}""#;
    let output = build_parun_with_shell(&sandbox, shell, ["--slots", "a,b"])
        .args(["--setup", setup, "--teardown", "echo teardown $x"])
        .args(["-s", code, "1", "2"])
        .env("REMOVED", "1")
        .run_to_completion()
        .assert_exit_code(0)
        .assert_stderr_contains("teardown it's a")
        .assert_stderr_contains("teardown it's b");
    let setup_count = output.stderr.matches("initialized\n").count();
    assert_eq!(setup_count, 2, "{}", output.stderr);
    assert_eq!(sort_lines(&output.stdout), ["it's a a ", "it's b b "]);
}

fn program_inherits_exported_variables_and_working_directory(shell: &str) {
    let sandbox = Sandbox::new();
    sandbox.run_sh("mkdir bin").assert_success();
    sandbox.write_script("bin/print-state", r#"echo "$1 ${x-} $y ${PWD##*/}""#);
    let setup = "x=1; export y=2; cd bin; PATH=$PWD:$PATH";
    let args = ["--setup", setup, "print-state", "a"];
    let output = build_parun_with_shell(&sandbox, shell, args).run_to_completion();
    assert_eq!(output.assert_success(), "a  2 bin\n");
}

fn setup_and_teardown_run_once_despite_killed_shell(shell: &str) {
    let sandbox = Sandbox::new();
    let code = "case $1 in slow) sleep 600 ;; kill-group) kill -KILL 0 ;; *) echo $x ;; esac";
    let output = build_parun_with_setup(&sandbox, shell, "x=1; echo setup >>log")
        .args(["-j1", "--timeout", "2"])
        .args(["-s", code, "slow", "kill-group", "last"])
        .run_to_completion();
    assert_eq!(output.assert_exit_code(1).stdout, "1\n");
    assert_eq!(sandbox.read_file("log"), "setup\nteardown 1\n");
}

fn failed_setup_aborts_run_and_runs_teardown(shell: &str) {
    for setup in ["x=1; false", "x=1; exit 1", "set -e; x=1; false; x=2"] {
        let sandbox = Sandbox::new();
        let output = build_parun_with_setup(&sandbox, shell, setup)
            .args(["-j1", "echo", ":::", "a", "b"])
            .run_to_completion()
            .assert_exit_code(2)
            .assert_stderr_contains("--setup failed in slot 1: exit code 1");
        assert_eq!(output.stdout, "");
        assert_eq!(sandbox.read_file("log"), "teardown 1\n");
    }
}

fn teardown_runs_after_signal_during_setup_or_job(shell: &str) {
    for signal in [Signal::INT, Signal::TERM] {
        for (setup, code) in [("x=1; ./sleep.sh", ":"), ("x=1", "./sleep.sh")] {
            let sandbox = Sandbox::new();
            sandbox.write_script("sleep.sh", "echo >started; exec sleep 600");
            let parun = build_parun_with_setup(&sandbox, shell, setup)
                .args(["-j1", "-s", code, "a", "b"])
                .spawn_captured();
            sandbox.wait_for_line("started");
            parun.send_signal(signal);
            parun.wait_for_exit().assert_killed_by(signal);
            assert_eq!(sandbox.read_file("log"), "teardown 1\n");
        }
    }
}

fn failed_teardown_fails_run(shell: &str) {
    let args = ["--teardown", "exit 3", "echo", "a"];
    let output = build_parun_with_shell(&Sandbox::new(), shell, args)
        .run_to_completion()
        .assert_exit_code(1)
        .assert_stderr_contains("--teardown failed in slot 1: exit code 3");
    assert_eq!(output.stdout, "a\n");
}

fn setup_is_skipped_on_syntax_error(shell: &str) {
    for (teardown, code, expected_error) in [
        (":", "fi", "the shell code has a syntax error"),
        ("fi", ":", "--teardown has a syntax error"),
    ] {
        let sandbox = Sandbox::new();
        build_parun_with_shell(&sandbox, shell, ["--setup", "echo >executed"])
            .args(["--teardown", teardown, "-s", code, "a", "b"])
            .run_to_completion()
            .assert_exit_code(2)
            .assert_stderr_contains(expected_error);
        assert!(!sandbox.get_path("executed").exists());
    }
}

fn worker_runs_between_setup_and_teardown(shell: &str) {
    let sandbox = Sandbox::new();
    let code = "while read -r line; do echo $x$line; done; echo worker-exit >>log";
    let output = build_parun_with_setup(&sandbox, shell, "x=1")
        .args(["-j1", "--worker", "-s", code])
        .run_with_stdin("a\nb\n");
    assert_eq!(output.assert_success(), "1a\n1b\n");
    assert_eq!(sandbox.read_file("log"), "worker-exit\nteardown 1\n");
}

fn code_inherits_setup_functions_and_arrays(shell: &str) {
    let setup = r#"array=(1 2); f() { echo "${array[*]} $1"; }"#;
    let args = ["--setup", setup, "-s", "f {}", "x"];
    let output = build_parun_with_shell(&Sandbox::new(), shell, args).run_to_completion();
    assert_eq!(output.assert_success(), "1 2 x\n");
}

#[test]
#[ignore = "requires fish"]
fn fish_teardown_runs_after_successful_or_failed_setup() {
    for (setup, exit_code, expected_stdout) in [
        ("set x 1; function f; echo $x; end", 0, "1\n"),
        ("set x 1; exit 3", 2, ""),
    ] {
        let sandbox = Sandbox::new();
        let output = build_parun_with_setup(&sandbox, "fish", setup)
            .args(["-s", "f", "a"])
            .run_to_completion();
        assert_eq!(output.assert_exit_code(exit_code).stdout, expected_stdout);
        assert_eq!(sandbox.read_file("log"), "teardown 1\n");
    }
}
