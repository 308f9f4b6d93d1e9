//! SIGTSTP (Ctrl-Z) and SIGCONT.

use std::io::Write;
use std::time::Duration;
use std::{fs, thread};

use super::fixtures::create_sandbox_with_blocking_job;
use crate::common::{Pty, Sandbox, Signal, wait_for_value, wait_until_stopped};

#[test]
fn ctrl_z_stops_all_jobs_until_fg_or_bg() {
    for (command, prelude, resume_command) in [
        ("job.sh", "", "fg"),
        ("job.sh", "trap '' TSTP", "bg; wait %1"),
        ("'./job.sh {}; true'", "", "fg"),
        ("parun job.sh :::", "", "fg"),
        ("timeout 300 ./job.sh :::", "", "fg"),
    ] {
        let code = format!("{prelude}\nmkfifo fifo.$1; echo $$ >pid.$1; read line <fifo.$1");
        let sandbox = Sandbox::with_script("job.sh", &code);
        let pty = Pty::spawn_interactive_shell(&sandbox);
        pty.send_keys(&format!("parun -j2 {command} a b\n"));
        let job_pids = ["pid.a", "pid.b"].map(|pid_file| sandbox.wait_for_pid(pid_file));
        pty.send_keys("\x1a");
        pty.wait_for_text("Stopped");
        job_pids.into_iter().for_each(wait_until_stopped);
        pty.send_keys(&format!("{resume_command}; echo exit=$?\n"));
        sandbox
            .run_sh("echo >fifo.a; echo >fifo.b")
            .assert_success();
        let screen = pty.wait_for_text("exit=0");
        assert!(!screen.contains("is stopped"), "{screen}");
    }
}

#[test]
fn repeated_ctrl_z_during_short_jobs_preserves_output() {
    for command in ["echo", "'echo {}; true'", "parun --args echo"] {
        let sandbox = Sandbox::new();
        let pty = Pty::spawn_interactive_shell(&sandbox);
        let mut input_fifo = sandbox.create_fifo("inputs");
        pty.send_keys(&format!("parun -j4 -k -a inputs {command} >out 2>err\n"));
        let mut expected_stdout = String::new();
        for iteration in 0..15 {
            let inputs: String = (0..30)
                .map(|index| format!("{iteration}.{index}\n"))
                .collect();
            input_fifo.write_all(inputs.as_bytes()).unwrap();
            expected_stdout += &inputs;
            let first_line = format!("{iteration}.0\n");
            wait_for_value(&first_line, || {
                fs::read_to_string(sandbox.get_path("out"))
                    .ok()
                    .filter(|stdout| stdout.contains(&first_line))
            });
            pty.send_keys("\x1a");
            wait_for_value("parun to stop", || {
                (pty.get_raw_output().matches("Stopped").count() > iteration).then_some(())
            });
            pty.send_keys("fg\n");
        }
        drop(input_fifo);
        pty.send_keys("echo exit=$?\n");
        pty.wait_for_text("exit=0");
        assert_eq!(sandbox.read_file("err"), "", "{command}");
        assert!(sandbox.read_file("out") == expected_stdout, "{command}");
    }
}

#[test]
fn suspended_time_is_excluded_from_timeout() {
    let sandbox = create_sandbox_with_blocking_job("");
    let pty = Pty::spawn_interactive_shell(&sandbox);
    pty.send_keys("parun --timeout 3 job.sh a\n");
    sandbox.wait_for_pid("pid.a");
    pty.send_keys("\x1a");
    pty.wait_for_text("Stopped");
    thread::sleep(Duration::from_millis(3100));
    sandbox.write_file("release", "");
    pty.send_keys("fg; echo $? >exit_code\n");
    assert_eq!(sandbox.wait_for_line("exit_code"), "0");
}

#[test]
fn sigcont_immediately_after_sigtstp_resumes_children_of_forking_job() {
    // The large variable makes each fork slow. Each child appends one byte to `forks`.
    let code = "padding=$(seq 1000000); echo >forks; until [ -e release ]; do (echo >>forks); done";
    let sandbox = Sandbox::with_script("job.sh", code);
    let parun = sandbox.spawn_sh("parun job.sh a");
    let count_forks =
        || fs::metadata(sandbox.get_path("forks")).map_or(0, |metadata| metadata.len());
    for iteration in 0..60 {
        let previous_count = count_forks();
        wait_for_value("two more forks", || {
            (count_forks() > previous_count + 1).then_some(())
        });
        parun.send_signal(Signal::TSTP);
        thread::sleep(Duration::from_micros(iteration * 10));
        parun.send_signal(Signal::CONT);
    }
    sandbox.write_file("release", "");
    parun.wait_for_exit().assert_exit_code(0);
}
