//! `-n` and `-X`: several inputs as the arguments of one job.

use crate::common::{CommandRunner, Sandbox};

#[test]
fn max_args_limits_inputs_per_job() {
    let sandbox = Sandbox::new();
    for job in ["echo", r#"-s 'echo "$@"'"#, "'echo {} | cat'"] {
        sandbox.assert_sh_stdout(&format!("seq 5 | parun -k -n2 {job}"), "1 2\n3 4\n5\n");
    }
}

#[test]
fn max_args_with_empty_list_runs_no_job() {
    Sandbox::new().assert_sh_stdout("parun -n2 echo :::", "");
}

#[test]
fn argument_with_placeholder_repeats_per_input() {
    Sandbox::new().assert_sh_stdout(
        "parun -n3 printf '[%s]' -i{.} end ::: a.c 'b b.c'",
        "[-ia][-ib b][end]",
    );
}

#[test]
fn fill_distributes_inputs_across_all_slots() {
    let sandbox = Sandbox::new();
    for job in ["echo", r#"-s 'echo "$@"'"#] {
        sandbox.assert_sh_stdout(
            &format!("seq 7 | parun -k -X -j3 {job}"),
            "1 2 3\n4 5\n6 7\n",
        );
        sandbox.assert_sh_stdout(&format!("parun -k -X -j3 {job} a b"), "a\nb\n");
    }
}

#[test]
fn batch_with_large_environment_and_wrapper_fits_arg_max() {
    let sandbox = Sandbox::with_script(
        "wrapper",
        r#"exec env PADDING="$(printf %4096s)" printf '%s\n' "$@""#,
    );
    for (arguments, input_count) in [
        (&["-X", "./wrapper"][..], 200_000),
        (&["-n", "999999", "./wrapper"], 30_000),
        (&["-X", "-j1", "-s", r#"./wrapper "$@""#], 30_000),
    ] {
        let inputs: String = (0..input_count)
            .map(|index| format!("{index:070}\n"))
            .collect();
        let stdout = sandbox
            .build_parun_command(["-k"])
            .args(arguments)
            .envs((0..5).map(|index| (format!("LARGE{index}"), "x".repeat(100_000))))
            .run_with_stdin(&inputs)
            .assert_success();
        assert!(stdout == inputs, "{arguments:?}");
    }
}

#[test]
fn input_above_argument_limit_does_not_fail_other_inputs() {
    Sandbox::new()
        .build_parun_command(["-k", "-n9", "echo"])
        .run_with_stdin(format!("a\n{}\nb\n", "x".repeat(200_000)))
        .assert_exit_code(1)
        .assert_stderr_contains("too long for a command line")
        .assert_stdout_equals("a\nb\n");
}

#[test]
fn retried_batch_keeps_all_inputs_and_adds_input_once() {
    let code =
        r#"echo "$@"; [ $1 != a ] || { parun_add z; [ -e attempted ] || ! touch attempted; }"#;
    Sandbox::new()
        .build_parun_command(["-k", "-n2", "--retries", "1", "-s", code, "a", "b", "c"])
        .run_to_completion()
        .assert_exit_code(0)
        .assert_stdout_equals("a b\nc\nz\n");
}
