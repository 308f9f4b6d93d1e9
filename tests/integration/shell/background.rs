//! The background process of a finished job survives whatever happens to the slot's later jobs.

use crate::common::shells::{build_parun_with_shell, test_in_shells};
use crate::common::{CommandRunner, Sandbox, Signal};

test_in_shells! {
    [sh, bash, zsh]:
    background_process_survives_timeout_of_later_job,
    background_process_survives_group_signal_from_later_job,
    background_process_survives_sigkill_of_parun,
}

/// Returns code in which job `first` starts a process that replies to the file `request`, and job
/// `second` runs `second_code`.
fn build_code(second_code: &str) -> String {
    format!(
        "case $1 in
        first) sh -c 'nohup sh -c \"wait_for_file request && echo alive >reply\" >/dev/null 2>&1 &' ;;
        second) {second_code} ;;
        esac"
    )
}

#[track_caller]
fn assert_background_process_is_alive(sandbox: &Sandbox) {
    sandbox.write_file("request", "");
    assert_eq!(sandbox.wait_for_line("reply").trim(), "alive");
}

fn background_process_survives_timeout_of_later_job(shell: &str) {
    let (sandbox, code) = (Sandbox::new(), build_code("sleep 600"));
    let args = ["-j1", "--timeout", "1", "-s", &code, "first", "second"];
    let output = build_parun_with_shell(&sandbox, shell, args).run_to_completion();
    output.assert_exit_code(1).assert_stderr_contains("second");
    assert_background_process_is_alive(&sandbox);
}

fn background_process_survives_group_signal_from_later_job(shell: &str) {
    let (sandbox, code) = (Sandbox::new(), build_code("kill 0"));
    let args = ["-j1", "-s", &code, "other", "first", "other", "second"];
    let output = build_parun_with_shell(&sandbox, shell, args).run_to_completion();
    output.assert_exit_code(1).assert_stderr_contains("second");
    assert_background_process_is_alive(&sandbox);
}

fn background_process_survives_sigkill_of_parun(shell: &str) {
    let (sandbox, code) = (Sandbox::new(), build_code("echo >started; sleep 600"));
    let args = ["-j1", "-s", &code, "first", "second"];
    let parun = build_parun_with_shell(&sandbox, shell, args).spawn_captured();
    sandbox.wait_for_line("started");
    parun.send_signal(Signal::KILL);
    parun.wait_for_exit().assert_killed_by(Signal::KILL);
    assert_background_process_is_alive(&sandbox);
}
