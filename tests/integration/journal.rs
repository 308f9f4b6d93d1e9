//! The journal file of `--resume`: validation, locking, permissions, format and write errors.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::common::Sandbox;

fn read_journal(sandbox: &Sandbox) -> Vec<u8> {
    fs::read(sandbox.get_path("journal")).unwrap()
}

/// Creates a sandbox in which `journal` records the job `echo x a`. Also returns the file's bytes.
fn create_sandbox_with_journal() -> (Sandbox, Vec<u8>) {
    let sandbox = Sandbox::new();
    sandbox
        .run_sh("parun --resume journal echo x ::: a")
        .assert_success();
    let journal_bytes = read_journal(&sandbox);
    (sandbox, journal_bytes)
}

#[test]
fn different_command_is_rejected_with_both_commands() {
    let (sandbox, original_bytes) = create_sandbox_with_journal();
    sandbox.write_script("job", "true");
    sandbox
        .run_sh("parun --resume journal ./job a")
        .assert_exit_code(2)
        .assert_stderr_contains("another command")
        .assert_stderr_contains("the journal: echo x")
        .assert_stderr_contains("this run:    ./job");
    assert_eq!(read_journal(&sandbox), original_bytes);
}

#[test]
fn option_that_changes_job_result_is_rejected() {
    let (sandbox, original_bytes) = create_sandbox_with_journal();
    for option in ["-I x", "--save {}", "--stdin {}"] {
        sandbox
            .run_sh(&format!("parun --resume journal {option} echo x ::: a"))
            .assert_exit_code(2)
            .assert_stderr_contains("another command");
    }
    assert_eq!(read_journal(&sandbox), original_bytes);
}

#[test]
fn different_scheduling_options_are_accepted() {
    let (sandbox, original_bytes) = create_sandbox_with_journal();
    sandbox.assert_sh_stdout(
        "parun --resume journal -j3 --timeout 1h --retries 2 echo x ::: a",
        "x a\n",
    );
    assert_eq!(read_journal(&sandbox), original_bytes);
}

#[test]
fn file_with_unsupported_header_is_rejected_and_unmodified() {
    let sandbox = Sandbox::new();
    for (content, cause) in [
        ("unrelated text\n", "not a journal"),
        ("parun journal 3\n", "later version"),
    ] {
        sandbox.write_file("journal", content);
        sandbox
            .run_sh("parun --resume journal touch executed")
            .assert_exit_code(2)
            .assert_stderr_contains(cause);
        assert_eq!(sandbox.read_file("journal"), content);
    }
    assert!(!sandbox.has_file("executed"));
}

#[test]
fn file_locked_by_another_run_is_rejected() {
    let sandbox = Sandbox::new();
    // Without the lock, the job of the second run exits immediately with code 0.
    let command_line = "parun --resume journal -s '[ -e $1 ] || { echo >$1; sleep 200; }' ::: a";
    let _lock_holder = sandbox.spawn_sh(command_line);
    sandbox.wait_for_line("a");
    sandbox
        .run_sh(command_line)
        .assert_exit_code(2)
        .assert_stderr_contains("in use by another run");
}

#[test]
fn new_or_empty_file_gets_mode_600() {
    let sandbox = Sandbox::new();
    sandbox
        .run_sh("umask 0; touch empty; parun --resume new true a && parun --resume empty true a")
        .assert_success();
    for name in ["new", "empty"] {
        let permissions = sandbox.get_path(name).metadata().unwrap().permissions();
        assert_eq!(permissions.mode() & 0o777, 0o600, "{name}");
    }
}

#[test]
fn version_2_bytes_match_fixture() {
    let sandbox = Sandbox::new();
    sandbox
        .run_sh(r#"path=$PWD/journal; cd /; parun --resume "$path" echo a"#)
        .assert_success();
    assert_eq!(
        read_journal(&sandbox),
        include_bytes!("../data/version-2.journal")
    );
}

#[test]
fn write_error_aborts_run_and_file_remains_resumable() {
    let sandbox = Sandbox::new();
    let command_line = "parun -j1 --resume journal.bin seq 1 100000 2 | wc -l";
    sandbox
        .run_sh(&format!("trap '' XFSZ; ulimit -f 8; {command_line}"))
        .assert_stderr_contains("cannot write the journal journal.bin");
    sandbox.assert_sh_stdout(command_line, "100003\n");
}
