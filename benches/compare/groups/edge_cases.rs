//! Edge cases that reveal where another tool is faster, or where a cost grows superlinearly.

use super::common::{
    Group, TAGGED_FILES_SCRIPT, build_eight_files_script, build_tool_comparison, format_count,
    format_megabytes,
};
use crate::harness::Target::{Faster, Unspecified};
use crate::harness::{Benchmark, OutputSink, Scale};

pub const GROUP: Group = Group {
    name: "edge-cases",
    title: "Edge cases",
    is_opt_in: true,
    build_benchmarks,
};

fn build_benchmarks(scale: Scale) -> Vec<Benchmark> {
    let benchmarks = [
        build_one_argument(),
        build_one_snippet(),
        build_many_jobs(scale),
        build_many_arguments(scale),
        build_long_inputs(scale),
        build_long_lines(scale),
        build_short_lines(scale),
        build_stderr_writes(scale),
        build_trivial_jobs("j1", "with `-j1`", 1, scale.scale_count(1000)),
        build_trivial_jobs("j1000", "with `-j1000`", 1000, scale.scale_count(2000)),
        build_large_environment(scale),
        build_slow_reader(scale),
    ];
    benchmarks.into()
}

fn build_trivial_jobs(name: &str, description: &str, slot_count: u64, job_count: u64) -> Benchmark {
    let title = format!(
        "{} jobs of `/bin/true` {description}",
        format_count(job_count)
    );
    build_tool_comparison(name, &title, slot_count, "/bin/true", [Faster; 4])
        .generate_inputs(format!("seq {job_count}"))
        .expect_output("cat inputs")
}

fn build_one_argument() -> Benchmark {
    let title = "one job from an argument, on a terminal";
    Benchmark::new("one-argument", title, "parun -j2 /bin/echo z")
        .add_tool("xargs", "xargs -P2 -a inputs /bin/echo", Faster)
        .add_tool("rust-parallel", "rust-parallel -j2 /bin/echo ::: z", Faster)
        .generate_inputs("echo z")
        .set_output_sink(OutputSink::Terminal)
        .filter_output("grep -c z")
        .expect_output("echo 1")
        .set_round_count(200)
}

fn build_one_snippet() -> Benchmark {
    let line = r#"parun -j2 --shell bash -s 'echo "$1"'"#;
    Benchmark::new("one-snippet", "one job of shell code", line)
        .add_tool("xargs", r#"xargs -P2 bash -c 'echo "$1"' bash"#, Faster)
        .add_tool("rust-parallel", "rust-parallel -j2 -s echo", Faster)
        .generate_inputs("echo 1")
        .expect_output("cat inputs")
        .set_round_count(200)
}

/// Omits rush and GNU parallel, which would take minutes.
fn build_many_jobs(scale: Scale) -> Benchmark {
    let job_count = scale.scale_count(100_000);
    let title = format!("{} jobs of `/bin/true`", format_count(job_count));
    Benchmark::new("many-jobs", title, "parun -j2 /bin/true")
        .add_tool("xargs", "xargs -P2 -n1 /bin/true", Faster)
        .add_tool("rust-parallel", "rust-parallel -j2 /bin/true", Faster)
        .generate_inputs(format!("seq {job_count}"))
        .expect_output("cat inputs")
        .set_round_count(1)
}

fn build_many_arguments(scale: Scale) -> Benchmark {
    // The cap keeps the command line below `ARG_MAX`.
    let argument_count = scale.scale_count(100_000).min(130_000);
    let words: String = (1..=argument_count)
        .map(|argument| format!(" {argument}"))
        .collect();
    let title = format!("{} arguments, 500 per job", format_count(argument_count));
    let line = |tool| format!("{tool} -j2 -n500 /bin/true :::{words}");
    Benchmark::new("arguments", title, line("parun"))
        .add_tool("GNU parallel", line("parallel"), Faster)
        .add_tool(
            "xargs, from a file",
            "xargs -P2 -n500 -a list /bin/true",
            Unspecified,
        )
        .add_setup(format!("seq {argument_count} > list"))
        .filter_output(r"tr ' ' '\n'")
        .expect_output("cat list")
}

/// Omits GNU parallel, which rejects a command of this length.
fn build_long_inputs(scale: Scale) -> Benchmark {
    let job_count = scale.scale_count(1000);
    let title = format!("{} inputs of 100 KB", format_count(job_count));
    Benchmark::new("long-inputs", title, "parun -j2 /bin/true")
        .add_tool("xargs", r"xargs -P2 -d '\n' -n1 /bin/true", Faster)
        .add_tool("rust-parallel", "rust-parallel -j2 /bin/true", Faster)
        .generate_inputs(format!("seq -f %099999.0f {job_count}"))
        .expect_output("cat inputs")
        .allow_xargs_interleaving()
}

fn build_long_lines(scale: Scale) -> Benchmark {
    let line_count = scale.scale_count(200);
    let title = format!(
        "8 jobs of {} lines of 100 KB, `--tag`",
        format_count(line_count)
    );
    Benchmark::new("long-lines", title, "parun -j2 --tag cat")
        .add_tool(
            "GNU parallel",
            "parallel -j2 --tag --line-buffer cat",
            Faster,
        )
        .add_setup(build_eight_files_script(line_count, 100_000))
        .generate_inputs("seq 8")
        .expect_output(TAGGED_FILES_SCRIPT)
}

/// parun prefixes lines on a terminal by default. Of the other tools, only GNU parallel can.
fn build_short_lines(scale: Scale) -> Benchmark {
    let line_count = scale.scale_count(125_000);
    let title = format!("{} short lines to a terminal", format_count(8 * line_count));
    let parallel = "parallel -j2 --tag --line-buffer -a inputs cat";
    Benchmark::new("short-lines", title, "parun -j2 -a inputs cat")
        .add_tool("GNU parallel", parallel, Faster)
        .add_tool(
            "parun `--no-tag`",
            "parun -j2 --no-tag -a inputs cat",
            Unspecified,
        )
        .add_tool("xargs", "xargs -P2 -n1 -a inputs cat", Unspecified)
        .add_setup(format!("yes z | head -n {line_count} | tee $(seq 8)"))
        .generate_inputs("seq 8")
        .set_output_sink(OutputSink::Terminal)
        .filter_output("tr -cd z | wc -c")
        .expect_output(format!("echo {}", 8 * line_count))
        .set_round_count(3)
}

fn build_stderr_writes(scale: Scale) -> Benchmark {
    const JOB_SCRIPT: &str = "#!/bin/sh\nfor n in $(seq 1000); do echo \"z $n\" >&2; done\n";
    let job_count = scale.scale_count(200);
    let title = format!("{} jobs of 1,000 writes to stderr", format_count(job_count));
    build_tool_comparison("stderr-writes", &title, 2, "./job", [Faster; 4])
        .add_file("job", JOB_SCRIPT)
        .generate_inputs(format!("seq {job_count}"))
        .set_output_sink(OutputSink::MergedPipe)
        .filter_output("tr -cd z | wc -c")
        .expect_output(format!("echo {}", 1000 * job_count))
}

fn build_large_environment(scale: Scale) -> Benchmark {
    let benchmark = build_trivial_jobs(
        "environment",
        "with 1,000 environment variables",
        2,
        scale.scale_count(1000),
    );
    (0..1000).fold(benchmark, |benchmark, n| {
        benchmark.set_env(format!("V{n}"), "x".repeat(50))
    })
}

fn build_slow_reader(scale: Scale) -> Benchmark {
    let line_count = scale.scale_count(100_000);
    let title = format!(
        "{} to a reader of 50 MB/s",
        format_megabytes(8 * line_count * 64)
    );
    build_tool_comparison("slow-reader", &title, 2, "cat", [Faster; 4])
        .add_setup(build_eight_files_script(line_count, 64))
        .generate_inputs("seq 8")
        .set_output_sink(OutputSink::ThrottledPipe)
        .expect_output("cat [1-8]")
        .allow_xargs_interleaving()
        .set_round_count(3)
}
