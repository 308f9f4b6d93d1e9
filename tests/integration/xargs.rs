//! `parun --xargs`, including a differential test against GNU xargs.

use std::process::Command;

use bstr::{BString, ByteSlice};

use crate::common::{CommandOutput, CommandRunner, PARUN, Sandbox};

/// Prints its arguments on one line, each in brackets.
const PRINT_ARGUMENTS_COMMAND: [&str; 4] = [
    "sh",
    "-c",
    r#"for x; do printf '[%s]' "$x"; done; echo"#,
    "sh",
];

/// The options from which the differential test builds command lines.
const XARGS_OPTIONS: &[&str] = &[
    "-0",
    "--null",
    "-d,",
    r"-d \n",
    r"--delimiter=\x20",
    r"-d\142",
    "-E END",
    "-eEND",
    "--eof",
    "-I {}",
    "-i",
    "--replace=R",
    "-L 1",
    "-L2",
    "-l",
    "--max-lines=3",
    "-n1",
    "-n 2",
    "--max-a 3",
    "-r",
    "-rx",
    "-x",
    "-s 64",
    "-s70",
    "--max-chars=90",
    "-P1",
    "-a -",
];

/// The byte strings from which the differential test builds stdin.
const INPUT_FRAGMENTS: &[&[u8]] = &[
    b"a",
    b"b",
    b"long-word",
    b"END",
    b" ",
    b" ",
    b"  ",
    b"\t",
    b"\n",
    b"\n",
    b"\n\n",
    b"\r",
    b",",
    b"'x y'",
    b"\"it's\"",
    b"''",
    b"\\",
    b"\\ ",
    b"{}",
    b"-n",
    b"\xff",
    b"\x0c",
];

fn run_parun_xargs(arguments: &str, input: &str) -> CommandOutput {
    Sandbox::new()
        .build_shell_command("sh", &format!("parun --xargs {arguments}"))
        .run_with_stdin(input)
}

#[test]
fn symlink_named_xargs_enables_xargs_mode() {
    let sandbox = Sandbox::new();
    let symlink_path = sandbox.get_path("xargs");
    std::os::unix::fs::symlink(PARUN, &symlink_path).unwrap();
    let output = sandbox
        .build_command(symlink_path)
        .arg("-n2")
        .run_with_stdin("a 'b  c'\nd\\ e\n");
    assert_eq!(output.assert_success(), "a b  c\nd e\n");
}

#[test]
fn failed_command_sets_exit_code_123_to_125() {
    for (code, exit_code, expected_stdout) in [
        ("exit 3", 123, "a\nb\n"),
        ("exit 255", 124, "a\n"),
        ("kill -9 $$", 125, "a\n"),
    ] {
        let output = run_parun_xargs(&format!("-n1 sh -c 'echo $0; {code}'"), "a b")
            .assert_exit_code(exit_code);
        assert_eq!(output.stdout, expected_stdout, "{code}");
    }
}

#[test]
fn command_that_cannot_be_executed_sets_exit_code_126_or_127() {
    run_parun_xargs("/", "a").assert_exit_code(126);
    run_parun_xargs("no-such-program", "a").assert_exit_code(127);
}

#[test]
fn usage_or_input_error_reports_cause_with_exit_code_1() {
    for (arguments, input, cause) in [
        ("-k", "", "no option -k"),
        ("-n0", "", "1 or more"),
        ("-n", "", "requires a value"),
        ("--max=1", "", "could be"),
        ("-d ab", "", "one byte"),
        ("-a no-such-file", "", "No such file"),
        ("-s 8", "long", "too long"),
        ("", "'a\n", "line 1: unmatched single quote"),
        ("", "a\0", "-0"),
    ] {
        let output = run_parun_xargs(arguments, input)
            .assert_exit_code(1)
            .assert_stderr_contains(cause);
        assert_eq!(output.stdout, "", "{arguments}");
    }
}

#[test]
fn command_inherits_stdin_only_with_arg_file() {
    Sandbox::new().assert_sh_stdout(
        "echo - >list; echo data | parun --xargs -a list cat",
        "data\n",
    );
    assert_eq!(run_parun_xargs("-n1 cat", "- -").assert_success(), "");
}

#[test]
fn trace_prints_command_on_stderr() {
    run_parun_xargs("-t printenv", "TERM")
        .assert_exit_code(0)
        .assert_stderr_equals("printenv TERM\n");
}

#[test]
fn process_slot_var_is_zero_based_and_not_traced() {
    run_parun_xargs("-t --process-slot-var=SLOT printenv", "SLOT")
        .assert_exit_code(0)
        .assert_stdout_equals("0\n")
        .assert_stderr_equals("printenv SLOT\n");
}

#[test]
fn file_name_with_leading_dash_is_prefixed_only_in_native_mode() {
    let sandbox = Sandbox::new();
    sandbox.write_file("-file", "");
    for (arguments, expected) in [
        (&["--xargs"][..], "-file -other\n"),
        (&["-n2", "echo"], "./-file -other\n"),
    ] {
        let output = sandbox
            .build_parun_command(arguments)
            .run_with_stdin("-file\n-other\n");
        assert_eq!(output.assert_success(), expected);
    }
}

/// Returns random xargs arguments, and the stdin for them.
fn generate_invocation(rng: &mut fastrand::Rng) -> (Vec<&'static str>, Vec<u8>) {
    let mut arguments: Vec<_> = (0..rng.usize(..4))
        .flat_map(|_| XARGS_OPTIONS[rng.usize(..XARGS_OPTIONS.len())].split(' '))
        .collect();
    let mut input: Vec<u8> = (0..rng.usize(..16))
        .flat_map(|_| INPUT_FRAGMENTS[rng.usize(..INPUT_FRAGMENTS.len())])
        .copied()
        .collect();
    let last_delimiter_option = arguments
        .iter()
        .rfind(|argument| argument.contains("-d") || ["-0", "--null"].contains(argument));
    if matches!(last_delimiter_option, Some(&"-0" | &"--null")) {
        input = input.replace(",", "\0");
    }
    // GNU xargs does not recognize the end-of-file string of `-E` in the last bytes of the input.
    if arguments.iter().any(|argument| argument.contains("END")) {
        input.extend(b"\n\n");
    }
    arguments.extend(PRINT_ARGUMENTS_COMMAND);
    arguments.extend(rng.bool().then_some("{}:{}"));
    (arguments, input)
}

#[test]
#[ignore = "requires GNU xargs"]
fn generated_invocations_match_gnu_xargs() {
    let sandbox = Sandbox::new();
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..400 {
        let (arguments, input) = generate_invocation(&mut rng);
        let run_invocation = |mut command: Command| {
            let output = command.args(&arguments).run_with_stdin(&input);
            (output.status.code(), BString::from(output.stdout_bytes))
        };
        let expected = run_invocation(sandbox.build_command("xargs"));
        let actual = run_invocation(sandbox.build_parun_command(["--xargs"]));
        assert_eq!(actual, expected, "{arguments:?} on {:?}", input.as_bstr());
    }
}
