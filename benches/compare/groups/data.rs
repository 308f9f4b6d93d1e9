//! Batches, `--pipe` blocks, persistent workers, Cartesian products and up-to-date targets.

use super::common::{Group, format_count, format_megabytes};
use crate::harness::Target::{MinSpeedup, Unspecified};
use crate::harness::{Benchmark, Metric, OutputSink, Scale};

pub const GROUP: Group = Group {
    name: "data",
    title: "Batches, streams and workers",
    is_opt_in: false,
    build_benchmarks: |scale| {
        vec![
            build_batches(scale),
            build_blocks(scale),
            build_worker(scale),
            build_product_latency(),
            build_product_memory(scale),
            build_up_to_date_targets("targets", scale.scale_count(50_000)),
            build_up_to_date_targets("targets-large", scale.scale_count(500_000))
                .set_round_count(2),
        ]
    },
};

fn build_batches(scale: Scale) -> Benchmark {
    let path_count = scale.scale_count(2_000_000);
    let title = format!("{} paths, `-n 2000 /bin/true`", format_count(path_count));
    Benchmark::new("batches", title, "parun -j2 -n 2000 /bin/true")
        .add_tool("xargs", "xargs -P2 -n 2000 /bin/true", MinSpeedup(1.4))
        .add_tool(
            "spawn loop baseline",
            "spawn-loop 2000 /bin/true",
            Unspecified,
        )
        .generate_inputs(format!("seq -f photos/2024/%08.0f.jpg {path_count}"))
        // The other tools interleave output within lines, so this counts one dot per path.
        .filter_output("tr -cd . | wc -c")
        .expect_output("wc -l < inputs")
        .set_round_count(3)
}

fn build_blocks(scale: Scale) -> Benchmark {
    let line_count = scale.scale_count(4_000_000);
    let size = format_megabytes(line_count * 64);
    let title = format!("{size} through `--pipe --block 4M wc -l`");
    let line = |tool| format!("{tool} -j2 --pipe --block 4M wc -l");
    let rust_parallel = "rust-parallel -j2 --pipe --block-size 4MiB -- wc -l";
    // Each slot holds the current block and the next one. parun itself is allowed 8 MB.
    let max_memory_bytes = 2.0 * 2.0 * f64::from(4 << 20) + 8e6;
    Benchmark::new("blocks", title, line("parun"))
        .add_tool("GNU parallel", line("parallel"), MinSpeedup(3.0))
        .add_tool("rust-parallel", rust_parallel, Unspecified)
        .add_setup(format!(
            "yes $(printf %063d 0) | head -n {line_count} > lines"
        ))
        .pipe_inputs("cat lines")
        .filter_output("awk '{ sum += $1 } END { print sum }'")
        .expect_output("wc -l < lines")
        .add_metric(Metric::WallTime, None)
        .add_metric(Metric::PeakMemory, Some(max_memory_bytes))
}

fn build_worker(scale: Scale) -> Benchmark {
    let request_count = scale.scale_count(200_000);
    let title = format!(
        "{} requests to a Python `--worker`",
        format_count(request_count)
    );
    let line = "parun -j2 --worker -a - python3 worker.py";
    Benchmark::new("worker", title, line)
        .add_tool(
            "`Pool.imap_unordered`",
            "python3 pool.py 1",
            MinSpeedup(2.0),
        )
        .add_tool(
            "the same, in chunks of 100",
            "python3 pool.py 100",
            Unspecified,
        )
        .require_program("python3")
        .add_file("worker.py", include_str!("../python/worker.py"))
        .add_file("pool.py", include_str!("../python/pool.py"))
        .generate_inputs(format!("seq {request_count}"))
        .expect_output(format!("seq 2 2 {}", 2 * request_count))
        .set_round_count(3)
}

/// Reads the first `byte_count` bytes of a 10,000 × 10,000 product, then closes the pipe.
fn build_product(name: &str, title: &str, line: &str, prefix: &str, byte_count: u64) -> Benchmark {
    let product_script = format!(r#"for a in $(cat list); do sed "s/^/{prefix}$a /" list; done"#);
    Benchmark::new(name, title, format!("{line} :::: list :::: list"))
        .add_setup("seq 10000 19999 > list")
        .set_output_sink(OutputSink::TruncatedPipe(byte_count))
        .expect_output(format!("{product_script} | head -c {byte_count}"))
        .require_line_order()
}

fn build_product_latency() -> Benchmark {
    let title = "a Cartesian product of 100 million combinations";
    build_product("product-start", title, "parun -j2 -k /bin/echo", "", 120)
        .add_metric(Metric::FirstOutput, Some(0.05))
}

fn build_product_memory(scale: Scale) -> Benchmark {
    let line_count = scale.scale_count(5_000_000).min(100_000_000);
    let title = format!(
        "the first {} combinations with `--dry-run`",
        format_count(line_count)
    );
    let byte_count = line_count * "echo 10000 10000\n".len() as u64;
    let line = "parun -j2 --dry-run echo";
    build_product("product-memory", &title, line, "echo ", byte_count)
        .add_metric(Metric::PeakMemory, Some(20e6))
        .set_round_count(1)
}

/// Runs with nothing to do. A job that runs prints its input, which fails the verification.
fn build_up_to_date_targets(name: &str, file_count: u64) -> Benchmark {
    let title = format!("{} up-to-date `--target` files", format_count(file_count));
    let line = "parun --target 'out/{#src/:.}.o' -a - /bin/echo";
    // Each directory has 500 files. ninja's log receives an entry for each file, as after a real
    // build; with `generator`, the command hash in that entry is ignored.
    let list_sources = r#"awk '{ printf "src/%d/%d.c\n", $1 / 500, $1 }'"#;
    let setup_script = r#"
        sed 's/^src/out/; s/c$/o/' inputs > outputs
        cat inputs outputs | sed 's,/[^/]*$,,' | uniq | xargs mkdir -p
        xargs touch < inputs
        xargs touch < outputs
        printf 'rule run\n  command = echo $in\n  generator = 1\n' > build.ninja
        paste outputs inputs | awk '{ print "build " $1 ": run " $2 }' >> build.ninja
        if command -v ninja; then
            rm "$(head -n 1 outputs)"; ninja; touch "$(head -n 1 outputs)"
            awk -v mtime="$(date +%s%N)" '{ print "0\t1\t" mtime "\t" $1 "\t0" }' outputs >> .ninja_log
        fi"#;
    Benchmark::new(name, title, line)
        .add_tool("ninja", "ninja", MinSpeedup(2.0))
        .generate_inputs(format!("seq {file_count} | {list_sources}"))
        .add_setup(setup_script)
        .filter_output("sed '/no work to do/d' | wc -l")
        .expect_output("echo 0")
        .add_metric(Metric::WallTime, None)
        .add_metric(Metric::PeakMemory, Some(100e6))
}
