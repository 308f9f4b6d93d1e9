//! The number of slots: `-j`, its default, and adjustment with SIGUSR1 and SIGUSR2.

use std::fs;

use super::scripts::BARRIER_JOB;
use crate::common::{
    Pty, RunningProcess, Sandbox, Signal, run_as_program_and_shell_code, send_signal, sort_lines,
    wait_for_value,
};

/// Creates a file named after its input, then waits for the file `release`.
const BLOCKING_JOB: &str = "echo >$1; until [ -e release ]; do sleep 0.01; done";

/// Returns the highest slot number that `parun_command` assigns in a dry run of 2000 jobs.
fn count_slots(parun_command: &str) -> usize {
    Sandbox::new()
        .run_sh(&format!(
            "seq 2000 | {parun_command} --dry-run echo {{%}} {{}}"
        ))
        .assert_success()
        .lines()
        .map(|line| line.split(' ').nth(1).unwrap().parse().unwrap())
        .max()
        .unwrap()
}

/// Sends `signal` and waits until it is not pending, because identical pending signals coalesce.
fn send_signal_and_wait_for_delivery(parun: &RunningProcess, signal: Signal) {
    parun.send_signal(signal);
    let status_path = format!("/proc/{}/status", parun.get_pid());
    wait_for_value("the signal to be delivered", || {
        let status = fs::read_to_string(&status_path).unwrap();
        status.contains("ShdPnd:\t0000000000000000").then_some(())
    });
}

#[test]
fn slot_count_follows_option_environment_or_cpu_count() {
    let cpu_count = num_cpus::get();
    assert_eq!(count_slots("parun"), cpu_count);
    assert_eq!(count_slots("parun -P3"), 3);
    assert_eq!(count_slots("parun -j 200%"), 2 * cpu_count);
    assert_eq!(count_slots("parun -j -1"), (cpu_count - 1).max(1));
    assert_eq!(count_slots("PARUN_JOBS=5 parun"), 5);
    assert_eq!(count_slots("PARUN_JOBS=5 parun --jobs 4"), 4);
}

#[test]
#[ignore = "requires taskset"]
fn default_slot_count_follows_cpu_affinity() {
    let first_cpu = "$(sed -n 's/^Cpus_allowed_list:.\\([0-9]*\\).*/\\1/p' /proc/self/status)";
    let output = Sandbox::new().run_sh(&format!(
        "seq 20 | taskset -c {first_cpu} parun echo {{%}} {{}} | cut -c1-2 | uniq"
    ));
    assert_eq!(output.assert_success(), "1 \n");
}

#[test]
fn all_slots_run_jobs_concurrently() {
    for jobs_option in ["-j12", "-j0"] {
        let code = "touch $1; wait_for_file $(seq 12) && echo passed";
        let output = Sandbox::with_script("job.sh", code)
            .run_sh(&format!("seq 12 | parun {jobs_option} --fail-fast job.sh"));
        assert_eq!(
            output.assert_success(),
            "passed\n".repeat(12),
            "{jobs_option}"
        );
    }
}

#[test]
fn free_slot_is_reused_while_another_job_runs() {
    // Job 1 occupies its slot until job 30 starts. `mkdir` fails if two jobs share a slot.
    let code = "[ $PARUN_SLOT -le 3 ] && mkdir $PARUN_SLOT || exit
        case $1 in 1) wait_for_file last_started || exit;; 30) touch last_started;; esac
        rmdir $PARUN_SLOT && echo passed";
    let output = Sandbox::with_script("job.sh", code).run_sh("seq 30 | parun -j3 job.sh");
    assert_eq!(output.assert_success(), "passed\n".repeat(30));
}

#[test]
fn sigusr1_adds_slot() {
    run_as_program_and_shell_code(BARRIER_JOB, |sandbox, job| {
        let parun = sandbox.spawn_sh(&format!("parun -j1 {job} ::: a b"));
        sandbox.wait_for_line("a");
        parun.send_signal(Signal::USR1);
        assert_eq!(
            sort_lines(&parun.wait_for_exit().assert_success()),
            ["a", "b"]
        );
    });
}

#[test]
fn sigusr2_to_zero_slots_pauses_queue_until_sigusr1() {
    run_as_program_and_shell_code(BLOCKING_JOB, |sandbox, job| {
        let parun = sandbox.spawn_sh(&format!("parun -j2 --progress {job} ::: a b c"));
        sandbox.wait_for_line("a");
        sandbox.wait_for_line("b");
        // The third signal must not reduce the slot count below zero.
        for _ in 0..3 {
            send_signal_and_wait_for_delivery(&parun, Signal::USR2);
        }
        sandbox.write_file("release", "");
        parun.wait_for_stderr("2/3 66%, paused");
        assert!(!sandbox.get_path("c").exists());
        parun.send_signal(Signal::USR1);
        parun
            .wait_for_exit()
            .assert_exit_code(0)
            .assert_stderr_contains("3/3");
    });
}

#[test]
fn progress_bar_reports_paused_queue() {
    let sandbox = Sandbox::new();
    let mut pty =
        Pty::spawn_command(&mut sandbox.build_parun_command(["-j1", "-s", BLOCKING_JOB, "a", "b"]));
    sandbox.wait_for_line("a");
    send_signal(pty.get_pid(), Signal::USR2);
    pty.wait_for_text("paused: no slots (SIGUSR1 adds one)");
    sandbox.write_file("release", "");
    send_signal(pty.get_pid(), Signal::USR1);
    assert!(pty.wait_for_exit().success());
}
