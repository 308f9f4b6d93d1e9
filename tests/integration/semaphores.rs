//! `--semaphore`, and the sem front end.

use crate::common::{CommandRunner, PARUN, Sandbox, Signal, send_signal};

fn create_sandbox_with_sem_link() -> Sandbox {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(PARUN, sandbox.get_path("sem")).unwrap();
    sandbox
}

#[test]
fn semaphore_call_returns_before_job_exits() {
    Sandbox::new().assert_sh_stdout(
        "parun --semaphore s -s 'wait_for_file go && echo job'; echo returned; touch go
         parun --semaphore s --wait; echo waited",
        "returned\njob\nwaited\n",
    );
}

#[test]
fn semaphore_with_concurrent_callers_limits_concurrency() {
    let code = "mkdir slot$PARUN_SLOT && sleep 0.01 && rmdir slot$PARUN_SLOT && echo $PARUN_SLOT";
    Sandbox::with_script("job", code).assert_sh_stdout(
        "(for i in $(seq 12); do parun --semaphore s -j2 ./job & done; wait
          parun --semaphore s --wait) >slots && grep -c '^[12]$' slots",
        "12\n",
    );
}

#[test]
fn semaphore_output_of_overlapping_jobs_is_unmixed() {
    let code = "echo $1; touch $1; wait_for_file a b || exit; yes $1 | head -n 100000";
    Sandbox::with_script("job", code).assert_sh_stdout(
        "for name in a b; do parun --semaphore s -j2 ./job $name; done | uniq -c | awk '{print $1}'",
        "100001\n100001\n",
    );
}

#[test]
fn semaphore_output_of_background_process_is_kept() {
    Sandbox::new().assert_sh_stdout(
        "parun --semaphore s -s '(sleep 0.1; echo late) &'; parun --semaphore s --wait",
        "late\n",
    );
}

#[test]
fn semaphore_command_words_are_literal() {
    Sandbox::new().assert_sh_stdout(
        "parun --semaphore s printf '[%s]' {} '{#}' ::: 'a b' ''; parun --semaphore s --wait",
        "[{}][{#}][:::][a b][]",
    );
}

#[test]
fn semaphore_background_job_does_not_read_stdin() {
    Sandbox::new().assert_sh_stdout(
        "echo data | { parun --semaphore s cat; parun --semaphore s --wait; sed 's/^/unread /'; }",
        "unread data\n",
    );
}

#[test]
fn semaphore_wait_reports_each_failure_once() {
    let sandbox = Sandbox::with_script("job", "exit $1");
    sandbox
        .run_sh("for c in 3 0 4; do parun --semaphore s ./job $c; done; parun --semaphore s --wait")
        .assert_exit_code(1)
        .assert_stderr_equals(
            "parun: ./job 3 failed: exit code 3\nparun: ./job 4 failed: exit code 4\n",
        );
    sandbox.assert_sh_stdout("parun --semaphore s --wait && ls $PARUN_RUNTIME_DIR", "");
}

#[test]
fn semaphore_slot_of_killed_process_is_released() {
    let sandbox = Sandbox::with_script("job", "echo $PPID >pid; wait_for_file absent");
    sandbox.write_script(
        "loop",
        "parun --semaphore s -j1 ./job; parun --semaphore s -j1 echo next
         parun --semaphore s --wait",
    );
    let script = sandbox.spawn_sh("./loop");
    send_signal(sandbox.wait_for_pid("pid"), Signal::KILL);
    (script.wait_for_exit().assert_exit_code(1))
        .assert_stdout_equals("next\n")
        .assert_stderr_equals("parun: ./job failed: its parun process was killed\n");
}

#[test]
fn semaphore_foreground_job_has_stdio_and_exit_code() {
    Sandbox::new()
        .run_sh("echo data | parun --semaphore s --foreground -s 'cat; exit 7'")
        .assert_exit_code(7)
        .assert_stdout_equals("data\n")
        .assert_stderr_equals("");
}

#[test]
fn semaphore_foreground_default_is_mutual_exclusion() {
    Sandbox::with_script("job", "n=$(cat count); echo $((n + 1)) >count").assert_sh_stdout(
        "echo 0 >count; export PARUN_JOBS=8
         for i in $(seq 10); do parun --semaphore s --foreground ./job & done; wait; cat count",
        "10\n",
    );
}

#[test]
fn semaphore_under_init_runs_shell_function() {
    let code = r#"eval "$(parun --init bash)"; prefix=x; show() { echo "$prefix $1"; }
        parun --semaphore s show 'a b'; parun --semaphore s --wait"#;
    (Sandbox::new().build_shell_command("bash", code))
        .run_to_completion()
        .assert_exit_code(0)
        .assert_stdout_equals("x a b\n");
}

#[test]
fn semaphore_invalid_command_line_is_usage_error() {
    for (arguments, message) in [
        ("--semaphore s", "requires a name and then a command"),
        ("--semaphore '' true", "non-empty name"),
        ("--semaphore s --wait true", "--wait takes no command"),
        ("--semaphore s -k true", "cannot be used with -k"),
        ("--wait echo ::: a", "require --semaphore"),
    ] {
        (Sandbox::new().run_sh(&format!("parun {arguments}")))
            .assert_exit_code(2)
            .assert_stderr_contains(message);
    }
}

#[test]
fn sem_joins_words_for_calling_shell() {
    let code = r#"show() { echo "$1"; }; export -f show
        for name in a b; do ./sem show $name '|' tr a-z A-Z; done; ./sem --wait; true"#;
    (create_sandbox_with_sem_link().build_shell_command("bash", code))
        .run_to_completion()
        .assert_stdout_equals("A\nB\n");
}

#[test]
fn sem_background_job_inherits_stdin() {
    create_sandbox_with_sem_link().assert_sh_stdout("echo a | ./sem cat; ./sem --wait", "a\n");
}

#[test]
fn sem_wait_ignores_failures() {
    create_sandbox_with_sem_link().assert_sh_stdout("./sem -j+0 exit 3; ./sem --wait", "");
}

#[test]
fn sem_timeout_sign_selects_start_or_failure() {
    create_sandbox_with_sem_link().assert_sh_stdout(
        "./sem wait_for_file go; ./sem --st -0.01 echo skipped 2>/dev/null; echo $?
         ./sem --st 0.01 touch go; ./sem --wait; ls go",
        "1\ngo\n",
    );
}

#[test]
fn sem_unsupported_syntax_runs_nothing() {
    for arguments in ["--tag touch ran", "touch ran {}", "touch ::: ran"] {
        let sandbox = create_sandbox_with_sem_link();
        (sandbox.run_sh(&format!("./sem --fg {arguments}"))).assert_exit_code(255);
        assert!(!sandbox.has_file("ran"));
    }
}

#[test]
fn parallel_semaphore_option_selects_sem() {
    Sandbox::new()
        .run_sh("parun --parallel -j2 --semaphore --id s --fg 'echo a;' exit 3")
        .assert_exit_code(3)
        .assert_stdout_equals("a\n");
}
