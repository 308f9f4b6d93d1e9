//! Inputs with columns: `--colsep`, `--csv` and `--jsonl`.

use crate::common::{CommandOutput, CommandRunner, Sandbox};
use crate::fixtures::encode_utf16le;

/// Runs a job that prints `[value]` for each of `placeholders` in each row of `input`. Asserts that
/// a program and shell code produce the same output, and returns it.
fn expand_placeholders(
    options: &[&str],
    placeholders: &str,
    input: impl AsRef<[u8]>,
) -> CommandOutput {
    let sandbox = Sandbox::new();
    let run_parun = |command: &[&str]| {
        sandbox
            .build_parun_command(["-k", "-a", "-"])
            .args(options)
            .args(command)
            .run_with_stdin(&input)
    };
    let mut printf_command = vec!["printf", "[%s]"];
    printf_command.extend(placeholders.split(' '));
    let program_output = run_parun(&printf_command);
    let shell_output = run_parun(&["-s", &format!("printf '[%s]' {placeholders}")]);
    assert_eq!(program_output.stdout_bytes, shell_output.stdout_bytes);
    assert_eq!(program_output.stderr, shell_output.stderr);
    assert_eq!(program_output.status, shell_output.status);
    program_output
}

#[test]
fn colsep_splits_lines_into_columns() {
    let output = expand_placeholders(&["--colsep", r"\t"], "{2} {1/}", "d/a\tb c\n\tz\n");
    assert_eq!(output.assert_success(), "[b c][a][z][]");
}

#[test]
fn colsep_row_with_missing_column_is_rejected() {
    expand_placeholders(&["--colsep", "::"], "{2}", "a::b\nc\n")
        .assert_exit_code(2)
        .assert_stderr_contains("line 2")
        .assert_stdout_equals("[b]");
}

#[test]
fn csv_quoted_comma_and_empty_field_are_values() {
    let output = expand_placeholders(&["--csv"], "{a} {b}", "a,b\n\"x,y\",1\n,2\n");
    assert_eq!(output.assert_success(), "[x,y][1][][2]");
}

#[test]
fn csv_row_with_missing_field_stops_input() {
    expand_placeholders(
        &["--csv"],
        "{a} {b}",
        "a,b\n\"x,y\",1\n,2\nshort\nunread,3\n",
    )
    .assert_exit_code(2)
    .assert_stderr_contains("line 4")
    .assert_stderr_contains("expected 2 fields as in the header, found 1")
    .assert_stdout_equals("[x,y][1][][2]");
}

#[test]
fn csv_spreadsheet_dialects_are_detected() {
    for table in [
        &b"file,width\na.jpg,\"1,5\""[..],
        b"file;width\na.jpg;1,5\n",
        b"file\twidth\na.jpg\t1,5\n",
        b"\xef\xbb\xbffile,width\r\n\r\n,\r\na.jpg,\"1,5\"\r\n,\r\n",
        b" File , WIDTH\na.jpg,\"1,5\"\n",
        &encode_utf16le("\u{feff}file\twidth\r\na.jpg\t1,5\r\n"),
    ] {
        let output = expand_placeholders(&["--csv"], "{file} {width} {file.}.png", table);
        assert_eq!(output.assert_success(), "[a.jpg][1,5][a.png]");
    }
}

#[test]
fn csv_values_keep_their_source_text() {
    let table = "v\n007\n1.50\n\"two\nlines\"\n\"say \"\"hi\"\"\"\n $(x) {v} \n";
    let output = expand_placeholders(&["--csv"], "{v}", table);
    assert_eq!(
        output.assert_success(),
        "[007][1.50][two\nlines][say \"hi\"][ $(x) {v} ]"
    );
}

#[test]
fn jsonl_values_keep_their_source_text() {
    let object = r#"{"n":1.50,"big":12345678901234567890123,"s":"\u00e9\n","l":[1, 2]}"#;
    let output = expand_placeholders(&["--jsonl"], "{n} {big} {s} {l}", object);
    assert_eq!(
        output.assert_success(),
        "[1.50][12345678901234567890123][é\n][[1, 2]]"
    );
}

#[test]
fn unknown_column_error_suggests_escaped_placeholder() {
    expand_placeholders(&["--csv"], "{size}", "file,width\na,1\n")
        .assert_exit_code(2)
        .assert_stderr_contains("line 1: no column is named size (found: file, width)")
        .assert_stderr_contains("{!size}")
        .assert_stdout_equals("");
}

#[test]
fn escaped_placeholder_expands_to_literal_braces() {
    let output = expand_placeholders(&["--csv"], "{!size} {file}", "file,width\na,1\n");
    assert_eq!(output.assert_success(), "[{size}][a]");
}

#[test]
fn csv_title_line_above_header_is_rejected() {
    for placeholder in ["{file}", "{1}"] {
        expand_placeholders(&["--csv"], placeholder, "Sizes\nfile,width\na,1\n")
            .assert_exit_code(2)
            .assert_stderr_contains("title")
            .assert_stdout_equals("");
    }
}

#[test]
fn csv_row_with_extra_field_is_rejected() {
    expand_placeholders(&["--csv"], "{a}", "a,b\n\"1\n2\",3\n4,5,6\n")
        .assert_exit_code(2)
        .assert_stderr_contains("line 4");
}

#[test]
fn csv_unterminated_quote_is_rejected() {
    expand_placeholders(&["--csv"], "{a}", "a,b\n1,\"open\n2,3\n")
        .assert_exit_code(2)
        .assert_stderr_contains("line 2");
}

#[test]
fn jsonl_invalid_line_is_rejected_with_line_number() {
    for (invalid_line, cause) in [
        (r#"{"b":2}"#, "no column is named a"),
        ("[1]", "not a JSON object"),
        ("{", "one complete object"),
    ] {
        expand_placeholders(
            &["--jsonl"],
            "{a}",
            format!("{{\"a\":1}}\n{invalid_line}\n"),
        )
        .assert_exit_code(2)
        .assert_stderr_contains("line 2")
        .assert_stderr_contains(cause)
        .assert_stdout_equals("[1]");
    }
}

#[test]
fn csv_row_retried_after_timeout_keeps_output_order() {
    let code = "echo {id}; [ -e {id} ] || { touch {id}; sleep {seconds}; }";
    Sandbox::new()
        .build_parun_command([
            "-k",
            "--csv",
            "--timeout",
            "1",
            "--retries",
            "1",
            "-s",
            code,
        ])
        .run_with_stdin("id,seconds\na,200\nb,0\n")
        .assert_exit_code(0)
        .assert_stderr_contains("a 200 failed: timed out")
        .assert_stdout_equals("a\nb\n");
}

#[test]
fn parun_add_with_column_placeholders_is_rejected() {
    let sandbox = Sandbox::new();
    sandbox
        .build_parun_command([
            "--csv",
            "-s",
            "[ -n {b} ] || touch empty-column; parun_add z",
        ])
        .run_with_stdin("a,b\n1,2\n")
        .assert_exit_code(2)
        .assert_stderr_contains("parun_add supplies one value per job");
    assert!(!sandbox.has_file("empty-column"));
}
