//! The overhead of the options for long runs, and the speedup from `--largest-first`.

use super::common::{Group, format_count};
use crate::harness::Target::{MaxSlowdown, Unspecified};
use crate::harness::{Benchmark, Metric, Scale};

pub const GROUP: Group = Group {
    name: "long-runs",
    title: "Long runs",
    is_opt_in: false,
    build_benchmarks: |scale| {
        vec![
            build_journal_and_events(scale),
            build_resume(scale),
            build_largest_first(scale),
        ]
    },
};

fn build_journal_and_events(scale: Scale) -> Benchmark {
    let job_count = scale.scale_count(2000);
    let options = "`--timeout`, `--resume` and `--events`";
    let title = format!(
        "{} jobs of `/bin/true` with {options}",
        format_count(job_count)
    );
    let line = "parun -j2 --timeout 1m --resume journal --events events /bin/true";
    Benchmark::new("journal-and-events", title, line)
        .add_tool("without them", "parun -j2 /bin/true", MaxSlowdown(1.1))
        .generate_inputs(format!("seq {job_count}"))
        .set_reset_script("rm -f journal events")
        .expect_output("cat inputs")
        .set_round_count(7)
}

/// A worker fills the journal in seconds. The setup then disables it, so any rerun job fails.
fn build_resume(scale: Scale) -> Benchmark {
    let job_count = scale.scale_count(1_000_000);
    let title = format!("resuming after {} finished jobs", format_count(job_count));
    let line = "parun -j2 --worker --resume journal ./worker";
    Benchmark::new("resume", title, line)
        .add_file("worker", "#!/bin/sh\n[ ! -e disabled ] && exec cat\n")
        .generate_inputs(format!("seq {job_count}"))
        .add_setup(format!("{line} < inputs; touch disabled"))
        .expect_output("cat inputs")
        .add_metric(Metric::WallTime, Some(2.0))
        .add_metric(Metric::PeakMemory, Some(100e6))
        .set_round_count(3)
}

/// Each job sleeps for the duration in its file. The large file takes as long as all others combined.
fn build_largest_first(scale: Scale) -> Benchmark {
    const JOB_SCRIPT: &str =
        "#!/bin/sh\nread -r seconds < \"$1\"\necho \"$1\"\nexec sleep \"$seconds\"\n";
    let small_file_count = scale.scale_count(30);
    let optimal_seconds = small_file_count as f64 * 0.05;
    let title = format!(
        "{} small files, then one large file",
        format_count(small_file_count)
    );
    Benchmark::new("largest-first", title, "parun -j2 --largest-first ./job")
        .add_computed_time("optimal schedule", optimal_seconds, MaxSlowdown(1.1))
        .add_tool("xargs", "xargs -P2 -n1 ./job", Unspecified)
        .add_file("job", JOB_SCRIPT)
        .generate_inputs(format!("seq {small_file_count}; echo large"))
        .add_setup(format!(
            "for n in $(seq {small_file_count}); do echo 0.05 > $n; done"
        ))
        .add_setup(format!(
            "echo {optimal_seconds} > large; seq {small_file_count} >> large"
        ))
        .expect_output("cat inputs")
        .set_round_count(2)
}
