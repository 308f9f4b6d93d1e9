//! Seeded scenarios that combine options, an executor, faulty jobs and signals, and check the
//! invariants of a run. Timing affects what happens in a scenario, but not which results are valid.
//!
//! `PARUN_TEST_SEEDS=500..600` runs the scenarios with those seeds.

mod command_line;
mod directory;
mod history;
mod outcomes;
mod output;
mod runner;
mod scenario;

use std::panic::catch_unwind;
use std::sync::Mutex;

use self::runner::run_scenario;
use self::scenario::Scenario;
use crate::common::read_seed_range;

/// Scenarios mostly wait, and running them concurrently adds load that exposes races.
const THREAD_COUNT: usize = 8;

const MAX_FAILURE_COUNT: usize = 10;

fn run_scenarios(shells: &[&'static str]) {
    let (seeds, failed_seeds) = (Mutex::new(read_seed_range(0..300)), Mutex::new(Vec::new()));
    let take_seed = || {
        let should_continue = failed_seeds.lock().unwrap().len() < MAX_FAILURE_COUNT;
        should_continue.then(|| seeds.lock().unwrap().next())?
    };
    let run_thread = || {
        while let Some(seed) = take_seed() {
            let scenario = Scenario::from_seed(seed, shells);
            if catch_unwind(|| run_scenario(&scenario)).is_err() {
                eprintln!("seed {seed} failed: {scenario}\n");
                failed_seeds.lock().unwrap().push(seed);
            }
        }
    };
    std::thread::scope(|scope| (0..THREAD_COUNT).for_each(|_| _ = scope.spawn(run_thread)));
    assert_eq!(*failed_seeds.lock().unwrap(), [0; 0], "these seeds failed");
}

#[test]
fn random_scenarios_in_sh_preserve_invariants() {
    run_scenarios(&["sh"]);
}

#[test]
#[ignore = "requires bash and zsh"]
fn random_scenarios_in_bash_and_zsh_preserve_invariants() {
    run_scenarios(&["bash", "zsh"]);
}
