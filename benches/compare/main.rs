//! Benchmarks parun against other tools, or against another build, and prints Markdown tables.

mod baseline;
mod groups;
mod harness;
mod mock_agent;
mod slow_link;

/// The source files that the mock agent requires to implement parun's protocol.
#[allow(
    dead_code,
    unused_imports,
    reason = "the mock agent uses only part of each"
)]
#[path = "../../src"]
mod product {
    #[path = "remote/protocol/codec.rs"]
    pub mod codec;
    pub mod config;
    pub mod event;
    pub mod job;
    #[path = "remote/protocol/messages.rs"]
    pub mod messages;
    pub mod util {
        pub mod cstring_list;
        pub mod json_bytes;
    }
}

use std::path::PathBuf;
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, Result, bail};

use groups::Group;
use harness::{Benchmark, HelperProgram, Scale, Settings};
use product::{codec, config, event, job, messages, util};

/// This executable acts as one of these programs when it is invoked through a symlink of that name.
const HELPER_PROGRAMS: &[HelperProgram] = &[
    (baseline::NAME, baseline::run_spawn_loop),
    (slow_link::NAME, slow_link::run_slow_link),
    (mock_agent::NAME, mock_agent::run_mock_agent),
];

const USAGE: &str = "\
cargo bench [-- NAME...]    run these groups or benchmarks [default: all but the opt-in groups]
cargo bench -- --list       list the groups, their benchmarks and the command lines

PARUN_BENCH_BINARY=PATH     measure this parun executable instead of the one that cargo built
PARUN_BENCH_COMPARE=PATH    compare with this parun executable instead of with other tools
PARUN_BENCH_SCALE=10        multiply the workload size
PARUN_BENCH_ROUNDS=3        multiply the number of rounds";

fn main() -> Result<ExitCode> {
    let mut arguments: Vec<String> = env::args().collect();
    let invoked_name = arguments.remove(0);
    for (name, run_helper) in HELPER_PROGRAMS {
        if invoked_name.ends_with(name) {
            return run_helper(&arguments);
        }
    }
    // `cargo test --benches` omits `--bench`, and must not spend minutes on measurements.
    if !remove_argument(&mut arguments, "--bench") {
        return Ok(ExitCode::SUCCESS);
    }
    let is_listing = remove_argument(&mut arguments, "--list");
    let scale = Scale(read_factor("PARUN_BENCH_SCALE")?);
    let selection = select_benchmarks(&arguments, is_listing, scale)?;
    if is_listing {
        for (group, benchmarks) in &selection {
            let suffix = if group.is_opt_in { " (opt-in)" } else { "" };
            println!("{}{suffix}", group.name);
            benchmarks.iter().for_each(harness::print_commands);
        }
        return Ok(ExitCode::SUCCESS);
    }

    let settings = Settings {
        parun_path: read_executable_path("PARUN_BENCH_BINARY")?
            .unwrap_or(env!("CARGO_BIN_EXE_parun").into()),
        reference_path: read_executable_path("PARUN_BENCH_COMPARE")?,
        round_factor: read_factor("PARUN_BENCH_ROUNDS")?,
        helper_programs: HELPER_PROGRAMS,
    };
    let mut exit_code = ExitCode::SUCCESS;
    for (group, benchmarks) in &selection {
        if !harness::run_group(group.title, benchmarks, &settings) {
            exit_code = ExitCode::FAILURE;
        }
    }
    Ok(exit_code)
}

/// Removes every occurrence of `argument`, and returns whether there was one.
fn remove_argument(arguments: &mut Vec<String>, argument: &str) -> bool {
    arguments
        .extract_if(.., |candidate| candidate == argument)
        .count()
        > 0
}

/// Reads a positive number from the environment variable `variable`. The default is 1.
fn read_factor(variable: &str) -> Result<f64> {
    let text = env::var(variable).unwrap_or("1".into());
    let factor = text.parse().ok().filter(|&factor| factor > 0.0);
    factor.with_context(|| format!("invalid {variable} {text:?}: expected a positive number"))
}

/// Returns the absolute path of the file that the environment variable `variable` names.
fn read_executable_path(variable: &str) -> Result<Option<PathBuf>> {
    let resolve_path = |path| {
        fs::canonicalize(&path).with_context(|| format!("cannot resolve {variable} {path:?}"))
    };
    env::var_os(variable).map(resolve_path).transpose()
}

/// Returns the benchmarks whose name or group is in `names`, or the default set if it is empty.
fn select_benchmarks(
    names: &[String],
    includes_opt_in: bool,
    scale: Scale,
) -> Result<Vec<(&'static Group, Vec<Benchmark>)>> {
    let mut unmatched_names = names.to_vec();
    let mut match_name = |name: &str| {
        remove_argument(&mut unmatched_names, name);
        names.iter().any(|requested_name| requested_name == name)
    };
    let mut selection = Vec::new();
    for group in groups::ALL_GROUPS {
        let is_group_selected =
            match_name(group.name) || names.is_empty() && (includes_opt_in || !group.is_opt_in);
        let mut benchmarks = (group.build_benchmarks)(scale);
        benchmarks.retain(|benchmark| match_name(&benchmark.name) || is_group_selected);
        if !benchmarks.is_empty() {
            selection.push((group, benchmarks));
        }
    }
    if let Some(name) = unmatched_names.first() {
        bail!("no group or benchmark is named {name:?}\n\n{USAGE}");
    }
    Ok(selection)
}
