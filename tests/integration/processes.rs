//! The process state that a job inherits, resource limits, and processes that outlive a job.

use std::os::unix::process::CommandExt;

use crate::common::{
    CommandRunner, PARUN, Sandbox, Signal, format_file_wait_loop, get_process_state, send_signal,
    sort_lines, wait_for_value,
};

#[test]
fn job_is_process_group_leader() {
    let stat = Sandbox::new()
        .run_sh("parun cat /proc/self/stat")
        .assert_success();
    let fields: Vec<_> = stat.split(' ').collect();
    let (pid, process_group_id) = (fields[0], fields[4]);
    assert_eq!(pid, process_group_id);
}

#[test]
fn job_stdin_is_dev_null() {
    let output = Sandbox::new().run_sh("echo | parun readlink ::: /proc/self/fd/0");
    assert_eq!(output.assert_success(), "/dev/null\n");
}

#[test]
fn job_signal_state_and_file_descriptors_match_direct_execution() {
    let sandbox = Sandbox::new();
    for (command, path) in [
        ("grep -E '^Sig(Blk|Ign)'", "/proc/self/status"),
        ("ls", "/proc/self/fd"),
    ] {
        let expected = sandbox
            .run_sh(&format!("{command} {path}"))
            .assert_success();
        let actual = sandbox
            .run_sh(&format!("parun {command} ::: {path}"))
            .assert_success();
        assert_eq!(actual, expected);
    }
}

#[test]
fn temporary_files_are_removed_after_run() {
    let output = Sandbox::new()
        .run_sh("TMPDIR=$PWD parun -k head -c 30000000 ::: /dev/zero /dev/zero >/dev/null; ls -A");
    assert_eq!(output.assert_success(), "");
}

#[test]
fn idle_run_causes_no_context_switches() {
    let sandbox = Sandbox::with_script("job.sh", "echo $$ >pid.$1; exec sleep 300");
    let parun = sandbox.spawn_sh("parun -j2 job.sh a b");
    sandbox.wait_for_pid("pid.a");
    sandbox.wait_for_pid("pid.b");
    let print_counts = format!(
        "grep -h ctxt_switches /proc/{}/task/*/status",
        parun.get_pid()
    );
    let compare_counts =
        format!(r#"before=$({print_counts}); sleep 0.3; [ "$before" = "$({print_counts})" ]"#);
    wait_for_value("0.3 seconds without a context switch", || {
        sandbox
            .run_sh(&compare_counts)
            .status
            .success()
            .then_some(())
    });
}

#[test]
fn file_descriptor_limit_reduces_concurrency() {
    let release_wait_loop = format_file_wait_loop("release");
    let sandbox = Sandbox::with_script("job.sh", &format!("{release_wait_loop}; echo $1"));
    let parun = sandbox
        .build_shell_command("sh", "ulimit -n 64; seq 100 | parun -k -j100 job.sh")
        .spawn_captured();
    parun.wait_for_stderr("file descriptor limit reached");
    sandbox.write_file("release", "");
    let output = parun.wait_for_exit().assert_exit_code(0);
    assert_eq!(output.stdout, sandbox.run_sh("seq 100").assert_success());
    assert_eq!(output.stderr.lines().count(), 1);
}

#[test]
fn raised_file_descriptor_limit_is_not_inherited_by_jobs() {
    // 20 concurrent jobs need more than 64 file descriptors in parun.
    let code = "touch $1; wait_for_file $(seq 20) && ulimit -n";
    let output = Sandbox::with_script("job.sh", code)
        .run_sh("ulimit -Sn 64; seq 20 | parun -j20 --fail-fast job.sh");
    assert_eq!(output.assert_success(), "64\n".repeat(20));
}

#[test]
#[ignore = "requires prlimit, and root or unshare"]
fn process_limit_reduces_concurrency_and_runs_every_job() {
    let sandbox = Sandbox::new();
    sandbox
        .run_sh(&format!(
            "chmod 755 . && cp '{PARUN}' . && seq 2000 >inputs"
        ))
        .assert_success();
    // RLIMIT_NPROC counts all processes of a user, and does not apply to root.
    let mut command = sandbox.build_command("env");
    if rustix::process::geteuid().is_root() {
        command.uid(50_000 + std::process::id() % 10_000);
    } else {
        command.args(["unshare", "--user"]);
    }
    let output = command
        .args(["prlimit", "--nproc=8", "./parun", "-j50", "-a", "inputs"])
        .args(["sh", "-c", "echo $0; [ $0 -gt 20 ] || exec sleep 0.2"])
        .run_to_completion()
        .assert_exit_code(0)
        .assert_stderr_contains("process limit reached");
    assert!(
        sort_lines(&output.stdout) == sort_lines(&sandbox.read_file("inputs")),
        "stdout does not contain each input exactly once"
    );
}

#[test]
fn output_written_by_child_after_job_exit_is_captured() {
    let sandbox =
        Sandbox::with_script("job.sh", "mkfifo pipe; cat pipe & exec >pipe; echo delayed");
    assert_eq!(
        sandbox.run_sh("parun job.sh a").assert_success(),
        "delayed\n"
    );
}

#[test]
fn background_process_survives_job_and_does_not_block_run() {
    let sandbox = Sandbox::with_script("job.sh", "sleep 300 & echo $!");
    let stdout = sandbox.run_sh("parun -j1 job.sh a b").assert_success();
    assert_eq!(stdout.lines().count(), 2);
    for pid in stdout.lines().map(|line| line.parse().unwrap()) {
        assert!(get_process_state(pid).is_some());
        send_signal(pid, Signal::KILL);
    }
}

#[test]
fn stopped_job_is_reported_with_resume_command() {
    let sandbox = Sandbox::with_script("job.sh", "echo $$ >pid; kill -STOP $$");
    let parun = sandbox.spawn_sh("parun job.sh a");
    let job_pid = sandbox.wait_for_pid("pid");
    parun.wait_for_stderr(&format!("a is stopped; kill -CONT -{job_pid}"));
    send_signal(job_pid, Signal::CONT);
    parun.wait_for_exit().assert_exit_code(0);
}
