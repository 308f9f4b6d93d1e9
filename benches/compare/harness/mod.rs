//! Runs benchmarks: verifies each tool's output, measures the tools interleaved, prints the medians.

mod benchmark;
mod digest;
mod launch;
mod metric;
mod settings;
mod table;
mod tool_run;
mod workspace;

use anyhow::Result;

use settings::Build;
use tool_run::{Outcome, ToolRun};
use workspace::Workspace;

pub use benchmark::{Benchmark, OutputSink, Scale, Target};
pub use metric::Metric;
pub use settings::{HelperProgram, Settings};
pub use table::print_commands;

/// Runs `benchmarks` and prints one table. Returns false if a setup or a parun command failed.
pub fn run_group(title: &str, benchmarks: &[Benchmark], settings: &Settings) -> bool {
    let is_build_comparison = settings.reference_path.is_some();
    table::print_heading(title, is_build_comparison);
    let mut is_success = true;
    for benchmark in benchmarks {
        if is_build_comparison && let Some(reason) = benchmark.incomparable_reason {
            table::print_skipped_comparison(benchmark, reason);
            continue;
        }
        let outcomes = run_benchmark(benchmark, settings).unwrap_or_else(|error| {
            eprintln!("{}: {error:#}", benchmark.name);
            vec![Outcome::Failed]
        });
        if is_build_comparison {
            table::print_build_comparison(benchmark, &outcomes);
            is_success &= !outcomes.iter().any(Outcome::is_failure);
        } else {
            table::print_tool_comparison(benchmark, &outcomes);
            is_success &= !outcomes[0].is_failure();
        }
    }
    is_success
}

/// Returns one outcome per tool or build, starting with the current build of parun. If a required
/// program is missing, returns only the first.
fn run_benchmark(benchmark: &Benchmark, settings: &Settings) -> Result<Vec<Outcome>> {
    let workspace = Workspace::new(benchmark, settings)?;
    let mut required_programs = benchmark.required_programs.iter();
    if !required_programs.all(|name| workspace.has_program(name)) {
        return Ok(vec![Outcome::Missing]);
    }
    workspace.run_script(&benchmark.setup_script)?;
    let expected = workspace.digest_script_output(&benchmark.expected_script, None)?;
    let verify_tool = |tool, build| ToolRun::verify_tool(&workspace, tool, build, &expected);

    let round_count = (f64::from(benchmark.round_count) * settings.round_factor).ceil() as usize;
    let mut runs = Vec::new();
    if settings.reference_path.is_some() {
        let builds = [Build::Current, Build::Reference];
        runs.extend(builds.map(|build| verify_tool(&benchmark.tools[0], build)));
        measure_builds(&mut runs, round_count);
    } else {
        let tools = benchmark.tools.iter();
        runs.extend(tools.map(|tool| verify_tool(tool, Build::Current)));
        measure_tools(&mut runs, round_count);
    }
    Ok(runs.into_iter().map(ToolRun::into_outcome).collect())
}

/// Measures two builds in every round. The order alternates, which cancels drift in machine speed.
fn measure_builds(runs: &mut [ToolRun], round_count: usize) {
    for round_index in 0..round_count {
        runs[round_index % 2].record_sample();
        runs[1 - round_index % 2].record_sample();
    }
}

/// Measures the tools round-robin. A slow tool skips rounds, to use at most twice parun's time.
fn measure_tools(runs: &mut [ToolRun], round_count: usize) {
    let budget_seconds = 2.0 * runs[0].get_verification_seconds();
    for round_index in 0..round_count {
        for run in &mut *runs {
            let round_fraction = (budget_seconds / run.get_verification_seconds()).min(1.0);
            if run.count_samples() as f64 <= round_index as f64 * round_fraction {
                run.record_sample();
            }
        }
    }
}
