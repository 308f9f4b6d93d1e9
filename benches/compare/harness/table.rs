//! Prints benchmark results as Markdown tables.

use super::benchmark::{Benchmark, Target, TimeSource};
use super::metric::Metric;
use super::tool_run::Outcome;

/// A larger ratio of the current build's median to the reference build's is a regression.
const REGRESSION_THRESHOLD: f64 = 1.05;

pub fn print_heading(title: &str, is_build_comparison: bool) {
    println!("\n### {title}\n");
    if is_build_comparison {
        println!("| benchmark | this build | reference | runs | this / reference | |");
        println!("|---|--:|--:|--:|--:|---|");
    } else {
        println!("| workload | tool | median | runs | parun is | target | |");
        println!("|---|---|--:|--:|---|---|---|");
    }
}

pub fn print_commands(benchmark: &Benchmark) {
    println!("  {}: {}", benchmark.name, benchmark.title);
    for tool in &benchmark.tools {
        if let TimeSource::Command(command_line) = &tool.time_source {
            println!("      {command_line:.160}");
        }
    }
}

/// Prints one row per metric and tool. `outcomes` is in the order of `benchmark.tools`.
pub fn print_tool_comparison(benchmark: &Benchmark, outcomes: &[Outcome]) {
    let mut title = benchmark.title.as_str();
    for (metric_index, &(metric, limit)) in benchmark.get_metrics().iter().enumerate() {
        let parun_median = metric.compute_median(outcomes[0].get_samples());
        for (tool_index, (tool, outcome)) in benchmark.tools.iter().zip(outcomes).enumerate() {
            let medians = parun_median.zip(metric.compute_median(outcome.get_samples()));
            let cells = match (tool_index, metric_index) {
                (0, _) => format_limit_cells(metric, parun_median, limit),
                (_, 0) => format_target_cells(metric, medians, tool.target),
                _ => format_target_cells(metric, medians, Target::Unspecified),
            };
            println!(
                "| {title} | {} | {} | {} | {} |",
                tool.name,
                format_median(metric, outcome),
                outcome.get_samples().len(),
                cells.join(" | ")
            );
            title = "";
        }
    }
}

/// Prints one row per metric. `outcomes` holds the current build, then the reference build.
pub fn print_build_comparison(benchmark: &Benchmark, outcomes: &[Outcome]) {
    // A single outcome means that the setup failed or a program is missing. It applies to both.
    let (current, reference) = (&outcomes[0], &outcomes[outcomes.len() - 1]);
    for &(metric, _) in benchmark.get_metrics() {
        let compute_median = |outcome: &Outcome| metric.compute_median(outcome.get_samples());
        let medians = compute_median(current).zip(compute_median(reference));
        let ratio = medians.map(|(current, reference)| current / reference);
        let marker = match metric {
            _ if !ratio.is_some_and(|ratio| ratio > REGRESSION_THRESHOLD) => "",
            Metric::PeakMemory | Metric::PeakThreads => "**larger**",
            Metric::WallTime | Metric::FirstOutput | Metric::IdleCpu(_) => "**slower**",
        };
        // The idle CPU time of the reference build is normally 0.
        let ratio_text =
            (ratio.filter(|ratio| ratio.is_finite())).map(|ratio| format!("{ratio:.3}"));
        println!(
            "| {} | {} | {} | {} | {} | {marker} |",
            benchmark.name,
            format_median(metric, current),
            format_median(metric, reference),
            current.get_samples().len(),
            ratio_text.unwrap_or_default()
        );
    }
}

pub fn print_skipped_comparison(benchmark: &Benchmark, reason: &str) {
    println!("| {} | | | 0 | | skipped: {reason} |", benchmark.name);
}

fn format_median(metric: Metric, outcome: &Outcome) -> String {
    match outcome {
        Outcome::Missing => "missing".into(),
        Outcome::Failed => "failed".into(),
        Outcome::Measured(samples) => (metric.compute_median(samples))
            .map_or("no data".into(), |median| metric.format_value(median)),
    }
}

/// Returns the ratio, target and result cells of parun's own row.
fn format_limit_cells(metric: Metric, median: Option<f64>, limit: Option<f64>) -> [String; 3] {
    let target = limit.map(|limit| format!("at most {}", metric.format_value(limit)));
    let is_met = median.zip(limit).map(|(median, limit)| median <= limit);
    [
        String::new(),
        target.unwrap_or_default(),
        format_result(is_met),
    ]
}

/// Returns the ratio, target and result cells of a tool's row. `medians` is `(parun, tool)`.
fn format_target_cells(metric: Metric, medians: Option<(f64, f64)>, target: Target) -> [String; 3] {
    let speedup = medians.map(|(parun_median, tool_median)| tool_median / parun_median);
    let ratio_text = match (speedup, metric, target) {
        (Some(speedup), Metric::WallTime, Target::MaxSlowdown(_)) => {
            format!("{:.2}× as slow", 1.0 / speedup)
        }
        (Some(speedup), Metric::WallTime, _) => format!("{speedup:.2}× as fast"),
        (Some(speedup), Metric::PeakMemory, _) => format!("{:.2}× as large", 1.0 / speedup),
        _ => String::new(),
    };
    let (target_text, min_speedup) = match target {
        Target::Unspecified => (String::new(), None),
        Target::Faster => ("faster".into(), Some(1.0)),
        Target::MinSpeedup(factor) => (format!("at least {factor}×"), Some(factor)),
        Target::MaxSlowdown(factor) => (format!("at most {factor}×"), Some(1.0 / factor)),
    };
    let is_met = speedup
        .zip(min_speedup)
        .map(|(speedup, min)| speedup >= min);
    [ratio_text, target_text, format_result(is_met)]
}

fn format_result(is_met: Option<bool>) -> String {
    let text = is_met.map(|is_met| if is_met { "met" } else { "**missed**" });
    text.unwrap_or_default().into()
}
