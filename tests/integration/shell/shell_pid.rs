//! Each job has its own `$$`, however its code reaches the expansion.

use crate::common::shells::test_in_shells;
use crate::common::{CommandRunner, Sandbox};

test_in_shells! {
    [sh, bash, zsh]:
    sourced_function_has_own_pid,
}

// zsh parses all of its `-c` argument before it runs any.
test_in_shells! {
    [sh, bash]:
    alias_defined_by_job_applies_to_later_lines,
}

test_in_shells! {
    [bash, zsh]:
    caller_function_has_own_pid,
    setup_function_has_own_pid,
    startup_file_function_has_own_pid,
    unreachable_pid_expansion_keeps_warm_shell,
}

/// Prints only its own input, unless jobs share `$$`.
const FUNCTION: &str = r#"g() { echo "$1" >> tmp.$$; cat tmp.$$; }"#;

/// Runs `code` in `shell`, in a directory whose file `library` defines `FUNCTION`.
#[track_caller]
fn assert_jobs_have_own_pid(shell: &str, code: &str) {
    let sandbox = Sandbox::new();
    sandbox.write_file("library", FUNCTION);
    let mut command = sandbox.build_shell_command(shell, code);
    let output = command.env("PARUN_SHELL", shell).run_to_completion();
    assert_eq!(output.assert_success(), "a\nb\nc\n", "{code}");
}

fn sourced_function_has_own_pid(shell: &str) {
    for code in [
        r#"parun -j1 -s '. ./library; g "$1"' a b c"#,
        r#"parun -j1 -s 'eval "$(cat library)"; g "$1"' a b c"#,
        r"printf '. ./library; g %s\n' a b c | parun -j1 --commands",
    ] {
        assert_jobs_have_own_pid(shell, code);
    }
}

fn caller_function_has_own_pid(shell: &str) {
    for code in [
        "parun -j1 g a b c",
        r#"outer() { g "$1"; }; parun -j1 outer a b c"#,
        r#"call() { "$@"; }; parun -j1 call g ::: a b c"#,
        r#"name=g; parun -j1 -s '$name "$1"' a b c"#,
        r#"parun -j1 -s '"$1" "$2"' ::: g ::: a b c"#,
    ] {
        let init = format!(r#"eval "$(parun --init {shell})""#);
        assert_jobs_have_own_pid(shell, &format!("{init}; {FUNCTION}; {code}"));
    }
}

#[test]
fn exported_function_has_own_pid() {
    assert_jobs_have_own_pid("bash", ". ./library; export -f g; parun -j1 g a b c");
}

fn setup_function_has_own_pid(shell: &str) {
    assert_jobs_have_own_pid(shell, "parun -j1 --setup '. ./library' -s 'g $1' a b c");
}

fn startup_file_function_has_own_pid(shell: &str) {
    let code = "cp library .zshenv; BASH_ENV=./library parun -j1 -s 'g $1' a b c";
    assert_jobs_have_own_pid(shell, code);
}

fn unreachable_pid_expansion_keeps_warm_shell(shell: &str) {
    let code = format!(
        r#"eval "$(parun --init {shell})"; {FUNCTION}
        print_depth() {{ echo "$BASH_SUBSHELL$ZSH_SUBSHELL"; }}; parun -j1 print_depth a b c"#
    );
    let output = (Sandbox::new().build_shell_command(shell, &code)).run_to_completion();
    assert!(output.assert_success().ends_with("1\n1\n"));
}

fn alias_defined_by_job_applies_to_later_lines(shell: &str) {
    let code = "[ -z \"$BASH\" ] || shopt -s expand_aliases\nalias say=echo\nsay $1";
    assert_jobs_have_own_pid(shell, &format!("parun -j1 -s '{code}' a b c"));
}
