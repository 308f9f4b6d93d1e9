//! Runs one scenario: starts parun, sends the signals, and checks the results.

use std::fs;
use std::sync::LazyLock;
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::directory::list_directory;
use super::history::{History, Termination};
use super::scenario::{InjectedSignal, InputSource, Scenario};
use super::{outcomes, output};
use crate::common::*;

/// The minimum time that parun waits after SIGTERM or a second SIGINT before it skips its cleanup.
const REAP_TIMEOUT: Duration = Duration::from_secs(2);

/// The files in which a run records its activity. They are truncated before each run.
const TRACE_FILES: [&str; 5] = ["starts", "descriptors", "setups", "teardowns", "events"];

/// The file descriptors that every child process inherits from this test.
static INHERITED_DESCRIPTORS: LazyLock<String> =
    LazyLock::new(|| Sandbox::new().run_sh("ls /proc/self/fd").assert_success());

pub fn run_scenario(scenario: &Scenario) {
    let sandbox = &create_sandbox(scenario);
    let initial_files = list_directory(sandbox, ".");
    let (output, termination) = run_parun(scenario, sandbox);
    if scenario.is_usage_error() && termination == Termination::Exited {
        output
            .assert_exit_code(2)
            .assert_stderr_contains("cannot be used with");
        assert_eq!(list_directory(sandbox, "."), initial_files);
        return assert_eq!(
            sandbox.read_file("starts") + &sandbox.read_file("setups"),
            ""
        );
    }
    let first_run = History::from_traces(scenario, sandbox, output, termination, None);
    check_run(scenario, sandbox, &first_run, &initial_files);
    if scenario.has_flag("--resume") && !scenario.is_usage_error() {
        let scenario = &scenario.to_resumed();
        sandbox.write_file("faults-disabled", "");
        let (output, termination) = run_parun(scenario, sandbox);
        check_run(
            scenario,
            sandbox,
            &History::from_traces(scenario, sandbox, output, termination, Some(&first_run)),
            &initial_files,
        );
    }
}

fn create_sandbox(scenario: &Scenario) -> Sandbox {
    let sandbox = Sandbox::new();
    for directory in ["tmp", "failed"] {
        fs::create_dir(sandbox.get_path(directory)).unwrap();
    }
    for name in TRACE_FILES {
        sandbox.write_file(name, "");
    }
    sandbox.write_file("list", scenario.format_input_list());
    sandbox.write_file("job.sh", scenario.build_job_script());
    sandbox.write_file("program", r#". ./job.sh; run_job "$@""#);
    sandbox.write_file("worker", ". ./job.sh; serve_requests");
    sandbox.write_file("client", r#"HOST=$1 exec sh -c "$2""#);
    if scenario.has_flag("--largest-first") {
        for (index, input) in scenario.inputs.iter().enumerate() {
            sandbox.write_file(input, "x".repeat(index * 5 % 7));
        }
    }
    sandbox
}

fn run_parun(scenario: &Scenario, sandbox: &Sandbox) -> (CommandOutput, Termination) {
    TRACE_FILES
        .iter()
        .for_each(|name| sandbox.write_file(name, ""));
    let has_background_process = scenario.inputs.iter().any(|input| input.ends_with("forks"));
    let background_fifo = has_background_process.then(|| sandbox.create_fifo("background-fifo"));
    let mut command = sandbox.build_parun_command(scenario.build_arguments());
    command
        .env("TMPDIR", sandbox.get_path("tmp"))
        .env("HOST", "here");
    if scenario.source == InputSource::Stdin {
        let (reader, mut writer) = std::io::pipe().unwrap();
        std::io::Write::write_all(&mut writer, scenario.format_input_list().as_bytes()).unwrap();
        command.stdin(reader);
    }
    let process = command.spawn_captured();
    let mut termination = Termination::Exited;
    for injection in &scenario.signals {
        wait_until_due(injection, &process, sandbox);
        termination = inject_signal(injection, scenario, &process);
    }
    let output = process.wait_for_exit();
    // A job's background process may outlive the run. It exits when the FIFO is closed.
    drop(background_fifo);
    _ = fs::remove_file(sandbox.get_path("background-fifo"));
    wait_for_value("the last process to exit", || {
        (!is_sandbox_in_use(sandbox)).then_some(())
    });
    assert!(!output.stderr.contains("panicked"), "{}", output.stderr);
    match output.status.code() {
        // parun exited before any signal took effect.
        Some(_) => (output, Termination::Exited),
        None => (
            output.assert_killed_by(scenario.signals.last().expect("a signal").signal),
            termination,
        ),
    }
}

/// Waits until `injection` is due. The wait is bounded, because hanging jobs can block the queue.
fn wait_until_due(injection: &InjectedSignal, process: &RunningProcess, sandbox: &Sandbox) {
    let start_time = Instant::now();
    wait_for_value("the start count that triggers the signal", || {
        let is_due = sandbox.read_file("starts").lines().count() >= injection.start_count;
        (is_due || has_exited(process) || start_time.elapsed().as_millis() > 300).then_some(())
    });
    sleep(Duration::from_micros(injection.delay_micros));
}

fn has_exited(process: &RunningProcess) -> bool {
    get_process_state(process.get_pid()).is_none()
}

fn inject_signal(
    injection: &InjectedSignal,
    scenario: &Scenario,
    process: &RunningProcess,
) -> Termination {
    let start_time = Instant::now();
    process.send_signal(injection.signal);
    if injection.signal == Signal::TSTP {
        // In the other half of the cases, SIGCONT races with the stop.
        if injection.delay_micros.is_multiple_of(2) {
            wait_for_value("parun to stop", || {
                matches!(get_process_state(process.get_pid()), None | Some('T')).then_some(())
            });
        }
        process.send_signal(Signal::CONT);
        return Termination::Exited;
    }
    // A hanging job survives `--drain`, and a SIGINT that arrives while its shell forks.
    let repeats_sigint = injection.signal == Signal::INT && scenario.has_hanging_job();
    let mut signal_count = 1;
    wait_for_value("parun to exit", || {
        if repeats_sigint
            && start_time.elapsed() > Duration::from_millis(150) * signal_count * signal_count
        {
            process.send_signal(Signal::INT);
            signal_count += 1;
        }
        has_exited(process).then_some(())
    });
    let may_have_skipped_cleanup = signal_count > 2 || start_time.elapsed() >= REAP_TIMEOUT;
    match injection.signal == Signal::KILL || may_have_skipped_cleanup {
        true => Termination::Abrupt,
        false => Termination::Interrupted,
    }
}

/// Returns whether the sandbox is the working directory of any process, as it is for every job.
fn is_sandbox_in_use(sandbox: &Sandbox) -> bool {
    let directory = sandbox.get_path("").canonicalize().unwrap();
    let mut processes = fs::read_dir("/proc").unwrap().flatten();
    processes.any(|entry| fs::read_link(entry.path().join("cwd")).is_ok_and(|cwd| cwd == directory))
}

fn check_run(scenario: &Scenario, sandbox: &Sandbox, history: &History, initial_files: &[String]) {
    outcomes::check_outcomes(scenario, history);
    output::check_output(scenario, sandbox, history);

    let mut new_files = list_directory(sandbox, ".");
    new_files.retain(|name| {
        !initial_files.contains(name)
            && !["faults-disabled", "journal", "saved", "logs"].contains(&&**name)
    });
    assert_eq!(
        [new_files, list_directory(sandbox, "tmp")].concat(),
        [""; 0],
        "unexpected files remain"
    );
    let descriptors = sandbox.read_file("descriptors");
    let is_inherited = |descriptor| {
        INHERITED_DESCRIPTORS
            .lines()
            .any(|inherited| inherited == descriptor)
    };
    assert!(
        descriptors.lines().all(is_inherited),
        "a job inherited unexpected file descriptors: {descriptors:?}"
    );

    if history.termination == Termination::Exited
        || history.termination == Termination::Interrupted && !scenario.has_hanging_job()
    {
        let [setups, teardowns] = ["setups", "teardowns"].map(|name| sandbox.read_file(name));
        let (mut setups, mut teardowns) = (sort_lines(&setups), sort_lines(&teardowns));
        // An interrupted setup may write no record, and zsh may flush a record twice.
        if history.termination == Termination::Interrupted || scenario.halt.is_some() {
            setups.dedup();
            teardowns.retain(|slot| setups.contains(slot));
        }
        assert_eq!(setups, teardowns, "{history}");
    }
}
