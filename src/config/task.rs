//! How a slot runs a job. This is the complete configuration of an executor, local or remote.

use std::ffi::OsString;
use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::late_output::LateOutputPolicy;
use super::template::Template;

pub const DEFAULT_GRACE_PERIOD: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    pub command: Command,
    /// `--worker`: the command starts once for each slot, and has no placeholder for the input.
    pub is_worker: bool,
    pub preload: Option<PreloadConfig>,
    /// `--no-subshell`: the jobs of a slot run in its shell itself, and share its state.
    pub is_shell_shared: bool,
    pub shell: ShellConfig,
    pub setup: Option<Vec<u8>>,
    pub teardown: Option<Vec<u8>>,
    /// The directory of each job, relative to the one in which it would otherwise run. The
    /// executable is searched for from the latter.
    pub working_directory: Option<Template>,
    /// A missing `working_directory` is created, with its parents.
    pub creates_working_directory: bool,
    /// The exact text that stands for the command in a dry run, a trace and the job log.
    pub displayed_command: Option<Template>,
    /// `--tty`: each job is the terminal's foreground process group from its start.
    pub is_foreground: bool,
    pub stdin: JobStdin,
    pub capture: CaptureMode,
    pub late_output: LateOutputPolicy,
    /// `--slots`
    pub slot_names: Vec<String>,
    /// `--process-slot-var` of xargs, which counts from 0.
    pub slot_variable: Option<OsString>,
    /// Each job receives its share of the node's CPUs as `OMP_NUM_THREADS`.
    pub limits_threads: bool,
    /// Each shell job runs in a new shell, whose CPU time and peak memory the kernel reports.
    pub measures_usage: bool,
    /// Each job receives `PYTHONUNBUFFERED=1`.
    pub unbuffers_python: bool,
    /// The time between SIGTERM and SIGKILL.
    pub grace_period: Duration,
}

impl Task {
    /// Returns a task that runs `command` once per job, with stdin from `/dev/null` and captured output.
    pub fn new(command: Command) -> Task {
        Task {
            command,
            is_worker: false,
            preload: None,
            is_shell_shared: false,
            shell: ShellConfig {
                program: None,
                dialect: Dialect::Sh,
                state: Vec::new(),
            },
            setup: None,
            teardown: None,
            working_directory: None,
            creates_working_directory: false,
            displayed_command: None,
            is_foreground: false,
            stdin: JobStdin::Null,
            capture: CaptureMode::Pipes,
            late_output: Default::default(),
            slot_names: Vec::new(),
            slot_variable: None,
            limits_threads: false,
            measures_usage: false,
            unbuffers_python: false,
            grace_period: DEFAULT_GRACE_PERIOD,
        }
    }
}

/// The start of the usage error for a command that `--preload` does not support.
pub const PRELOAD_REQUIREMENT: &str =
    "--preload requires python SCRIPT, python -m MODULE or an executable with a Python shebang";

/// `--preload`
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct PreloadConfig {
    /// `--timeout`, which the scheduler applies only after a job has started.
    pub import_timeout: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Command {
    /// A program, run without a shell.
    Program(Argv),
    /// A function or alias of the shell. The first word is its name, with no placeholder.
    Function(Argv),
    Code(ShellCode),
    /// `--commands`
    InputAsCode,
}

impl Command {
    pub fn runs_in_shell(&self) -> bool {
        !matches!(self, Command::Program(_))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Argv {
    /// The leading `NAME=value` words.
    pub env: Vec<Template>,
    /// Never empty. Already includes the implicit trailing `{}`, if the command needs one.
    pub words: Vec<Word>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Word {
    Text(Template),
    /// The TEXT of `sh -c TEXT`, if it has placeholders.
    Script(ShellCode),
}

/// Shell code whose placeholders have become variables, so that no input is ever part of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShellCode {
    pub dialect: Dialect,
    pub text: Vec<u8>,
    /// The values of the variables `parun_1`, `parun_2`, and so on.
    pub variables: Vec<Template>,
    /// `None` if a displayed command line cannot safely have values within this code.
    pub layout: Option<CodeLayout>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CodeLayout {
    pub references: Vec<CodeReference>,
    pub reads_arguments: bool,
}

/// The text that has replaced one placeholder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CodeReference {
    /// In `ShellCode::text`.
    pub range: Range<usize>,
    pub variable_index: usize,
    pub quoting: Quoting,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Quoting {
    Unquoted,
    /// Variables expand without word splitting: in double quotes, a here-document or arithmetic.
    Double,
    Single,
    /// `$'…'`
    DollarSingle,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShellConfig {
    /// A path, or a name to look up. `None` is bash, or else sh.
    pub program: Option<OsString>,
    pub dialect: Dialect,
    /// The calling shell's functions, variables and options, as code in this dialect.
    pub state: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Dialect {
    /// bash, dash and other POSIX shells.
    Sh,
    Zsh,
    Fish,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum JobStdin {
    Null,
    /// `--pipe`
    Block,
    /// `--stdin`
    Text(Template),
    /// Inherited from parun: xargs with `-a`.
    Inherit,
    /// A file that each job reopens: `/dev/tty` for `-o` of xargs, the results for `--then`.
    File(OsString),
}

/// What a job's stdout and stderr are connected to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CaptureMode {
    Pipes,
    /// `--pty`
    PseudoTerminals,
    /// Inherited from parun, as under xargs and for `--then`.
    Inherit,
}
