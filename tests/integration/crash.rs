//! Sends SIGKILL to parun at seeded random times, and resumes the run after each kill.
//! `PARUN_TEST_SEEDS=0..200` kills each run once for each of those seeds.

use std::collections::HashSet;
use std::fs;
use std::time::{Duration, SystemTime};

use crate::common::{
    CommandRunner, RunningProcess, Sandbox, Signal, read_seed_range, wait_for_value,
};
use crate::fixtures::format_sequence;

const SLOT_COUNT: usize = 3;
const JOBS_PER_KILL: usize = 12;

/// Appends its input to `started`, then prints in several writes, so a kill can occur between them.
const JOB: &str =
    r#"echo $1 >>started; echo "$1 header"; seq -f "$1 %0200g" $(($1 % 7 * 40)); echo "$1 footer""#;

/// The result of the last run, which is not killed.
struct CompletedRun {
    input_count: usize,
    stdout: String,
}

fn format_expected_stdout(input: usize) -> String {
    let body: String = (1..=input % 7 * 40)
        .map(|line_number| format!("{input} {line_number:0200}\n"))
        .collect();
    format!("{input} header\n{body}{input} footer\n")
}

/// Returns the input of every job that has started, across all runs, in start order.
fn read_started_inputs(sandbox: &Sandbox) -> Vec<usize> {
    let content = sandbox.read_file("started");
    content.lines().map(|line| line.parse().unwrap()).collect()
}

/// Returns the inputs that have a `job_ended` event in the latest run. An input equals its job
/// number. The lines are not parsed as JSON, because the last one can be incomplete.
fn read_finished_inputs(sandbox: &Sandbox) -> Vec<usize> {
    let events = fs::read_to_string(sandbox.get_path("events")).unwrap_or_default();
    events
        .lines()
        .filter_map(|line| {
            line.strip_prefix(r#"{"event":"job_ended","job":"#)?
                .split_once(',')
        })
        .map(|(job_number, _)| job_number.parse().unwrap())
        .collect()
}

/// Spawns parun with `--resume` on the inputs `1..=input_count`.
fn spawn_parun(sandbox: &Sandbox, arguments: &[&str], input_count: usize) -> RunningProcess {
    sandbox.write_file("list", format_sequence(input_count));
    sandbox
        .build_parun_command([format!("-j{SLOT_COUNT}")])
        .args(["--resume", "journal", "-a", "list", "--events", "events"])
        .args(arguments)
        .spawn_captured()
}

/// Asserts that no job after the first `previous_start_count` has one of `finished_inputs`.
fn assert_no_finished_job_restarted(
    sandbox: &Sandbox,
    previous_start_count: usize,
    finished_inputs: &HashSet<usize>,
) {
    let mut restarted_inputs = read_started_inputs(sandbox).split_off(previous_start_count);
    restarted_inputs.retain(|input| finished_inputs.contains(input));
    assert!(
        restarted_inputs.is_empty(),
        "finished jobs started again: {restarted_inputs:?}"
    );
}

/// Asserts that every input has started, and that only jobs in flight at a kill started again.
fn assert_repeats_are_bounded(sandbox: &Sandbox, input_count: usize, kill_count: usize) {
    let mut started_inputs = read_started_inputs(sandbox);
    let start_count = started_inputs.len();
    started_inputs.sort_unstable();
    started_inputs.dedup();
    assert_eq!(started_inputs, Vec::from_iter(1..=input_count));
    let repeat_count = start_count - input_count;
    // A slot can start a job while the output of its previous job is still being finalized.
    let max_repeat_count = kill_count * 2 * SLOT_COUNT;
    assert!(
        repeat_count <= max_repeat_count,
        "{repeat_count} repeated jobs exceed the {max_repeat_count} in flight"
    );
    println!("{kill_count} kills, {input_count} inputs, {repeat_count} repeats");
}

/// Repeatedly runs parun with `arguments`, kills it and calls `after_kill`. Then resumes the run
/// to completion.
fn kill_and_resume(
    sandbox: &Sandbox,
    arguments: &[&str],
    mut after_kill: impl FnMut(),
) -> CompletedRun {
    let seeds = read_seed_range(0..8);
    let kill_count = seeds.clone().count();
    sandbox.write_script("job", JOB);
    sandbox.write_file("started", "");

    let mut input_count = 0;
    let mut finished_inputs = HashSet::new();
    for seed in seeds {
        let mut rng = fastrand::Rng::with_seed(seed);
        let previous_start_count = read_started_inputs(sandbox).len();
        // The list grows, so no run can finish before it is killed.
        input_count = previous_start_count + 100 * JOBS_PER_KILL;
        let parun = spawn_parun(sandbox, arguments, input_count);
        // Some kills precede the first job, while the journal is created, read or replayed.
        let target_start_count =
            previous_start_count + rng.usize(..2 * JOBS_PER_KILL).saturating_sub(4);
        wait_for_value("jobs to start", || {
            (read_started_inputs(sandbox).len() >= target_start_count).then_some(())
        });
        std::thread::sleep(Duration::from_micros(rng.u64(..5000)));
        parun.send_signal(Signal::KILL);
        let output = parun.wait_for_exit().assert_killed_by(Signal::KILL);
        assert_eq!(output.stderr, "", "seed {seed}");
        after_kill();
        assert_no_finished_job_restarted(sandbox, previous_start_count, &finished_inputs);
        finished_inputs.extend(read_finished_inputs(sandbox));
    }

    let started_inputs = read_started_inputs(sandbox);
    let max_started_input = started_inputs.iter().max().unwrap_or(&0);
    input_count = input_count.min(max_started_input + JOBS_PER_KILL);
    let stdout = spawn_parun(sandbox, arguments, input_count)
        .wait_for_exit()
        .assert_success();
    assert_no_finished_job_restarted(sandbox, started_inputs.len(), &finished_inputs);
    assert_repeats_are_bounded(sandbox, input_count, kill_count);
    CompletedRun {
        input_count,
        stdout,
    }
}

/// Asserts that every saved file in `out` is complete, and returns their count. Skips the file
/// versions in `verified_files`, identified by input and modification time, and adds the others.
fn verify_saved_files(
    sandbox: &Sandbox,
    verified_files: &mut HashSet<(usize, SystemTime)>,
) -> usize {
    let mut file_count = 0;
    for entry in fs::read_dir(sandbox.get_path("out")).into_iter().flatten() {
        let entry = entry.unwrap();
        // A kill during the replacement of a file leaves a hidden temporary file.
        let Ok(input) = entry.file_name().to_string_lossy().parse() else {
            continue;
        };
        file_count += 1;
        if verified_files.insert((input, entry.metadata().unwrap().modified().unwrap())) {
            let content = fs::read_to_string(entry.path()).unwrap();
            assert!(content == format_expected_stdout(input), "out/{input}");
        }
    }
    file_count
}

#[test]
fn ordered_stdout_after_kills_is_complete_without_duplicates() {
    let run = kill_and_resume(&Sandbox::new(), &["-k", "./job"], || ());
    let expected: String = (1..=run.input_count).map(format_expected_stdout).collect();
    assert!(run.stdout == expected);
}

#[test]
fn shell_code_stdout_after_kills_is_complete_without_duplicates() {
    let run = kill_and_resume(&Sandbox::new(), &["-s", JOB], || ());
    let mut job_outputs: Vec<_> = run.stdout.split_inclusive(" footer\n").collect();
    job_outputs.sort_by_key(|output| output.split(' ').next().unwrap().parse::<usize>().unwrap());
    let expected: Vec<_> = (1..=run.input_count).map(format_expected_stdout).collect();
    assert!(job_outputs == expected);
}

#[test]
fn saved_files_after_each_kill_are_complete() {
    let sandbox = Sandbox::new();
    let mut verified_files = HashSet::new();
    let run = kill_and_resume(&sandbox, &["--save", "out/{}", "./job"], || {
        verify_saved_files(&sandbox, &mut verified_files);
    });
    assert_eq!(
        verify_saved_files(&sandbox, &mut verified_files),
        run.input_count
    );
    assert_eq!(run.stdout, "");
}
