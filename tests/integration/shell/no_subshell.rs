//! `--no-subshell`: jobs share their slot's shell, and each keeps its own outcome and output. The
//! input counts are large enough for parun to send the shell sequences of jobs.

use crate::common::shells::test_in_shells;
use crate::common::{CommandOutput, CommandRunner, Sandbox, Signal, sort_lines};

test_in_shells! {
    [sh, bash, zsh]:
    jobs_of_one_slot_share_state,
    output_is_attributed_to_its_job,
    values_arrive_unchanged,
    each_job_has_own_exit_code,
    early_return_affects_only_that_job,
    timeout_affects_only_that_job,
    slow_job_does_not_hold_queued_jobs,
    exec_redirection_affects_only_that_job,
    stop_conditions_start_no_further_job,
    lock_excludes_jobs_of_other_slots,
    late_output_belongs_to_its_job,
    exit_trap_output_is_forwarded,
    stdin_options_reach_each_job,
}

/// Runs `code` for the inputs 1 to `input_count`. `options` is sh text.
fn run_jobs(
    sandbox: &Sandbox,
    shell: &str,
    input_count: u32,
    options: &str,
    code: &str,
) -> CommandOutput {
    sandbox.write_file("code", code);
    sandbox.run_sh(&format!(
        r#"seq {input_count} >inputs; parun --no-subshell --shell {shell} {options} -s "$(cat code)" <inputs"#
    ))
}

fn format_lines(numbers: impl IntoIterator<Item = u32>, format_line: fn(u32) -> String) -> String {
    numbers
        .into_iter()
        .map(|number| format_line(number) + "\n")
        .collect()
}

fn format_numbers(numbers: impl IntoIterator<Item = u32>) -> String {
    format_lines(numbers, |number| number.to_string())
}

fn jobs_of_one_slot_share_state(shell: &str) {
    let code = r#"count=$((${count-0} + 1)); echo "$count $1 $PARUN_JOB $#""#;
    let output = run_jobs(&Sandbox::new(), shell, 500, "-j1", code);
    assert_eq!(
        output.assert_success(),
        format_lines(1..=500, |n| format!("{n} {n} {n} 1"))
    );
}

fn output_is_attributed_to_its_job(shell: &str) {
    let code = r#"printf 'out%s' "$1"; [ $(($1 % 7)) != 0 ] || printf 'err%s' "$1" >&2"#;
    let output = run_jobs(&Sandbox::new(), shell, 700, "-j2 -k --tag", code).assert_exit_code(0);
    assert_eq!(
        output.stdout,
        format_lines(1..=700, |n| format!("{n}\tout{n}"))
    );
    let expected_stderr = format_lines((7..=700).step_by(7), |n| format!("{n}\terr{n}"));
    assert_eq!(sort_lines(&output.stderr), sort_lines(&expected_stderr));
}

fn values_arrive_unchanged(shell: &str) {
    let inputs = "a b\0'\"\\\0$(echo x)\0\0*\0-n\0=x\0two\nlines\0\x1ep\0".repeat(30);
    let sandbox = Sandbox::new();
    sandbox.write_file("inputs", &inputs);
    for arguments in [
        r#"-s 'printf "%s\0" "$1"'"#,
        r#"-n2 -s 'printf "%s\0" "$@"'"#,
        r#"'printf "%s\0" {}; :'"#,
    ] {
        let command_line = format!("parun --no-subshell --shell {shell} -0 -k {arguments} <inputs");
        sandbox.assert_sh_stdout(&command_line, &inputs);
    }
}

fn each_job_has_own_exit_code(shell: &str) {
    let code = "fail() { return $1; }; echo $1; case $1 in 100) fail 3 ;; 200) fail 4 ;; esac";
    let output = run_jobs(&Sandbox::new(), shell, 300, "-j1", code).assert_exit_code(1);
    assert_eq!(output.stdout, format_numbers(1..=300));
    for (input, exit_code) in [("100", "exit code 3"), ("200", "exit code 4")] {
        let mut lines = output.stderr.lines();
        assert!(
            lines.any(|line| line.contains(input) && line.contains(exit_code)),
            "{}",
            output.stderr
        );
    }
    output.assert_stderr_contains("2 of 300");
}

fn early_return_affects_only_that_job(shell: &str) {
    for (statement, expected_code) in [
        ("continue", 0),
        ("break", 0),
        ("exit 0", 0),
        ("exit 5", 1),
        ("set -e; false", 1),
        ("kill -KILL $$", 1),
    ] {
        let code = format!("echo $1; if [ $1 = 100 ]; then {statement}; echo unreachable; fi");
        let output =
            run_jobs(&Sandbox::new(), shell, 200, "-j1", &code).assert_exit_code(expected_code);
        assert_eq!(output.stdout, format_numbers(1..=200), "{statement}");
        assert_eq!(
            output.stderr.contains("100"),
            expected_code == 1,
            "{statement}"
        );
    }
}

fn timeout_affects_only_that_job(shell: &str) {
    let code = "echo $1; [ $1 != 100 ] || sleep 600";
    let output = run_jobs(&Sandbox::new(), shell, 200, "-j1 --timeout 1", code).assert_exit_code(1);
    assert_eq!(output.stdout, format_numbers(1..=200));
    output
        .assert_stderr_contains("100")
        .assert_stderr_contains("1 of 200");
}

fn slow_job_does_not_hold_queued_jobs(shell: &str) {
    let code = "case $1 in 300) wait_for_file 301 400 || exit ;; 301 | 400) : >$1 ;; esac; echo $1";
    let output = run_jobs(&Sandbox::new(), shell, 2000, "-j2 -k", code);
    assert_eq!(output.assert_success(), format_numbers(1..=2000));
}

fn exec_redirection_affects_only_that_job(shell: &str) {
    let (sandbox, code) = (Sandbox::new(), "[ $1 != 50 ] || exec >file; echo $1");
    let output = run_jobs(&sandbox, shell, 100, "-j1", code);
    assert_eq!(
        output.assert_success(),
        format_numbers((1..=100).filter(|&n| n != 50))
    );
    assert_eq!(sandbox.read_file("file"), "50\n");
}

fn stop_conditions_start_no_further_job(shell: &str) {
    for (options, code) in [
        ("-j1 --fail-fast", "echo $1; [ $1 != 100 ]"),
        ("-j1 --halt soon,success=100", "echo $1"),
        ("-j1", "echo $1; [ $1 != 100 ] || parun_stop"),
    ] {
        let output = run_jobs(&Sandbox::new(), shell, 300, options, code);
        assert_eq!(output.stdout, format_numbers(1..=100), "{options}");
    }
}

fn lock_excludes_jobs_of_other_slots(shell: &str) {
    let sandbox = Sandbox::new();
    sandbox.write_file("count", "0\n");
    let code =
        "if [ $(($1 % 10)) = 0 ]; then parun_lock; read n <count; echo $((n + 1)) >count; fi";
    run_jobs(&sandbox, shell, 500, "-j3", code).assert_success();
    assert_eq!(sandbox.read_file("count"), "50\n");
}

fn late_output_belongs_to_its_job(shell: &str) {
    let code = "case $1 in 100) (wait_for_file next; echo late) & ;; 101) : >next ;; esac";
    let output = run_jobs(&Sandbox::new(), shell, 200, "-j1 --tag", code);
    assert_eq!(output.assert_success(), "100\tlate\n");
}

fn exit_trap_output_is_forwarded(shell: &str) {
    let code = r#"sum=$((${sum-0} + $1)); trap 'echo "sum=$sum"' EXIT"#;
    let output = run_jobs(&Sandbox::new(), shell, 100, "-j1", code);
    output
        .assert_exit_code(0)
        .assert_stderr_contains("sum=5050");
}

fn stdin_options_reach_each_job(shell: &str) {
    for options in ["-k --stdin {}", "-k --pipe -n1"] {
        let output = run_jobs(&Sandbox::new(), shell, 20, options, "read line; echo $line");
        assert_eq!(output.assert_success(), format_numbers(1..=20));
    }
}

#[test]
fn caller_function_runs_without_subshell() {
    let code = r#"eval "$(parun --init bash)"; f() { echo "$1 $BASH_SUBSHELL"; }
        seq 300 | parun -k --no-subshell f"#;
    let output = Sandbox::new()
        .build_shell_command("bash", code)
        .run_to_completion();
    assert_eq!(
        output.assert_success(),
        format_lines(1..=300, |n| format!("{n} 0"))
    );
}

#[test]
fn retry_and_resume_run_only_failed_job_again() {
    let sandbox = Sandbox::new();
    let code = "echo $1 >>calls; [ $1 != 100 ] || [ -e fixed ]";
    run_jobs(&sandbox, "bash", 200, "--retries 1 --resume journal", code).assert_exit_code(1);
    sandbox.write_file("fixed", "");
    run_jobs(&sandbox, "bash", 200, "--retries 1 --resume journal", code).assert_exit_code(0);
    let expected_calls = format_numbers((1..=200).chain([100, 100]));
    assert_eq!(
        sort_lines(&sandbox.read_file("calls")),
        sort_lines(&expected_calls)
    );
}

#[test]
fn output_larger_than_pipe_is_complete() {
    let code = "[ $1 != 100 ] || seq 50000; echo $1";
    let output = run_jobs(&Sandbox::new(), "bash", 200, "-j1", code);
    assert_eq!(
        output.assert_success(),
        format_numbers((1..100).chain(1..=50000).chain(100..=200))
    );
}

#[test]
fn sigint_terminates_job_and_starts_no_further_job() {
    let sandbox = Sandbox::new();
    sandbox.write_file("inputs", format_numbers(1..=300));
    // One process reports the start and then blocks. A shell could lose a SIGINT between the two.
    sandbox.write_file("line", "\n");
    let _fifo = sandbox.create_fifo("fifo");
    let code = "echo $1; [ $1 != 100 ] || cat line fifo >started";
    let parun = sandbox.spawn_sh(&format!("parun -j1 --no-subshell -s '{code}' <inputs"));
    sandbox.wait_for_line("started");
    parun.send_signal(Signal::INT);
    let output = parun.wait_for_exit().assert_killed_by(Signal::INT);
    assert_eq!(output.stdout, format_numbers(1..=100));
}

#[test]
fn unsupported_command_is_usage_error() {
    for (arguments, expected) in [
        ("cat ::: a", "requires shell code or a shell function"),
        ("--shell fish -s 'echo $argv' a", "the shell is fish"),
        ("--worker -s cat a", "cannot be used with --worker"),
    ] {
        let output = Sandbox::new().run_sh(&format!("parun --no-subshell {arguments}"));
        output.assert_exit_code(2).assert_stderr_contains(expected);
    }
    let command_line = "printf 'x=1\\necho $x\\n' | parun -j1 --no-subshell --commands";
    Sandbox::new().assert_sh_stdout(command_line, "1\n");
}
