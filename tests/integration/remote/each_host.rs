//! `--each-host`.

use super::mock_ssh::{PARUN_SSH, create_remote_sandbox, create_remote_sandbox_with_login};

#[test]
fn each_host_runs_once_per_host_with_host_label() {
    create_remote_sandbox().assert_sh_stdout(
        &format!("export HOST=local; {PARUN_SSH} a,:,4/b -k --each-host printenv HOST"),
        "a\ta\n:\tlocal\nb\tb\n",
    );
}

#[test]
fn each_host_waits_for_slow_host() {
    let sandbox = create_remote_sandbox_with_login(r#"[ $1 = a ] || wait_for_file "$HOME/a.done""#);
    sandbox.assert_sh_stdout(
        &format!("{PARUN_SSH} b,a -k --no-tag --each-host 'echo $HOST; touch {{}}.done'"),
        "b\na\n",
    );
}

#[test]
fn each_host_with_inputs_runs_each_on_every_host() {
    create_remote_sandbox().assert_sh_stdout(
        &format!("{PARUN_SSH} a,b -k --each-host 'echo $HOST-{{}}' ::: x y"),
        "a x\ta-x\nb x\tb-x\na y\ta-y\nb y\tb-y\n",
    );
}

#[test]
fn each_host_unreachable_host_is_job_failure() {
    let sandbox = create_remote_sandbox();
    for (hosts, expected_stdout) in [("down,a", "a\tok\n"), ("down", "")] {
        sandbox
            .run_sh(&format!("{PARUN_SSH} {hosts} -k --each-host echo ok"))
            .assert_exit_code(1)
            .assert_stdout_equals(expected_stdout)
            .assert_stderr_contains("cannot connect to down: no route")
            .assert_stderr_contains("host unavailable");
    }
}

#[test]
fn each_host_lost_host_does_not_move_jobs() {
    let code = "[ $HOST = b ] || { kill -KILL $PPID; exit 1; }; echo $HOST";
    create_remote_sandbox()
        .run_sh(&format!(
            "{PARUN_SSH} 1/a,b -k --retries 1 --each-host sh -c '{code}' ::: x y"
        ))
        .assert_exit_code(1)
        .assert_stdout_equals("b x\tb\nb y\tb\n")
        .assert_stderr_contains("connection to a lost");
}

#[test]
fn each_host_retry_runs_on_same_host() {
    let code = "[ -e $HOST.seen ] || { touch $HOST.seen; exit 1; }; echo $HOST";
    create_remote_sandbox()
        .run_sh(&format!(
            "{PARUN_SSH} a,b -k --retries 1 --retry-delay 10ms --each-host '{code}'"
        ))
        .assert_exit_code(0)
        .assert_stdout_equals("a\ta\nb\tb\n");
}

#[test]
fn each_host_resume_runs_only_new_hosts() {
    let sandbox = create_remote_sandbox();
    for hosts in ["a", "b,a"] {
        let options = "-q --resume journal --each-host";
        sandbox.assert_sh_stdout(
            &format!("{PARUN_SSH} {hosts} {options} -s 'echo $HOST >>runs' x"),
            "",
        );
    }
    assert_eq!(sandbox.read_file("runs"), "a\nb\n");
}

#[test]
fn each_host_save_path_uses_host_name() {
    create_remote_sandbox().assert_sh_stdout(
        &format!("{PARUN_SSH} a,b --each-host --save {{}}.txt printenv HOST; cat b.txt a.txt"),
        "b\na\n",
    );
}

#[test]
fn each_host_dry_run_names_hosts() {
    create_remote_sandbox().assert_sh_stdout(
        &format!("{PARUN_SSH} a,b --dry-run --each-host uname -r"),
        "uname -r # on a\nuname -r # on b\n",
    );
}

#[test]
fn each_host_with_same_fetch_path_is_usage_error() {
    let sandbox = create_remote_sandbox();
    (sandbox.run_sh(&format!(
        "{PARUN_SSH} a,b --each-host --fetch out touch out"
    )))
    .assert_exit_code(2);
    assert!(!sandbox.has_file("out"));
}

#[test]
fn each_host_job_that_exceeds_its_host_fails() {
    (create_remote_sandbox().run_sh(&format!("{PARUN_SSH} a,b --each-host --mem 900T true")))
        .assert_exit_code(1)
        .assert_stderr_contains("this host");
}
