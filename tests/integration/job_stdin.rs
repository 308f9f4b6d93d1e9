//! `--pipe` and `--stdin`: data on the stdin of each job.

use crate::common::{CommandRunner, Sandbox, sort_lines};
use crate::fixtures::format_sequence;

#[test]
fn pipe_splits_large_input_without_losing_lines() {
    let sandbox = Sandbox::new();
    sandbox.write_file("lines", format_sequence(1_000_000));
    for command_line in [
        "cat lines | parun --pipe wc -l",
        "parun --pipe --block 500K -a lines -s 'wc -l'",
    ] {
        let stdout = sandbox.run_sh(command_line).assert_success();
        let line_counts: Vec<usize> = stdout.lines().map(|line| line.parse().unwrap()).collect();
        assert!(line_counts.len() > 5, "{line_counts:?}");
        assert_eq!(line_counts.iter().sum::<usize>(), 1_000_000);
    }
}

#[test]
fn pipe_with_keep_order_reproduces_large_input() {
    let sandbox = Sandbox::new();
    let lines = format_sequence(1_000_000);
    sandbox.write_file("lines", &lines);
    assert!(
        sandbox
            .run_sh("cat lines | parun --pipe -k cat")
            .assert_success()
            == lines
    );
}

#[test]
#[ignore = "requires gzip"]
fn pipe_with_keep_order_produces_valid_gzip_stream() {
    let output = Sandbox::new().run_sh("seq 100000 | parun --pipe --block 64K -k gzip | gzip -d");
    assert!(output.assert_success() == format_sequence(100_000));
}

#[test]
fn pipe_blocks_contain_complete_unmodified_records() {
    let sandbox = Sandbox::new();
    for (options, input, expected) in [
        ("-n2", "a\r\n\nb\0\nc\nd", "a\r\n\n|b\0\nc\n|d|"),
        ("--block 1", "a long line\nb\n", "a long line\n|b\n|"),
        ("-n1 -0", "a\nb\0c\0", "a\nb\0|c\0|"),
        ("-n2 --header", "h\n1\n2\n3\n", "h\n1\n2\n|h\n3\n|"),
        (
            "--block 1 --csv --header",
            "h\n\"a\nb\"\nc\n",
            "h\n\"a\nb\"\n|h\nc\n|",
        ),
        ("", "", ""),
    ] {
        let output = sandbox
            .build_parun_command(["-k", "--pipe"])
            .args(options.split_whitespace())
            .args(["-s", "cat; printf '|'"])
            .run_with_stdin(input);
        assert_eq!(output.assert_success(), expected, "{options}");
    }
}

#[test]
fn pipe_job_that_ignores_stdin_succeeds() {
    let sandbox = Sandbox::new();
    sandbox.write_file("lines", format_sequence(400_000));
    for job in ["true", "-s true"] {
        sandbox.assert_sh_stdout(&format!("parun --pipe -a lines {job}"), "");
    }
}

#[test]
fn pipe_job_that_writes_before_reading_does_not_deadlock() {
    let sandbox = Sandbox::with_script("job", "head -c 1000000 /dev/zero; cat");
    sandbox.write_file("lines", format_sequence(400_000));
    for job in ["./job", "-s '. ./job'"] {
        // `--timeout` converts a deadlock into a failed job.
        let output = sandbox.run_sh(&format!("parun --timeout 30 --pipe -a lines {job}"));
        assert_eq!(output.assert_success().len(), 5_688_895, "{job}");
    }
}

#[test]
fn pipe_retry_after_timeout_receives_same_block() {
    let code = "cat; [ $PARUN_JOB != 1 ] || [ -e attempted ] || { touch attempted; sleep 200; }";
    Sandbox::new()
        .build_parun_command(["-k", "--pipe", "-n2"])
        .args(["--timeout", "1", "--retries", "1", "-s", code])
        .run_with_stdin(format_sequence(4))
        .assert_exit_code(0)
        .assert_stderr_contains("job 1 failed: timed out")
        .assert_stdout_equals(&format_sequence(4));
}

#[test]
fn stdin_template_is_expanded_per_job() {
    let sandbox = Sandbox::new();
    for job in ["cat", "-s cat"] {
        sandbox.assert_sh_stdout(
            &format!("parun -k --stdin 'load {{.}} {{#}}\n' {job} ::: a.c '$(b)'"),
            "load a 1\nload $(b) 2\n",
        );
    }
}

#[test]
fn stdin_template_expands_named_column() {
    let output = Sandbox::new()
        .build_parun_command(["--csv", "--stdin", "{b}", "cat"])
        .run_with_stdin("a,b\n1,2\n");
    assert_eq!(output.assert_success(), "2");
}

#[test]
fn stdin_template_accepts_input_above_argument_limit() {
    let stdout = Sandbox::new()
        .build_parun_command(["--stdin", "{}", "wc", "-c"])
        .run_with_stdin(format!("{}\nab\n", "x".repeat(300_000)))
        .assert_success();
    assert_eq!(sort_lines(&stdout), ["2", "300000"]);
}
