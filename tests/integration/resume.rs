//! `--resume`: which jobs run again, and which output is replayed.

use std::process::Stdio;

use crate::common::{
    CommandRunner, Pty, Sandbox, Signal, run_as_program_and_shell_code, sort_lines,
};

/// Appends its inputs to `executed`. Fails if a file `fail-INPUT` exists, and otherwise prints them.
const JOB: &str = r#"
for input; do echo "$input" >>executed; done
for input; do [ ! -e "fail-$input" ] || exit 1; done
printf '%s\n' "$@""#;

/// Returns the inputs that `JOB` has received since the previous call, sorted and separated by
/// spaces. Also deletes the `fail-INPUT` files, so the next run succeeds.
fn take_executed_inputs(sandbox: &Sandbox) -> String {
    let code = "touch executed; LC_ALL=C sort executed | paste -sd' '; rm -f executed fail-*";
    sandbox.run_sh(code).assert_success().trim_end().to_owned()
}

#[test]
fn rerun_executes_only_failed_jobs_and_prints_complete_output() {
    run_as_program_and_shell_code(JOB, |sandbox, job| {
        let command_line = format!("parun -k --resume journal {job} a b c");
        sandbox.write_file("fail-b", "");
        sandbox
            .run_sh(&command_line)
            .assert_exit_code(1)
            .assert_stdout_equals("a\nc\n");
        assert_eq!(take_executed_inputs(sandbox), "a b c");
        for expected_inputs in ["b", ""] {
            sandbox.assert_sh_stdout(&command_line, "a\nb\nc\n");
            assert_eq!(take_executed_inputs(sandbox), expected_inputs);
        }
    });
}

#[test]
fn modified_list_with_duplicates_and_invalid_utf8_executes_only_new_inputs() {
    run_as_program_and_shell_code(JOB, |sandbox, job| {
        let run_with_list = |list: &[u8]| {
            sandbox
                .build_shell_command("sh", &format!("exec parun -k --resume journal -a - {job}"))
                .run_with_stdin(list)
                .assert_exit_code(0)
                .stdout_bytes
        };
        run_with_list(b"a\n\xff\nb\na\n");
        take_executed_inputs(sandbox);
        let modified_list = b"c\na\n\xfe\na\n\xff\na\n";
        assert_eq!(run_with_list(modified_list), modified_list);
        assert_eq!(take_executed_inputs(sandbox), "a c \u{fffd}");
    });
}

#[test]
fn rerun_after_sigkill_and_truncated_record_executes_only_unfinished_jobs() {
    let code = format!("[ $1 != d ] || [ -e blocked ] || {{ echo >blocked; sleep 200; }}{JOB}");
    run_as_program_and_shell_code(&code, |sandbox, job| {
        sandbox.write_file("fail-b", "");
        let parun = sandbox.spawn_sh(&format!("parun -j1 --resume journal {job} a b c d e"));
        sandbox.wait_for_line("blocked");
        parun.send_signal(Signal::KILL);
        parun.wait_for_exit();
        take_executed_inputs(sandbox);
        sandbox.run_sh("truncate -s -3 journal").assert_success();
        let command_line = format!("parun -k --resume journal {job} e d c b a");
        for expected_inputs in ["b c d e", ""] {
            sandbox.assert_sh_stdout(&command_line, "e\nd\nc\nb\na\n");
            assert_eq!(take_executed_inputs(sandbox), expected_inputs);
        }
    });
}

#[test]
fn job_that_exits_0_on_sigint_is_executed_again() {
    let code = "trap 'exit 0' INT
        [ -e $1 ] && echo $1 && exit
        echo >$1; while :; do sleep 0.02; done";
    run_as_program_and_shell_code(code, |sandbox, job| {
        let command_line = format!("parun -k -j2 --resume journal {job} ::: a b");
        let parun = sandbox.spawn_sh(&command_line);
        sandbox.wait_for_line("a");
        sandbox.wait_for_line("b");
        parun.send_signal(Signal::INT);
        parun.wait_for_exit().assert_killed_by(Signal::INT);
        sandbox.assert_sh_stdout(&command_line, "a\nb\n");
    });
}

#[test]
fn replay_reproduces_large_binary_stdout_and_omits_stderr() {
    let sandbox = Sandbox::new();
    let code = "echo diagnostic >&2; head -c $1 /dev/urandom";
    let command_line = format!("parun -k --resume journal -s '{code}' 7000000 1 70000");
    let original = sandbox
        .run_sh(&command_line)
        .assert_exit_code(0)
        .assert_stderr_contains("diagnostic");
    let replayed = sandbox
        .run_sh(&command_line)
        .assert_exit_code(0)
        .assert_stderr_equals("");
    assert_eq!(original.stdout_bytes.len(), 7_070_001);
    assert!(original.stdout_bytes == replayed.stdout_bytes);
}

#[test]
fn replay_contains_only_successful_attempt_with_current_tags() {
    let sandbox = Sandbox::new();
    let job = "-s '[ -e $1 ] && echo success || { echo failure; ! touch $1; }' ::: a";
    sandbox
        .run_sh(&format!("parun --resume journal --retries 1 {job}"))
        .assert_exit_code(0);
    sandbox.assert_sh_stdout(
        &format!("parun --resume journal --tag {job}"),
        "a\tsuccess\n",
    );
}

#[test]
fn replay_is_summarized_on_terminal_and_complete_in_later_redirected_run() {
    let sandbox = Sandbox::new();
    sandbox
        .run_sh("parun --resume journal echo old")
        .assert_success();
    let mut pty = Pty::spawn_command(
        &mut sandbox.build_parun_command(["--resume", "journal", "echo", "old", "new"]),
    );
    assert!(!pty.wait_for_text("1 done before").contains("old"));
    assert!(pty.wait_for_exit().success());
    sandbox.assert_sh_stdout("parun --resume journal echo old new", "old\nnew\n");
}

#[test]
fn replay_is_written_before_stdin_is_closed() {
    let sandbox = Sandbox::new();
    sandbox
        .run_sh("parun --resume journal echo old")
        .assert_success();
    let parun = sandbox
        .build_parun_command(["-k", "--resume", "journal", "echo"])
        .stdin(Stdio::piped())
        .spawn_captured();
    parun.write_stdin("new\nold\n");
    parun.wait_for_stdout("new\nold\n");
}

#[test]
fn saved_output_is_not_stored_in_journal() {
    run_as_program_and_shell_code(JOB, |sandbox, job| {
        sandbox.assert_sh_stdout(
            &format!("parun --resume journal --save out/{{}} {job} payload"),
            "",
        );
        assert!(!sandbox.read_file("journal").contains("payload"));
    });
}

#[test]
fn deleted_or_truncated_saved_file_is_regenerated() {
    run_as_program_and_shell_code(JOB, |sandbox, job| {
        let command_line =
            format!("parun --resume journal --save out/{{}} {job} intact deleted truncated");
        sandbox.run_sh(&command_line).assert_success();
        take_executed_inputs(sandbox);
        sandbox
            .run_sh("rm out/deleted; truncate -s 1 out/truncated")
            .assert_success();
        for expected_inputs in ["deleted truncated", ""] {
            sandbox.assert_sh_stdout(&command_line, "");
            assert_eq!(take_executed_inputs(sandbox), expected_inputs);
        }
        sandbox.assert_sh_stdout("cat out/*", "deleted\nintact\ntruncated\n");
    });
}

#[test]
fn files_saved_by_job_number_match_latest_list() {
    let sandbox = Sandbox::with_script("job", JOB);
    for (arguments, expected) in [
        ("./job a b", "a\nb\n"),
        ("./job b a", "b\na\n"),
        ("./job a b", "a\nb\n"),
        ("-n2 ./job a b c d", "a\nb\nc\nd\n"),
        ("-n3 ./job a b c d", "a\nb\nc\nd\n"),
    ] {
        sandbox.assert_sh_stdout(
            &format!("parun --resume journal --save 'out/{{#}}' {arguments} && cat out/*"),
            expected,
        );
    }
}

#[test]
fn batch_inputs_are_matched_individually() {
    run_as_program_and_shell_code(JOB, |sandbox, job| {
        sandbox.write_file("fail-c", "");
        sandbox
            .run_sh(&format!("parun -n2 --resume journal {job} a b c d e"))
            .assert_exit_code(1);
        take_executed_inputs(sandbox);
        let stdout = sandbox
            .run_sh(&format!("parun -X -j2 --resume journal {job} f e d c b a"))
            .assert_success();
        assert_eq!(sort_lines(&stdout), ["a", "b", "c", "d", "e", "f"]);
        assert_eq!(take_executed_inputs(sandbox), "c d f");
    });
}

#[test]
fn input_removed_from_batch_with_output_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox
        .run_sh("parun -n2 --resume journal echo a b")
        .assert_success();
    sandbox
        .run_sh("parun -n2 --resume journal echo a")
        .assert_exit_code(2)
        .assert_stderr_contains("no longer in the list");
}

#[test]
fn input_removed_from_batch_without_output_is_accepted() {
    let sandbox = Sandbox::new();
    sandbox
        .run_sh("parun -n2 --resume journal true a b")
        .assert_success();
    sandbox
        .run_sh("parun -n2 --resume journal true a")
        .assert_success();
}

#[test]
fn csv_rows_are_matched_by_all_columns_and_by_named_values() {
    let sandbox = Sandbox::with_script("job", JOB);
    let run_with_table = |table| {
        sandbox
            .build_parun_command(["-k", "--csv", "--resume", "journal", "./job", "{x}"])
            .run_with_stdin(table)
            .assert_success()
    };
    run_with_table("x,y\na,b\nab,\n");
    take_executed_inputs(&sandbox);
    assert_eq!(run_with_table("x,y\nab,\na,c\na,b\n"), "ab\na\na\n");
    assert_eq!(take_executed_inputs(&sandbox), "a");
    assert_eq!(run_with_table("y,x\na,b\n"), "b\n");
}

#[test]
fn pipe_blocks_are_matched_by_content() {
    let sandbox = Sandbox::with_script("job", JOB);
    let command_line = "seq 6 | parun -k --pipe -n2 --resume journal -s './job $(cat)'";
    sandbox.write_file("fail-3", "");
    sandbox.run_sh(command_line).assert_exit_code(1);
    take_executed_inputs(&sandbox);
    sandbox.assert_sh_stdout(command_line, "1\n2\n3\n4\n5\n6\n");
    assert_eq!(take_executed_inputs(&sandbox), "3 4");
}

#[test]
fn worker_replies_are_replayed() {
    let sandbox = Sandbox::with_script("job", JOB);
    let code = "while read line; do ./job $line || exit; done";
    let command_line = format!("seq 4 | parun -k --worker --resume journal -s '{code}'");
    sandbox.write_file("fail-2", "");
    sandbox.run_sh(&command_line).assert_exit_code(1);
    take_executed_inputs(&sandbox);
    sandbox.assert_sh_stdout(&command_line, "1\n2\n3\n4\n");
    assert_eq!(take_executed_inputs(&sandbox), "2");
}

#[test]
fn inputs_added_by_completed_job_are_added_again() {
    let sandbox = Sandbox::with_script("job", JOB);
    let code = "[ ${#1} = 3 ] || parun_add ${1}0 ${1}1; ./job $1";
    let command_line = format!("parun --resume journal --retries 1 -s '{code}' r");
    sandbox.write_file("fail-r1", "");
    sandbox.write_file("fail-r00", "");
    sandbox.run_sh(&command_line).assert_exit_code(1);
    assert_eq!(
        take_executed_inputs(&sandbox),
        "r r0 r00 r00 r01 r1 r1 r10 r11"
    );
    let stdout = sandbox.run_sh(&command_line).assert_success();
    assert_eq!(
        sort_lines(&stdout),
        ["r", "r0", "r00", "r01", "r1", "r10", "r11"]
    );
    assert_eq!(take_executed_inputs(&sandbox), "r00 r1");
}
