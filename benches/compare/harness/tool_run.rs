//! Verifies the output of one tool in one benchmark, and collects its samples.

use std::io;

use anyhow::{Result, ensure};

use super::benchmark::{BenchmarkedTool, TimeSource};
use super::digest::Digest;
use super::launch::measure_command;
use super::metric::Sample;
use super::settings::Build;
use super::workspace::Workspace;

pub enum Outcome {
    Measured(Vec<Sample>),
    /// The tool, or a program that the benchmark requires, is not installed.
    Missing,
    Failed,
}

impl Outcome {
    pub fn is_failure(&self) -> bool {
        matches!(self, Outcome::Failed)
    }

    pub fn get_samples(&self) -> &[Sample] {
        match self {
            Outcome::Measured(samples) => samples,
            Outcome::Missing | Outcome::Failed => &[],
        }
    }
}

pub struct ToolRun<'a> {
    workspace: &'a Workspace<'a>,
    tool: &'a BenchmarkedTool,
    build: Build,
    verification_seconds: f64,
    outcome: Outcome,
}

impl<'a> ToolRun<'a> {
    /// Runs `tool` once and compares its output with `expected`. That run yields no sample, because
    /// hashing the output competes with the tool for CPU time.
    pub fn verify_tool(
        workspace: &'a Workspace,
        tool: &'a BenchmarkedTool,
        build: Build,
        expected: &Digest,
    ) -> Self {
        let mut run = ToolRun {
            workspace,
            tool,
            build,
            verification_seconds: 0.0,
            outcome: Outcome::Measured(Vec::new()),
        };
        match &tool.time_source {
            TimeSource::Computed(seconds) => {
                run.outcome = Outcome::Measured(vec![Sample::from_seconds(*seconds)]);
            }
            TimeSource::Command(line) if !workspace.can_run_command(line) => {
                run.outcome = Outcome::Missing;
            }
            TimeSource::Command(line) => match run.verify_output(line, expected) {
                Ok(seconds) => run.verification_seconds = seconds,
                Err(error) => run.record_failure(&error),
            },
        }
        run
    }

    /// Measures one run, unless the tool is missing, has failed or has a computed time.
    pub fn record_sample(&mut self) {
        if let TimeSource::Command(line) = &self.tool.time_source
            && let Outcome::Measured(samples) = &mut self.outcome
        {
            match measure_command(self.workspace, line, self.build, &mut io::sink()) {
                Ok(sample) => samples.push(sample),
                Err(error) => self.record_failure(&error),
            }
        }
    }

    pub fn count_samples(&self) -> usize {
        self.outcome.get_samples().len()
    }

    pub fn get_verification_seconds(&self) -> f64 {
        self.verification_seconds
    }

    pub fn into_outcome(self) -> Outcome {
        self.outcome
    }

    fn record_failure(&mut self, error: &anyhow::Error) {
        let tool_name = match self.build {
            Build::Current => &self.tool.name,
            Build::Reference => "reference build",
        };
        let benchmark_name = &self.workspace.get_benchmark().name;
        eprintln!("{benchmark_name}: {tool_name}: {error:#}");
        self.outcome = Outcome::Failed;
    }

    /// Returns the duration of the run in seconds, or an error if its output is not `expected`.
    fn verify_output(&self, command_line: &str, expected: &Digest) -> Result<f64> {
        let (workspace, benchmark) = (self.workspace, self.workspace.get_benchmark());
        // `/bin/true` has no observable effect. `/bin/echo` shows that every input is processed.
        let command_line = command_line.replace("/bin/true", "/bin/echo");
        let (sample, actual) = if let Some(filter) = &benchmark.filter_script {
            let mut output = workspace.create_temporary_file()?;
            let sample = measure_command(workspace, &command_line, self.build, &mut output)?;
            (
                sample,
                workspace.digest_script_output(filter, Some(output))?,
            )
        } else {
            let mut digest = Digest::default();
            let sample = measure_command(workspace, &command_line, self.build, &mut digest)?;
            (sample, digest)
        };
        let is_correct = if command_line.starts_with("xargs") && benchmark.may_xargs_interleave {
            actual.get_byte_count() == expected.get_byte_count()
        } else {
            actual.has_same_lines(expected, benchmark.is_ordered)
        };
        ensure!(
            is_correct,
            "output mismatch: received {} bytes, expected output has {} bytes",
            actual.get_byte_count(),
            expected.get_byte_count()
        );
        Ok(sample.seconds)
    }
}
