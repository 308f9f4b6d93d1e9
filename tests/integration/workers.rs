//! `--worker`: one persistent process per slot, which writes one reply line per input line.

use std::process::Stdio;

use crate::common::{
    CommandRunner, Sandbox, Signal, run_as_program_and_shell_code, wait_until_exited,
};
use crate::fixtures::format_sequence;

#[test]
fn worker_starts_once_per_slot() {
    let code = "echo $PARUN_SLOT >>started; while read n; do echo $((n * 2)); done";
    run_as_program_and_shell_code(code, |sandbox, job| {
        let expected = sandbox.run_sh("seq 2 2 1000").assert_success();
        sandbox.assert_sh_stdout(&format!("seq 500 | parun -k -j3 --worker {job}"), &expected);
        sandbox.assert_sh_stdout("sort started | uniq -d", "");
    });
}

#[test]
fn single_worker_keeps_state_and_replies_before_next_input() {
    let code = "sum=0; while read n; do sum=$((sum + n)); echo sum $sum; done";
    run_as_program_and_shell_code(code, |sandbox, job| {
        let mut parun = sandbox
            .build_shell_command("sh", &format!("exec parun -j1 --worker {job}"))
            .stdin(Stdio::piped())
            .spawn_captured();
        for (request, reply) in [("1\n", "sum 1\n"), ("5\n", "sum 6\n")] {
            parun.write_stdin(request);
            parun.wait_for_stdout(reply);
        }
        parun.close_stdin();
        parun.wait_for_exit().assert_success();
    });
}

#[test]
fn worker_pipeline_exits_on_broken_pipe() {
    run_as_program_and_shell_code("while read line; do echo $line+; done", |sandbox, job| {
        sandbox.assert_sh_stdout(
            &format!("yes | parun --worker {job} | parun --worker {job} | head -2"),
            "y++\ny++\n",
        );
    });
}

#[test]
fn long_and_binary_lines_are_unmodified() {
    let lines = [&b" a\\ \xff\n-x\n"[..], &[b'x'; 3 << 20], b"\n"].concat();
    let output = Sandbox::new()
        .build_parun_command(["-k", "--worker", "cat"])
        .run_with_stdin(&lines)
        .assert_exit_code(0);
    assert!(output.stdout_bytes == lines);
}

#[test]
fn columns_are_joined_with_tabs() {
    Sandbox::new().assert_sh_stdout("parun -k --worker cat ::: a b ::: 1", "a\t1\nb\t1\n");
}

#[test]
fn input_with_newline_fails_only_its_job() {
    Sandbox::new()
        .build_parun_command(["-0", "--worker", "cat"])
        .run_with_stdin("a\nb\0c\0")
        .assert_exit_code(1)
        .assert_stderr_contains("newline")
        .assert_stdout_equals("c\n");
}

#[test]
fn worker_exit_or_timeout_fails_only_current_job() {
    let code = "while read n; do
        case $n in 2) echo error >&2; exit 4;; 4) kill -9 $$;; 6) sleep 200;; esac
        echo $n
    done";
    run_as_program_and_shell_code(code, |sandbox, job| {
        sandbox
            .run_sh(&format!("seq 7 | parun -j1 --timeout 1 --worker {job}"))
            .assert_exit_code(1)
            .assert_stderr_contains("2\terror")
            .assert_stderr_contains("2 failed: the worker exited with code 4")
            .assert_stderr_contains("4 failed: killed by SIGKILL")
            .assert_stderr_contains("6 failed: timed out")
            .assert_stdout_equals("1\n3\n5\n7\n");
    });
}

#[test]
fn retry_after_worker_exit_runs_in_new_worker() {
    let code = "while read n; do [ -e $n ] || { touch $n; exit 1; }; echo $n; done";
    run_as_program_and_shell_code(code, |sandbox, job| {
        sandbox
            .run_sh(&format!("seq 3 | parun -k --retries 1 --worker {job}"))
            .assert_exit_code(0)
            .assert_stdout_equals("1\n2\n3\n");
    });
}

#[test]
fn worker_that_exits_after_each_reply_is_restarted() {
    run_as_program_and_shell_code("read line && echo $line; true", |sandbox, job| {
        sandbox.assert_sh_stdout(
            &format!("seq 30 | parun -k --worker {job}"),
            &format_sequence(30),
        );
    });
}

#[test]
fn input_unread_by_exiting_worker_emits_one_job_started_event() {
    run_as_program_and_shell_code(r#"read -r line && echo "$line""#, |sandbox, job| {
        sandbox.assert_sh_stdout(
            &format!("seq 20 | parun -j1 --events events --worker {job}"),
            &format_sequence(20),
        );
        let events = sandbox.read_file("events");
        assert_eq!(events.matches("job_started").count(), 20);
    });
}

#[test]
fn worker_with_buffered_stdout_is_reported_with_pty_hint() {
    run_as_program_and_shell_code("cut -c2", |sandbox, job| {
        sandbox
            .run_sh(&format!("parun --worker {job} ::: ab cd"))
            .assert_exit_code(2)
            .assert_stderr_contains("buffer")
            .assert_stderr_contains("--pty");
    });
}

#[test]
fn worker_with_buffered_stdout_succeeds_with_pty() {
    run_as_program_and_shell_code("cut -c2", |sandbox, job| {
        sandbox.assert_sh_stdout(
            &format!("parun -k --pty --worker {job} ::: ab cd"),
            "b\nd\n",
        );
    });
}

#[test]
#[ignore = "requires python3"]
fn python_worker_succeeds_without_explicit_flush() {
    let code = "import sys\nfor line in sys.stdin: print(int(line) * 2)";
    let output = Sandbox::new()
        .build_parun_command(["-k", "--worker", "python3", "-c", code])
        .run_with_stdin("1\n2\n3\n");
    assert_eq!(output.assert_success(), "2\n4\n6\n");
}

#[test]
fn unexpected_output_line_is_an_error() {
    for code in [
        "while read line; do echo $line; echo extra; done",
        "cat; echo extra",
    ] {
        run_as_program_and_shell_code(code, |sandbox, job| {
            sandbox
                .run_sh(&format!("seq 3 | parun -j1 --worker {job}"))
                .assert_exit_code(2)
                .assert_stderr_contains("unexpected output line from worker");
        });
    }
}

#[test]
fn startup_banner_is_not_accepted_as_reply() {
    run_as_program_and_shell_code("echo loading; sleep 200; cat", |sandbox, job| {
        sandbox
            .run_sh(&format!("parun --worker {job} ::: a"))
            .assert_exit_code(2)
            .assert_stderr_contains("'loading'")
            .assert_stdout_equals("");
    });
}

#[test]
fn worker_failure_after_last_reply_fails_run() {
    run_as_program_and_shell_code(
        "cat; sleep 0.05; echo saving >&2; exit 3",
        |sandbox, job| {
            sandbox
                .run_sh(&format!("parun --worker {job} ::: a"))
                .assert_exit_code(1)
                .assert_stderr_contains("saving")
                .assert_stderr_contains("after its last reply: exit code 3")
                .assert_stdout_equals("a\n");
        },
    );
}

#[test]
fn stderr_after_last_reply_is_written_in_complete_lines() {
    run_as_program_and_shell_code("cat; cat report >&2", |sandbox, job| {
        sandbox.write_file("report", format_sequence(400_000));
        sandbox
            .run_sh(&format!(
                "parun --no-tag --worker {job} ::: a 2>&1 >/dev/null | cmp - report"
            ))
            .assert_success();
    });
}

#[test]
fn busy_and_idle_workers_exit_when_parun_is_signaled() {
    // `sleep` runs in the background, because bash would wait for a foreground `sleep` that was
    // forked too late to receive SIGINT.
    let code = "while read name; do
        echo $$ >$name
        [ $name = idle ] || { sleep 200 & wait; }
        echo $name
    done";
    for signal in [Signal::INT, Signal::TERM, Signal::KILL] {
        run_as_program_and_shell_code(code, |sandbox, job| {
            let parun = sandbox.spawn_sh(&format!("parun -j2 --worker {job} ::: busy idle"));
            let worker_pids = ["busy", "idle"].map(|name| sandbox.wait_for_pid(name));
            parun.send_signal(signal);
            parun.wait_for_exit().assert_killed_by(signal);
            worker_pids.into_iter().for_each(wait_until_exited);
        });
    }
}

#[test]
fn shell_code_worker_can_add_inputs() {
    let sandbox = Sandbox::new();
    let code = "while read n; do [ $n = 0 ] || parun_add $((n - 1)); echo $n; done";
    let output = sandbox
        .build_parun_command(["-k", "--worker", "-s", code])
        .run_with_stdin("300\n");
    assert_eq!(
        output.assert_success(),
        sandbox.run_sh("seq 300 -1 0").assert_success()
    );
}
