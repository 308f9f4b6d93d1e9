//! A likely mistake runs no job and suggests a valid command line. Valid usage is not rejected.

use crate::common::{CommandRunner, Pty, Sandbox, sort_lines};

/// Creates a sandbox with `a.log`, `b.log`, and the script `job.sh`, which creates `executed`.
fn create_sandbox() -> Sandbox {
    let sandbox = Sandbox::with_script("job.sh", "touch executed");
    sandbox.write_file("a.log", "");
    sandbox.write_file("b.log", "");
    sandbox
}

/// Asserts that `command_line` is rejected with `suggestion`, and that `suggestion` runs the job.
#[track_caller]
fn assert_rejected_with_suggestion(sandbox: &Sandbox, command_line: &str, suggestion: &str) {
    sandbox
        .run_sh(command_line)
        .assert_exit_code(2)
        .assert_stderr_contains(&format!("    {suggestion}\n"));
    assert!(!sandbox.has_file("executed"));
    sandbox
        .run_sh(&suggestion.replace("... |", "echo a |"))
        .assert_success();
    sandbox.run_sh("rm executed").assert_success();
}

#[test]
fn option_among_input_files_is_rejected() {
    for (command_line, suggestion) in [
        ("parun job.sh -9 *.log", "parun job.sh -9 ::: a.log b.log"),
        ("parun job.sh *.log -j4", "parun -j4 job.sh a.log b.log"),
    ] {
        assert_rejected_with_suggestion(&create_sandbox(), command_line, suggestion);
    }
}

#[test]
fn command_with_arguments_and_no_separator_is_rejected() {
    for (command_line, suggestion) in [
        ("parun sh job.sh *.log", "parun sh job.sh ::: a.log b.log"),
        (
            "parun job.sh ERROR *.log",
            "parun job.sh ERROR ::: a.log b.log",
        ),
    ] {
        assert_rejected_with_suggestion(&create_sandbox(), command_line, suggestion);
    }
}

#[test]
fn file_named_like_separator_or_placeholder_is_rejected() {
    for (file_name, suggestion) in [
        (":::", "parun --args job.sh a.log :::"),
        ("{}", "parun --args job.sh a.log {}"),
    ] {
        let sandbox = create_sandbox();
        sandbox.write_file(file_name, "");
        assert_rejected_with_suggestion(
            &sandbox,
            &format!("parun job.sh a.log {file_name}"),
            suggestion,
        );
    }
}

#[test]
fn separator_and_args_forms_skip_usage_lints() {
    let sandbox = create_sandbox();
    sandbox.assert_sh_stdout(
        "seq 3 | parun -k echo ERROR ::: -9 *.log",
        "ERROR -9\nERROR a.log\nERROR b.log\n",
    );
    sandbox.assert_sh_stdout(
        "seq 3 | parun -k --args echo ERROR -9 *.log",
        "ERROR\n-9\na.log\nb.log\n",
    );
}

#[test]
fn inputs_from_both_pipe_and_arguments_are_rejected() {
    for suggestion in ["... | parun -a - job.sh x", "parun job.sh ::: x"] {
        assert_rejected_with_suggestion(&create_sandbox(), "seq 3 | parun job.sh x", suggestion);
    }
}

#[test]
fn pipe_inherited_from_loop_is_not_an_input_source() {
    Sandbox::new().assert_sh_stdout("seq 3 | while read n; do parun echo $n; done", "1\n2\n3\n");
}

#[test]
fn pipe_inherited_from_parent_process_is_not_an_input_source() {
    let sandbox = Sandbox::new();
    let direct_output = sandbox
        .build_parun_command(["echo", "x"])
        .run_with_stdin("1\n");
    assert_eq!(direct_output.assert_success(), "x\n");
    let script_output = sandbox
        .build_shell_command("sh", "parun echo x; cat")
        .run_with_stdin("1\n");
    assert_eq!(script_output.assert_success(), "x\n1\n");
}

const POSIX_LOOP: &str = "seq 3 | while read n; do parun ./record $n; done";

/// Asserts that, in `shell` on a terminal and after `init_code`, parun accepts the pipe that it
/// inherits in `loop_code` and reports a pipe that is connected directly to it.
fn assert_pipe_is_distinguished_from_loop(shell: &str, init_code: &str, loop_code: &str) {
    let sandbox = Sandbox::with_script("record", r#"echo "$@" >>arguments"#);
    let run_on_terminal = |code: &str| {
        let script = format!("{init_code}; {code}; echo finished");
        Pty::spawn_command(&mut sandbox.build_shell_command(shell, &script))
            .wait_for_text("finished")
    };
    assert_eq!(run_on_terminal(loop_code), "finished");
    assert_eq!(sort_lines(&sandbox.read_file("arguments")), ["1", "2", "3"]);

    let screen =
        run_on_terminal("sh -c 'echo a; touch written' | parun -s 'wait_for_file written' x");
    assert!(screen.contains("stdin is a pipe"), "{screen}");
}

#[test]
fn pipe_in_bash_is_distinguished_from_loop() {
    assert_pipe_is_distinguished_from_loop("bash", "true", POSIX_LOOP);
}

#[test]
fn pipe_in_bash_with_init_is_distinguished_from_loop() {
    assert_pipe_is_distinguished_from_loop("bash", r#"eval "$(parun --init bash)""#, POSIX_LOOP);
}

#[test]
#[ignore = "requires zsh"]
fn pipe_in_zsh_is_distinguished_from_loop() {
    assert_pipe_is_distinguished_from_loop("zsh", "true", POSIX_LOOP);
}

#[test]
#[ignore = "requires fish"]
fn pipe_in_fish_is_distinguished_from_loop() {
    assert_pipe_is_distinguished_from_loop(
        "fish",
        "true",
        "seq 3 | while read n; parun ./record $n; end",
    );
}

#[test]
fn terminal_as_implicit_input_source_is_rejected() {
    let sandbox = Sandbox::new();
    let mut pty = Pty::spawn_command(&mut sandbox.build_parun_command(["echo", "-n"]));
    pty.wait_for_text("parun -a - echo -n");
    assert_eq!(pty.wait_for_exit().code(), Some(2));
}

#[test]
fn terminal_as_explicit_input_source_is_read() {
    let sandbox = Sandbox::new();
    let mut pty = Pty::spawn_command(&mut sandbox.build_parun_command(["-a", "-", "echo"]));
    pty.send_keys("typed\n");
    pty.wait_for_text("typed │ typed");
    pty.send_keys("\x04");
    assert!(pty.wait_for_exit().success());
}

#[test]
fn shell_code_that_ignores_its_input_is_rejected() {
    let sandbox = Sandbox::new();
    sandbox
        .run_sh("parun 'touch executed; true' a")
        .assert_exit_code(2)
        .assert_stderr_contains("-s");
    assert!(!sandbox.has_file("executed"));
}

#[test]
fn placeholder_in_unquotable_shell_context_is_rejected() {
    let sandbox = Sandbox::new();
    for code in [
        "echo $(( {} + 1 ))",
        "echo ${x:-{}}",
        "echo `echo {}`",
        "cat <<'E'\n{}\nE",
    ] {
        sandbox
            .build_parun_command([&format!("touch executed; {code}"), "a"])
            .run_to_completion()
            .assert_exit_code(2);
    }
    assert!(!sandbox.has_file("executed"));
}

#[test]
fn invalid_option_error_names_cause_or_fix() {
    let sandbox = create_sandbox();
    for (command_line, expected) in [
        ("parun", "parun -h"),
        ("parun --keep-ordr job.sh a", "--keep-order"),
        ("parun -j many job.sh a", "many"),
        ("PARUN_JOBS=many parun job.sh a", "PARUN_JOBS"),
        ("parun --jl log job.sh a", "--resume"),
    ] {
        sandbox
            .run_sh(command_line)
            .assert_exit_code(2)
            .assert_stderr_contains(expected);
    }
    assert!(!sandbox.has_file("executed"));
}

#[test]
fn glob_without_command_is_not_executed_as_script() {
    let sandbox = create_sandbox();
    sandbox.write_file("a.log", "touch executed");
    sandbox
        .run_sh("parun *.log")
        .assert_exit_code(2)
        .assert_stderr_contains("command is missing");
    assert!(!sandbox.has_file("executed"));
}

#[test]
fn hint_for_quoted_shell_operator_is_printed_after_failure() {
    create_sandbox()
        .run_sh("parun cat '<' {} ::: a.log")
        .assert_exit_code(1)
        .assert_stderr_contains("    parun 'cat < {}' ::: a.log\n");
}

#[test]
fn hint_for_quoted_shell_operator_is_omitted_after_success() {
    Sandbox::new().assert_sh_stdout("parun echo {} '|' ::: a", "a |\n");
}
