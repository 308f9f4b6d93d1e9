//! The environment of the server, and the signals, timeouts and results of preloaded jobs.

use super::fixtures::{PYTHON, create_python_sandbox, take_import_count};
use crate::common::{Pty, Signal, wait_until_exited, wait_until_stopped};

/// Writes its PID and the server's, and then waits for a signal or the file `release`.
const BLOCKING_SCRIPT: &str = "import library, os, time
for name, pid in ('server', os.getppid()), ('job', os.getpid()):
    with open(name + '.pid', 'w') as file: print(pid, file=file)
while not os.path.exists('release'): time.sleep(0.01)";

#[test]
fn import_observes_slot_variable_and_thread_limit() {
    let library_code = "import os; values = os.environ['DEVICE'], os.environ['OMP_NUM_THREADS']";
    let script = "import library, os
print(library.values == (os.environ['PARUN_SLOT'], os.environ['OMP_NUM_THREADS']))";
    create_python_sandbox(library_code, script).assert_sh_stdout(
        &format!(
            "env -u OMP_NUM_THREADS parun -j2 --preload DEVICE={{%}} {PYTHON} job.py ::: a b c"
        ),
        &"True\n".repeat(3),
    );
}

#[test]
fn timeout_terminates_job() {
    create_python_sandbox("", "import signal\nsignal.pause()")
        .run_sh(&format!(
            "parun --timeout 1 --preload {PYTHON} job.py ::: a"
        ))
        .assert_exit_code(1)
        .assert_stderr_contains("timed out");
}

#[test]
fn retry_after_job_kills_its_group_reuses_the_server() {
    let script = "import library, os, signal
if not os.path.exists('attempted'):
    os.mkdir('attempted')
    os.killpg(0, signal.SIGKILL)
print('retried')";
    let sandbox = create_python_sandbox("", script);
    sandbox
        .run_sh(&format!(
            "parun -j1 --retries 1 --preload {PYTHON} job.py ::: a"
        ))
        .assert_exit_code(0)
        .assert_stdout_equals("retried\n");
    assert_eq!(take_import_count(&sandbox), 1);
}

#[test]
fn signal_to_parun_terminates_job_and_server() {
    for signal in [Signal::INT, Signal::TERM, Signal::KILL] {
        let sandbox = create_python_sandbox("", BLOCKING_SCRIPT);
        let process = sandbox.spawn_sh(&format!("parun --preload {PYTHON} job.py ::: a"));
        let pids = ["server.pid", "job.pid"].map(|name| sandbox.wait_for_pid(name));
        process.send_signal(signal);
        process.wait_for_exit().assert_killed_by(signal);
        pids.into_iter().for_each(wait_until_exited);
    }
}

#[test]
fn ctrl_z_stops_job_until_fg() {
    let sandbox = create_python_sandbox("", BLOCKING_SCRIPT);
    let pty = Pty::spawn_interactive_shell(&sandbox);
    pty.send_keys(&format!("parun --preload {PYTHON} job.py ::: a\n"));
    let job_pid = sandbox.wait_for_pid("job.pid");
    pty.send_keys("\x1a");
    pty.wait_for_text("Stopped");
    wait_until_stopped(job_pid);
    sandbox.write_file("release", "");
    pty.send_keys("fg; echo exit=$?\n");
    assert!(!pty.wait_for_text("exit=0").contains("is stopped"));
}

#[test]
fn prompting_job_acquires_terminal() {
    let sandbox = create_python_sandbox("", "print('name:', open('/dev/tty').readline())");
    let arguments = ["--preload", PYTHON, "job.py", ":::", "a"];
    let pty = Pty::spawn_command(&mut sandbox.build_parun_command(arguments));
    pty.wait_for_text("a has the terminal");
    pty.send_keys("Ann\n");
    pty.wait_for_text("name: Ann");
}

#[test]
fn killed_server_fails_only_its_current_job() {
    let script = "import library, os, signal, sys
if sys.argv[1] == 'a':
    os.kill(os.getppid(), signal.SIGKILL)
    signal.pause()
print(sys.argv[1])";
    create_python_sandbox("", script)
        .run_sh(&format!("parun -j1 --preload {PYTHON} job.py ::: a b"))
        .assert_exit_code(1)
        .assert_stdout_equals("b\n")
        .assert_stderr_contains("its --preload server exited");
}

#[test]
fn events_report_resource_usage_of_job() {
    let sandbox = create_python_sandbox("", "data = b'x' * 50_000_000");
    sandbox.assert_sh_stdout(
        &format!("parun --events log --preload {PYTHON} job.py ::: a"),
        "",
    );
    let log = sandbox.read_file("log");
    let line = log
        .lines()
        .find(|line| line.contains("peak_memory"))
        .unwrap();
    let event: serde_json::Value = serde_json::from_str(line).unwrap();
    assert!(
        event["peak_memory"].as_u64().unwrap() > 50_000_000,
        "{line}"
    );
    assert!(event["cpu"].as_f64().unwrap() > 0.0, "{line}");
}

#[test]
fn remote_jobs_share_the_server_of_their_slot() {
    let sandbox = create_python_sandbox("", "import library, sys\nprint(sys.argv[1])");
    sandbox.write_script("client", r#"TMPDIR=$PWD exec sh -c "$2""#);
    let command_line = format!(
        "parun --ssh-command ./client --ssh 1/host -k --preload $PWD/{PYTHON} $PWD/job.py ::: a b"
    );
    sandbox.assert_sh_stdout(&command_line, "a\nb\n");
    assert_eq!(take_import_count(&sandbox), 1);
}
