//! `--serve` together with `--target`, `--each-host` and the thread limit.

use super::support::{run_control, spawn_named_run};
use crate::common::Sandbox;

#[test]
fn repeated_call_with_target_runs_only_if_stale() {
    let sandbox = Sandbox::with_script("job", "cat $1 | tee $2 $2.index");
    sandbox.write_file("a", "first\n");
    let _run = spawn_named_run(&sandbox, "--serve --target out/{} ./job {} {target}");
    let call_job = || run_control(&sandbox, "call a").assert_success();
    assert_eq!([call_job(), call_job()], ["first\n", ""]);
    sandbox.assert_sh_stdout("touch -d 2020-01-01 out/a; echo second >a", "");
    assert_eq!(call_job(), "second\n");
    assert_eq!(sandbox.read_file("out/a.index"), "second\n");
}

#[test]
fn repeated_call_with_partial_target_runs_again() {
    let sandbox = Sandbox::with_script("job", "echo partial >$1.out; exit 3");
    let _run = spawn_named_run(&sandbox, "--serve --target {}.out ./job {} {target}");
    run_control(&sandbox, "call a").assert_exit_code(3);
    run_control(&sandbox, "call a").assert_exit_code(3);
}

#[test]
fn call_with_target_of_another_input_fails() {
    let sandbox = Sandbox::new();
    let _run = spawn_named_run(&sandbox, "--serve --target {.}.out -s 'touch {target}'");
    run_control(&sandbox, "call a.1").assert_success();
    for _ in 0..2 {
        run_control(&sandbox, "call a.2")
            .assert_exit_code(1)
            .assert_stderr_contains("a.out is already the file of job 1");
    }
}

#[test]
fn first_worker_of_service_has_thread_limit() {
    let sandbox = Sandbox::with_script("job", "while read line; do echo $OMP_NUM_THREADS; done");
    let _run = spawn_named_run(&sandbox, "-j2 --serve --worker ./job");
    let expected_stdout = format!("{}\n", (num_cpus::get() / 2).max(1));
    assert_eq!(
        run_control(&sandbox, "call a").assert_success(),
        expected_stdout
    );
}

#[test]
fn serve_with_each_host_is_usage_error() {
    Sandbox::new()
        .run_sh("parun --serve --ssh-command false --ssh a --each-host true")
        .assert_exit_code(2)
        .assert_stderr_contains("--serve cannot be used with --each-host");
}
