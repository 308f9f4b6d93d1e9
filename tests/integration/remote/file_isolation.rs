//! Jobs with `--send` and `--fetch` neither overwrite nor see each other's files.

use super::mock_ssh::{PARUN_SSH, create_remote_sandbox};

#[test]
fn colliding_fetch_paths_are_usage_error() {
    for template in ["o/{/}", "o/f"] {
        create_remote_sandbox()
            .run_sh(&format!(
                "{PARUN_SSH} a --fetch '{template}' -s 'echo $1 >o/f' x/f y/f"
            ))
            .assert_exit_code(2)
            .assert_stderr_contains("o/f is already the file of job 1");
    }
}

#[test]
fn output_on_sent_file_is_usage_error() {
    for option in ["--log model", "--events model", "--fetch {}"] {
        let sandbox = create_remote_sandbox();
        sandbox.write_file("model", "weights");
        sandbox
            .run_sh(&format!("{PARUN_SSH} a --send model {option} echo x model"))
            .assert_exit_code(2)
            .assert_stderr_contains("would overwrite");
        assert_eq!(sandbox.read_file("model"), "weights");
    }
}

#[test]
fn fetch_on_symlink_writes_its_target() {
    create_remote_sandbox().assert_sh_stdout(
        &format!(
            "ln -s real x; {PARUN_SSH} a --fetch {{}} -s 'echo result >$1' x; readlink x; cat real"
        ),
        "real\nresult\n",
    );
}

#[test]
fn each_job_starts_from_sent_files() {
    let sandbox = create_remote_sandbox();
    let code =
        "find . -type f; cat d/model; echo $1 >>d/model; mkdir e; touch d/$1 e/$1; chmod 500 e";
    sandbox.assert_sh_stdout(
        &format!(
            "mkdir d; echo weights >d/model; {PARUN_SSH} 1/a --send d/model -s '{code}' x y z"
        ),
        &"./d/model\nweights\n".repeat(3),
    );
}

#[test]
fn write_to_sent_file_does_not_reach_concurrent_job() {
    let code = "case $1 in
        writer) echo changed >model; touch $HOME/written; wait_for_file $HOME/read ;;
        reader) wait_for_file $HOME/written; cat model; touch $HOME/read ;;
    esac";
    create_remote_sandbox().assert_sh_stdout(
        &format!("echo weights >model; {PARUN_SSH} 2/a --send model -s '{code}' writer reader"),
        "weights\n",
    );
}

#[test]
fn files_of_setup_persist_between_jobs() {
    let options = "--send model --setup 'mkdir cache; echo patched >>model; echo entry >cache/f'";
    let code = "ls; cat model cache/f; touch $1";
    create_remote_sandbox().assert_sh_stdout(
        &format!("echo weights >model; {PARUN_SSH} 1/a {options} -s '{code}' x y"),
        &"cache\nmodel\nweights\npatched\nentry\n".repeat(2),
    );
}
