//! `--send` and `--fetch`.

use std::os::unix::fs::PermissionsExt;

use super::mock_ssh::{PARUN_SSH, count_directory_entries, create_remote_sandbox};

#[test]
fn files_are_transferred_through_temporary_job_directory() {
    let sandbox = create_remote_sandbox();
    // The last command fails if the job runs in the sandbox directory.
    let code = r#"cat header "$1" > "out/${1#in/}"; chmod +x "out/${1#in/}"; [ ! -e client ]"#;
    sandbox.write_script("prepend.sh", code);
    sandbox
        .run_sh("mkdir in; echo title > header; seq 500000 > 'in/a b'; : > in/empty")
        .assert_success();
    let options = "--send header --send {} --fetch 'out/{/}'";
    sandbox
        .run_sh(&format!("{PARUN_SSH} a,b {options} prepend.sh in/*"))
        .assert_success();
    assert_eq!(
        sandbox.read_file("out/a b"),
        format!("title\n{}", sandbox.read_file("in/a b"))
    );
    assert_eq!(sandbox.read_file("out/empty"), "title\n");
    let permissions = sandbox
        .get_path("out/empty")
        .metadata()
        .unwrap()
        .permissions();
    assert_ne!(permissions.mode() & 0o100, 0);
    assert_eq!(count_directory_entries(&sandbox, "out"), 2);
    assert_eq!(count_directory_entries(&sandbox, "tmp"), 0);
}

#[test]
fn cleanup_removes_read_only_directories_without_following_symlinks() {
    let sandbox = create_remote_sandbox();
    let code = "mkdir -p d/e; touch d/e/f $1; ln -s $HOME/link_target d; chmod 500 d/e d";
    let output = sandbox.run_sh(&format!(
        "mkdir -m 755 link_target; {PARUN_SSH} a --fetch {{}} -s '{code}' x; stat -c %a link_target"
    ));
    assert_eq!(output.assert_success(), "755\n");
    assert_eq!(count_directory_entries(&sandbox, "tmp"), 0);
}

#[test]
fn no_file_is_fetched_if_job_fails_or_omits_one() {
    let sandbox = create_remote_sandbox();
    let run_failing_job = |code| {
        sandbox
            .run_sh(&format!(
                "{PARUN_SSH} a --fetch out/one --fetch out/two -s '{code}' 1"
            ))
            .assert_exit_code(1)
    };
    run_failing_job("touch out/one out/two; exit $1");
    run_failing_job("echo $1 > out/one")
        .assert_stderr_contains("cannot fetch out/two: No such file")
        .assert_stderr_contains("a path that the job writes");
    assert_eq!(count_directory_entries(&sandbox, "out"), 0);
}

#[test]
fn invalid_send_path_fails_only_its_job() {
    let sandbox = create_remote_sandbox();
    sandbox.write_file("valid", "text\n");
    let output = sandbox
        .run_sh(&format!(
            "{PARUN_SSH} a --send {{}} cat ::: ../up /etc/passwd missing tmp valid"
        ))
        .assert_exit_code(1)
        .assert_stderr_contains("invalid --send or --fetch path '../up'")
        .assert_stderr_contains("invalid --send or --fetch path '/etc/passwd'")
        .assert_stderr_contains("cannot send missing: No such file")
        .assert_stderr_contains("cannot send tmp: not a regular file");
    assert_eq!(output.stdout, "text\n");
}

#[test]
fn fetch_after_ok_status_exit_commits_each_file() {
    let sandbox = create_remote_sandbox();
    // Each file exceeds the initial credit, and the jobs share one slot directory.
    let code = "seq 50000 > out/$1; exit 3";
    let output = sandbox
        .run_sh(&format!(
            "{PARUN_SSH} 1/a --ok-status 0,3 --fetch out/{{}} -s '{code}' x y z &&
             seq 50000 > expected && for name in x y z; do cmp expected out/$name || exit; done"
        ))
        .assert_exit_code(0);
    assert_eq!(output.stdout, "");
}
