//! What a run leaves behind: `--joblog`, `--failed` and the summary.

use crate::common::{Pty, Sandbox, run_as_program_and_shell_code};

fn read_table(sandbox: &Sandbox) -> Vec<Vec<String>> {
    let split_row = |row: &str| row.split('\t').map(String::from).collect();
    sandbox.read_file("log").lines().map(split_row).collect()
}

#[test]
fn joblog_with_retry_has_row_and_cpu_time_for_each_attempt() {
    run_as_program_and_shell_code("echo $1; [ $PARUN_ATTEMPT = 2 ]", |sandbox, job| {
        (sandbox.run_sh(&format!("parun --joblog log --retries 2 {job} ab"))).assert_exit_code(0);
        let table = read_table(sandbox);
        assert_eq!(
            table[0].join(" "),
            "Seq Host Starttime JobRuntime Send Receive Exitval Signal Command Input CpuTime PeakMemory"
        );
        assert_eq!(table.len(), 3);
        for (row, exit_code) in table[1..].iter().zip(["1", "0"]) {
            let columns = [0, 1, 4, 5, 6, 7, 9].map(|index| row[index].as_str());
            assert_eq!(columns, ["1", ":", "0", "3", exit_code, "0", "'ab'"]);
            assert!(row[10].parse::<f64>().is_ok(), "{row:?}");
        }
    });
}

#[test]
fn joblog_with_special_input_recovers_it_from_one_row() {
    let sandbox = Sandbox::new();
    let input = "=1+1\t'a'\n\"b";
    sandbox.write_file("list", input);
    sandbox
        .run_sh("parun -0 -a list --joblog log -s ':\nprintf %s {}'")
        .assert_success();
    let table = read_table(&sandbox);
    assert_eq!((table.len(), table[1].len()), (2, 12));
    assert!(table[1][9].starts_with('\''));
    for code in [format!("printf %s {}", table[1][9]), table[1][8].clone()] {
        sandbox.write_file("code", code);
        sandbox.assert_sh_stdout("bash code", input);
    }
}

#[test]
fn joblog_with_resume_appends_without_second_header() {
    Sandbox::new().assert_sh_stdout(
        "parun --resume j --joblog log true a; parun --resume j --joblog log true a b; cut -f1,10 log",
        "Seq\tInput\n1\t'a'\n2\t'b'\n",
    );
}

#[test]
fn report_path_that_is_an_input_is_usage_error() {
    for option in ["--joblog", "--failed"] {
        let sandbox = Sandbox::new();
        sandbox.write_file("a.txt", "data");
        sandbox
            .run_sh(&format!("parun {option} a.txt cat a.txt"))
            .assert_exit_code(2);
        assert_eq!(sandbox.read_file("a.txt"), "data");
    }
}

#[test]
fn failed_list_has_source_format_and_printed_command_runs_it() {
    for (arguments, expected_list, expected_stdout) in [
        ("./job ok bad", "bad\n", "[bad]"),
        ("-n2 ./job ok ok2 bad c", "bad\nc\n", "[bad][c]"),
        ("--fail-fast ./job ok bad c", "bad\nc\n", "[bad][c]"),
        ("--repeat 2 ./job ::: ok bad", "bad\n", "[bad][bad]"),
        ("--args ./job 'bad\nx' ok", "bad\nx\0", "[bad\nx]"),
        ("./job ::: ok bad ::: 1", "bad\t1\n", "[bad][1]"),
        ("-ka t.csv --colsep ';' ./job", "bad;x,y\n", "[bad][x,y]"),
        (
            "--csv -a t.csv ./job {a} {b}",
            "a;b\nbad;\"x,y\"\n",
            "[bad][x,y]",
        ),
        (
            "--csv -a t.csv ./job {a} {3} ::: 1",
            "a;b;list column 3\nbad;\"x,y\";1\n",
            "[bad][1]",
        ),
        (
            "--jsonl -a t.jsonl ./job {a}",
            "{\"a\": \"bad\"}\n",
            "[bad]",
        ),
    ] {
        let code = "case $1 in bad*) [ -e fixed ] || exit 1; esac; printf '[%s]' \"$@\"";
        let sandbox = Sandbox::with_script("job", code);
        sandbox.write_file("t.csv", "a;b\nok;1\nbad;x,y\n");
        sandbox.write_file("t.jsonl", "{\"a\": \"ok\"}\n{\"a\": \"bad\"}\n");
        let output = sandbox
            .run_sh(&format!("parun -j1 --failed list {arguments}"))
            .assert_exit_code(1);
        assert_eq!(sandbox.read_file("list"), expected_list, "{arguments}");
        sandbox.write_file("fixed", "");
        sandbox.assert_sh_stdout(output.stderr.lines().last().unwrap(), expected_stdout);
        assert_eq!(sandbox.read_file("list"), "", "{arguments}");
    }
}

#[test]
fn failed_list_after_halt_includes_unread_inputs() {
    Sandbox::new().assert_sh_stdout(
        "seq 100000 >all; parun -j1 --fail-fast --failed list -a all false 2>/dev/null; cmp all list",
        "",
    );
}

#[test]
fn failed_list_with_resume_omits_completed_part_of_batch() {
    Sandbox::new().assert_sh_stdout(
        "run() { parun -n2 --resume j --failed list -s '[ $1 != bad ]' \"$@\" 2>/dev/null; }
         run a; run a bad; cat list",
        "bad\n",
    );
}

#[test]
fn failed_list_with_malformed_source_does_not_replace_it() {
    let sandbox = Sandbox::new();
    let table = "a,b\n1,2\n3\n4,5\n";
    sandbox.write_file("list", table);
    sandbox
        .run_sh("parun --csv -a list --failed list false {a}")
        .assert_exit_code(2);
    assert_eq!(sandbox.read_file("list"), table);
}

#[test]
fn summary_lists_last_stderr_line_and_log_path() {
    Sandbox::new()
        .run_sh("parun --log {}.log -s 'echo first >&2; echo last >&2; [ $1 = a ]' a b")
        .assert_stderr_contains("failed:\n  b: exit code 1\n    stderr: last\n    log: b.log\n");
}

#[test]
fn summary_names_interrupted_jobs() {
    Sandbox::new()
        .run_sh("parun -j2 --halt now,fail=1 -s '[ $1 = bad ] && wait_for_file started && exit 1; touch started; sleep 60' slow bad")
        .assert_stderr_contains("1 job interrupted (slow)");
}

#[test]
fn restarted_job_that_succeeds_leaves_summary_and_failed_list() {
    let sandbox = Sandbox::new();
    let code = "[ $1$PARUN_ATTEMPT = a2 ]";
    let run = sandbox.spawn_sh(&format!(
        "parun --name run --serve --failed list -s '{code}' ::: a b"
    ));
    run.wait_for_stderr("a failed");
    sandbox
        .run_sh("until parun --ctl run restart 1; do sleep 0.1; done; parun --ctl run close")
        .assert_exit_code(0);
    run.wait_for_exit()
        .assert_stderr_contains("1 of 2 jobs failed:\n  b: exit code 1\nparun:");
    assert_eq!(sandbox.read_file("list"), "b\n");
}

#[test]
fn attempt_variable_in_warm_or_shared_shell_counts_for_each_job() {
    for option in ["", "--no-subshell"] {
        Sandbox::new().assert_sh_stdout(
            &format!("parun -j1 {option} --retries 1 -s 'echo $1$PARUN_ATTEMPT >>seen; [ $1 != b ]' a b c 2>/dev/null; sort seen"),
            "a1\nb1\nb2\nc1\n",
        );
    }
}

#[test]
fn log_separator_after_partial_line_starts_new_line() {
    Sandbox::new().assert_sh_stdout(
        "parun --retries 1 --log {} -s 'printf x; false' ::: log >/dev/null 2>&1; cat log",
        "x\n--- parun: attempt 2 ---\nx",
    );
}

const PYTHON_SCRIPT: &str = "import json, os\nprint('live')\nos.system('wait_for_file done')\n";

#[test]
fn python_output_reaches_log_before_exit() {
    for option in ["", "--preload"] {
        let sandbox = Sandbox::new();
        sandbox.write_file("job.py", PYTHON_SCRIPT);
        let run = sandbox.spawn_sh(&format!(
            "env -u PYTHONUNBUFFERED parun {option} --log {{}}.log python3 job.py ::: a"
        ));
        assert_eq!(sandbox.wait_for_line("a.log").trim(), "live");
        sandbox.write_file("done", "");
        run.wait_for_exit().assert_exit_code(0);
    }
}

#[test]
fn python_output_reaches_terminal_before_exit() {
    let sandbox = Sandbox::new();
    sandbox.write_file("job.py", PYTHON_SCRIPT);
    let mut command = sandbox.build_parun_command(["python3", "job.py", ":::", "a"]);
    let mut pty = Pty::spawn_command(command.env_remove("PYTHONUNBUFFERED"));
    pty.wait_for_text("live");
    sandbox.write_file("done", "");
    assert!(pty.wait_for_exit().success());
}

#[test]
fn dry_run_shows_shell_code_with_values_filled_in() {
    for (arguments, expected) in [
        (
            "'sort {} > {.}.out' a.txt 'b c.txt'",
            "(sort a.txt > a.out)\n(sort 'b c.txt' > 'b c'.out)\n",
        ),
        (
            r#"-s 'echo "in {}" $x{} {}>f' 2"#,
            "(echo \"in 2\" $x'2' '2'>f)\n",
        ),
        (
            r#"-s 'wc <"$1" # count' a"#,
            "(set -- a; wc <\"$1\" # count\n)\n",
        ),
        ("sh -c 'wc < {}' ::: a", "sh -c 'wc < a'\n"),
    ] {
        Sandbox::new().assert_sh_stdout(&format!("parun --dry-run {arguments}"), expected);
    }
}

#[test]
fn dry_run_with_unterminated_quote_keeps_values_out_of_code() {
    let sandbox = Sandbox::new();
    sandbox.run_sh(r#"parun --dry-run -s "echo {} '" ';touch bad;' ';touch bad;' | bash"#);
    assert!(!sandbox.has_file("bad"));
}
