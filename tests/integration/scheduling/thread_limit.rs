//! The default `OMP_NUM_THREADS` of each job.

use crate::common::{Sandbox, run_as_program_and_shell_code};
use crate::remote::mock_ssh::{PARUN_SSH, create_remote_sandbox};

const PRINT_LIMIT: &str = "echo ${OMP_NUM_THREADS-unset}";

/// Returns the output line of a job that is one of `concurrency` simultaneous jobs.
fn format_expected_limit_line(concurrency: usize) -> String {
    format!("{}\n", (num_cpus::get() / concurrency).max(1))
}

/// Asserts the stdout of `template`, in which `JOB` prints the limit as a program and as shell code.
fn assert_thread_limits(template: &str, expected_stdout: &str) {
    run_as_program_and_shell_code(PRINT_LIMIT, |sandbox, job_arguments| {
        sandbox.assert_sh_stdout(&template.replace("JOB", job_arguments), expected_stdout);
    });
}

#[test]
fn thread_limit_with_more_jobs_than_slots_divides_cpus_by_slots() {
    assert_thread_limits(
        "parun -j2 JOB a b c d e",
        &format_expected_limit_line(2).repeat(5),
    );
}

#[test]
fn thread_limit_with_fewer_jobs_than_slots_divides_cpus_by_jobs() {
    assert_thread_limits(
        "parun -j64 JOB a b",
        &format_expected_limit_line(2).repeat(2),
    );
}

#[test]
fn thread_limit_for_single_job_or_slot_is_absent() {
    assert_thread_limits("parun -j4 JOB a; echo a | parun -j4 JOB", "unset\nunset\n");
    assert_thread_limits("parun -j1 JOB a b", "unset\nunset\n");
}

#[test]
fn thread_limit_for_single_job_of_open_stream_is_absent() {
    let code = format!("(echo a; wait_for_file a) | parun -j4 -s '{PRINT_LIMIT}; touch $1'");
    Sandbox::new().assert_sh_stdout(&code, "unset\n");
}

#[test]
fn thread_limit_in_warm_shell_follows_concurrency() {
    // Job b occupies the second slot until c has run, so c reuses the shell of a.
    let code = format!(
        "case $1 in a) parun_add b c ;; b) wait_for_file c ;; esac; touch $1; {PRINT_LIMIT}"
    );
    let expected_stdout = format!("unset\n{}", format_expected_limit_line(2).repeat(2));
    Sandbox::new().assert_sh_stdout(&format!("parun -k -j2 -s '{code}' a"), &expected_stdout);
}

#[test]
fn thread_limit_when_disabled_is_absent() {
    assert_thread_limits("parun -j2 --no-thread-limit JOB a b", "unset\nunset\n");
    let sandbox = Sandbox::with_script("job", PRINT_LIMIT);
    sandbox.assert_sh_stdout("seq 2 | parun --xargs -P2 -n1 ./job", "unset\nunset\n");
}

#[test]
fn thread_limit_with_user_value_keeps_it() {
    assert_thread_limits("OMP_NUM_THREADS=777 parun -j2 JOB a b", "777\n777\n");
    let setup = "--setup 'export OMP_NUM_THREADS=777'";
    assert_thread_limits(&format!("parun -j2 {setup} JOB a b"), "777\n777\n");
    let sandbox = Sandbox::with_script("job", PRINT_LIMIT);
    sandbox.assert_sh_stdout("parun -j2 OMP_NUM_THREADS=777 ./job ::: a b", "777\n777\n");
}

#[test]
fn thread_limit_with_user_max_thread_count_is_absent() {
    assert_thread_limits("OMP_THREAD_LIMIT=4 parun -j2 JOB a b", "unset\nunset\n");
    let sandbox = Sandbox::with_script("job", PRINT_LIMIT);
    let code = "parun -j2 MAGICK_THREAD_LIMIT=4 ./job ::: a b";
    sandbox.assert_sh_stdout(code, "unset\nunset\n");
}

#[test]
fn thread_limit_after_unrelated_setup_is_set() {
    assert_thread_limits(
        "parun -j2 --setup 'export A=1' JOB a b",
        &format_expected_limit_line(2).repeat(2),
    );
}

#[test]
fn thread_limit_for_then_command_is_absent() {
    let code = format!("parun -j2 --then '{PRINT_LIMIT}' true ::: a b");
    Sandbox::new().assert_sh_stdout(&code, "unset\n");
}

#[test]
fn thread_limit_for_worker_is_set() {
    let code = format!("parun -j2 --worker -s 'while read line; do {PRINT_LIMIT}; done' a b c");
    Sandbox::new().assert_sh_stdout(&code, &format_expected_limit_line(2).repeat(3));
}

#[test]
fn thread_limit_on_remote_host_follows_its_slots() {
    let sandbox = create_remote_sandbox();
    for (host, expected_line) in [("2/a", &*format_expected_limit_line(2)), ("1/a", "unset\n")] {
        let code = format!("{PARUN_SSH} {host} -s '{PRINT_LIMIT}' a b c");
        sandbox.assert_sh_stdout(&code, &expected_line.repeat(3));
    }
}

#[test]
fn thread_limit_in_nested_parun_divides_outer_limit() {
    let outer_limit = "OMP_NUM_THREADS=600 PARUN_THREAD_LIMIT=600";
    assert_thread_limits(&format!("{outer_limit} parun -j2 JOB a b"), "300\n300\n");
    assert_thread_limits(&format!("{outer_limit} parun JOB a"), "600\n");
    let code = format!(
        "parun --cpus {} -s 'parun -j2 printenv ::: $1 $1' OMP_NUM_THREADS",
        num_cpus::get()
    );
    Sandbox::new().assert_sh_stdout(&code, &format_expected_limit_line(2).repeat(2));
}

#[test]
fn thread_limit_in_nested_parun_keeps_value_of_outer_job() {
    let code = "parun -j2 -s 'OMP_NUM_THREADS=777 parun -j2 ./job a b' a b";
    Sandbox::with_script("job", PRINT_LIMIT).assert_sh_stdout(code, &"777\n".repeat(4));
}
