//! `--repeat`.

use crate::common::Sandbox;

#[test]
fn repeat_without_inputs_appends_nothing_and_leaves_stdin_unread() {
    Sandbox::new().assert_sh_stdout(
        "echo unread | { parun -k --repeat 3 echo run {#}; cat; }",
        "run 1\nrun 2\nrun 3\nunread\n",
    );
}

#[test]
fn repeat_with_inputs_runs_each_consecutively() {
    let sandbox = Sandbox::new();
    sandbox.assert_sh_stdout("parun -k --repeat 2 echo ::: a b", "a\na\nb\nb\n");
    sandbox.assert_sh_stdout(
        "seq 3 | parun -k --repeat 2 -n 2 -a - echo",
        "1 2\n1 2\n3\n3\n",
    );
}

#[test]
fn repeat_with_fail_fast_stops_at_first_failure() {
    Sandbox::new()
        .run_sh("parun -j1 --repeat 1000000000 --fail-fast -s 'echo $#; [ $PARUN_JOB != 3 ]'")
        .assert_exit_code(1)
        .assert_stdout_equals("0\n0\n0\n")
        .assert_stderr_contains("job 3 failed");
}

#[test]
fn repeat_with_resume_runs_only_missing_repetitions() {
    let sandbox = Sandbox::new();
    for repeat_count in [2, 2, 5] {
        let code = format!("parun -q --resume journal --repeat {repeat_count} -s 'echo >>runs'");
        sandbox.assert_sh_stdout(&code, "");
        assert_eq!(sandbox.read_file("runs").len(), repeat_count);
    }
}
