//! Tests how the command words become a program, a shell function or shell code.

use std::assert_matches;

use super::fake_environment::FakeEnvironment;
use super::support::{assert_parses_as, assert_usage_errors, parse_config};
use crate::config::{Command, Dialect};

#[test]
fn command_in_one_word_is_program_word_list_or_shell_code() {
    assert_parses_as(&[
        ("'my tool' a", "my_tool @ < a"),
        (r#""A=1 grep 'x y'" a"#, "[A=1] grep x_y @ < a"),
        ("A=1 'gzip -9' a", "[A=1] gzip -9 @ < a"),
        ("'sort {} | uniq' a", "CODE < a"),
        (r#"'wc "$1"' a"#, "CODE < a"),
        ("--pipe 'sort | uniq'", "CODE < stdin"),
        (r"printf '%s\n' '|' ::: a", r"printf %s\n | @ < a"),
    ]);
}

#[test]
fn command_that_cannot_run_is_usage_error() {
    assert_usage_errors(&[
        ("'sort | uniq' a", "never uses the input"),
        (r#""echo 'a" b"#, "missing closing quote"),
        ("A=1 'sort {} | uniq' a", "within the code"),
        ("'' a", "empty"),
        ("A=1 ::: a", "must follow A=1"),
        ("cd {} ::: a", "only a shell can run cd"),
        ("--shell fish 'sort | uniq' a", "$argv"),
        ("--csv echo {First Name}", "write {First_Name}"),
    ]);
}

#[test]
fn input_without_placeholder_or_stdin_is_appended() {
    assert_parses_as(&[
        ("echo '{#}' {%} ::: a", "echo @ @ @ < a"),
        ("--save {}.out cat a", "cat @ < a"),
        ("--stdin go cat a", "cat @ < a"),
        ("--stdin {} cat a", "cat < a"),
        ("A={} env ::: a", "[A=@] env < a"),
        ("--pipe wc -l", "wc -l < stdin"),
        ("--worker serve a b", "serve < a b"),
    ]);
}

#[test]
fn input_placeholder_with_pipe_or_worker_is_usage_error() {
    assert_usage_errors(&[
        ("--pipe wc {}", "job's stdin"),
        ("--pipe --save {}.gz gzip", "job's stdin"),
        ("--worker serve {}", "starts once"),
    ]);
}

#[test]
fn nested_shell_script_with_placeholder_is_shell_code() {
    assert_parses_as(&[
        (
            "sudo /bin/bash -lc 'cat {}' {}",
            "sudo /bin/bash -lc CODE @ < stdin",
        ),
        (
            "bash -euo pipefail -c -x -- 'cat {}'",
            "bash -euo pipefail -c -x -- CODE < stdin",
        ),
        (
            "fish -N --command 'cat {}'",
            "fish -N --command CODE < stdin",
        ),
        ("sh -c 'cat $1' _", "sh -c cat_$1 _ @ < stdin"),
        ("sh -c 'cat $0'", "sh -c cat_$0 @ < stdin"),
        ("sh script -c {}", "sh script -c @ < stdin"),
    ]);
}

#[test]
fn nested_shell_script_that_mishandles_input_is_usage_error() {
    assert_usage_errors(&[
        ("sh -c {}", "--commands"),
        ("bash -c ::: a", "--commands"),
        ("tcsh -c 'cat {}'", "cannot quote"),
        ("sh -c 'cat $1' ::: a", "add the word _"),
    ]);
}

#[test]
fn shell_selection_without_option_or_variable_uses_default() {
    assert_eq!(parse_config("-s x").task.shell.program, None);
}

#[test]
fn shell_selection_with_only_calling_shell_uses_it() {
    assert_eq!(
        parse_config("--caller fish -s x").task.shell.dialect,
        Dialect::Fish
    );
}

#[test]
fn shell_variable_overrides_calling_shell_but_not_option_or_function() {
    let environment = FakeEnvironment::from_variables(&[("PARUN_SHELL", "/bin/zsh")]);
    for (command_line, expected) in [
        ("--caller fish -s x", Dialect::Zsh),
        ("--shell dash -s x", Dialect::Sh),
        ("--caller fish --caller-function f a", Dialect::Fish),
    ] {
        assert_eq!(
            environment.parse_config(command_line).task.shell.dialect,
            expected
        );
    }
}

#[test]
fn shell_option_with_incompatible_shell_is_usage_error() {
    assert_usage_errors(&[
        ("--shell tcsh -s x", "tcsh cannot run"),
        (
            "--caller zsh --caller-function --shell bash f a",
            "omit --shell",
        ),
    ]);
}

#[test]
fn exported_function_with_other_default_shell_runs_in_bash() {
    let variables = &[("BASH_FUNC_flip%%", "() { :; }"), ("PARUN_SHELL", "zsh")];
    let task = FakeEnvironment::from_variables(variables)
        .parse_config("'flip -v' a")
        .task;
    assert_matches!(task.command, Command::Function(_));
    assert_eq!(task.shell.program, Some("bash".into()));
}
