//! Output that a background process writes after its job has exited, locally and on an agent.

use crate::common::{
    Sandbox, Signal, get_process_state, send_signal, sort_lines, wait_until_exited,
};
use crate::remote::mock_ssh::{PARUN_SSH, create_remote_sandbox};

/// Calls `check` concurrently with the start of a local command line, and of a remote one.
pub fn run_locally_and_remotely(check: impl Fn(&Sandbox, &str) + Sync) {
    std::thread::scope(|scope| {
        scope.spawn(|| check(&create_remote_sandbox(), &format!("{PARUN_SSH} host")));
        check(&Sandbox::new(), "parun");
    });
}

#[test]
fn late_output_after_parun_exit_reaches_stdout_and_stderr() {
    run_locally_and_remotely(|sandbox, parun| {
        let code = "echo data > >(wait_for_file exited; cat; echo diagnostic >&2)";
        let command_line = format!("{{ {parun} -s '{code}' a; touch exited; }} 2>&1 | sort");
        sandbox.assert_sh_stdout(&command_line, "a\tdiagnostic\ndata\n");
    });
}

#[test]
fn late_writer_receives_no_sigpipe() {
    run_locally_and_remotely(|sandbox, parun| {
        let code = "seq 3 > >(wait_for_file exited; tee copy)";
        let command_line =
            format!("{{ {parun} --tag -s '{code}' a; touch exited; }} | cat; cat copy");
        sandbox.assert_sh_stdout(&command_line, "a\t1\na\t2\na\t3\n1\n2\n3\n");
    });
}

#[test]
fn late_output_during_run_is_tagged_and_frees_slot() {
    run_locally_and_remotely(|sandbox, parun| {
        let code = "case $1 in
            a) (wait_for_file started; sleep 0.5; echo late) & ;;
            b) touch started; until grep -q late stdout; do sleep 0.02; done; echo last ;;
            esac";
        let command_line = format!("{parun} -j1 --tag -s '{code}' a b >stdout; cat stdout");
        sandbox.assert_sh_stdout(&command_line, "a\tlate\nb\tlast\n");
    });
}

#[test]
fn late_output_of_concurrent_jobs_is_contiguous() {
    run_locally_and_remotely(|sandbox, parun| {
        let code = r#"(wait_for_file exited; head -c 3000000 /dev/zero | tr "\0" $1) &"#;
        let command_line =
            format!("{{ {parun} -s '{code}' a b; touch exited; }} | tee stdout | tr -s ab | wc -c");
        sandbox.assert_sh_stdout(&format!("{command_line}; wc -c <stdout"), "2\n6000000\n");
    });
}

#[test]
fn late_output_is_part_of_recorded_result() {
    let job = "-s 'echo $1 > >(sleep 0.4; cat)' a b";
    for template in [
        "PARUN -k JOB",
        "PARUN --then cat JOB",
        "PARUN --save {}.txt JOB && cat a.txt b.txt",
        "PARUN --log {}.txt JOB >/dev/null && cat a.txt b.txt",
        "PARUN --resume journal JOB >/dev/null && PARUN --resume journal JOB",
    ] {
        run_locally_and_remotely(|sandbox, parun| {
            let command_line = template.replace("PARUN", parun).replace("JOB", job);
            let output = sandbox.run_sh(&command_line).assert_exit_code(0);
            assert_eq!(sort_lines(&output.stdout), ["a", "b"], "{command_line}");
        });
    }
}

#[test]
fn fetch_waits_for_late_writer_of_file() {
    let job = "--fetch {}.txt -s 'echo data > >(exec >$1.txt; sleep 0.4; cat)' a";
    let command_line = format!("{PARUN_SSH} host {job}; cat a.txt");
    let output = create_remote_sandbox().run_sh(&command_line);
    output.assert_stdout_equals("data\n");
}

#[test]
fn job_that_awaits_output_frees_its_slot() {
    run_locally_and_remotely(|sandbox, parun| {
        let code = "touch $1; (wait_for_file c; echo $1) &";
        let output = sandbox.run_sh(&format!("{parun} -k -j1 -s '{code}' a b c"));
        output.assert_exit_code(0).assert_stdout_equals("a\nb\nc\n");
    });
}

#[test]
fn daemon_does_not_delay_run() {
    for (options, redirection) in [("", ""), ("-k", ">/dev/null")] {
        run_locally_and_remotely(|sandbox, parun| {
            let code = format!("sleep 200 {redirection} & echo $! >pid; echo $1");
            // A forwarder for stderr must not keep the pipe to `cat` open.
            let reader = if options.is_empty() { "" } else { "| cat" };
            sandbox.assert_sh_stdout(&format!("{parun} {options} -s '{code}' a {reader}"), "a\n");
            let pid = sandbox.wait_for_pid("pid");
            assert!(get_process_state(pid).is_some());
            send_signal(pid, Signal::KILL);
        });
    }
}

#[test]
fn timeout_covers_output_wait_and_names_holder() {
    run_locally_and_remotely(|sandbox, parun| {
        let job = "-s 'sleep 200 & echo $! >pid; echo partial' a";
        let output = sandbox.run_sh(&format!("{parun} --timeout 1 --save {{}}.txt {job}"));
        let pid = sandbox.wait_for_pid("pid");
        (output.assert_exit_code(1))
            .assert_stderr_contains(&format!("waiting for sleep (PID {pid})"))
            .assert_stderr_contains(">/dev/null")
            .assert_stderr_contains("a failed: timed out");
        assert!(!sandbox.has_file("a.txt"));
        wait_until_exited(pid);
    });
}

#[test]
fn sigint_during_output_wait_terminates_holder() {
    run_locally_and_remotely(|sandbox, parun| {
        let job = "-s 'sleep 200 & echo $! >pid' a";
        let process = sandbox.spawn_sh(&format!("{parun} --save {{}}.txt {job}"));
        process.wait_for_stderr("waiting for sleep");
        process.send_signal(Signal::INT);
        process.wait_for_exit().assert_killed_by(Signal::INT);
        assert!(!sandbox.has_file("a.txt"));
        wait_until_exited(sandbox.wait_for_pid("pid"));
    });
}

#[test]
fn late_stdout_of_retried_attempt_is_discarded() {
    run_locally_and_remotely(|sandbox, parun| {
        let code = "if mkdir lock 2>/dev/null; then
                (wait_for_file retried; echo stale; touch written) & exit 1
            fi; touch retried; wait_for_file written; echo final";
        let output = sandbox.run_sh(&format!("{parun} --retries 1 -s '{code}' a | cat"));
        output.assert_stdout_equals("final\n");
    });
}

#[test]
fn late_output_of_setup_and_worker_reaches_stderr() {
    let code = "(wait_for_file exited; echo late >&2) >/dev/null </dev/null &";
    for job in [
        format!("--setup '{code}' true a"),
        format!("--worker -s '{code} cat' a"),
    ] {
        run_locally_and_remotely(|sandbox, parun| {
            let command_line = format!("{{ {parun} {job}; touch exited; }} 2>&1 | grep -c late");
            sandbox.assert_sh_stdout(&command_line, "1\n");
        });
    }
}
