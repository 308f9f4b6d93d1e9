//! The `Group` type, and the builders and formatters that the groups share.

use crate::harness::{Benchmark, Scale, Target};

pub struct Group {
    pub name: &'static str,
    pub title: &'static str,
    /// Whether the group runs only when it, or one of its benchmarks, is named.
    pub is_opt_in: bool,
    pub build_benchmarks: fn(Scale) -> Vec<Benchmark>,
}

/// Compares parun with xargs, rust-parallel, rush and GNU parallel, in the order of `targets`. Each
/// runs `command` once per line of stdin. All except xargs keep each job's output contiguous.
pub fn build_tool_comparison(
    name: &str,
    title: &str,
    slot_count: u64,
    command: &str,
    targets: [Target; 4],
) -> Benchmark {
    let [xargs, rust_parallel, rush, parallel] = targets;
    let line = |tool: &str| format!("{tool}{slot_count} {command}");
    Benchmark::new(name, title, line("parun -a - -j"))
        .add_tool("xargs", line(r"xargs -d '\n' -n1 -P"), xargs)
        .add_tool("rust-parallel", line("rust-parallel -j"), rust_parallel)
        .add_tool(
            "rush",
            format!("rush -j{slot_count} '{command} {{}}'"),
            rush,
        )
        .add_tool("GNU parallel", line("parallel -j"), parallel)
}

/// Returns a script that writes the files `1` to `8`, each with `line_count` distinct lines of
/// `width` bytes.
pub fn build_eight_files_script(line_count: u64, width: u64) -> String {
    let digits = width - 3;
    format!(r#"for n in $(seq 8); do seq -f "$n %0{digits}.0f" {line_count} > $n; done"#)
}

/// A script that prints the files `1` to `8` in the format of `--tag`.
pub const TAGGED_FILES_SCRIPT: &str = r#"for n in $(seq 8); do sed "s/^/$n\t/" $n; done"#;

/// Formats 1234567 as 1,234,567.
pub fn format_count(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", format_count(number / 1000), number % 1000),
    }
}

pub fn format_megabytes(byte_count: u64) -> String {
    format!("{} MB", format_count(byte_count.div_ceil(1_000_000)))
}
