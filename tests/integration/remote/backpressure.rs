//! Remote output while the reader of the coordinator's stdout or stderr is blocked.

use super::mock_ssh::{PARUN_SSH, create_remote_sandbox};
use crate::common::{CommandRunner, format_file_wait_loop};

const PIPE_CAPACITY_BYTES: usize = 65536;

#[test]
fn finished_job_does_not_time_out_while_stdout_is_blocked() {
    let sandbox = create_remote_sandbox();
    // At the timeout, the coordinator has received all of the smaller output, and the agent still
    // holds part of the larger one.
    let pipelines = [9_000, 100_000].map(|byte_count| {
        let fill_pipe = format!("head -c {PIPE_CAPACITY_BYTES} /dev/zero");
        let code = "head -c $1 /dev/zero; echo > $1";
        let parun = format!("{PARUN_SSH} a --timeout 2 --output raw -s '{code}' {byte_count}");
        let wait_for_job = format_file_wait_loop(&byte_count.to_string());
        let pipeline =
            format!("{{ {fill_pipe}; {parun}; }} | {{ {wait_for_job}; sleep 2.5; wc -c; }}");
        (
            byte_count,
            sandbox
                .build_shell_command("sh", &pipeline)
                .spawn_captured(),
        )
    });
    for (byte_count, pipeline) in pipelines {
        let stdout = pipeline.wait_for_exit().assert_success();
        assert_eq!(stdout, format!("{}\n", PIPE_CAPACITY_BYTES + byte_count));
    }
}

#[test]
fn blocked_stdout_blocks_jobs_without_data_loss() {
    let code = "touch started-$1; head -c 30000000 /dev/zero; echo > finished-$1";
    let reader = "wait_for_file started-1 started-2; ls finished* 2>/dev/null; wc -c";
    let stdout = create_remote_sandbox()
        .run_sh(&format!(
            "{PARUN_SSH} 2/a --output raw -s '{code}' 1 2 | {{ {reader}; }}"
        ))
        .assert_success();
    assert_eq!(stdout.trim(), "60000000");
}

#[test]
fn blocked_stderr_blocks_setup_and_teardown() {
    let sandbox = create_remote_sandbox();
    sandbox.write_script(
        "print-20mb",
        "yes $(printf %0999d 0) | head -n 20000; touch finished",
    );
    // The reader starts after a reference run has printed the same amount. Without backpressure,
    // the run under test would have created `finished` by then.
    let reference_run =
        format!("{PARUN_SSH} 1/b --setup 'cd tmp; ../print-20mb' true x 2>/dev/null");
    let reader =
        "head -c 1000000 > prefix; ls finished 2>/dev/null; cat prefix - | wc -l; rm finished";
    for option in ["--setup", "--teardown"] {
        let parun = format!("{PARUN_SSH} 1/a {option} ./print-20mb true x 2>&1");
        let output = sandbox.run_sh(&format!("{parun} | {{ {reference_run}; {reader}; }}"));
        assert_eq!(output.assert_success(), "20000\n", "{option}");
    }
}
