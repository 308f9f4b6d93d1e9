//! Reading inputs from stdin or a file: streaming, encodings, delimiters and invalid lists.

use std::process::Stdio;

use crate::common::{CommandRunner, Sandbox};
use crate::fixtures::{create_argv_printer_sandbox, encode_utf16le, format_sequence};

#[test]
fn first_job_starts_before_stdin_is_closed() {
    let sandbox = Sandbox::new();
    sandbox
        .run_sh("(echo started; wait_for_file started) | parun touch")
        .assert_success();
}

#[test]
fn job_output_is_written_before_stdin_is_closed() {
    let sandbox = Sandbox::new();
    let mut parun = sandbox
        .build_parun_command(["echo"])
        .stdin(Stdio::piped())
        .spawn_captured();
    parun.write_stdin("a\n");
    parun.wait_for_stdout("a\n");
    parun.close_stdin();
    parun.wait_for_exit().assert_success();
}

#[test]
fn list_in_utf8_or_utf16_ignores_bom_crlf_and_blank_lines() {
    let sandbox = create_argv_printer_sandbox();
    let text = "\u{feff}a\r\n\r\né\r\n\nc";
    for list in [text.as_bytes(), &encode_utf16le(text)] {
        let output = sandbox
            .build_parun_command(["-k", "args.sh"])
            .run_with_stdin(list);
        assert_eq!(output.assert_success(), "[a]\n[é]\n[c]\n");
    }
}

#[test]
fn explicit_delimiter_preserves_carriage_returns_and_blank_lines() {
    let output = create_argv_printer_sandbox()
        .build_parun_command(["-k", "-d", r"\n", "args.sh"])
        .run_with_stdin("a\r\n\nb");
    assert_eq!(output.assert_success(), "[a\r]\n[]\n[b]\n");
}

#[test]
fn empty_list_runs_no_job_and_does_not_read_stdin() {
    let sandbox = create_argv_printer_sandbox();
    sandbox.write_file("empty", "");
    for command_line in [
        "parun -a empty args.sh",
        "parun args.sh :::: empty",
        "parun args.sh :::",
    ] {
        sandbox.assert_sh_stdout(
            &format!("echo unread | ({command_line} && cat)"),
            "unread\n",
        );
    }
}

#[test]
fn job_that_reads_stdin_consumes_no_inputs() {
    Sandbox::with_script("job.sh", "cat; echo $1")
        .assert_sh_stdout("seq 50 | parun -k job.sh", &format_sequence(50));
}

#[test]
fn list_with_nul_bytes_suggests_null_option() {
    create_argv_printer_sandbox()
        .build_parun_command(["args.sh"])
        .run_with_stdin("a\0b\0")
        .assert_exit_code(2)
        .assert_stderr_contains("-0");
}

#[test]
fn infinite_list_without_delimiter_is_rejected() {
    create_argv_printer_sandbox()
        .run_sh("parun -d , args.sh </dev/zero")
        .assert_exit_code(2);
}

#[test]
fn record_above_size_limit_is_rejected() {
    create_argv_printer_sandbox()
        .build_parun_command(["-0", "args.sh"])
        .run_with_stdin(vec![b'a'; 65 << 20])
        .assert_exit_code(2)
        .assert_stderr_contains("64 MiB");
}

#[test]
fn missing_list_file_is_reported() {
    create_argv_printer_sandbox()
        .run_sh("parun -a missing args.sh")
        .assert_exit_code(2)
        .assert_stderr_contains("missing: No such file");
}

#[test]
fn input_above_argument_limit_fails_only_its_job() {
    let output = Sandbox::new()
        .build_parun_command(["-k", "echo"])
        .run_with_stdin(format!("a\n{}\nb\n", "x".repeat(200_000)))
        .assert_exit_code(1)
        .assert_stderr_contains("too long")
        .assert_stdout_equals("a\nb\n");
    assert!(output.stderr.len() < 1000, "the input must be truncated");
}
