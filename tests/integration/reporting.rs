//! What parun itself prints on stderr: failures, the summary, progress, `-t` and `--stats`.

use crate::common::{CommandRunner, Pty, Sandbox, sort_lines};

#[test]
fn failure_is_reported_immediately_and_in_summary() {
    let sandbox = Sandbox::with_script(
        "job.sh",
        "case $1 in a) exit 3;; b) kill $$;; c) wait_for_file release;; esac",
    );
    let parun = sandbox.spawn_sh("parun -j1 job.sh a b c");
    parun.wait_for_stderr("parun: a failed: exit code 3\nparun: b failed: killed by SIGTERM\n");
    sandbox.write_file("release", "");
    parun
        .wait_for_exit()
        .assert_exit_code(1)
        .assert_stderr_contains("2 of 3 jobs failed:\n  a: exit code 3\n  b: killed by SIGTERM\n");
}

#[test]
fn failure_of_only_started_job_is_reported_once() {
    Sandbox::new()
        .run_sh("parun -j1 --fail-fast false a b")
        .assert_exit_code(1)
        .assert_stderr_equals(
            "parun: a failed: exit code 1\nparun: halted on failure: 1 input never ran\n",
        );
}

#[test]
fn summary_after_halt_on_success_only_counts_failures() {
    Sandbox::new()
        .run_sh("parun -j1 --halt now,success=1 test b = ::: a b")
        .assert_exit_code(0)
        .assert_stderr_equals(
            "parun: a failed: exit code 1\nparun: halted on success: 1 job failed\n",
        );
}

#[test]
fn exit_code_after_256_failures_is_1() {
    Sandbox::new()
        .run_sh("seq 256 | parun false")
        .assert_exit_code(1)
        .assert_stderr_contains("and 251 more");
}

#[test]
fn control_characters_in_job_label_are_escaped() {
    Sandbox::with_script("job.sh", "echo error >&2; exit 1")
        .build_parun_command(["job.sh", "\x1b[2J"])
        .run_to_completion()
        .assert_exit_code(1)
        .assert_stderr_equals("\\x1b[2J\terror\nparun: \\x1b[2J failed: exit code 1\n");
}

#[test]
fn progress_in_file_is_plain_text_with_percentage_only_for_known_total() {
    let sandbox = Sandbox::new();
    let parun = sandbox
        .build_shell_command(
            "sh",
            "(seq 3; wait_for_file release) | parun --progress true",
        )
        .spawn_captured();
    parun.wait_for_stderr("parun: 3 done");
    sandbox.write_file("release", "");
    let stderr = parun.wait_for_exit().assert_exit_code(0).stderr;
    assert!(!stderr.contains(['\x1b', '\r']), "{stderr:?}");
    let (earlier_lines, last_line) = stderr.trim_end().rsplit_once('\n').unwrap();
    assert!(
        !earlier_lines.lines().next().unwrap().contains('%'),
        "{stderr}"
    );
    assert!(last_line.contains("3/3 100%"), "{stderr}");
}

#[test]
fn trace_prints_each_command_on_stderr() {
    let output = Sandbox::new()
        .run_sh("parun -t echo 'a b' c")
        .assert_exit_code(0);
    assert_eq!(sort_lines(&output.stderr), ["echo 'a b'", "echo c"]);
    assert_eq!(sort_lines(&output.stdout), ["a b", "c"]);
}

#[test]
fn quiet_suppresses_warnings() {
    Sandbox::new()
        .run_sh("ulimit -n 64; seq 50 | parun -q -j50 sleep 0.0{}")
        .assert_success();
}

#[test]
fn quiet_reports_failures() {
    Sandbox::new()
        .run_sh("parun -q false a")
        .assert_exit_code(1)
        .assert_stderr_contains("a failed");
}

#[test]
fn stats_on_terminal_show_slot_timelines_and_slowest_jobs() {
    let sandbox = Sandbox::new();
    // The barrier assigns the two jobs to different slots.
    let code = "[ $1 = slow ] && sleep 0.3; touch $1; wait_for_file slow other";
    let mut pty = Pty::spawn_command(
        &mut sandbox.build_parun_command(["--stats", "-j2", "-s", code, "slow", "other"]),
    );
    assert!(pty.wait_for_exit().success(), "{}", pty.get_screen_text());
    let screen = pty.wait_for_text("s  slow");
    for slot_label in ["slot 1 ", "slot 2 "] {
        let timeline = screen
            .lines()
            .find(|line| line.starts_with(slot_label))
            .unwrap();
        assert!(timeline.contains('█'), "{screen}");
        assert!(timeline.ends_with("% 1 job"), "{screen}");
    }
    assert!(screen.contains("% busy over"), "{screen}");
    assert!(screen.contains("slowest:"), "{screen}");
}

#[test]
fn stats_are_printed_on_stderr() {
    Sandbox::new()
        .run_sh("parun --stats echo a")
        .assert_exit_code(0)
        .assert_stderr_contains("1 slot")
        .assert_stdout_equals("a\n");
}

#[test]
fn stats_for_empty_list_report_no_jobs() {
    Sandbox::new()
        .run_sh("parun --stats echo :::")
        .assert_exit_code(0)
        .assert_stderr_contains("no job ran");
}
