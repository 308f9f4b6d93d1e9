//! Shell code receives its inputs byte for byte, and never evaluates them.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::common::shells::{build_parun_with_shell, test_in_shells};
use crate::common::{CommandRunner, Sandbox};

test_in_shells! {
    [sh, bash, zsh]:
    inputs_with_metacharacters_are_passed_unchanged,
}

/// Returns seeded combinations of metacharacters, control bytes and invalid UTF-8. An input that
/// is evaluated as code creates the file `injected`.
fn generate_metacharacter_inputs() -> Vec<Vec<u8>> {
    let fragments: Vec<&[u8]> =
        b"' \" \\ $(>injected) `>injected` ; \n \t * {} ~ = :=ls - ! # % a \x01 \x7f \x81 \x83 \xff \xc3\xa9 \xc3"
            .split(|&byte| byte == b' ')
            .chain([&b" "[..]])
            .collect();
    let mut rng = fastrand::Rng::with_seed(3);
    let generate_input = |_| {
        let selected = (0..rng.usize(1..6)).map(|_| *rng.choice(&fragments).unwrap());
        selected.collect::<Vec<_>>().concat()
    };
    (0..200)
        .map(generate_input)
        .chain([b"-a:=ls".to_vec(), Vec::new()])
        .collect()
}

/// Asserts that `code` prints each of `inputs` four times, NUL-terminated.
fn assert_inputs_unchanged(shell: &str, code: &str, inputs: &[Vec<u8>]) {
    let sandbox = Sandbox::new();
    let output = build_parun_with_shell(&sandbox, shell, ["-k", "--args", "-s", code, "--"])
        .args(inputs.iter().map(|input| OsStr::from_bytes(input)))
        .run_to_completion()
        .assert_exit_code(0);
    let mut printed_inputs = output.stdout_bytes.split(|&byte| byte == 0);
    for input in inputs.iter().flat_map(|input| [input; 4]) {
        assert_eq!(printed_inputs.next(), Some(&input[..]));
    }
    assert!(!sandbox.get_path("injected").exists());
}

fn inputs_with_metacharacters_are_passed_unchanged(shell: &str) {
    let code = r#"printf '%s\0' "$1" {} "{}" '{}'"#;
    assert_inputs_unchanged(shell, code, &generate_metacharacter_inputs());
}

#[test]
#[ignore = "requires fish"]
fn fish_inputs_with_metacharacters_are_passed_unchanged() {
    let code = r#"printf '%s\0' $argv {} "{}" '{}'"#;
    assert_inputs_unchanged("fish", code, &generate_metacharacter_inputs()[160..]);
}

#[test]
fn input_above_argument_size_limit_is_passed_to_code() {
    let sandbox = Sandbox::new();
    let output = build_parun_with_shell(&sandbox, "sh", ["-s", "echo ${#1}"])
        .run_with_stdin("x".repeat(1 << 20));
    assert_eq!(output.assert_success(), "1048576\n");
}
