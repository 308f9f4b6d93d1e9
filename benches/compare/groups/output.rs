//! Output throughput: grouped, tagged and in input order.

use super::common::{
    Group, TAGGED_FILES_SCRIPT, build_eight_files_script, build_tool_comparison, format_megabytes,
};
use crate::harness::Target::{Faster, MaxSlowdown, MinSpeedup, Unspecified};
use crate::harness::{Benchmark, Metric, Scale};

pub const GROUP: Group = Group {
    name: "output",
    title: "Output",
    is_opt_in: false,
    build_benchmarks: |scale| {
        vec![
            build_grouped_output(scale),
            build_tagged_output(scale),
            build_keep_order(scale),
        ]
    },
};

const LINE_WIDTH: u64 = 64;

fn build_grouped_output(scale: Scale) -> Benchmark {
    let line_count = scale.scale_count(500_000);
    let title = format!(
        "8 jobs of {} into a pipe",
        format_megabytes(line_count * LINE_WIDTH)
    );
    let targets = [MaxSlowdown(1.3), Unspecified, Unspecified, Faster];
    build_tool_comparison("grouped", &title, 2, "cat", targets)
        .add_setup(build_eight_files_script(line_count, LINE_WIDTH))
        .generate_inputs("seq 8")
        .expect_output("cat [1-8]")
        .allow_xargs_interleaving()
}

fn build_tagged_output(scale: Scale) -> Benchmark {
    let line_count = scale.scale_count(500_000);
    let title = format!(
        "8 jobs of {} with `--tag`",
        format_megabytes(line_count * LINE_WIDTH)
    );
    let parallel = "parallel -j2 --tag --line-buffer cat";
    Benchmark::new("tagged", title, "parun -j2 --tag cat")
        .add_tool("GNU parallel", parallel, MinSpeedup(3.0))
        .add_setup(build_eight_files_script(line_count, LINE_WIDTH))
        .generate_inputs("seq 8")
        .expect_output(TAGGED_FILES_SCRIPT)
}

/// The first job exits only after the last one, so all other output must be buffered.
fn build_keep_order(scale: Scale) -> Benchmark {
    const JOB_SCRIPT: &str = r#"#!/bin/sh
if [ "$1" = 0 ]; then read -r _ < last-job-finished; fi
echo "job $1"
if [ "$1" != 0 ]; then cat block; fi
if [ "$1" = 64 ]; then echo > last-job-finished; fi
"#;
    let line_count = scale.scale_count(500_000);
    let size = format_megabytes(64 * line_count * LINE_WIDTH);
    let title = format!("{size} behind a slow first job with `-k`");
    Benchmark::new("keep-order", title, "parun -j2 -k ./job")
        .add_file("job", JOB_SCRIPT)
        .add_setup(format!("seq -f %063.0f {line_count} > block"))
        .add_setup("mkfifo last-job-finished")
        .generate_inputs("seq 0 64")
        .expect_output("echo job 0; for n in $(seq 64); do echo job $n; cat block; done")
        .require_line_order()
        .add_metric(Metric::PeakMemory, Some(20e6))
        .add_metric(Metric::WallTime, None)
        .set_round_count(1)
}
