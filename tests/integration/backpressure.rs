//! Blocked output and exhausted resources neither time jobs out nor deadlock them.

use crate::common::{CommandRunner, PARUN, Sandbox};
use crate::late_output::run_locally_and_remotely;

#[test]
fn time_blocked_on_stdout_does_not_count_toward_timeout() {
    run_locally_and_remotely(|sandbox, parun| {
        let job = "-j2 --timeout 4 -s 'touch started; head -c 2500000 /dev/zero' 1 2";
        let reader = "wait_for_file started; sleep 4.5; wc -c";
        sandbox.assert_sh_stdout(&format!("{parun} {job} | ({reader})"), "5000000\n");
    });
}

#[test]
fn hanging_job_times_out_after_stdout_is_unblocked() {
    run_locally_and_remotely(|sandbox, parun| {
        let job = "--timeout 0.5 -s 'head -c 3000000 /dev/zero; sleep 200' a";
        let output = sandbox.run_sh(&format!("{parun} {job} | (sleep 1; cat >/dev/null)"));
        output.assert_stderr_contains("a failed: timed out");
    });
}

#[test]
fn lock_holder_blocked_by_missing_temporary_directory_does_not_deadlock() {
    run_locally_and_remotely(|sandbox, parun| {
        let code = "case $1 in
            a) echo; wait_for_file locked; parun_lock ;;
            b) parun_lock; touch locked; head -c 20000000 /dev/zero ;;
            esac";
        let command_line = format!("TMPDIR=$PWD/missing {parun} -k -j2 -s '{code}' a b | wc -c");
        (sandbox.run_sh(&command_line))
            .assert_stdout_equals("20000001\n")
            .assert_stderr_contains("No such file or directory; set TMPDIR");
    });
}

#[test]
fn unterminated_lines_of_many_jobs_use_bounded_memory() {
    const JOB_COUNT: usize = 64;
    const MAX_MEMORY_KIB: usize = 55_000;
    run_locally_and_remotely(|sandbox, parun| {
        let _barrier = sandbox.create_fifo("barrier");
        let code = "head -c 1000000 /dev/zero; echo >written.$1; read line <barrier";
        let inputs: Vec<_> = (1..=JOB_COUNT).map(|index| index.to_string()).collect();
        let options = format!("-j{JOB_COUNT} --tag --shell sh");
        let process = sandbox.spawn_sh(&format!(
            "{parun} {options} -s '{code}' {}",
            inputs.join(" ")
        ));
        for input in &inputs {
            sandbox.wait_for_line(&format!("written.{input}"));
        }
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", process.get_pid())).unwrap();
        let field = status.lines().find(|line| line.starts_with("RssAnon:"));
        let memory_kib: usize = field
            .unwrap()
            .split_whitespace()
            .nth(1)
            .unwrap()
            .parse()
            .unwrap();
        sandbox.write_file("barrier", "\n".repeat(JOB_COUNT));
        let stdout = process.wait_for_exit().assert_success();
        assert!(memory_kib < MAX_MEMORY_KIB, "{memory_kib} KiB");
        let line_lengths = stdout
            .lines()
            .map(|line| line.split_once('\t').unwrap().1.len());
        assert_eq!(Vec::from_iter(line_lengths), [1_000_000; JOB_COUNT]);
    });
}

#[test]
#[ignore = "requires unshare and user namespaces"]
fn orphans_are_reaped_as_pid_1() {
    // The last job waits until the orphans of the earlier ones have disappeared.
    let code = "if [ $1 -le 50 ]; then (sleep 0.01 & echo $! >>orphans); exit; fi
        for pid in $(cat orphans); do
            timeout 20 sh -c 'while [ -e /proc/$0 ]; do sleep 0.02; done' $pid || exit
        done";
    let namespace_options = ["--map-root-user", "--pid", "--fork", "--mount-proc"];
    (Sandbox::with_script("job", code).build_command("unshare"))
        .args(namespace_options)
        .args([PARUN, "-j1", "./job"])
        .args((1..=51).map(|index| index.to_string()))
        .run_to_completion()
        .assert_success();
}
