//! Upload and caching of the agent executable on hosts that lack a matching build.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::mock_ssh::{PARUN_SSH, count_directory_entries, create_remote_sandbox_with_login};

/// Login code that removes the parun under test from `PATH`.
const PATH_WITHOUT_PARUN: &str = "PATH=/usr/bin:/bin";

const CACHE_DIRECTORY: &str = ".cache/parun";

#[test]
fn concurrent_runs_share_one_private_cache_entry() {
    let sandbox = create_remote_sandbox_with_login(PATH_WITHOUT_PARUN);
    let runs: Vec<_> = (0..50)
        .map(|index| sandbox.spawn_sh(&format!("{PARUN_SSH} 1/a -q echo ::: {index}")))
        .collect();
    for (index, parun) in runs.into_iter().enumerate() {
        assert_eq!(parun.wait_for_exit().assert_success(), format!("{index}\n"));
    }
    assert_eq!(count_directory_entries(&sandbox, CACHE_DIRECTORY), 1);
    let permissions = sandbox
        .get_path(CACHE_DIRECTORY)
        .metadata()
        .unwrap()
        .permissions();
    assert_eq!(permissions.mode() & 0o777, 0o700);
}

#[test]
fn mismatched_build_and_truncated_cache_entry_trigger_upload() {
    let sandbox = create_remote_sandbox_with_login(r#"PATH="$HOME/bin:/usr/bin:/bin""#);
    fs::create_dir(sandbox.get_path("bin")).unwrap();
    sandbox.write_script(
        "bin/parun",
        &format!("echo parun agent {}-0", env!("CARGO_PKG_VERSION")),
    );
    let parun = format!("{PARUN_SSH} a -q echo ::: x");
    let output = sandbox.run_sh(&format!(
        "{parun}; truncate -s 100 {CACHE_DIRECTORY}/*; {parun}"
    ));
    assert_eq!(output.assert_success(), "x\nx\n");
    assert_eq!(count_directory_entries(&sandbox, CACHE_DIRECTORY), 1);
}

#[test]
fn upload_evicts_only_stale_cache_entries() {
    let sandbox = create_remote_sandbox_with_login(PATH_WITHOUT_PARUN);
    let populate_cache = format!(
        "mkdir -p {CACHE_DIRECTORY}; cd {CACHE_DIRECTORY}; arch=$(uname -m)
        touch -d 2000-01-01 stale-$arch used-$arch part.stale unrelated; touch -a used-$arch"
    );
    sandbox.run_sh(&populate_cache).assert_success();
    sandbox
        .run_sh(&format!("{PARUN_SSH} a -q true x"))
        .assert_success();
    // `grep` excludes the uploaded build, whose name starts with a hexadecimal hash.
    let remaining_entries = sandbox.run_sh(&format!(
        "ls {CACHE_DIRECTORY} | cut -d- -f1 | grep -vx '[0-9a-f]*'"
    ));
    assert_eq!(remaining_entries.assert_success(), "unrelated\nused\n");
}

#[test]
fn platform_mismatch_error_suggests_installation() {
    let sandbox = create_remote_sandbox_with_login(r#"PATH="$HOME:/usr/bin:/bin""#);
    sandbox.write_script("uname", "echo Linux vax");
    sandbox
        .run_sh(&format!("{PARUN_SSH} a echo x"))
        .assert_exit_code(2)
        .assert_stderr_contains("it is Linux vax")
        .assert_stderr_contains("install the same release");
}
