//! Checks that all job output reaches the correct destination in the correct order.

use std::collections::BTreeMap;

use super::directory::list_directory;
use super::history::{History, Job, Outcome, Termination};
use super::scenario::{ExecutorKind, Scenario, get_behavior, get_input_index};
use crate::common::Sandbox;

/// Returns the stdout of `job.sh` for a successful or a failed attempt.
fn build_job_stdout(scenario: &Scenario, job: &Job, succeeds: bool) -> String {
    let (key, (line_count, line_width)) = (job.get_key(), scenario.large_output_size);
    let has_large_output = get_behavior(key) == "large-output";
    let mut texts = job.inputs.clone();
    if scenario.executor == ExecutorKind::Worker {
        texts = vec![if has_large_output {
            "0".repeat(line_count * line_width)
        } else {
            "end".into()
        }];
    } else {
        let padded_numbers = (1..=line_count)
            .filter(|_| has_large_output)
            .map(|line| line.to_string());
        texts.extend(padded_numbers.map(|line| "0".repeat(line_width - line.len()) + &line));
        texts.push("end".into());
    }
    texts.truncate(texts.len() - usize::from(!succeeds));
    texts
        .iter()
        .map(|text| format!("<{key} {text}>\n"))
        .collect()
}

/// Returns the expected stdout of `job`, or `None` if any prefix of its output is valid.
fn compute_expected_stdout(scenario: &Scenario, history: &History, job: &Job) -> Option<String> {
    let has_then_command = scenario.has_flag("--then");
    match job.get_final_outcome() {
        _ if scenario.has_flag("--save")
            || has_then_command && !history.have_all_jobs_succeeded(scenario) =>
        {
            Some("".into())
        }
        _ if history.termination == Termination::Abrupt
            || has_then_command && history.termination != Termination::Exited =>
        {
            None
        }
        Outcome::Succeeded => Some(build_job_stdout(scenario, job, true)),
        Outcome::Failed if job.attempts.len() > scenario.retry_count => {
            Some(build_job_stdout(scenario, job, false))
        }
        _ => None,
    }
}

pub fn check_output(scenario: &Scenario, sandbox: &Sandbox, history: &History) {
    check_stdout(scenario, history);
    check_stderr(scenario, history);
    if scenario.has_flag("--save") {
        check_saved_files(scenario, sandbox, history);
    }
    let is_logged = |job: &&Job| {
        scenario.has_flag("--log")
            && job.get_final_outcome() == Outcome::Succeeded
            && !job.is_resumed
    };
    for job in history.jobs.values().filter(is_logged) {
        let log = sandbox.read_file(&format!(
            "logs/{}",
            scenario.format_file_name(job.get_key())
        ));
        let stderr = format!("<{} stderr>\n", job.get_key());
        let is_complete = log
            .replace(&stderr, "")
            .ends_with(&build_job_stdout(scenario, job, true));
        assert!(
            is_complete && log.contains(&stderr),
            "incomplete log of {job:?}: {log:.300}"
        );
    }
}

fn check_stdout(scenario: &Scenario, history: &History) {
    let stdout = &history.output.stdout;
    let expected_outputs: Vec<_> = history
        .jobs
        .values()
        .map(|job| compute_expected_stdout(scenario, history, job))
        .collect();
    let is_raw = scenario.has_flag("--output=raw");
    if is_raw
        && scenario
            .inputs
            .iter()
            .any(|input| get_behavior(input) == "large-output")
    {
        // Large writes may interleave at any byte.
        let length: Option<usize> = expected_outputs
            .iter()
            .map(|expected| Some(expected.as_ref()?.len()))
            .sum();
        return assert!(
            length.is_none_or(|length| length == stdout.len()),
            "{history}"
        );
    }

    let (mut actual, mut order, mut partial_line_count) =
        (BTreeMap::<usize, String>::new(), Vec::new(), 0);
    for mut line in stdout.split_inclusive('\n') {
        let mut tag = None;
        if scenario.has_flag("--tag") {
            (tag, line) = line
                .rsplit_once('\t')
                .map_or((Some(""), line), |(tag, line)| (Some(tag), line));
        }
        // A terminated job can leave a partial line before the first line of another job.
        let line_start = line.rfind('<').filter(|_| line.ends_with(">\n"));
        partial_line_count += usize::from(line_start != Some(0));
        let Some(line) = line_start.map(|start| &line[start..]) else {
            continue;
        };
        let key = line[1..].split(' ').next().unwrap();
        let is_valid_tag =
            |tag: &str| tag.contains(key) || scenario.is_pipe_mode() && !tag.is_empty();
        assert!(
            tag.is_none_or(is_valid_tag),
            "{tag:?} is the wrong tag for {line:.80}"
        );
        actual
            .entry(get_input_index(key))
            .or_default()
            .push_str(line);
        order.push(get_input_index(key));
    }
    assert!(
        partial_line_count
            <= expected_outputs
                .iter()
                .filter(|expected| expected.is_none())
                .count(),
        "partial lines in {stdout:.300}{history}"
    );
    order.dedup();
    let is_line_buffered = scenario.has_flag("--output=lines")
        || scenario.has_flag("--tag") && !scenario.has_flag("--output=grouped");
    assert!(
        is_raw || is_line_buffered || order.len() == actual.len(),
        "job output is interleaved: {order:?}{history}"
    );
    let is_ordered = scenario.has_flag("--keep-order") || scenario.has_flag("--then");
    assert!(
        !is_ordered || order.is_sorted(),
        "out of order: {order:?}{history}"
    );

    for ((index, job), expected) in history.jobs.iter().zip(expected_outputs) {
        let actual = actual.remove(index).unwrap_or_default();
        let is_valid = expected.map_or_else(
            || build_job_stdout(scenario, job, true).starts_with(&actual),
            |expected| expected == actual,
        );
        assert!(
            is_valid,
            "{} has unexpected stdout of {} bytes: {actual:.300}{history}",
            job.get_key(),
            actual.len()
        );
    }
    assert!(
        actual.is_empty(),
        "stdout belongs to no job: {stdout:.300}{history}"
    );
}

fn check_stderr(scenario: &Scenario, history: &History) {
    let stderr = &history.output.stderr;
    for job in history.jobs.values() {
        let line = format!("<{} stderr>\n", job.get_key());
        // The summary quotes the last line of a failed job.
        let quoted_count = stderr.matches(&format!("    stderr: {line}")).count();
        let count = stderr.matches(&line).count() - quoted_count;
        let is_finished = |outcome| matches!(outcome, &Outcome::Succeeded | &Outcome::Failed);
        let is_exact =
            history.termination != Termination::Abrupt && job.attempts.iter().all(is_finished);
        assert!(
            count == job.start_count || count < job.start_count && !is_exact,
            "unexpected stderr of {job:?}{history}"
        );
    }
    let is_failure_free = history.termination == Termination::Exited
        && scenario.halt.is_none()
        && history
            .jobs
            .values()
            .all(|job| job.attempts == [Outcome::Succeeded] && !job.is_resumed);
    if is_failure_free && !scenario.has_flag("--stats") && scenario.executor != ExecutorKind::Worker
    {
        assert_eq!(
            stderr.lines().count(),
            history.jobs.len(),
            "unexpected stderr in a run without failures{history}"
        );
    }
}

fn check_saved_files(scenario: &Scenario, sandbox: &Sandbox, history: &History) {
    let mut files = list_directory(sandbox, "saved");
    for job in history.jobs.values() {
        let name = scenario.format_file_name(job.get_key());
        if files.extract_if(.., |file| *file == name).count() == 0 {
            assert_ne!(
                job.get_final_outcome(),
                Outcome::Succeeded,
                "{name} is not saved"
            );
            continue;
        }
        let saved = sandbox.read_file(&format!("saved/{name}"));
        assert!(
            job.may_have_succeeded() && saved == build_job_stdout(scenario, job, true),
            "{job:?} saved {saved:.300}"
        );
    }
    // SIGKILL can leave a temporary file on a file system without `O_TMPFILE`.
    files.retain(|file| {
        !file.starts_with(".parun-")
            || scenario.signals.is_empty() && !scenario.has_flag("--resume")
    });
    assert_eq!(files, [""; 0], "unexpected files remain{history}");
}
