//! The latency of `--ctl` commands.

use super::common::{Group, format_count};
use crate::harness::Target::MaxSlowdown;
use crate::harness::{Benchmark, Metric, Scale};

pub const GROUP: Group = Group {
    name: "control",
    title: "Controlling a run",
    is_opt_in: false,
    build_benchmarks: |scale| vec![build_call(), build_status(scale)],
};

/// Starts `parun ARGUMENTS` in the background as the run `service`, until the teardown.
fn add_background_run(benchmark: Benchmark, arguments: &str) -> Benchmark {
    benchmark
        .set_env("PARUN_RUNTIME_DIR", "runtime")
        .add_setup(format!(
            "parun --name service {arguments} > /dev/null 2>&1 & echo $! > pid"
        ))
        .set_teardown(r#"kill "$(cat pid)""#)
        .skip_build_comparison("the setup starts the run with the current build")
        .set_round_count(30)
}

fn build_call() -> Benchmark {
    let title = "`call` on an idle `cat` worker";
    let benchmark = Benchmark::new("call", title, "parun --ctl service call a");
    add_background_run(benchmark, "--serve --worker cat")
        .add_setup("parun --ctl service call start")
        .add_tool("a one-job run", "parun /bin/echo ::: a", MaxSlowdown(1.5))
        .expect_output("echo a")
}

/// A run reads its own list lazily, so `add` fills the queue while the only slot is occupied.
fn build_status(scale: Scale) -> Benchmark {
    let queued_count = scale.scale_count(1_000_000);
    let title = format!("`status` with {} inputs queued", format_count(queued_count));
    let benchmark = Benchmark::new("status", title, "parun --ctl service status --json");
    add_background_run(benchmark, "-j1 --serve sleep")
        .add_setup(format!(
            "yes 3600 | head -n {} | xargs parun --ctl service add",
            queued_count + 1
        ))
        .filter_output(r#"grep -o '"queued":[0-9]*'"#)
        .expect_output(format!(r#"echo '"queued":{queued_count}'"#))
        .add_metric(Metric::WallTime, Some(0.05))
}
