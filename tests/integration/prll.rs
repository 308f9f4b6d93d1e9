//! `--init --prll`: the shell functions that emulate prll.

use std::process::Command;

use crate::common::shells::test_in_shells;
use crate::common::{CommandOutput, CommandRunner, Pty, Sandbox};

test_in_shells! {
    [bash, zsh]:
    inputs_are_read_from_arguments_lines_or_nul_records,
    code_string_runs_as_function_body,
    buffer_options_control_output_interleaving,
    splitarg_splits_without_evaluating_input,
    seq_prints_inclusive_range,
    lock_provides_mutual_exclusion,
    interrupt_skips_remaining_inputs,
    invalid_lock_number_fails_job,
    missing_arguments_print_usage,
}

fn build_command_with_prll(sandbox: &Sandbox, shell: &str, code: &str) -> Command {
    let code = format!(r#"set -u; eval "$(parun --init {shell} --prll)"; {code}"#);
    sandbox.build_shell_command(shell, &code)
}

fn run_with_prll(shell: &str, code: &str) -> CommandOutput {
    build_command_with_prll(&Sandbox::new(), shell, code).run_to_completion()
}

#[track_caller]
fn assert_stdout(shell: &str, code: &str, expected_stdout: &str) {
    let output = run_with_prll(shell, code).assert_exit_code(0);
    assert_eq!(output.stdout, expected_stdout);
}

fn inputs_are_read_from_arguments_lines_or_nul_records(shell: &str) {
    let code = r#"PRLL_NRJOBS=1; x=-; f() { echo "$prll_jobnr$x$1"; }
        prll f a ::: '{}'; prll f
        printf 'b c\nd\n' | prll -q f -p
        printf 'e\nf\0' | prll -Q -0 f"#;
    assert_stdout(shell, code, "0-a\n1-:::\n2-{}\n0-b c\n1-d\n0-e\nf\n");
}

fn code_string_runs_as_function_body(shell: &str) {
    let code =
        "echo a | prll -s 'local x=$1; echo \"$x {}\"; return; echo unreachable # comment' -p";
    assert_stdout(shell, code, "a {}\n");
}

fn buffer_options_control_output_interleaving(shell: &str) {
    // Job b prints between the two lines of job a.
    let function = "mkfifo release; f() { if [ $1 = a ]; then echo a1; read line <release; echo a2
        else until grep -q a1 out; do sleep 0.01; done; echo b; eval $wait_for_b; echo >release; fi; }";
    let wait_for_b = "wait_for_b='until grep -q b out; do sleep 0.01; done'";
    for (prll_command, expected_stdout) in [
        ("wait_for_b=:; PRLL_BUFFER=no prll -B", "a1\na2\nb\n"),
        (&format!("{wait_for_b}; prll -b"), "a1\nb\na2\n"),
        (&format!("{wait_for_b}; PRLL_BUFFER=0; prll"), "a1\nb\na2\n"),
    ] {
        let code = format!("{function}; {prll_command} -c 2 f a b >out; cat out");
        assert_stdout(shell, &code, expected_stdout);
    }
}

fn splitarg_splits_without_evaluating_input(shell: &str) {
    let code = r#"f() { prll_splitarg; printf '[%s]' $prll_arg_num "$prll_arg_1" "$prll_arg_2" "$prll_arg_3"; }
        prll -c 1 f " a\\ b 'c \" d'  ''" '"x\"\y" $(ls) *'"#;
    assert_stdout(shell, code, r#"[3][a b][c " d][][3][x"\y][$(ls)][*]"#);
}

fn seq_prints_inclusive_range(shell: &str) {
    assert_stdout(
        shell,
        "prll -s 'prll_seq 2; prll_seq 4 5' x",
        "1\n2\n4\n5\n",
    );
}

fn lock_provides_mutual_exclusion(shell: &str) {
    let code = "echo 0 >count
        prll -c 4 -s 'prll_lock; count=$(cat count); echo $((count + 1)) >count; prll_unlock 0' $(prll_seq 30)
        cat count";
    assert_stdout(shell, code, "30\n");
}

fn interrupt_skips_remaining_inputs(shell: &str) {
    assert_stdout(
        shell,
        "prll -c 1 -s 'echo $1; prll_interrupt' a b; true",
        "a\n",
    );
}

fn invalid_lock_number_fails_job(shell: &str) {
    run_with_prll(shell, "prll -s 'prll_lock 5' a")
        .assert_exit_code(1)
        .assert_stderr_contains("there is no lock 5");
}

fn missing_arguments_print_usage(shell: &str) {
    run_with_prll(shell, "prll")
        .assert_exit_code(2)
        .assert_stderr_contains("usage: prll");
}

#[test]
fn prll_option_is_rejected_for_fish() {
    Sandbox::new()
        .build_parun_command(["--init", "fish", "--prll"])
        .run_to_completion()
        .assert_exit_code(2)
        .assert_stderr_contains("omit --prll");
}

#[test]
fn ctrl_c_drains_running_jobs() {
    let sandbox = Sandbox::new();
    let code =
        "mkfifo release; prll -c 1 -s 'echo >started; read line <release; echo $1 >>finished' a b";
    let mut pty = Pty::spawn_command(&mut build_command_with_prll(&sandbox, "bash", code));
    sandbox.wait_for_line("started");
    pty.send_keys("\x03");
    pty.wait_for_text("Ctrl-C");
    sandbox.write_file("release", "\n");
    pty.wait_for_exit();
    assert_eq!(sandbox.read_file("finished"), "a\n");
}
