//! Connecting to hosts: login behavior, and hosts that are unreachable or unusable.

use super::mock_ssh::{PARUN_SSH, create_remote_sandbox, create_remote_sandbox_with_login};
use crate::common::{PARUN, Pty, format_file_wait_loop, wait_until_exited};

#[test]
fn unreachable_host_is_reported_and_other_hosts_continue() {
    let sandbox = create_remote_sandbox();
    let code = format!("{}; echo $1", format_file_wait_loop("release"));
    let parun = sandbox.spawn_sh(&format!("{PARUN_SSH} down,a -s '{code}' x"));
    parun.wait_for_stderr("cannot connect to down: no route");
    sandbox.write_file("release", "");
    assert_eq!(parun.wait_for_exit().assert_exit_code(0).stdout, "x\n");
}

#[test]
fn host_without_shell_is_reported_and_other_hosts_continue() {
    let sandbox = create_remote_sandbox_with_login(r#"[ "$1" = a ] || PATH="$HOME/bin:$PATH""#);
    sandbox
        .run_sh("mkdir bin; ln -s /bin/sh bin/rare-sh")
        .assert_success();
    let code = format!("{}; echo $HOST", format_file_wait_loop("release"));
    let parun = sandbox.spawn_sh(&format!(
        "{PARUN_SSH} 1/a,1/b --shell rare-sh -s '{code}' 1 2"
    ));
    parun.wait_for_stderr("cannot use a: cannot find the shell rare-sh");
    sandbox.write_file("release", "");
    assert_eq!(parun.wait_for_exit().assert_exit_code(0).stdout, "b\nb\n");
}

#[test]
fn run_without_usable_host_fails_with_cause() {
    let sandbox = create_remote_sandbox();
    for (arguments, exit_code, expected_error) in [
        ("down echo", 2, "cannot connect to down: no route"),
        (
            "a --workdir /no/such echo",
            2,
            "cannot use a: cannot enter /no/such",
        ),
        ("a no-such-program", 127, "cannot use a: no-such-program"),
    ] {
        sandbox
            .run_sh(&format!("{PARUN_SSH} {arguments} x"))
            .assert_exit_code(exit_code)
            .assert_stderr_contains(expected_error);
    }
}

#[test]
fn invalid_host_options_suggest_fix() {
    let sandbox = create_remote_sandbox();
    for (parun_command, expected_hint) in [
        (format!("{PARUN_SSH} a,b,4/a"), "as in 2/a"),
        (
            format!("{PARUN_SSH} down"),
            "to diagnose, run: ./client down true",
        ),
        (
            format!("{PARUN_SSH} a --workdir '~/x'"),
            "starts at its home",
        ),
        ("parun --slurm=short".into(), "--slurm='-N4 -p short'"),
        (
            format!("unset SLURM_JOB_ID; PATH=/no/such {PARUN} --slurm"),
            "cannot find salloc",
        ),
    ] {
        sandbox
            .run_sh(&format!(
                "export SLURM_CONF=$PWD/missing.conf; {parun_command} echo x"
            ))
            .assert_exit_code(2)
            .assert_stderr_contains(expected_hint);
    }
}

#[test]
fn login_banner_is_discarded() {
    let sandbox = create_remote_sandbox_with_login(
        r"printf 'Welcome\n\377 without newline'; echo banner >&2",
    );
    let output = sandbox.run_sh(&format!("{PARUN_SSH} a echo x"));
    assert_eq!(output.assert_success(), "x\n");
}

#[test]
#[ignore = "requires fish"]
fn agent_starts_under_fish_login_shell() {
    let sandbox = create_remote_sandbox_with_login(r#"exec fish -c "$2""#);
    let output = sandbox.run_sh(&format!("{PARUN_SSH} a echo x"));
    assert_eq!(output.assert_success(), "x\n");
}

#[test]
fn ssh_client_reads_from_controlling_terminal() {
    let sandbox = create_remote_sandbox_with_login("read -r reply < /dev/tty; export reply");
    let command_line = format!("exec {PARUN_SSH} a -s 'echo received-$reply $1' x");
    let mut pty = Pty::spawn_command(&mut sandbox.build_shell_command("sh", &command_line));
    pty.send_keys("password\n");
    pty.wait_for_text("received-password x");
    assert!(pty.wait_for_exit().success());
}

#[test]
fn stalled_login_does_not_delay_exit() {
    let sandbox = create_remote_sandbox_with_login(
        r#"[ "$1" = a ] || { echo $$ > "$HOME/pid"; echo > "$HOME/stalled"; exec sleep 100; }"#,
    );
    let code = "wait_for_file stalled && echo $1";
    let output = sandbox.run_sh(&format!("{PARUN_SSH} slow,a -q -s '{code}' x"));
    assert_eq!(output.assert_success(), "x\n");
    wait_until_exited(sandbox.wait_for_pid("pid"));
}

#[test]
fn protocol_log_has_message_kinds_and_no_contents() {
    let sandbox = create_remote_sandbox();
    let output = sandbox
        .run_sh(&format!(
            "SECRET=hunter2 PARUN_LOG=trace {PARUN_SSH} a --env SECRET -s 'echo $SECRET' x"
        ))
        .assert_exit_code(0)
        .assert_stderr_contains("a: handshake complete")
        .assert_stderr_contains("sent to a: RunJob id=0 bytes=")
        .assert_stderr_contains("received from a: Output id=0 bytes=");
    assert_eq!(output.stdout, "hunter2\n");
    assert!(!output.stderr.contains("hunter2"), "{}", output.stderr);
}

#[test]
fn unreachable_only_remote_host_leaves_jobs_to_local_node() {
    let sandbox = create_remote_sandbox();
    let code = format!("{}; echo $1", format_file_wait_loop("release"));
    let parun = sandbox.spawn_sh(&format!("{PARUN_SSH} down,1/: -s '{code}' x y"));
    parun.wait_for_stderr("cannot connect to down: no route");
    sandbox.write_file("release", "");
    assert_eq!(parun.wait_for_exit().assert_exit_code(0).stdout, "x\ny\n");
}
