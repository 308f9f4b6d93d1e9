//! Checks that each input has one outcome, and that the exit code and `run_ended` agree with them.

use super::history::{History, Job, Outcome, Termination};
use super::scenario::Scenario;

pub fn check_outcomes(scenario: &Scenario, history: &History) {
    let has_succeeded = |job: &Job| job.get_final_outcome() == Outcome::Succeeded;
    let is_interrupted = |job: &Job| job.get_final_outcome() == Outcome::Interrupted;
    let has_exhausted_retries = |job: &Job| {
        !has_succeeded(job) && !is_interrupted(job) && job.attempts.len() > scenario.retry_count
    };
    let halt = scenario.halt.filter(|halt| match halt.counts_successes {
        true => history.count_jobs(has_succeeded) >= halt.count,
        false => history.count_jobs(has_exhausted_retries) >= halt.count,
    });
    let is_complete = history.termination == Termination::Exited && halt.is_none();

    let inputs = history.list_inputs();
    assert!(
        inputs.windows(2).all(|pair| pair[0] != pair[1]),
        "an input has two jobs{history}"
    );
    assert!(
        inputs.iter().all(|input| scenario.inputs.contains(input)),
        "an input has changed{history}"
    );
    assert!(
        !is_complete || inputs.len() == scenario.inputs.len(),
        "an input is lost{history}"
    );
    for job in history.jobs.values() {
        let retried_attempts = &job.attempts[..job.attempts.len() - 1];
        let is_final = |outcome| matches!(outcome, &Outcome::Succeeded | &Outcome::Interrupted);
        assert!(
            retried_attempts.len() <= scenario.retry_count
                && !retried_attempts.iter().any(is_final),
            "{job:?} has too many attempts"
        );
        assert!(
            !is_complete || has_succeeded(job) || has_exhausted_retries(job),
            "{job:?} is unfinished{history}"
        );
    }

    if history.termination == Termination::Exited {
        let has_reached_success_limit =
            halt.is_some_and(|halt| halt.counts_successes) && !scenario.has_flag("--then");
        let expected_exit_code =
            i32::from(!has_reached_success_limit && !history.have_all_jobs_succeeded(scenario));
        assert_eq!(
            history.output.status.code(),
            Some(expected_exit_code),
            "{history}"
        );
    }
    let Some(summary) = &history.summary else {
        // An early signal terminates parun before it opens the events file.
        let is_early = history.termination == Termination::Interrupted && history.jobs.is_empty();
        return assert!(
            !scenario.has_flag("--events")
                || history.termination == Termination::Abrupt
                || is_early,
            "missing run_ended event{history}"
        );
    };
    let counts = [
        (
            "succeeded",
            history.count_jobs(|job| has_succeeded(job) && !job.is_resumed),
        ),
        ("interrupted", history.count_jobs(is_interrupted)),
        (
            "failed",
            history.count_jobs(|job| !has_succeeded(job) && !is_interrupted(job)),
        ),
    ];
    for (name, count) in counts {
        assert_eq!(summary[name], count, "{summary}{history}");
    }
    if history.termination == Termination::Exited {
        assert_eq!(summary["status"], history.output.status.code().unwrap());
    }
}
