//! A validated command line, as plain data. Only `cli` depends on the syntax of the options.

mod control;
mod failed_list;
mod inputs;
mod late_output;
mod pattern;
mod policy;
mod remote;
mod row_pipeline;
mod semaphore;
mod spliced_text;
mod task;
mod template;

use std::collections::BTreeSet;
use std::path::PathBuf;

pub use self::control::*;
pub use self::failed_list::*;
pub use self::inputs::*;
pub use self::late_output::*;
pub use self::pattern::*;
pub use self::policy::*;
pub use self::remote::*;
pub use self::row_pipeline::*;
pub use self::semaphore::*;
pub use self::spliced_text::*;
pub use self::task::*;
pub use self::template::*;
use crate::job::JobNumber;
use crate::util::cstring_list::CStringList;

#[derive(Debug)]
pub struct Config {
    pub task: Task,
    pub inputs: Inputs,
    pub concurrency: Concurrency,
    pub policy: SchedulingPolicy,
    pub exit_code_policy: ExitCodePolicy,
    pub display: DisplayConfig,
    pub output_files: OutputFiles,
    /// `--then`: code that reads the stdout of all jobs.
    pub then: Option<ShellCode>,
    pub remote: Option<RemoteConfig>,
    pub control: ControlConfig,
    /// `--dry-run`: print the commands and run nothing.
    pub dry_run: bool,
    /// `-p`: prompt on the terminal before each job.
    pub confirm: bool,
    /// A message to print on a terminal if stdin is not an input source, and is a pipe with unread
    /// data when the run finishes.
    pub unread_stdin_hint: Option<String>,
}

impl Config {
    /// Returns a local run of `task` for `inputs`, with every option at its default.
    pub fn new(task: Task, inputs: Inputs) -> Config {
        Config {
            task,
            inputs,
            concurrency: Concurrency::default(),
            policy: SchedulingPolicy::default(),
            exit_code_policy: ExitCodePolicy::default(),
            display: DisplayConfig::default(),
            output_files: OutputFiles::default(),
            then: None,
            remote: None,
            control: ControlConfig::default(),
            dry_run: false,
            confirm: false,
            unread_stdin_hint: None,
        }
    }

    /// Returns whether a report shows the CPU time and peak memory of jobs.
    pub fn reports_resource_usage(&self) -> bool {
        self.display.stats || (self.output_files.job_log.iter()).any(|log| log.has_extra_columns)
    }

    /// Returns whether a user can watch the stdout of jobs while they run.
    pub fn shows_live_stdout(&self, is_stdout_terminal: bool) -> bool {
        let is_redirected = self.output_files.save.is_some() || self.then.is_some();
        self.task.capture == CaptureMode::Pipes
            && (self.output_files.log.is_some() || (is_stdout_terminal && !is_redirected))
    }

    /// A stream is awaited if parun records or orders it, or fetches the files that its holder may
    /// be writing. Slurm kills the processes that outlive a run, so no forwarder can copy for them.
    /// Under `--serve`, late stdout would miss the response to a `call`.
    pub fn derive_late_output_policy(&self) -> LateOutputPolicy {
        let remote = self.remote.as_ref();
        let awaited_streams = if self.output_files.log.is_some()
            || self.display.mode.is_some_and(OutputMode::has_blocks)
            || self.task.late_output.awaited_streams == AwaitedStreams::StdoutAndStderr
            || !self.output_files.targets.paths.is_empty()
            || remote.is_some_and(|remote| !remote.fetch.is_empty())
        {
            AwaitedStreams::StdoutAndStderr
        } else if self.output_files.captures_stdout()
            || (self.display.keep_order && self.display.verbatim.is_none())
            || self.then.is_some()
            || self.control.is_service
            || remote.is_some_and(|remote| remote.transport.is_slurm())
        {
            AwaitedStreams::Stdout
        } else {
            AwaitedStreams::None
        };
        LateOutputPolicy {
            awaited_streams,
            retry_count: self.policy.retries,
        }
    }
}

/// Which of its own messages parun prints.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum MessageLevel {
    /// Errors, and failures other than a nonzero exit code that allows the run to continue.
    Minimal,
    /// Errors, every failure, and the summary of failures.
    Quiet,
    /// Also warnings and progress.
    #[default]
    Normal,
}

/// How many jobs run concurrently on a machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Concurrency {
    /// Uses make's jobserver if there is one, and otherwise one slot per CPU.
    #[default]
    Auto,
    /// At least 1. With `--slots`, the number of names.
    Exactly(usize),
    CpuPercentage(usize),
    CpuCountMinus(usize),
    Unlimited,
}

impl Concurrency {
    /// Returns the slot count before system limits apply. Calls `get_cpu_count` only if necessary.
    pub fn resolve_slot_count(self, get_cpu_count: impl FnOnce() -> usize) -> usize {
        match self {
            Concurrency::Auto => get_cpu_count(),
            Concurrency::Exactly(slot_count) => slot_count,
            Concurrency::CpuPercentage(percent) => {
                (get_cpu_count().saturating_mul(percent) / 100).max(1)
            }
            Concurrency::CpuCountMinus(reserved_count) => {
                get_cpu_count().saturating_sub(reserved_count).max(1)
            }
            Concurrency::Unlimited => usize::MAX,
        }
    }
}

/// The display options. For `None`, the default depends on whether the stream is a terminal.
#[derive(Clone, Debug, Default)]
pub struct DisplayConfig {
    pub mode: Option<OutputMode>,
    /// `--tag` or `--no-tag`.
    pub tag: Option<bool>,
    /// `--label`. It contains neither `{%}` nor `{target}`.
    pub label: Option<Template>,
    /// Requires `OutputMode::Raw`.
    pub verbatim: Option<VerbatimStyle>,
    pub keep_order: bool,
    pub progress: Option<bool>,
    pub color: Option<bool>,
    pub message_level: MessageLevel,
    /// `-t`: print each command as it starts.
    pub trace: bool,
    pub stats: bool,
    /// A hint about the command line, printed if jobs fail.
    pub failure_hint: Option<String>,
    /// The run continues after its caller has returned, so no job may acquire the terminal.
    pub is_detached: bool,
}

/// Writes the stdout and then the stderr of a job when it has finished, and adds no newline. The
/// output of an attempt that is interrupted or retried is discarded.
#[derive(Clone, Debug)]
pub struct VerbatimStyle {
    /// Precedes each line of both streams.
    pub line_prefix: Option<Template>,
    /// Precedes the job's own stdout.
    pub header: Option<Template>,
    /// Complete lines are written immediately.
    pub is_line_buffered: bool,
}

/// The fields of `DisplayConfig` that apply to the output of a forwarder process.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct ForwarderStyle {
    pub mode: Option<OutputMode>,
    pub tag: Option<bool>,
    pub color: Option<bool>,
}

impl ForwarderStyle {
    pub fn from_display(display: &DisplayConfig) -> ForwarderStyle {
        ForwarderStyle {
            mode: display.mode,
            tag: display.tag,
            color: display.color,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum OutputMode {
    /// Interleaves complete lines.
    Lines,
    /// Writes each job's stdout contiguously.
    Grouped,
    /// Interleaves bytes without buffering.
    Raw,
    /// Writes a header, stdout and stderr together when an attempt finishes.
    Blocks,
    /// As `Blocks`, only for failed jobs.
    Failed,
    /// As `Failed` with a row for each running job on a terminal, and as `Blocks` elsewhere.
    Status,
}

impl OutputMode {
    pub fn has_blocks(self) -> bool {
        matches!(
            self,
            OutputMode::Blocks | OutputMode::Failed | OutputMode::Status
        )
    }
}

#[derive(Debug, Default)]
pub struct ResumeConfig {
    pub path: PathBuf,
    /// The command that the journal must match: the user's own words, which are stable across releases.
    pub command: CStringList,
    /// `--allow-changed-command`
    pub allows_changed_command: bool,
    /// The templates that may derive the path of an input file from an input, such as `{}.csv`.
    pub derived_path_templates: Vec<Template>,
    /// The directory to which the paths of a job's input files are relative.
    pub job_directory: Option<Template>,
    pub fetch_templates: Vec<Template>,
    /// The number of leading `Input::named_values` that the task or `--save` references. Only
    /// those identify a job.
    pub key_column_count: usize,
    /// The working directory of the agents, if `--workdir` sets it.
    pub remote_directory: Option<PathBuf>,
}

/// The files that a run writes.
#[derive(Debug, Default)]
pub struct OutputFiles {
    pub resume: Option<ResumeConfig>,
    pub save: Option<Template>,
    pub log: Option<Template>,
    pub events: Option<PathBuf>,
    pub job_log: Option<JobLogConfig>,
    pub failed_list: Option<FailedListConfig>,
    /// The jobs that are skipped, because an earlier run has completed them.
    pub completed_jobs: BTreeSet<JobNumber>,
    pub results: Option<ResultPaths>,
    pub targets: TargetConfig,
}

/// The files that replace parun's stdout and stderr for a job, whether or not it succeeds.
#[derive(Debug)]
pub struct ResultPaths {
    pub stdout: Template,
    pub stderr: Template,
    pub job_number: Template,
}

/// `--joblog`
#[derive(Debug)]
pub struct JobLogConfig {
    pub path: PathBuf,
    /// Input, CPU time and peak memory follow the nine columns of GNU parallel.
    pub has_extra_columns: bool,
    /// An attempt that is interrupted or retried has no row.
    pub has_only_results: bool,
    /// The rows of an existing file are kept.
    pub appends: bool,
}

/// The declared outputs of each job.
#[derive(Debug, Default)]
pub struct TargetConfig {
    /// `--target`
    pub paths: Vec<Template>,
    /// `--depends`
    pub dependencies: Vec<Template>,
    /// `--force`
    pub is_forced: bool,
}

impl OutputFiles {
    /// Returns whether any file belongs to the entire run, and not to one job.
    pub fn has_run_files(&self) -> bool {
        self.resume.is_some()
            || self.events.is_some()
            || self.job_log.is_some()
            || self.failed_list.is_some()
    }

    /// Returns whether any of the files records the stdout of jobs.
    pub fn captures_stdout(&self) -> bool {
        self.resume.is_some() || self.save.is_some() || self.log.is_some() || self.events.is_some()
    }
}
