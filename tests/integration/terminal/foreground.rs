//! Jobs that read from the terminal, and therefore become its foreground process group.

use std::os::unix::process::ExitStatusExt;

use super::fixtures::{PROMPT_FOR_NAME, spawn_on_pty};
use crate::common::{
    Pty, Sandbox, format_file_wait_loop, wait_for_value, wait_until_exited, wait_until_stopped,
};

/// The job is in the foreground, with echo disabled, once it has written `pid.INPUT`.
fn create_sandbox_with_password_prompt() -> Sandbox {
    Sandbox::with_script(
        "job.sh",
        &format!("stty -echo </dev/tty; echo $$ >pid.$1; {PROMPT_FOR_NAME}"),
    )
}

#[test]
fn prompting_jobs_acquire_terminal_sequentially() {
    let release_wait_loop = format_file_wait_loop("release");
    for command in ["job.sh", "'./job.sh {}; true'"] {
        let sandbox = Sandbox::with_script(
            "job.sh",
            &format!("[ $1 = a ] || {release_wait_loop}; {PROMPT_FOR_NAME}"),
        );
        let pty = spawn_on_pty(&sandbox, &format!("parun -j2 {command} a b"));
        pty.wait_for_text("a has the terminal");
        sandbox.write_file("release", "");
        pty.wait_for_text("b is waiting for the terminal");
        pty.send_keys("Ann\n");
        pty.wait_for_text("b has the terminal");
        pty.send_keys("Bob\n");
        let screen = pty.wait_for_text("exit=0");
        assert!(screen.contains("a is Ann"), "{screen}");
        assert!(screen.contains("b is Bob"), "{screen}");
    }
}

#[test]
fn job_of_nested_run_acquires_terminal() {
    let sandbox = Sandbox::with_script("job.sh", PROMPT_FOR_NAME);
    let pty = spawn_on_pty(&sandbox, "parun parun job.sh ::: a");
    pty.wait_for_text("has the terminal");
    pty.send_keys("Ann\n");
    assert!(pty.wait_for_text("exit=0").contains("a is Ann"));
}

#[test]
fn echo_mode_is_restored_after_job_is_killed() {
    let release_wait_loop = format_file_wait_loop("release");
    let sandbox = Sandbox::with_script(
        "job.sh",
        &format!("stty -echo </dev/tty; echo >echo_disabled; {release_wait_loop}; kill -KILL $$"),
    );
    let pty = spawn_on_pty(&sandbox, "parun job.sh a");
    sandbox.wait_for_line("echo_disabled");
    assert!(!pty.is_echo_enabled());
    sandbox.write_file("release", "");
    pty.wait_for_text("exit=1");
    assert!(pty.is_echo_enabled());
}

#[test]
fn ctrl_c_at_job_prompt_terminates_run() {
    let sandbox = create_sandbox_with_password_prompt();
    let mut pty = Pty::spawn_command(&mut sandbox.build_parun_command(["-j1", "job.sh", "a", "b"]));
    let job_pid = sandbox.wait_for_pid("pid.a");
    pty.send_keys("\x03");
    assert_eq!(pty.wait_for_exit().signal(), Some(libc::SIGINT));
    pty.wait_for_text("1 job interrupted (a), 1 input never ran");
    wait_until_exited(job_pid);
    assert!(pty.is_echo_enabled());
}

#[test]
fn ctrl_z_at_job_prompt_suspends_run() {
    for resume_command in ["fg", "bg; wait %1; fg"] {
        let sandbox = create_sandbox_with_password_prompt();
        let pty = Pty::spawn_interactive_shell(&sandbox);
        pty.send_keys("parun job.sh a | cat\n");
        let job_pid = sandbox.wait_for_pid("pid.a");
        pty.send_keys("\x1a");
        pty.wait_for_text("Stopped");
        wait_until_stopped(job_pid);
        assert!(pty.is_echo_enabled());
        pty.send_keys(&format!("{resume_command}; echo exit=$?\n"));
        wait_for_value("the job to become the foreground process group", || {
            (pty.get_foreground_group() == job_pid).then_some(())
        });
        pty.send_keys("Ann\n");
        assert!(pty.wait_for_text("exit=0").contains("a is Ann"));
    }
}

#[test]
fn job_prompt_in_background_suspends_run_until_fg() {
    let sandbox = Sandbox::with_script("job.sh", PROMPT_FOR_NAME);
    let pty = Pty::spawn_interactive_shell(&sandbox);
    pty.send_keys("parun job.sh a & echo $! >pid\n");
    wait_until_stopped(sandbox.wait_for_pid("pid"));
    pty.send_keys("fg; echo exit=$?\n");
    pty.wait_for_text("a has the terminal");
    pty.send_keys("Ann\n");
    assert!(pty.wait_for_text("exit=0").contains("a is Ann"));
}

#[test]
fn job_prompt_in_orphaned_process_group_fails_job() {
    let release_wait_loop = format_file_wait_loop("release");
    let sandbox =
        Sandbox::with_script("job.sh", &format!("{release_wait_loop}; {PROMPT_FOR_NAME}"));
    let pty = Pty::spawn_interactive_shell(&sandbox);
    pty.send_keys("(parun job.sh a &); touch release\n");
    pty.wait_for_text("a requires the terminal");
    pty.wait_for_text("a failed");
}

#[test]
fn pager_in_pipeline_is_stopped_during_job_prompt() {
    let wait_for_pager = format_file_wait_loop("pager_finished");
    let sandbox = Sandbox::with_script(
        "job.sh",
        &format!(
            "case $1 in a) stty -echo </dev/tty; echo >prompting; {PROMPT_FOR_NAME};; b) {wait_for_pager};; esac"
        ),
    );
    let wait_for_prompt = format_file_wait_loop("prompting");
    let pager_code = format!(
        "{wait_for_prompt}; echo $$ >pager.pid; read key </dev/tty; touch pager_finished; cat; echo key $key"
    );
    sandbox.write_script("pager.sh", &pager_code);
    // Uses bash, because dash does not detect that a stopped process has continued.
    let pty = Pty::spawn_command(sandbox.build_command("bash").args(["--norc", "-i"]));
    pty.send_keys("parun job.sh a b | ./pager.sh; echo exit=$?\n");
    wait_until_stopped(sandbox.wait_for_pid("pager.pid"));
    pty.send_keys("Ann\nq\n");
    let screen = pty.wait_for_text("exit=0");
    assert!(screen.contains("a is Ann"), "{screen}");
    assert!(screen.contains("key q"), "{screen}");
}

#[test]
fn background_semaphore_job_that_prompts_fails_without_acquiring_terminal() {
    let sandbox = Sandbox::with_script("job.sh", PROMPT_FOR_NAME);
    let pty = spawn_on_pty(
        &sandbox,
        "parun --semaphore s ./job.sh; parun --semaphore s --wait",
    );
    let screen = pty.wait_for_text("exit=1");
    assert!(screen.contains("requires the terminal"), "{screen}");
    assert!(!screen.contains("has the terminal"), "{screen}");
}
