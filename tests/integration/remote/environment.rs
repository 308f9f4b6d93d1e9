//! Environment variables and shell functions that are forwarded to remote hosts.

use super::mock_ssh::{PARUN_SSH, create_remote_sandbox, create_remote_sandbox_with_login};
use crate::common::shells::test_in_shells;
use crate::common::{CommandOutput, CommandRunner};

test_in_shells! {
    [bash, zsh, fish]:
    function_reading_exported_variable_requires_env_option,
}

/// `f` calls `g`, which reads `$SECRET`.
const EXPORTED_BASH_FUNCTIONS: &str = "g() { echo $HOST $1$SECRET; }; f() { g $1; }; export -f f g";

fn run_in_shell(shell: &str, code: &str) -> CommandOutput {
    create_remote_sandbox()
        .build_shell_command(shell, code)
        .run_to_completion()
}

#[test]
fn variable_is_forwarded_only_with_env_option() {
    for (option, expected_stdout) in [("", "x\n"), ("--env SECRET", "xa b\n")] {
        let code = format!("SECRET='a b' {PARUN_SSH} a {option} -s 'echo $1${{SECRET-}}' x");
        assert_eq!(run_in_shell("sh", &code).assert_success(), expected_stdout);
    }
}

#[test]
fn env_option_rejects_unexported_variable() {
    run_in_shell("sh", &format!("TYPO=1; {PARUN_SSH} a --env TYPO echo x"))
        .assert_exit_code(2)
        .assert_stderr_contains("run: export TYPO");
}

#[test]
fn calling_shell_is_found_at_different_remote_path() {
    // The login removes the path of the calling shell, so the agent must search `PATH`.
    let sandbox = create_remote_sandbox_with_login(r#"rm "$HOME/bin/bash""#);
    let code = format!(r#"eval "$(parun --init bash)"; f() {{ echo $1; }}; {PARUN_SSH} a f x"#);
    sandbox.write_file("script", code);
    let output = sandbox.run_sh("mkdir bin; ln -s $(command -v bash) bin; $PWD/bin/bash script");
    assert_eq!(output.assert_success(), "x\n");
}

#[test]
fn function_of_calling_shell_runs_remotely() {
    let code = format!(
        r#"eval "$(parun --init bash)"; prefix=value; f() {{ echo $prefix $HOST $1; }}; {PARUN_SSH} a f x"#
    );
    assert_eq!(run_in_shell("bash", &code).assert_success(), "value a x\n");
}

#[test]
fn exported_function_runs_remotely_with_its_callees() {
    for command in ["f x", "bash -c 'f {}' ::: x"] {
        let code = format!("{EXPORTED_BASH_FUNCTIONS}; {PARUN_SSH} a {command}");
        assert_eq!(run_in_shell("bash", &code).assert_success(), "a x\n");
    }
}

#[test]
fn exported_function_reading_exported_variable_requires_env_option() {
    run_in_shell(
        "bash",
        &format!("{EXPORTED_BASH_FUNCTIONS}; SECRET=s {PARUN_SSH} a f x"),
    )
    .assert_exit_code(2)
    .assert_stderr_contains("add --env SECRET");
}

fn function_reading_exported_variable_requires_env_option(shell: &str) {
    // `f` reads `$SECRET` through `g`, and `h` does not read it.
    let prelude = match shell {
        "fish" => "function g; echo $SECRET $argv; end; function f; g $argv; end
            function h; echo $argv; end; set -x SECRET s; parun --init fish | source"
            .to_owned(),
        _ => format!(
            r#"g() {{ echo $SECRET $1; }}; f() {{ g $1; }}; h() {{ echo $1; }}; export SECRET=s
            eval "$(parun --init {shell})""#
        ),
    };
    let run_parun =
        |arguments| run_in_shell(shell, &format!("{prelude}; {PARUN_SSH} a {arguments} x"));
    run_parun("f")
        .assert_exit_code(2)
        .assert_stderr_contains("reads $SECRET")
        .assert_stderr_contains("add --env SECRET");
    assert_eq!(run_parun("--env SECRET f").assert_success(), "s x\n");
    assert_eq!(run_parun("h").assert_success(), "x\n");
}

#[test]
fn shell_code_reading_exported_variable_requires_env_option() {
    for command in [
        r#"-s 'echo "$SECRET/$1"' a"#,
        "sh -c 'echo $SECRET/{}' ::: a",
    ] {
        run_in_shell("sh", &format!("SECRET=/data {PARUN_SSH} a {command}"))
            .assert_exit_code(2)
            .assert_stderr_contains("add --env SECRET");
    }
}

#[test]
fn shell_code_assigning_exported_variable_needs_no_env_option() {
    for command in [
        r#"-s 'SECRET=x; echo "$SECRET/$1"' a"#,
        r#"-s 'for SECRET in x; do echo "$SECRET/$1"; done' a"#,
        "SECRET=x sh -c 'echo $SECRET/{}' ::: a",
    ] {
        let output = run_in_shell("sh", &format!("SECRET=/data {PARUN_SSH} a {command}"));
        assert_eq!(output.assert_success(), "x/a\n");
    }
}
