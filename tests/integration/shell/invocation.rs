//! The modes in which shell code runs, and the errors that prevent it from running.

use crate::common::shells::{build_parun_with_shell, test_in_shells};
use crate::common::{CommandRunner, Pty, Sandbox};

test_in_shells! {
    [sh, bash, zsh]:
    syntax_error_is_reported_once,
    commands_option_runs_each_input_as_code,
    pipe_option_passes_blocks_to_code,
    worker_option_keeps_state_between_inputs,
    pty_option_connects_code_to_terminal,
    then_option_runs_as_code,
    job_reads_from_controlling_terminal,
}

fn syntax_error_is_reported_once(shell: &str) {
    for code in ["echo >executed\nif true; then", "echo $$ >executed\n)"] {
        let sandbox = Sandbox::new();
        let args = ["-j4", "-s", code, "a", "b", "c", "d"];
        let output = build_parun_with_shell(&sandbox, shell, args).run_to_completion();
        let stderr = output.assert_exit_code(2).stderr;
        assert_eq!(stderr.matches("has a syntax error").count(), 1, "{stderr}");
        assert!(!sandbox.get_path("executed").exists());
    }
}

fn commands_option_runs_each_input_as_code(shell: &str) {
    let output = build_parun_with_shell(&Sandbox::new(), shell, ["-j1", "--commands"])
        .run_with_stdin("x=1; echo $# | cat\n)\necho \"x$x\"\n");
    assert_eq!(output.assert_exit_code(1).stdout, "0\nx\n");
}

fn pipe_option_passes_blocks_to_code(shell: &str) {
    let input: String = (0..100_000).map(|number| format!("{number}\n")).collect();
    let args = ["-k", "--pipe", "--block", "100k", "-s", "cat | cat"];
    let output = build_parun_with_shell(&Sandbox::new(), shell, args).run_with_stdin(&input);
    assert!(
        output.assert_success() == input,
        "stdout differs from stdin"
    );
}

fn worker_option_keeps_state_between_inputs(shell: &str) {
    let code = "count=0; while read -r line; do count=$((count + 1)); echo $count$line; done";
    let args = ["-j1", "--worker", "-s", code];
    let output = build_parun_with_shell(&Sandbox::new(), shell, args).run_with_stdin("a\nb\n");
    assert_eq!(output.assert_success(), "1a\n2b\n");
}

fn pty_option_connects_code_to_terminal(shell: &str) {
    let args = ["--pty", "-s", "[ -t 1 ] && [ -t 2 ] && echo $1", "terminal"];
    let output = build_parun_with_shell(&Sandbox::new(), shell, args).run_to_completion();
    assert_eq!(output.assert_success(), "terminal\n");
}

fn then_option_runs_as_code(shell: &str) {
    let args = ["--then", "sort -r | cat", "-s", "echo $1", "a", "b"];
    let output = build_parun_with_shell(&Sandbox::new(), shell, args).run_to_completion();
    assert_eq!(output.assert_success(), "b\na\n");
}

fn job_reads_from_controlling_terminal(shell: &str) {
    let code = "echo prompt-$1 >/dev/tty; read -r reply </dev/tty; echo received-$reply";
    let sandbox = Sandbox::new();
    let mut command = build_parun_with_shell(&sandbox, shell, ["-j1", "-s", code, "a", "b"]);
    let mut pty = Pty::spawn_command(&mut command);
    for (input, reply) in [("a", "one"), ("b", "two")] {
        pty.wait_for_text(&format!("prompt-{input}"));
        pty.send_keys(&format!("{reply}\n"));
        pty.wait_for_text(&format!("received-{reply}"));
    }
    assert!(pty.wait_for_exit().success());
}

#[test]
fn unusable_shell_aborts_run() {
    for (shell, expected_error) in [
        ("no-such-shell", "cannot find the shell no-such-shell"),
        ("false", "exited before it could run a job"),
    ] {
        build_parun_with_shell(&Sandbox::new(), shell, ["-s", "echo", "a", "b"])
            .run_to_completion()
            .assert_exit_code(2)
            .assert_stderr_contains(expected_error);
    }
}

#[test]
fn exported_bash_function_runs_without_init() {
    let code = r#"f() { echo "$A $1"; }; export -f f; parun A=1 f ::: x"#;
    let output = Sandbox::new()
        .build_shell_command("bash", code)
        .run_to_completion();
    assert_eq!(output.assert_success(), "1 x\n");
}

#[test]
fn unexported_bash_function_error_suggests_init() {
    Sandbox::new()
        .build_shell_command("bash", "f() { :; }; parun f x")
        .run_to_completion()
        .assert_exit_code(127)
        .assert_stderr_contains("--init");
}

#[test]
#[ignore = "requires fish"]
fn fish_syntax_error_and_exit_code_are_reported() {
    for (code, exit_code, expected_error) in [
        ("if true", 2, "has a syntax error"),
        ("exit 3", 1, "exit code 3"),
    ] {
        build_parun_with_shell(&Sandbox::new(), "fish", ["-j1", "-s", code, "a"])
            .run_to_completion()
            .assert_exit_code(exit_code)
            .assert_stderr_contains(expected_error);
    }
}
