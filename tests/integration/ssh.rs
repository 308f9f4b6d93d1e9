//! `--ssh` with two real sshd instances on the loopback interface.

use std::ops::Deref;

use crate::common::{
    CommandOutput, CommandRunner, Sandbox, Signal, get_process_state, send_signal, wait_for_value,
    wait_until_exited,
};

const SSH_HOSTS_SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tools/ssh-hosts");

/// The start of a command line. The host list follows it.
const PARUN_SSH: &str = "parun --ssh-command 'ssh -F ssh/ssh_config' --ssh";

/// A sandbox in which the servers `host1` and `host2` run until it is dropped.
struct SshSandbox(Sandbox);

impl SshSandbox {
    fn start_servers() -> SshSandbox {
        let sandbox = SshSandbox(Sandbox::new());
        sandbox.run_hosts_script("up").assert_exit_code(0);
        sandbox
    }

    fn run_hosts_script(&self, subcommand: &str) -> CommandOutput {
        self.build_command(SSH_HOSTS_SCRIPT)
            .args([subcommand, "ssh"])
            .run_to_completion()
    }
}

impl Deref for SshSandbox {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl Drop for SshSandbox {
    fn drop(&mut self) {
        self.run_hosts_script("down");
    }
}

#[test]
#[ignore = "requires sshd"]
fn transferred_files_are_processed_once_despite_lost_host() {
    let sandbox = SshSandbox::start_servers();
    // $1 is the sandbox directory. The second job on host2 corrupts its file and kills the agent.
    let code = r#"echo $TEST_HOST; touch "$1/$TEST_HOST"
        until [ -e "$1/host1" -a -e "$1/host2" ]; do sleep 0.01; done
        if [ $TEST_HOST = host2 ] && mkdir "$1/first_job" 2>/dev/null; then echo done >> "$2"; exit; fi
        if [ $TEST_HOST = host2 ]; then echo partial > "$2"; kill -KILL $PPID; exec sleep 200; fi
        until [ -e "$1/release" ]; do sleep 0.01; done
        echo done >> "$2""#;
    sandbox.write_script("job.sh", code);
    sandbox
        .run_sh("mkdir in; for number in $(seq 20); do echo $number > in/$number; done")
        .assert_success();
    let options = "-q --retries 1 --workdir $PWD --send {} --fetch {}";
    let parun = sandbox.spawn_sh(&format!(
        "{PARUN_SSH} 1/host1,1/host2 {options} job.sh $PWD ::: in/*"
    ));
    parun.wait_for_stderr("connection to host2 lost");
    sandbox.write_file("release", "");
    parun.wait_for_exit().assert_exit_code(0);
    for number in 1..=20 {
        assert_eq!(
            sandbox.read_file(&format!("in/{number}")),
            format!("{number}\ndone\n")
        );
    }
}

#[test]
#[ignore = "requires sshd"]
fn connection_failure_reports_ssh_client_error() {
    let sandbox = SshSandbox::start_servers();
    let command_line = format!("{PARUN_SSH} host1 -q echo x");
    sandbox.write_file("ssh/known_hosts", "");
    sandbox
        .run_sh(&command_line)
        .assert_exit_code(2)
        .assert_stderr_contains("cannot connect to host1")
        .assert_stderr_contains("Host key verification failed");

    sandbox.run_hosts_script("down").assert_exit_code(0);
    sandbox
        .run_sh(&command_line)
        .assert_exit_code(2)
        .assert_stderr_contains("Connection refused");
}

#[test]
#[ignore = "requires sshd"]
fn first_sigint_is_forwarded_and_second_kills_remote_job() {
    let sandbox = SshSandbox::start_servers();
    let code = r#"trap "echo > interrupted" INT; echo $$ > job.pid; while :; do sleep 0.05; done"#;
    let parun = sandbox.spawn_sh(&format!("{PARUN_SSH} host1 sh -c '{code}' ::: x"));
    let job_pid = sandbox.wait_for_pid("job.pid");
    parun.send_signal(Signal::INT);
    sandbox.wait_for_line("interrupted");
    parun.wait_for_stderr("another Ctrl-C kills");
    parun.send_signal(Signal::INT);
    parun.wait_for_exit().assert_killed_by(Signal::INT);
    wait_until_exited(job_pid);
}

#[test]
#[ignore = "requires sshd"]
fn agent_terminates_jobs_and_cleans_up_after_coordinator_is_killed() {
    let sandbox = SshSandbox::start_servers();
    let options = "-q --workdir $PWD --fetch x --teardown \"echo > $PWD/teardown_done\"";
    let code = "echo $PPID > ../../agent.pid; echo $$ > ../../job.pid; exec sleep 200";
    let parun = sandbox.spawn_sh(&format!("{PARUN_SSH} host1 {options} sh -c '{code}' ::: x"));
    let pids = ["job.pid", "agent.pid"].map(|pid_file| sandbox.wait_for_pid(pid_file));
    parun.send_signal(Signal::KILL);
    pids.into_iter().for_each(wait_until_exited);
    let listing = sandbox
        .run_sh("ls -d teardown_done parun-* 2>/dev/null")
        .stdout;
    assert_eq!(listing, "teardown_done\n");
}

#[test]
#[ignore = "requires sshd"]
fn job_exiting_0_after_agent_sigterm_counts_as_lost() {
    let sandbox = SshSandbox::start_servers();
    let code = r#"trap "exit 0" TERM; echo $PPID > agent.pid; while :; do sleep 0.05; done"#;
    let parun = sandbox.spawn_sh(&format!("{PARUN_SSH} host1 -q sh -c '{code}' ::: x"));
    send_signal(sandbox.wait_for_pid("agent.pid"), Signal::TERM);
    let output = parun
        .wait_for_exit()
        .assert_stderr_contains("connection to host lost (on host1)")
        .assert_stderr_contains("its agent was sent SIGTERM");
    assert!(!output.status.success());
}

/// Three runs share one 25-second heartbeat timeout. The stalled run starts last, so when it times
/// out, the suspended run and the run with a blocked stdout have both outlasted the timeout.
#[test]
#[ignore = "requires sshd"]
fn heartbeat_timeout_fires_only_on_stalled_connection() {
    let sandbox = SshSandbox::start_servers();
    let release_wait_loop = "until [ -e release ]; do sleep 0.05; done";

    let code = format!("echo $$ > $0.pid; {release_wait_loop}; echo $0");
    let suspended_run = sandbox.spawn_sh(&format!(
        "{PARUN_SSH} host1 -q sh -c '{code}' ::: suspended"
    ));
    let suspended_job_pid = sandbox.wait_for_pid("suspended.pid");
    suspended_run.send_signal(Signal::TSTP);
    // A shell whose vforked child is stopped has the state D.
    let is_stopped = |pid| matches!(get_process_state(pid), Some('T' | 'D'));
    wait_for_value("the job and parun to stop", || {
        (is_stopped(suspended_job_pid) && is_stopped(suspended_run.get_pid())).then_some(())
    });

    let code = "echo > blocked; head -c 9000000 /dev/zero";
    let pipeline =
        format!("{PARUN_SSH} host1 -q sh -c '{code}' ::: x | {{ {release_wait_loop}; wc -c; }}");
    let blocked_run = sandbox
        .build_shell_command("sh", &pipeline)
        .spawn_captured();
    sandbox.wait_for_line("blocked");

    sandbox.write_script(
        "client",
        r#"echo $$ > client.pid; exec ssh -F ssh/ssh_config "$@""#,
    );
    let code = "echo $PPID > agent.pid; echo $$ > job.pid; exec sleep 200";
    let stalled_run = sandbox.spawn_sh(&format!(
        "parun --ssh-command ./client --ssh host2 --grace 0.1 sh -c '{code}' ::: x"
    ));
    let pids = ["job.pid", "agent.pid"].map(|pid_file| sandbox.wait_for_pid(pid_file));
    send_signal(sandbox.wait_for_pid("client.pid"), Signal::STOP);
    pids.into_iter().for_each(wait_until_exited);
    stalled_run.wait_for_exit().assert_stderr_contains(
        "connection to host2 lost: heartbeat timeout: no data received for 25 s",
    );

    sandbox.write_file("release", "");
    suspended_run.send_signal(Signal::CONT);
    assert_eq!(
        suspended_run.wait_for_exit().assert_success(),
        "suspended\n"
    );
    assert_eq!(
        blocked_run.wait_for_exit().assert_success().trim(),
        "9000000"
    );
}

#[test]
#[ignore = "requires sshd"]
fn late_output_after_parun_exit_passes_through_ssh() {
    let sandbox = SshSandbox::start_servers();
    let code = "(until [ -e exited ]; do sleep 0.02; done; echo data; echo diagnostic >&2) &";
    let command_line = format!("{{ {PARUN_SSH} host1 -s '{code}' a; touch exited; }} 2>&1 | sort");
    sandbox.assert_sh_stdout(&command_line, "a\tdiagnostic\ndata\n");
}
