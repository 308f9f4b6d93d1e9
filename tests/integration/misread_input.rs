//! Inputs reach the job unchanged, and come from the intended source.

use crate::common::{CommandRunner, Sandbox};

#[test]
fn file_name_with_leading_dash_is_prefixed_only_at_word_start() {
    let sandbox = Sandbox::new();
    sandbox.write_file("-5", "");
    for (command_line, expected) in [
        ("parun echo n={} {} x{.} ::: -5", "n=-5 ./-5 x-5\n"),
        ("parun -n2 echo n={} ::: -5 -6", "n=-5 n=-6\n"),
        ("parun 'echo n={} {};' ::: -5", "n=-5 ./-5\n"),
        ("parun N={} printenv N ::: -5", "-5\n"),
        ("parun --stdin {} cat ::: -5", "-5"),
        ("parun echo n={} ::: ./-5", "n=./-5\n"),
    ] {
        sandbox.assert_sh_stdout(command_line, expected);
    }
}

#[test]
fn short_last_batch_expands_missing_input_as_empty() {
    Sandbox::new().assert_sh_stdout("parun -k -n2 echo {1}+{2} ::: a b c", "a+b\nc+\n");
}

#[test]
fn csv_without_header_option_reads_first_row() {
    Sandbox::new().assert_sh_stdout(
        r"printf 'a.png,1\nb.png,2\n' | parun -k --csv --no-header echo {1} {2}",
        "a.png 1\nb.png 2\n",
    );
}

#[test]
fn repeated_halt_option_applies_every_condition() {
    let run_parun = |inputs: &str| {
        let options = "-j1 --halt now,fail=1 --halt now,success=1";
        Sandbox::new().run_sh(&format!("parun {options} -s 'echo $1; exit $1' {inputs}"))
    };
    run_parun("1 0")
        .assert_exit_code(1)
        .assert_stdout_equals("1\n");
    run_parun("0 1")
        .assert_exit_code(0)
        .assert_stdout_equals("0\n");
}

#[test]
fn halt_on_done_counts_successes_and_failures() {
    for (inputs, exit_code) in [("0 0 1", 0), ("1 0 0", 1)] {
        Sandbox::new()
            .run_sh(&format!(
                "parun -j1 --halt soon,done=2 -s 'exit $1' {inputs}"
            ))
            .assert_exit_code(exit_code)
            .assert_stderr_contains("halted on job count: 1 input never ran");
    }
}

#[test]
fn empty_glob_in_loop_does_not_consume_loop_input() {
    let sandbox = Sandbox::new();
    sandbox.write_file("dirs", "d\nkeep\n");
    sandbox.write_file("keep", "");
    let code = r#"shopt -s nullglob; while read d; do parun rm "$d"/*.tmp; done < dirs"#;
    (sandbox
        .build_shell_command("bash", code)
        .run_to_completion())
    .assert_exit_code(2)
    .assert_stderr_contains("--args rm")
    .assert_stderr_contains("-a - rm");
    assert!(sandbox.has_file("keep"));
}

#[test]
fn redirected_list_with_argument_inputs_is_rejected() {
    Sandbox::new()
        .build_shell_command("bash", "seq 2 > list; parun bash job.sh < list; exit")
        .run_to_completion()
        .assert_exit_code(2)
        .assert_stderr_contains("stdin is a file");
}

#[test]
fn file_on_stdin_is_accepted_if_explicit_or_inherited() {
    let sandbox = Sandbox::new();
    sandbox.write_file("list", "1\n2\n");
    for (code, expected) in [
        ("parun -k echo < list", "1\n2\n"),
        ("{ read header; parun -a - echo; } < list", "2\n"),
        ("while read n; do parun echo $n; done < list", "1\n2\n"),
        ("{ parun echo x; cat; } < list", "x\n1\n2\n"),
    ] {
        sandbox.assert_sh_stdout(code, expected);
    }
}

#[test]
fn xargs_eof_marker_leaves_rest_of_file_unread() {
    Sandbox::new().assert_sh_stdout(
        r"printf '1\nEND\n3\n' > in; (parun --xargs -E END echo; cat) < in",
        "1\n3\n",
    );
}

#[test]
fn xargs_exit_code_255_reports_remaining_inputs() {
    Sandbox::new()
        .run_sh("echo a b | parun --xargs -n1 sh -c 'exit 255'")
        .assert_exit_code(124)
        .assert_stderr_contains("the remaining inputs never ran");
}

#[test]
fn xargs_trace_quotes_control_bytes() {
    Sandbox::new()
        .run_sh(r"printf 'a\nb\033c' | parun --xargs -0 -t true")
        .assert_stderr_equals("true 'a'$'\\n''b'$'\\x1b''c'\n");
}
