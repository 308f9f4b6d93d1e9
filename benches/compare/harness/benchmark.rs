//! The definition of a benchmark: a workload, the tools that run it, and parun's targets.
//!
//! A *script* is run by `sh -e` and is not timed. A *command line* is split into words by shell
//! rules and run without a shell. Both run in the benchmark's temporary directory, with `parun` and
//! the helper programs in `PATH`, and the repository root in `$PROJECT`.

use super::metric::Metric;

/// A multiplier for the workload size.
#[derive(Clone, Copy)]
pub struct Scale(pub f64);

impl Scale {
    pub fn scale_count(self, default_size: u64) -> u64 {
        (default_size as f64 * self.0).ceil() as u64
    }
}

/// The performance that parun must reach relative to another tool.
#[derive(Clone, Copy)]
pub enum Target {
    /// The tool is measured for comparison only.
    Unspecified,
    Faster,
    /// The minimum of the tool's time divided by parun's.
    MinSpeedup(f64),
    /// The maximum of parun's time divided by the tool's.
    MaxSlowdown(f64),
}

/// The destination of a tool's stdout.
#[derive(Clone, Copy, Default)]
pub enum OutputSink {
    #[default]
    Pipe,
    /// One pipe for stdout and stderr.
    MergedPipe,
    /// A pipe whose reader sleeps after each read.
    ThrottledPipe,
    /// A pipe that is closed after this many bytes.
    TruncatedPipe(u64),
    /// A controlling terminal on stdin, stdout and stderr.
    Terminal,
}

#[derive(Default)]
pub enum StdinSource {
    #[default]
    Empty,
    File(String),
    Script(String),
}

pub enum TimeSource {
    Command(String),
    /// A theoretical time in seconds.
    Computed(f64),
}

pub struct BenchmarkedTool {
    pub name: String,
    pub time_source: TimeSource,
    pub target: Target,
}

#[derive(Default)]
pub struct Benchmark {
    pub name: String,
    pub title: String,
    /// The first tool is parun.
    pub(super) tools: Vec<BenchmarkedTool>,
    metrics: Vec<(Metric, Option<f64>)>,
    pub(super) round_count: u32,
    pub(super) required_programs: Vec<String>,
    pub(super) executable_files: Vec<(String, String)>,
    pub(super) environment: Vec<(String, String)>,
    pub(super) setup_script: String,
    pub(super) teardown_script: String,
    pub(super) reset_script: String,
    pub(super) stdin_source: StdinSource,
    pub(super) output_sink: OutputSink,
    pub(super) expected_script: String,
    pub(super) filter_script: Option<String>,
    pub(super) is_ordered: bool,
    pub(super) may_xargs_interleave: bool,
    pub(super) incomparable_reason: Option<&'static str>,
}

impl Benchmark {
    pub fn new(
        name: impl Into<String>,
        title: impl Into<String>,
        parun_command_line: impl Into<String>,
    ) -> Self {
        let benchmark = Benchmark {
            name: name.into(),
            title: title.into(),
            round_count: 5,
            ..Benchmark::default()
        };
        benchmark.add_tool("parun", parun_command_line, Target::Unspecified)
    }

    /// `target` applies to the first metric. A tool that is not installed is reported as missing.
    pub fn add_tool(self, name: &str, command_line: impl Into<String>, target: Target) -> Self {
        self.add_time_source(name, TimeSource::Command(command_line.into()), target)
    }

    pub fn add_computed_time(self, name: &str, seconds: f64, target: Target) -> Self {
        self.add_time_source(name, TimeSource::Computed(seconds), target)
    }

    fn add_time_source(mut self, name: &str, time_source: TimeSource, target: Target) -> Self {
        self.tools.push(BenchmarkedTool {
            name: name.into(),
            time_source,
            target,
        });
        self
    }

    /// Reports `metric` instead of the default, `WallTime`. `limit` is the maximum for parun.
    pub fn add_metric(mut self, metric: Metric, limit: Option<f64>) -> Self {
        self.metrics.push((metric, limit));
        self
    }

    pub(super) fn get_metrics(&self) -> &[(Metric, Option<f64>)] {
        match self.metrics.as_slice() {
            [] => &[(Metric::WallTime, None)],
            metrics => metrics,
        }
    }

    pub fn set_round_count(mut self, round_count: u32) -> Self {
        self.round_count = round_count;
        self
    }

    /// Reports the benchmark as missing unless `name`, a program or an absolute path, exists.
    pub fn require_program(mut self, name: &str) -> Self {
        self.required_programs.push(name.into());
        self
    }

    /// Creates an executable file in the benchmark's directory.
    pub fn add_file(mut self, name: &str, content: impl Into<String>) -> Self {
        self.executable_files.push((name.into(), content.into()));
        self
    }

    pub fn set_env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    /// Appends a script that runs once, before the first tool.
    pub fn add_setup(mut self, script: impl AsRef<str>) -> Self {
        self.setup_script.extend([script.as_ref(), "\n"]);
        self
    }

    /// Sets a script that runs once at the end, even after a failure.
    pub fn set_teardown(mut self, script: impl Into<String>) -> Self {
        self.teardown_script = script.into();
        self
    }

    /// Sets a script that runs before every run of every tool.
    pub fn set_reset_script(mut self, script: impl Into<String>) -> Self {
        self.reset_script = script.into();
        self
    }

    /// Saves the output of `script` as the file `inputs`, which is each tool's stdin.
    pub fn generate_inputs(mut self, script: impl AsRef<str>) -> Self {
        self.stdin_source = StdinSource::File("inputs".into());
        self.add_setup(format!("({}) > inputs", script.as_ref()))
    }

    /// Pipes the output of `script` into each tool.
    pub fn pipe_inputs(mut self, script: impl Into<String>) -> Self {
        self.stdin_source = StdinSource::Script(script.into());
        self
    }

    pub fn set_output_sink(mut self, output_sink: OutputSink) -> Self {
        self.output_sink = output_sink;
        self
    }

    /// Sets a script that prints the expected lines, in any order. The verification run replaces
    /// `/bin/true` with `/bin/echo`.
    pub fn expect_output(mut self, script: impl Into<String>) -> Self {
        self.expected_script = script.into();
        self
    }

    pub fn require_line_order(mut self) -> Self {
        self.is_ordered = true;
        self
    }

    /// Passes a tool's output through `script` before the comparison with the expected output.
    pub fn filter_output(mut self, script: impl Into<String>) -> Self {
        self.filter_script = Some(script.into());
        self
    }

    /// Verifies only the size of xargs' output. xargs does not buffer the output of its jobs, so
    /// writes above `PIPE_BUF` can interleave within a line.
    pub fn allow_xargs_interleaving(mut self) -> Self {
        self.may_xargs_interleave = true;
        self
    }

    /// Skips the benchmark under `PARUN_BENCH_COMPARE`, and prints `reason` instead.
    pub fn skip_build_comparison(mut self, reason: &'static str) -> Self {
        self.incomparable_reason = Some(reason);
        self
    }
}
