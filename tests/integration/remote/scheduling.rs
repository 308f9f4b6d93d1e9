//! Distribution of jobs among hosts: slots, prefetching, resource limits and pausing.

use std::fs;
use std::io::Write;

use super::mock_ssh::{PARUN_SSH, create_remote_sandbox, create_remote_sandbox_with_login};
use crate::common::{
    CommandRunner, Signal, format_file_wait_loop, send_signal, sort_lines, wait_for_value,
    wait_until_stopped,
};

#[test]
fn all_slots_of_all_hosts_run_concurrently_in_working_directory() {
    let code = "echo $HOST {%}; touch {}; wait_for_file 1 2 3 4";
    let stdout = create_remote_sandbox()
        .run_sh(&format!(
            "HOST=local {PARUN_SSH} 2/a,1/b,1/: '{code}' 1 2 3 4"
        ))
        .assert_success();
    assert_eq!(sort_lines(&stdout), ["a 1", "a 2", "b 1", "local 1"]);
}

#[test]
fn fail_fast_runs_no_prefetched_job_after_failure() {
    let output = create_remote_sandbox()
        .run_sh(&format!(
            "seq 200 | {PARUN_SSH} 1/a --fail-fast -s 'echo $1; [ $1 != 100 ]'"
        ))
        .assert_exit_code(1);
    assert_eq!(output.stdout.lines().count(), 100);
}

#[test]
fn job_canceled_after_remote_start_completes_once() {
    // The agent's stdout passes through `cat`, which the test can stop.
    let sandbox = create_remote_sandbox_with_login(
        r#"sh -c "$2" | sh -c 'echo $$ > "$HOME/relay.pid"; exec cat'; exit"#,
    );
    let mut input_fifo = sandbox.create_fifo("inputs");
    let release_wait_loop = format_file_wait_loop("release");
    let code = format!("echo $1 >> executed; echo > started-$1; {release_wait_loop}; echo $1");
    let parun = sandbox.spawn_sh(&format!("{PARUN_SSH} 2/a --drain -k -s '{code}' < inputs"));
    writeln!(input_fifo, "1").unwrap();
    sandbox.wait_for_line("started-1");

    // The coordinator receives the start event of job 2 only after it has canceled that job.
    let relay_pid = sandbox.wait_for_pid("relay.pid");
    send_signal(relay_pid, Signal::STOP);
    wait_until_stopped(relay_pid);
    writeln!(input_fifo, "2").unwrap();
    sandbox.wait_for_line("started-2");
    parun.send_signal(Signal::INT);
    parun.wait_for_stderr("Ctrl-C");
    send_signal(relay_pid, Signal::CONT);

    sandbox.write_file("release", "");
    let output = parun.wait_for_exit().assert_killed_by(Signal::INT);
    assert!(!output.stderr.contains("interrupted"), "{}", output.stderr);
    assert_eq!(output.stdout, "1\n2\n");
    assert_eq!(sandbox.read_file("executed"), "1\n2\n");
}

#[test]
fn jobs_prefetched_behind_long_job_move_to_another_host() {
    // Host b connects only after job 200 has blocked the only slot of host a.
    let sandbox = create_remote_sandbox_with_login(
        r#"[ "$1" = a ] || until [ -e "$HOME/blocked" ]; do sleep 0.01; done"#,
    );
    let release_wait_loop = format_file_wait_loop("release");
    let code =
        format!("[ $1 != 200 ] || {{ touch blocked; {release_wait_loop}; }}; echo $1 >> executed");
    let parun = sandbox
        .build_shell_command(
            "sh",
            &format!("seq 400 | {PARUN_SSH} 1/a,1/b -q -s '{code}'"),
        )
        .spawn_captured();
    wait_for_value("the other 399 jobs to finish", || {
        let executed_jobs = fs::read_to_string(sandbox.get_path("executed")).ok()?;
        (executed_jobs.lines().count() == 399).then_some(())
    });
    sandbox.write_file("release", "");
    parun.wait_for_exit().assert_success();
}

#[test]
fn jobs_requeued_behind_long_job_are_traced_once() {
    let output = create_remote_sandbox()
        .run_sh(&format!(
            "seq 400 | {PARUN_SSH} 1/a -t -s '[ $1 != 200 ] || sleep 1.5'"
        ))
        .assert_exit_code(0);
    assert_eq!(output.stderr.lines().count(), 400);
}

#[test]
fn sigusr1_adds_slot_on_each_host() {
    let sandbox = create_remote_sandbox();
    let code = "echo > $HOST{%}; wait_for_file a2 b2 && echo $HOST{%}; : {}";
    let parun = sandbox.spawn_sh(&format!("{PARUN_SSH} 1/a,1/b '{code}' 1 2 3 4"));
    sandbox.wait_for_line("a1");
    parun.send_signal(Signal::USR1);
    let stdout = parun.wait_for_exit().assert_success();
    assert_eq!(stdout.lines().count(), 4, "{stdout}");
    assert!(stdout.contains("a2") && stdout.contains("b2"), "{stdout}");
}

#[test]
fn sigusr2_to_zero_slots_pauses_queue_until_sigusr1() {
    for host in ["1/a", "1/:"] {
        let sandbox = create_remote_sandbox();
        let code = format!("echo > $1; {}", format_file_wait_loop("release"));
        let parun = sandbox.spawn_sh(&format!("{PARUN_SSH} {host} --progress -s '{code}' 1 2"));
        sandbox.wait_for_line("1");
        parun.send_signal(Signal::USR2);
        parun.wait_for_stderr("paused");
        // The second signal must not reduce the slot count below zero.
        parun.send_signal(Signal::USR2);
        sandbox.write_file("release", "");
        parun.wait_for_stderr("1/2");
        assert!(!sandbox.get_path("2").exists());
        parun.send_signal(Signal::USR1);
        parun.wait_for_exit().assert_exit_code(0);
        assert!(sandbox.get_path("2").exists());
    }
}

#[test]
fn min_free_mem_serializes_jobs_on_host_below_threshold() {
    let code = "mkdir lock && sleep 0.05 && rmdir lock && echo $1";
    let output = create_remote_sandbox().run_sh(&format!(
        "{PARUN_SSH} 4/a --min-free-mem 1000000G -k -s '{code}' 1 2 3 4"
    ));
    assert_eq!(output.assert_success(), "1\n2\n3\n4\n");
}

/// 24 file descriptors suffice for an agent, but not for an agent and a shell.
const LIMIT_FILE_DESCRIPTORS_ON_HOST_A: &str = r#"[ "$1" != a ] || ulimit -n 24"#;

#[test]
fn host_without_free_file_descriptors_does_not_block_other_hosts() {
    let output = create_remote_sandbox_with_login(LIMIT_FILE_DESCRIPTORS_ON_HOST_A)
        .run_sh(&format!(
            "seq 20 | {PARUN_SSH} 1/a,1/b -s 'sleep 0.01; echo $HOST'"
        ))
        .assert_exit_code(0);
    assert!(!output.stderr.contains("at a time"), "{}", output.stderr);
    assert_eq!(output.stdout, "b\n".repeat(20));
}

#[test]
fn only_host_without_free_file_descriptors_aborts_run() {
    create_remote_sandbox_with_login(LIMIT_FILE_DESCRIPTORS_ON_HOST_A)
        .run_sh(&format!(
            "seq 20 | {PARUN_SSH} 1/a -s 'sleep 0.01; echo $HOST'"
        ))
        .assert_exit_code(2)
        .assert_stderr_contains("a lost: cannot start any job: file descriptor limit reached");
}

#[test]
fn sigcont_before_agents_acknowledge_pause_cancels_suspension() {
    let sandbox = create_remote_sandbox();
    sandbox.write_script(
        "job",
        "echo $PPID >$HOST.agent; echo $$ >$HOST.job; exec sleep 200",
    );
    let parun = sandbox.spawn_sh(&format!("{PARUN_SSH} 1/a,1/b ./job 1 2"));
    let [host_a_job_pid, _, host_b_agent_pid] =
        ["a.job", "b.job", "b.agent"].map(|pid_file| sandbox.wait_for_pid(pid_file));
    send_signal(host_b_agent_pid, Signal::STOP);
    parun.send_signal(Signal::TSTP);
    wait_until_stopped(host_a_job_pid);
    parun.send_signal(Signal::CONT);
    send_signal(host_b_agent_pid, Signal::CONT);
    parun.send_signal(Signal::TERM);
    parun.wait_for_exit().assert_killed_by(Signal::TERM);
}

#[test]
fn prefetched_jobs_on_one_slot_start_in_input_order() {
    let sandbox = create_remote_sandbox();
    sandbox
        .run_sh(&format!(
            "seq 200 > expected; {PARUN_SSH} 1/a -a expected 'echo {{}} >> started'"
        ))
        .assert_success();
    assert_eq!(sandbox.read_file("started"), sandbox.read_file("expected"));
}
