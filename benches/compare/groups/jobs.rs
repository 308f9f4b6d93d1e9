//! The overhead of spawning jobs, drawing the progress bar and waiting for jobs.

use super::common::{Group, build_tool_comparison, format_count};
use crate::harness::Target::{Faster, MaxSlowdown, MinSpeedup, Unspecified};
use crate::harness::{Benchmark, Metric, OutputSink, Scale};

pub const GROUP: Group = Group {
    name: "jobs",
    title: "Job startup",
    is_opt_in: false,
    build_benchmarks: |scale| {
        vec![
            build_trivial_jobs(scale),
            build_one_job(),
            build_parallel_commands(scale),
            build_parallel_one_job(),
            build_semaphore_loop(),
            build_progress(scale),
            build_dry_run(scale),
            build_sleeping_jobs(scale),
        ]
    },
};

fn build_trivial_jobs(scale: Scale) -> Benchmark {
    let job_count = scale.scale_count(2000);
    let title = format!("{} jobs of `/bin/true`", format_count(job_count));
    let targets = [Faster, Unspecified, MinSpeedup(4.0), MinSpeedup(7.0)];
    build_tool_comparison("true", &title, 2, "/bin/true", targets)
        .add_tool(
            "spawn loop baseline",
            "spawn-loop 1 /bin/true",
            MaxSlowdown(1.1),
        )
        .generate_inputs(format!("seq {job_count}"))
        .expect_output("cat inputs")
}

fn build_one_job() -> Benchmark {
    let targets = [MaxSlowdown(1.25), Unspecified, Unspecified, Unspecified];
    build_tool_comparison("one-job", "one job, start to exit", 2, "/bin/true", targets)
        .generate_inputs("echo 1")
        .expect_output("cat inputs")
        .set_round_count(200)
}

fn build_parallel_commands(scale: Scale) -> Benchmark {
    let job_count = scale.scale_count(1000);
    let title = format!(
        "{} jobs of `/bin/true` with `--parallel`",
        format_count(job_count)
    );
    build_parallel_comparison("parallel-commands", &title, job_count, 5.0)
}

fn build_parallel_one_job() -> Benchmark {
    build_parallel_comparison("parallel-one-job", "one job with `--parallel`", 1, 25.0)
        .set_round_count(30)
}

/// Runs the same command line with the front end and with GNU parallel.
fn build_parallel_comparison(
    name: &str,
    title: &str,
    job_count: u64,
    min_speedup: f64,
) -> Benchmark {
    Benchmark::new(name, title, "parun --parallel -j2 -a inputs /bin/true")
        .add_tool(
            "GNU parallel",
            "parallel -j2 -a inputs /bin/true",
            MinSpeedup(min_speedup),
        )
        .generate_inputs(format!("seq {job_count}"))
        .expect_output("cat inputs")
}

fn build_semaphore_loop() -> Benchmark {
    let format_loop = |prefix: &str| {
        let calls = format!("for i in $(cat inputs); do {prefix} -j2 /bin/echo $i; done");
        format!("{calls}\n{prefix} --wait\n")
    };
    Benchmark::new("semaphore", "a loop of 40 semaphore calls", "sh parun-loop")
        .add_tool("GNU sem", "sh sem-loop", MinSpeedup(20.0))
        .add_file("parun-loop", format_loop("parun --semaphore benchmark-$$"))
        .add_file("sem-loop", format_loop("sem --id benchmark-$$"))
        .require_program("sem")
        .generate_inputs("seq 40")
        .expect_output("cat inputs")
}

fn build_progress(scale: Scale) -> Benchmark {
    let job_count = scale.scale_count(4000);
    let title = format!(
        "{} jobs on a terminal, with the progress bar",
        format_count(job_count)
    );
    let line = |option| format!("parun -j2 {option} -a inputs /bin/true ran");
    Benchmark::new("progress", title, line(""))
        .add_tool(
            "without the bar",
            line("--progress=never"),
            MaxSlowdown(1.03),
        )
        .generate_inputs(format!("seq {job_count}"))
        .set_output_sink(OutputSink::Terminal)
        .filter_output("grep -ao 'ran [0-9][0-9]*'")
        .expect_output("sed 's/^/ran /' inputs")
}

fn build_dry_run(scale: Scale) -> Benchmark {
    let input_count = scale.scale_count(10_000_000);
    let title = format!(
        "{} piped inputs with `--dry-run`",
        format_count(input_count)
    );
    Benchmark::new("dry-run", title, "parun -j2 --dry-run echo")
        .pipe_inputs(format!("seq {input_count}"))
        .expect_output(format!("seq {input_count} | sed 's/^/echo /'"))
        .add_metric(Metric::PeakMemory, Some(20e6))
        .add_metric(Metric::WallTime, None)
        .set_round_count(1)
}

fn build_sleeping_jobs(scale: Scale) -> Benchmark {
    let job_count = scale.scale_count(1000);
    let title = format!("{} concurrent sleeping jobs", format_count(job_count));
    // One thread per CPU plus a constant, independent of the job count.
    let max_thread_count = num_cpus::get() + 8;
    Benchmark::new("sleeping", title, format!("parun -j{job_count} ./job"))
        .add_file("job", "#!/bin/sh\necho \"$1\"\nexec sleep 3\n")
        .generate_inputs(format!("seq {job_count}"))
        .expect_output("cat inputs")
        .add_metric(Metric::PeakThreads, Some(max_thread_count as f64))
        .add_metric(Metric::IdleCpu(3.0), Some(0.0))
        .add_metric(Metric::PeakMemory, None)
        .set_round_count(1)
}
