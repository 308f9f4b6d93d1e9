//! `-p`: the confirmation prompt before each job.

use std::os::unix::process::ExitStatusExt;

use super::fixtures::{PROMPT_FOR_NAME, spawn_on_pty};
use crate::common::{Pty, Sandbox, format_file_wait_loop};

#[test]
fn only_confirmed_commands_run() {
    let sandbox = Sandbox::new();
    let pty = spawn_on_pty(&sandbox, "printf 'a\\nb c\\nd\\n' | parun -p touch");
    for (prompt, reply) in [
        ("touch a ?...", "y\n"),
        ("touch 'b c' ?...", "\n"),
        ("touch d ?...", "Yes\n"),
    ] {
        pty.wait_for_text(prompt);
        pty.send_keys(reply);
    }
    pty.wait_for_text("exit=0");
    assert_eq!(sandbox.run_sh("ls").assert_success(), "a\nd\n");
}

#[test]
fn ctrl_c_at_confirmation_runs_no_job() {
    let sandbox = Sandbox::new();
    let mut pty = Pty::spawn_command(&mut sandbox.build_parun_command(["-p", "touch", "a"]));
    pty.wait_for_text("?...");
    pty.send_keys("\x03");
    assert_eq!(pty.wait_for_exit().signal(), Some(libc::SIGINT));
    assert!(!sandbox.get_path("a").exists());
}

#[test]
fn confirmation_is_redrawn_below_job_output() {
    let release_wait_loop = format_file_wait_loop("release");
    let sandbox = Sandbox::with_script("job.sh", &format!("{release_wait_loop}; echo out"));
    let pty = spawn_on_pty(&sandbox, "parun -j2 -p job.sh a b");
    pty.send_keys("y\n");
    pty.wait_for_text("job.sh b ?...");
    sandbox.write_file("release", "");
    pty.wait_for_text("\na │ out\njob.sh b ?...");
}

#[test]
fn confirmation_and_job_prompt_acquire_terminal_sequentially() {
    let release_wait_loop = format_file_wait_loop("release");
    let sandbox =
        Sandbox::with_script("job.sh", &format!("{release_wait_loop}; {PROMPT_FOR_NAME}"));
    let pty = spawn_on_pty(&sandbox, "parun -j2 -p job.sh a b c");
    pty.send_keys("y\n");
    pty.wait_for_text("job.sh b ?...");
    sandbox.write_file("release", "");
    for (expected_text, reply) in [
        ("a is waiting for the terminal", "n\n"),
        ("a has the terminal", "Ann\n"),
        ("job.sh c ?...", "n\n"),
    ] {
        pty.wait_for_text(expected_text);
        pty.send_keys(reply);
    }
    assert!(pty.wait_for_text("exit=0").contains("a is Ann"));
}
