//! Job output in a pipe or a file: ordering, tags, buffering, backpressure and write errors.

use crate::common::{Sandbox, Signal, run_as_program_and_shell_code, wait_until_exited};
use crate::fixtures::format_sequence;

/// Job `a` writes one line before, and one line after, all output of job `b`.
const INTERLEAVED_JOBS: &str = "case $1 in
    a) echo a1; wait_for_file release-a || exit; echo a2;;
    b) wait_for_file release-b || exit; echo b1; echo b2 >&2;;
esac";

/// Records its process ID in `pid.INPUT`, and writes to stdout until it is terminated.
const INFINITE_OUTPUT_JOB: &str = "echo $$ >pid.$1; exec yes";

#[test]
fn output_mode_determines_order_and_tags() {
    for (options, expected_stdout, expected_stderr) in [
        ("", "a1\na2\nb1\n", "b\tb2\n"),
        ("--no-tag", "a1\na2\nb1\n", "b2\n"),
        ("--tag", "a\ta1\nb\tb1\na\ta2\n", "b\tb2\n"),
        ("--tag -k", "a\ta1\na\ta2\nb\tb1\n", "b\tb2\n"),
        ("--tag --output grouped", "a\ta1\na\ta2\nb\tb1\n", "b\tb2\n"),
        ("--output lines", "a1\nb1\na2\n", "b\tb2\n"),
        ("--output raw", "a1\nb1\na2\n", "b2\n"),
    ] {
        let sandbox = Sandbox::with_script("job.sh", INTERLEAVED_JOBS);
        let parun = sandbox.spawn_sh(&format!("parun -j2 {options} job.sh a b"));
        parun.wait_for_stdout("a1\n");
        sandbox.write_file("release-b", "");
        parun.wait_for_stderr("b2\n");
        let is_interleaved = !expected_stdout.ends_with("b1\n");
        if is_interleaved {
            parun.wait_for_stdout("b1\n");
        }
        sandbox.write_file("release-a", "");
        let output = parun.wait_for_exit().assert_exit_code(0);
        assert_eq!(output.stdout, expected_stdout, "{options}");
        assert_eq!(output.stderr, expected_stderr, "{options}");
    }
}

#[test]
fn long_lines_of_concurrent_jobs_do_not_interleave() {
    let sandbox = Sandbox::with_script(
        "job.sh",
        r"line=$(head -c 100000 /dev/zero | tr '\0' $1)
        for n in 1 2 3 4; do echo $line; echo $line >&2; done",
    );
    for options in ["--no-tag", "--no-tag --output lines", "--tag"] {
        let merged_output = sandbox
            .run_sh(&format!("seq 8 | parun -j8 {options} job.sh 2>&1 | cat"))
            .assert_success();
        assert_eq!(merged_output.lines().count(), 64, "{options}");
        for line in merged_output.lines() {
            let input = &line[..1];
            let tag = if options == "--tag" {
                format!("{input}\t")
            } else {
                String::new()
            };
            assert!(line == tag + &input.repeat(100_000), "{options}");
        }
    }
}

#[test]
fn binary_output_is_unmodified_and_contiguous() {
    let sandbox = Sandbox::new();
    let mut rng = fastrand::Rng::with_seed(1);
    let data: Vec<u8> = (0..700_001).map(|_| rng.u8(..)).collect();
    sandbox.write_file("data", &data);
    let output = sandbox
        .run_sh("parun -j4 cat data data data data data | cat")
        .assert_exit_code(0);
    assert!(output.stdout_bytes == data.repeat(5));
}

#[test]
fn partial_line_is_written_before_job_exits() {
    for options in ["-k -j2", "-j1"] {
        let sandbox =
            Sandbox::with_script("job.sh", "printf $1; [ $1 = a ] || wait_for_file release");
        let parun = sandbox.spawn_sh(&format!("parun {options} job.sh a b"));
        parun.wait_for_stdout("ab");
        sandbox.write_file("release", "");
        parun.wait_for_exit().assert_success();
    }
}

#[test]
fn keep_order_buffers_5000_jobs_with_64_file_descriptors() {
    let code = "case $1 in
        1) WAIT_TIMEOUT_SECONDS=60 wait_for_file last-started || exit;;
        5000) : >last-started;;
    esac; echo $1";
    let output = Sandbox::new().run_sh(&format!(
        "ulimit -n 64; seq 5000 | parun -k -j2 --shell sh -s '{code}'"
    ));
    assert!(output.assert_success() == format_sequence(5000));
}

#[test]
fn full_or_missing_temporary_directory_loses_no_output() {
    let sandbox = Sandbox::with_script("job.sh", "echo $1; head -c 100000000 /dev/zero");
    let expected_checksum = sandbox
        .run_sh("for n in 1 2 3; do ./job.sh $n; done | cksum")
        .assert_success();
    for fault_setup in ["export TMPDIR=$PWD/missing", "ulimit -f 100"] {
        let output = sandbox.run_sh(&format!(
            "{fault_setup}; (parun -k -j3 job.sh 1 2 3 || echo failed) | cksum"
        ));
        assert_eq!(
            output.stdout, expected_checksum,
            "{fault_setup}: {}",
            output.stderr
        );
    }
}

#[test]
fn blocked_stdout_delays_next_job() {
    let sandbox = Sandbox::with_script(
        "job.sh",
        "echo $$ >started.$1; exec head -c 4000000 /dev/zero",
    );
    let (parun, mut reader) = sandbox.spawn_with_blocked_stdout("parun -j1 job.sh 1 2");
    assert!(!sandbox.has_file("started.2"));
    let byte_count = std::io::copy(&mut reader, &mut std::io::sink()).unwrap();
    assert_eq!(byte_count, 8_000_000);
    parun.wait_for_exit().assert_success();
}

#[test]
fn broken_pipe_prints_no_error() {
    let sandbox = Sandbox::new();
    for command_line in [
        "yes | parun echo",
        "yes | parun --dry-run echo",
        "parun --help",
    ] {
        let stdout = sandbox
            .run_sh(&format!("{command_line} | head -1"))
            .assert_success();
        assert_eq!(stdout.lines().count(), 1, "{command_line}");
    }
}

#[test]
fn broken_pipe_terminates_running_job_and_starts_no_other() {
    let sandbox = Sandbox::with_script("job.sh", INFINITE_OUTPUT_JOB);
    sandbox.assert_sh_stdout("parun -j1 job.sh a b | head -1", "y\n");
    wait_until_exited(sandbox.wait_for_pid("pid.a"));
    assert!(!sandbox.has_file("pid.b"));
}

#[test]
fn broken_pipe_terminates_parun_with_sigpipe() {
    let sandbox = Sandbox::with_script("job.sh", INFINITE_OUTPUT_JOB);
    let (parun, reader) = sandbox.spawn_with_blocked_stdout("parun job.sh a");
    drop(reader);
    parun
        .wait_for_exit()
        .assert_killed_by(Signal::PIPE)
        .assert_stderr_equals("");
}

#[test]
fn stdout_write_error_is_reported_once_with_exit_code_2() {
    for command_line in ["parun echo a b", "parun --dry-run echo a", "parun --help"] {
        let output = Sandbox::new()
            .run_sh(&format!("{command_line} >/dev/full"))
            .assert_exit_code(2);
        let message = "cannot write to stdout: No space left";
        assert_eq!(
            output.stderr.matches(message).count(),
            1,
            "{}",
            output.stderr
        );
    }
}

#[test]
fn pty_option_enables_color_and_preserves_bytes() {
    let code = r"[ -t 1 ] && [ -t 2 ] && printf '\033[31m'; seq $1; echo diagnostic >&2";
    run_as_program_and_shell_code(code, |sandbox, job| {
        let pipe_output = sandbox
            .run_sh(&format!("parun {job} 20000"))
            .assert_exit_code(0);
        let pty_output = sandbox
            .run_sh(&format!("parun --pty {job} 20000"))
            .assert_exit_code(0)
            .assert_stderr_contains("diagnostic");
        assert!(pipe_output.stdout == format_sequence(20_000));
        assert!(pty_output.stdout == format!("\x1b[31m{}", pipe_output.stdout));
    });
}
