//! Reconstructs the attempts of each job from the trace files and the `--events` stream.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::Value;

use super::scenario::{Scenario, can_fail, get_behavior, get_input_index, is_hanging};
use crate::common::{CommandOutput, Sandbox};

pub struct History {
    /// The key is the index of the job's first input.
    pub jobs: BTreeMap<usize, Job>,
    pub output: CommandOutput,
    pub termination: Termination,
    /// The `run_ended` event.
    pub summary: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Termination {
    Exited,
    /// parun terminated by a signal after its cleanup.
    Interrupted,
    /// parun received SIGKILL, or may have skipped its cleanup.
    Abrupt,
}

#[derive(Clone, Debug, Default)]
pub struct Job {
    pub inputs: Vec<String>,
    /// The number of times that the job's code started.
    pub start_count: usize,
    pub attempts: Vec<Outcome>,
    /// Whether `--resume` skipped the job. If so, the other fields describe the previous run.
    pub is_resumed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Succeeded,
    Failed,
    TimedOut,
    Interrupted,
    /// A signal may have terminated the attempt, and no event records the outcome.
    Unknown,
}

impl Job {
    pub fn get_key(&self) -> &str {
        &self.inputs[0]
    }

    pub fn get_final_outcome(&self) -> Outcome {
        self.attempts[self.attempts.len() - 1]
    }

    pub fn may_have_succeeded(&self) -> bool {
        matches!(
            self.get_final_outcome(),
            Outcome::Succeeded | Outcome::Unknown
        )
    }

    /// Returns the outcome of attempt `attempt_index` (from 0) if parun does not terminate it.
    fn predict_outcome(&self, attempt_index: usize, are_faults_disabled: bool) -> Outcome {
        match self.get_key() {
            _ if are_faults_disabled => Outcome::Succeeded,
            key if is_hanging(key) => Outcome::Unknown,
            key if get_behavior(key) == "fails-once" && attempt_index > 0 => Outcome::Succeeded,
            key if can_fail(key) => Outcome::Failed,
            _ => Outcome::Succeeded,
        }
    }
}

impl History {
    pub fn from_traces(
        scenario: &Scenario,
        sandbox: &Sandbox,
        output: CommandOutput,
        termination: Termination,
        previous_run: Option<&History>,
    ) -> History {
        let mut history = History {
            jobs: BTreeMap::new(),
            output,
            termination,
            summary: None,
        };
        for line in sandbox.read_file("starts").lines() {
            history
                .get_or_insert_job(line.split(' ').map(String::from).collect())
                .start_count += 1;
        }
        let events = sandbox.read_file("events");
        let is_complete_line =
            |line: &&str| line.ends_with('\n') || termination != Termination::Abrupt;
        for line in events.split_inclusive('\n').filter(is_complete_line) {
            history.record_event(
                scenario,
                serde_json::from_str(line).unwrap(),
                previous_run.is_some(),
            );
        }
        for job in history.jobs.values_mut() {
            let event_count = job.attempts.len();
            assert!(
                event_count >= job.start_count
                    || !scenario.has_flag("--events")
                    || termination == Termination::Abrupt,
                "missing job_ended event: {job:?}"
            );
            for attempt_index in event_count..job.start_count {
                job.attempts.push(match termination {
                    Termination::Exited => {
                        job.predict_outcome(attempt_index, previous_run.is_some())
                    }
                    _ => Outcome::Unknown,
                });
            }
        }
        previous_run
            .into_iter()
            .for_each(|previous_run| history.add_resumed_jobs(previous_run));
        history
    }

    fn get_or_insert_job(&mut self, inputs: Vec<String>) -> &mut Job {
        let job = self.jobs.entry(get_input_index(&inputs[0])).or_default();
        assert!(
            job.inputs.is_empty() || job.inputs == inputs,
            "the inputs of {job:?} changed to {inputs:?}"
        );
        job.inputs = inputs;
        job
    }

    fn record_event(&mut self, scenario: &Scenario, event: Value, are_faults_disabled: bool) {
        assert_eq!(self.summary, None, "{event} follows run_ended");
        if event["event"] == "run_ended" {
            self.summary = Some(event);
            return;
        } else if event["event"] != "job_ended" {
            return;
        }
        let inputs = if scenario.is_batched() {
            serde_json::from_value(event["input"].clone()).unwrap()
        } else {
            let mut jobs = scenario.inputs.chunks(scenario.get_inputs_per_job());
            jobs.nth(event["job"].as_u64().unwrap() as usize - 1)
                .unwrap()
                .to_vec()
        };
        let may_interrupt = self.termination != Termination::Exited
            || scenario.halt.is_some_and(|halt| halt.is_immediate);
        let outcome = match event["outcome"].as_str().unwrap() {
            "succeeded" => Outcome::Succeeded,
            "failed" => Outcome::Failed,
            "timed_out" if scenario.timeout_ms.is_some() => Outcome::TimedOut,
            "interrupted" if may_interrupt => Outcome::Interrupted,
            _ => panic!("unexpected outcome in {event}:\n{}", self.output.stderr),
        };
        let job = self.get_or_insert_job(inputs);
        assert_eq!(event["attempt"], job.attempts.len() + 1, "{event}");
        // An attempt that timed out may or may not have consumed the failure of `fails-once`.
        let failure_count = job
            .attempts
            .iter()
            .filter(|&&previous_outcome| previous_outcome == Outcome::Failed)
            .count();
        let valid_outcomes = [failure_count, job.attempts.len()]
            .map(|attempt_index| job.predict_outcome(attempt_index, are_faults_disabled));
        let is_terminated = matches!(outcome, Outcome::TimedOut | Outcome::Interrupted);
        job.attempts.push(outcome);
        assert!(
            is_terminated || valid_outcomes.contains(&outcome),
            "wrong outcome: {event}\n{}",
            self.output.stderr
        );
    }

    /// Adds the jobs of `previous_run` that this run skipped.
    fn add_resumed_jobs(&mut self, previous_run: &History) {
        for (&index, job) in &previous_run.jobs {
            let was_rerun =
                (self.jobs.values()).any(|new_job| new_job.inputs.contains(&job.inputs[0]));
            if was_rerun {
                assert_ne!(
                    job.get_final_outcome(),
                    Outcome::Succeeded,
                    "{job:?} ran again"
                );
                continue;
            }
            assert!(job.may_have_succeeded(), "{job:?} was skipped\n{self}");
            let attempts = vec![Outcome::Succeeded];
            self.jobs.insert(
                index,
                Job {
                    attempts,
                    is_resumed: true,
                    start_count: 0,
                    ..job.clone()
                },
            );
        }
    }

    pub fn count_jobs(&self, predicate: impl Fn(&Job) -> bool) -> usize {
        self.jobs.values().filter(|job| predicate(job)).count()
    }

    pub fn list_inputs(&self) -> Vec<&String> {
        let mut inputs: Vec<_> = self.jobs.values().flat_map(|job| &job.inputs).collect();
        inputs.sort_by_key(|input| get_input_index(input));
        inputs
    }

    pub fn have_all_jobs_succeeded(&self, scenario: &Scenario) -> bool {
        self.list_inputs().len() == scenario.inputs.len()
            && self.jobs.values().all(Job::may_have_succeeded)
    }
}

impl fmt::Display for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.jobs
            .values()
            .try_for_each(|job| write!(f, "\n  {job:?}"))?;
        write!(
            f,
            "\n  {:?}, {}; stderr:\n{}",
            self.termination, self.output.status, self.output.stderr
        )
    }
}
