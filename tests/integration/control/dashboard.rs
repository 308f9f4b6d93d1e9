//! The dashboard, on a pseudoterminal.

use rustix::process::Signal;

use super::support::*;
use crate::common::Pty;
use crate::common::Sandbox;

fn open_dashboard(sandbox: &Sandbox) -> Pty {
    Pty::spawn_command(&mut sandbox.build_parun_command(["--ctl", "run"]))
}

#[test]
fn dashboard_shows_jobs_and_output_of_selected_job() {
    let sandbox = create_job_sandbox();
    let _run = spawn_named_run(&sandbox, "-j2 ./job a b c");
    wait_for_count(&sandbox, "running", 2);
    let mut dashboard = open_dashboard(&sandbox);
    let screen = dashboard.wait_for_text("started a");
    for expected in ["0/3 finished, 2 running", "MEMORY", "queued"] {
        assert!(screen.contains(expected), "{screen}");
    }
    dashboard.send_keys("j");
    dashboard.wait_for_text("started b");
    dashboard.send_keys("q");
    assert!(dashboard.wait_for_exit().success());
}

#[test]
fn dashboard_keys_send_commands() {
    let sandbox = create_job_sandbox();
    let run = spawn_named_run(&sandbox, "-j1 --serve ./job ::: a");
    wait_for_starts(&sandbox, "a\n");
    let dashboard = open_dashboard(&sandbox);
    dashboard.wait_for_text("started a");
    for (keys, expected) in [
        ("p", "paused"),
        ("cy", "1 cancelled"),
        ("+", "2 slots"),
        ("ab\r", "queued"),
        ("p", "started b"),
        ("kr", "attempt 2"),
    ] {
        dashboard.send_keys(keys);
        dashboard.wait_for_text(expected);
    }
    release_jobs(&sandbox, &["a", "b"]);
    dashboard.send_keys("xy");
    run.wait_for_exit().assert_exit_code(0);
    dashboard.wait_for_text("the run has exited");
}

#[test]
fn dashboard_output_scrolls_and_contains_no_escape_sequence_of_job() {
    let sandbox = create_job_sandbox();
    let code = r#"seq -f line-%g 100; printf "\033]0;title\007\033[5;5Hlast\n"; ./job $1"#;
    let _run = spawn_named_run(&sandbox, &format!("-s '{code}' a"));
    let dashboard = open_dashboard(&sandbox);
    assert!(dashboard.wait_for_text("started a").contains("JOB STATE"));
    assert!(!dashboard.get_raw_output().contains("\x1b]0;"));
    dashboard.send_keys(&"u".repeat(30));
    dashboard.wait_for_text("line-20");
}

#[test]
fn dashboard_of_suspended_run_ignores_commands_and_quits() {
    let sandbox = create_job_sandbox();
    let run = spawn_named_run(&sandbox, "./job a");
    let mut dashboard = open_dashboard(&sandbox);
    dashboard.wait_for_text("started a");
    run.send_signal(Signal::STOP);
    dashboard.wait_for_text("is suspended");
    dashboard.send_keys("pq");
    assert!(dashboard.wait_for_exit().success());
    run.send_signal(Signal::CONT);
    assert_eq!(fetch_status(&sandbox)["paused"], false);
}
