//! `--label`, the block modes of `--output`, and parun's messages under `2>&1`.

use crate::common::{Sandbox, format_file_wait_loop};

/// Runs `command_line`, and returns its stdout with each time replaced by `T`.
fn run_without_times(sandbox: &Sandbox, command_line: &str) -> String {
    let filter = r"sed -E 's/\([0-9.]+m?s/(T/'";
    sandbox
        .run_sh(&format!("{command_line} 2>/dev/null | {filter}"))
        .assert_success()
}

fn create_block_sandbox() -> Sandbox {
    Sandbox::with_script("job", "echo out $1; printf 'err' >&2; [ $1 != bad ]")
}

#[test]
fn label_in_pipe_is_written_verbatim_before_tab() {
    Sandbox::new().assert_sh_stdout(
        "parun -k --label '{#}\t{/.}' echo d/a.x d/b.x",
        "1\ta\td/a.x\n2\tb\td/b.x\n",
    );
}

#[test]
fn label_with_named_column_names_failure() {
    Sandbox::new()
        .run_sh(r"printf 'sample,code\nliver,3\n' | parun --csv --label {sample} -s 'exit {code}'")
        .assert_stderr_contains("parun: liver failed: exit code 3");
}

#[test]
fn label_added_to_resumed_run_repeats_no_job() {
    let sandbox = Sandbox::new();
    sandbox.write_file("table", "sample,value\nliver,3\n");
    let arguments = "--resume journal --csv -a table -s 'echo {value} | tee -a runs'";
    sandbox.assert_sh_stdout(&format!("parun {arguments}"), "3\n");
    sandbox.assert_sh_stdout(
        &format!("parun --label {{sample}} {arguments}"),
        "liver\t3\n",
    );
    assert_eq!(sandbox.read_file("runs"), "3\n");
}

#[test]
fn invalid_label_or_block_mode_is_usage_error() {
    for (options, expected) in [
        ("--label {%}", "--label cannot contain {%}"),
        (
            "--output blocks --then cat",
            "--then cannot be used with --output blocks",
        ),
    ] {
        Sandbox::new()
            .run_sh(&format!("parun {options} echo a"))
            .assert_exit_code(2)
            .assert_stderr_contains(expected);
    }
}

#[test]
fn numeric_label_in_failure_does_not_read_as_count() {
    for (options, name) in [("", "input 12"), ("--label {}", "job '12'")] {
        Sandbox::new()
            .run_sh(&format!("parun {options} false 12"))
            .assert_stderr_contains(&format!("parun: {name} failed"));
    }
}

#[test]
fn block_modes_in_pipe_print_header_and_both_streams() {
    let sandbox = create_block_sandbox();
    let succeeded_block = "==> a: succeeded (T)\nout a\nerr\n";
    let failed_block = "==> bad: failed: exit code 1 (T)\nout bad\nerr\n";
    for (mode, first_block) in [
        ("blocks", succeeded_block),
        ("status", succeeded_block),
        ("failed", ""),
    ] {
        let stdout = run_without_times(&sandbox, &format!("parun -k --output {mode} ./job a bad"));
        assert_eq!(stdout, format!("{first_block}{failed_block}"), "{mode}");
    }
}

#[test]
fn block_modes_with_retries_print_each_or_last_attempt() {
    let sandbox = create_block_sandbox();
    let [first_block, last_block] = [1, 2].map(|attempt| {
        format!("==> bad: failed: exit code 1 (T, attempt {attempt})\nout bad\nerr\n")
    });
    let run_mode = |mode| {
        run_without_times(
            &sandbox,
            &format!("parun --retries 1 --output {mode} ./job bad"),
        )
    };
    assert_eq!(run_mode("blocks"), first_block + &last_block);
    assert_eq!(run_mode("failed"), last_block);
}

#[test]
fn blocks_under_resume_replay_stdout_with_header() {
    let sandbox = create_block_sandbox();
    let command_line = "parun --resume journal --output blocks ./job a";
    sandbox.run_sh(command_line).assert_success();
    sandbox.assert_sh_stdout(command_line, "==> a: succeeded in an earlier run\nout a\n");
}

#[test]
fn message_with_merged_streams_follows_streaming_job() {
    let sandbox = Sandbox::with_script(
        "job",
        &format!(
            "case $1 in a) echo first; {}; echo second;; b) until grep -q first log; do sleep 0.01; done; exit 1;; c) touch release;; esac",
            format_file_wait_loop("release")
        ),
    );
    sandbox
        .run_sh("parun -j2 ./job a b c > log 2>&1")
        .assert_exit_code(1);
    let log = sandbox.read_file("log");
    assert!(log.starts_with("first\nsecond\nparun: b failed"), "{log}");
}

#[test]
fn large_stderr_with_merged_streams_does_not_split_stdout_line() {
    let sandbox = Sandbox::with_script(
        "job",
        "printf first; until grep -q first log; do sleep 0.01; done; yes $(printf %0999d 0) | head -n 8000 >&2; echo second",
    );
    sandbox.run_sh("parun ./job a > log 2>&1").assert_success();
    let log = sandbox.read_file("log");
    assert!(log.starts_with("firstsecond\n"));
    assert_eq!(log.lines().count(), 8001);
}

#[test]
fn stdout_with_merged_streams_does_not_split_long_stderr_line() {
    let sandbox = Sandbox::with_script(
        "job",
        r"head -c 20000000 /dev/zero | tr '\0' x >&2; echo out; until grep -q out log; do sleep 0.01; done",
    );
    sandbox.run_sh("parun ./job a > log 2>&1").assert_success();
    assert!(sandbox.read_file("log").starts_with("out\na\txxx"));
}
