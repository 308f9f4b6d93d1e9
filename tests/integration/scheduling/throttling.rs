//! `--rate` and `--min-free-mem`, which delay the start of jobs.

use super::event_times::read_event_times;
use super::scripts::{BARRIER_JOB, EXCLUSIVE_JOB};
use crate::common::{CommandRunner, Sandbox, run_as_program_and_shell_code, sort_lines};

#[test]
fn rate_limit_applies_across_slots_and_to_retries() {
    run_as_program_and_shell_code("exit 1", |sandbox, job| {
        for rate in ["20/s", "1200/m", "72000/h"] {
            sandbox
                .run_sh(&format!(
                    "parun -j50 --rate {rate} --retries 1 --events events {job} 1 2"
                ))
                .assert_exit_code(1);
            // A timestamp can lag its job start, so offsets from the start of the run are compared,
            // not intervals between jobs.
            let run_start_time = read_event_times(sandbox, "run_started")[0];
            let start_times = read_event_times(sandbox, "job_started");
            assert_eq!(start_times.len(), 4);
            for (start_time, index) in start_times.iter().zip(0..) {
                let min_offset = 0.05 * f64::from(index);
                assert!(
                    start_time - run_start_time >= min_offset,
                    "{rate}: {start_times:?}"
                );
            }
        }
    });
}

#[test]
fn min_free_mem_serializes_jobs_below_threshold() {
    run_as_program_and_shell_code(EXCLUSIVE_JOB, |sandbox, job| {
        let output = sandbox.run_sh(&format!("parun -j4 --min-free-mem 9999T {job} 1 2 3 4"));
        assert_eq!(output.assert_success(), "1\n2\n3\n4\n");
    });
}

#[test]
fn min_free_mem_allows_concurrency_above_threshold() {
    let stdout = Sandbox::new()
        .build_parun_command(["-j2", "--min-free-mem", "1K", "-s", BARRIER_JOB, "a", "b"])
        .run_to_completion()
        .assert_success();
    assert_eq!(sort_lines(&stdout), ["a", "b"]);
}

#[test]
fn progress_reports_low_memory() {
    Sandbox::new()
        .spawn_sh("parun -j2 --progress --min-free-mem 9999T sleep 200 200")
        .wait_for_stderr("waiting for memory");
}
