//! Defines the options. Parsing, help, the man page and completions are generated from this file.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, ValueEnum, ValueHint};
use clap_complete::Shell;
use regex::bytes::Regex;

use super::match_pattern::parse_match_pattern;
use crate::cli::value_parsers::{self, ByteString};
use crate::config::{Concurrency, HaltCondition, SshHost};

#[derive(Default, Parser)]
#[command(
    name = "parun",
    about,
    version,
    no_binary_name = true,
    args_override_self = true
)]
#[command(disable_help_flag = true, disable_version_flag = true)]
#[group(skip)]
pub struct Options {
    #[command(flatten, next_help_heading = "Input options")]
    pub input: InputOptions,
    #[command(flatten, next_help_heading = "Command options")]
    pub command: CommandOptions,
    #[command(flatten, next_help_heading = "Scheduling options")]
    pub scheduling: SchedulingOptions,
    #[command(flatten, next_help_heading = "Failure options")]
    pub failure: FailureOptions,
    #[command(flatten, next_help_heading = "Output options")]
    pub output: OutputOptions,
    #[command(flatten, next_help_heading = "Remote execution options")]
    pub remote: RemoteOptions,
    #[command(flatten, next_help_heading = "Control options")]
    pub control: ControlOptions,
    #[command(flatten, next_help_heading = "Semaphore options")]
    pub semaphore: SemaphoreOptions,
    #[command(flatten, next_help_heading = "Other options")]
    pub other: OtherOptions,
}

#[derive(Default, Args)]
#[group(skip)]
pub struct InputOptions {
    /// Read inputs from FILE, one per line (- is stdin)
    #[arg(short, long, value_name = "FILE")]
    pub arg_file: Vec<PathBuf>,
    /// Read NUL-delimited inputs, as from find -print0
    #[arg(short = '0', long)]
    pub null: bool,
    /// Use STR as the input delimiter
    ///
    /// Inputs are not modified. STR can contain \n, \t, \r, \0, \\ and \xHH.
    #[arg(short, long, value_name = "STR", value_parser = value_parsers::build_delimiter_parser(), allow_hyphen_values = true)]
    pub delimiter: Option<ByteString>,
    /// Use all arguments after the command as literal inputs
    ///
    /// For scripts: parun --args flip.sh "$@" is correct for any arguments, including none.
    #[arg(long)]
    pub args: bool,
    /// Split each input at STR into the columns {1}, {2}, ...
    ///
    /// STR is a literal string, with the escape sequences of --delimiter.
    #[arg(long, value_name = "STR", value_parser = value_parsers::build_delimiter_parser(), allow_hyphen_values = true)]
    pub colsep: Option<ByteString>,
    /// Read CSV or TSV with a header row; {name} is a column
    ///
    /// Commas, semicolons or tabs separate the columns. With --pipe, a block is never split at a quoted newline. A table from -a can be crossed with lists after :::, whose column numbers follow those of the table.
    #[arg(long)]
    pub csv: bool,
    /// Read JSON Lines, one object per line; {name} is a field
    #[arg(long)]
    pub jsonl: bool,
    /// Make each named group of REGEX a placeholder
    ///
    /// With --match '(?<sample>[^/]+)_R1', {sample} is that group, and {} remains the entire input. An input that does not match fails. If there are several columns, the first is matched.
    #[arg(long = "match", value_name = "REGEX", value_parser = parse_match_pattern, allow_hyphen_values = true)]
    pub pattern: Option<Regex>,
    /// Pass up to N inputs to each job
    ///
    /// An argument with a placeholder is repeated for each input of the batch. With --pipe, a block contains N records.
    #[arg(short = 'n', long, value_name = "N", value_parser = value_parsers::parse_nonzero_count)]
    pub max_args: Option<NonZeroUsize>,
    /// Batch inputs up to ARG_MAX, spread evenly over the slots
    #[arg(short = 'X', long)]
    pub fill: bool,
    /// Split the input into blocks of lines, and pipe each block to a job's stdin
    #[arg(long)]
    pub pipe: bool,
    /// Set the block size of --pipe [default: 1M]
    ///
    /// K, M and G are powers of 1024. The maximum is 1G.
    #[arg(long, value_name = "SIZE", value_parser = value_parsers::parse_block_size)]
    pub block: Option<usize>,
    /// Repeat the header line at the start of each block of --pipe
    ///
    /// With --csv alone, it confirms that the first row is the header even if it looks like data.
    #[arg(long)]
    pub header: bool,
    /// Read the first row of --csv as data; the columns are {1}, {2}, ...
    #[arg(long)]
    pub no_header: bool,
    /// Split --pipe only before a line that starts with STR, as in '>' for FASTA
    ///
    /// STR is a literal string, with the escape sequences of --delimiter. -n counts these records.
    #[arg(long, value_name = "STR", value_parser = value_parsers::build_delimiter_parser(), allow_hyphen_values = true)]
    pub record_start: Option<ByteString>,
    /// Run the command N times, or N times for each input
    ///
    /// All arguments before any ::: are the command. Without an input source, nothing is appended and stdin is not read.
    #[arg(long, value_name = "N", value_parser = value_parsers::parse_nonzero_count)]
    pub repeat: Option<NonZeroUsize>,
}

impl InputOptions {
    /// Returns whether each row of a table is an input.
    pub fn has_table_rows(&self) -> bool {
        (self.csv || self.jsonl) && !self.pipe
    }

    /// Returns whether `-a` supplies a table, which lists after `:::` can be crossed with.
    pub fn has_table_file(&self) -> bool {
        self.has_table_rows() && !self.arg_file.is_empty()
    }
}

#[derive(Default, Args)]
#[group(skip)]
pub struct CommandOptions {
    /// Run shell code; the input is "$1"
    #[arg(short = 's', long, value_name = "CODE")]
    pub code: Option<OsString>,
    /// Run each input as shell code
    #[arg(long)]
    pub commands: bool,
    /// Use STR as the only placeholder
    #[arg(short = 'I', long, value_name = "STR", value_parser = value_parsers::build_non_empty_parser(), allow_hyphen_values = true)]
    pub replace: Option<ByteString>,
    /// Run shell code with PROGRAM: bash, zsh, fish or a POSIX shell
    ///
    /// The default is PARUN_SHELL, else the calling shell under --init, else bash, else sh.
    #[arg(long, value_name = "PROGRAM", value_hint = ValueHint::CommandName)]
    pub shell: Option<OsString>,
    /// Run shell code or a function in the slot's shell, without a fork for each job
    ///
    /// For very short jobs in bash, zsh or a POSIX shell. As in the body of a for loop, a job sees the variables, options and directory that earlier jobs of its slot left. After a job that calls exit or times out, the slot starts a new shell.
    #[arg(long)]
    pub no_subshell: bool,
    /// Run CODE in each slot before its first job
    ///
    /// Jobs inherit its working directory and variables. A command that runs without a shell inherits only the exported environment variables.
    #[arg(long, value_name = "CODE")]
    pub setup: Option<OsString>,
    /// Run CODE in each slot after its last job
    ///
    /// It inherits the variables of --setup, and also runs after a failure or SIGINT.
    #[arg(long, value_name = "CODE")]
    pub teardown: Option<OsString>,
    /// Run each job in DIR, which can contain placeholders [default: the current directory]
    ///
    /// As in --workdir {} git status ::: repos/*. If DIR uses the input, the input is not appended to the command. The executable is still searched for from the current directory.
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub workdir: Option<OsString>,
    /// Run one job at a time in the foreground, with the terminal as its stdio
    ///
    /// For editors, pagers and prompts, as in --tty vim ::: *.txt.
    #[arg(long)]
    pub tty: bool,
    /// Write TEMPLATE to each job's stdin
    #[arg(long, value_name = "TEMPLATE", allow_hyphen_values = true)]
    pub stdin: Option<OsString>,
    /// Start one persistent process per slot; for each job, send one input line and read one reply line
    ///
    /// For programs with a long startup time. The worker must flush each reply. If it crashes, only the current input fails.
    #[arg(long)]
    pub worker: bool,
    /// Import a Python script's libraries once per slot, and fork for each job
    ///
    /// The command is python SCRIPT, python -m MODULE or an executable with a Python shebang, for Python 3.9 or later. The installed packages that the script imports before its first other statement are preloaded. If that is unsafe, jobs run normally, and a warning states the reason.
    #[arg(long)]
    pub preload: bool,
    /// Run CODE once all jobs have succeeded, with their stdout on its stdin
    ///
    /// It reads the results in input order. Its output and exit code become those of parun.
    #[arg(long, value_name = "CODE")]
    pub then: Option<OsString>,
    /// Print the commands without running them
    #[arg(long)]
    pub dry_run: bool,
    /// Prompt for confirmation on the terminal before each job
    #[arg(short = 'p', long)]
    pub interactive: bool,
}

#[derive(Default, Args)]
#[group(skip)]
pub struct SchedulingOptions {
    /// Set the concurrency to N jobs [default: CPU count]
    ///
    /// N is a number, a percentage of the CPUs (50%), the CPU count minus a number (-1), or 0 for the system limit. -P is an alias. Without this option, parun uses the environment variable PARUN_JOBS, or else the jobserver of make -j.
    #[arg(short, visible_short_alias = 'P', long, value_name = "N", value_parser = value_parsers::parse_concurrency, allow_hyphen_values = true)]
    pub jobs: Option<Concurrency>,
    /// Name the slots, which also sets the concurrency; {%} is the name
    ///
    /// For two jobs on each of two GPUs: --slots 0,0,1,1 CUDA_VISIBLE_DEVICES={%}.
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', value_parser = value_parsers::parse_slot_name)]
    pub slots: Vec<String>,
    /// Reserve N CPUs for each job; N can be a template, as in {threads}
    ///
    /// A node runs only jobs whose sum fits its CPUs, and -j still limits their number. N is also the job's thread limit, its PARUN_CPUS, and the number of tokens that it takes from the jobserver of make -j.
    #[arg(long, value_name = "N")]
    pub cpus: Option<String>,
    /// Reserve SIZE of memory for each job; SIZE can be a template, as in {gb}G
    ///
    /// A node runs only jobs whose sum fits its total memory or its cgroup limit. A job's actual memory use is not limited.
    #[arg(long, value_name = "SIZE")]
    pub mem: Option<String>,
    /// Do not set OMP_NUM_THREADS for the jobs
    ///
    /// By default, each job gets the CPU count divided by the number of jobs that run concurrently, so that threaded libraries do not oversubscribe the CPUs. A job that runs alone gets no limit, and an existing value is never replaced.
    #[arg(long)]
    pub no_thread_limit: bool,
    /// Limit the job start rate (rate limit): 10/s, 30/m or 100/h
    #[arg(long, value_name = "RATE", value_parser = value_parsers::parse_start_interval)]
    pub rate: Option<Duration>,
    /// Delay new jobs while available memory is below SIZE
    ///
    /// The cgroup memory limit is included. One job can always run.
    #[arg(long, value_name = "SIZE", value_parser = value_parsers::parse_size)]
    pub min_free_mem: Option<u64>,
    /// Start the largest input files first
    ///
    /// All inputs are read before the first job. Job numbers and -k still follow input order.
    #[arg(long)]
    pub largest_first: bool,
    /// On the first SIGINT (Ctrl-C), start no new jobs and let running jobs finish
    #[arg(long)]
    pub drain: bool,
}

#[derive(Default, Args)]
#[group(skip)]
pub struct FailureOptions {
    /// Terminate a job after DURATION: 90, 1.5s, 1h30m
    #[arg(long, value_name = "DURATION", value_parser = value_parsers::parse_timeout)]
    pub timeout: Option<Duration>,
    /// Set the grace period between SIGTERM and SIGKILL when a job is terminated [default: 5s]
    #[arg(long, value_name = "DURATION", value_parser = value_parsers::parse_duration)]
    pub grace: Option<Duration>,
    /// Retry a failed job up to N times
    ///
    /// If stdout is a pipe or file, it receives only the stdout of the last attempt.
    #[arg(long, value_name = "N", value_parser = value_parsers::parse_retry_count)]
    pub retries: Option<u32>,
    /// Delay the first retry, with exponential backoff: the delay doubles for each further retry [default: 0]
    #[arg(long, value_name = "DURATION", value_parser = value_parsers::parse_duration)]
    pub retry_delay: Option<Duration>,
    /// Treat these exit codes as success [default: 0]
    ///
    /// Use 0,1 for grep and diff.
    #[arg(long, value_name = "N,...", value_delimiter = ',', value_parser = value_parsers::parse_exit_code)]
    pub ok_status: Vec<u8>,
    /// Start no new jobs after the first failure
    #[arg(long)]
    pub fail_fast: bool,
    /// Stop early: soon or now, with fail=N, fail=N%, success=N or done=N
    ///
    /// soon waits for the running jobs and now terminates them, as in --halt now,fail=3. done counts both successes and failures. If the option is repeated, every condition applies.
    #[arg(long, value_name = "WHEN", value_parser = value_parsers::parse_halt_condition)]
    pub halt: Vec<HaltCondition>,
    /// Checkpoint to a journal; skip completed jobs
    ///
    /// Run the same command line again to resume an interrupted run. If stdout is a pipe or file, the stdout of the jobs that already succeeded is replayed. A job runs again if its input file has changed, or if its --save or --fetch file is missing.
    #[arg(long, value_name = "FILE")]
    pub resume: Option<PathBuf>,
    /// With --resume, keep the finished jobs although the command changed
    ///
    /// Otherwise it is an error if the command line, its script or function, the code of --setup or the working directory differs from that of the journal.
    #[arg(long)]
    pub allow_changed_command: bool,
}

#[derive(Default, Args)]
#[group(skip)]
pub struct OutputOptions {
    /// Print the jobs' output in input order
    #[arg(short, long)]
    pub keep_order: bool,
    /// Prefix each output line with its input, even in a pipe or file
    #[arg(long, overrides_with = "no_tag")]
    pub tag: bool,
    /// Do not prefix output lines, even on a terminal
    #[arg(long)]
    pub no_tag: bool,
    /// Name each job in line prefixes and messages, as in '{/.}'
    ///
    /// Implies --tag, unless --no-tag, --then or an --output mode without prefixes is specified. In a pipe or file, the label is written verbatim, followed by a tab.
    #[arg(long, value_name = "TEMPLATE")]
    pub label: Option<OsString>,
    /// Select how the output of concurrent jobs is combined
    ///
    /// lines interleaves complete lines, and is the default on a terminal. grouped keeps each job's stdout contiguous, and is the default elsewhere. raw forwards bytes unbuffered. blocks prints a header, stdout and stderr together when a job finishes. failed prints only the blocks of failed jobs. status adds to failed a live row for each running job, and acts as blocks without a terminal.
    #[arg(long, value_name = "MODE")]
    pub output: Option<OutputModeValue>,
    /// Write each job's stdout to its own file, as in 'out/{/.}.txt'
    ///
    /// Missing directories are created. The file is written atomically, and only if the job succeeds.
    #[arg(long, value_name = "TEMPLATE", value_hint = ValueHint::AnyPath)]
    pub save: Option<OsString>,
    /// Declare a file that each job creates; skip jobs that are up to date
    ///
    /// A job runs only if a target is missing, or older than an input file or a --depends file. Missing directories are created. In the command, {target} ({target2} for the second --target) is a temporary path that is renamed into place only on success, as in --target 'out/{/.}.mp3' ffmpeg -i {} {target}. If the command writes the real path, the earlier file is moved aside, and restored on failure. A target can be a directory. With --then, the code reads the paths of all targets.
    #[arg(long, value_name = "TEMPLATE", value_hint = ValueHint::AnyPath)]
    pub target: Vec<OsString>,
    /// Also run a job if this file is newer than its --target
    #[arg(long, value_name = "TEMPLATE", value_hint = ValueHint::AnyPath)]
    pub depends: Vec<OsString>,
    /// Run every job, even if its --target is up to date
    #[arg(long)]
    pub force: bool,
    /// Copy each job's stdout and stderr to a log file, even if the job fails
    #[arg(long, value_name = "TEMPLATE", value_hint = ValueHint::AnyPath)]
    pub log: Option<OsString>,
    /// List the inputs that did not succeed in FILE, for -a FILE
    ///
    /// The list has the format of the input source, and includes the inputs that never ran. The summary prints the command line that runs it.
    #[arg(long, value_name = "FILE")]
    pub failed: Option<PathBuf>,
    /// Write a tab-separated row for each attempt to FILE
    ///
    /// The columns are those of GNU parallel, followed by the input, CPU time and peak memory. With --resume, rows are appended.
    #[arg(long, value_name = "FILE")]
    pub joblog: Option<PathBuf>,
    /// Write run and job events to FILE as JSON Lines
    #[arg(long, value_name = "FILE")]
    pub events: Option<PathBuf>,
    /// Connect each job's stdout and stderr to a pseudoterminal
    ///
    /// For programs that otherwise disable color or buffer their output.
    #[arg(long)]
    pub pty: bool,
    /// Show progress even without a terminal; =never hides it
    #[arg(long, value_name = "WHEN", num_args = 0..=1, require_equals = true, default_missing_value = "always")]
    pub progress: Option<AutoSwitch>,
    /// When to use color [default: auto]
    #[arg(long, value_name = "WHEN")]
    pub color: Option<AutoSwitch>,
    /// After the run, print a timeline of the slots and the slowest jobs
    #[arg(long)]
    pub stats: bool,
    /// Print each command when it starts
    #[arg(short = 't', long)]
    pub verbose: bool,
    /// Suppress parun's own messages, except errors
    #[arg(short, long)]
    pub quiet: bool,
}

#[derive(Default, Args)]
#[group(skip)]
pub struct RemoteOptions {
    /// Run the jobs on these hosts over SSH
    ///
    /// 8/host assigns 8 slots to a host, and : is the local machine.
    #[arg(long, value_name = "HOST,...", value_delimiter = ',', value_parser = value_parsers::parse_ssh_host, value_hint = ValueHint::Hostname)]
    pub ssh: Vec<SshHost>,
    /// Run the jobs on the hosts in FILE, one per line
    ///
    /// A # starts a comment.
    #[arg(long, value_name = "FILE")]
    pub ssh_file: Vec<PathBuf>,
    /// Use COMMAND as the SSH client, as in 'ssh -F config'
    #[arg(long, value_name = "COMMAND", value_hint = ValueHint::CommandName)]
    pub ssh_command: Option<String>,
    /// Run the jobs on the nodes of a Slurm allocation
    ///
    /// Outside salloc or sbatch, parun requests an allocation with the salloc OPTIONS: --slurm='-N4 -t 30'.
    #[arg(long, value_name = "OPTIONS", num_args = 0..=1, require_equals = true, default_missing_value = "")]
    pub slurm: Option<String>,
    /// Run the command once on each host, or once on each host for each input
    ///
    /// All arguments before any ::: are the command. Each output line is prefixed with its host, and an unreachable host is a failure. Without an input source, nothing is appended and {} is the host.
    #[arg(long)]
    pub each_host: bool,
    /// Forward these environment variables to remote jobs
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', value_parser = value_parsers::parse_variable_name)]
    pub env: Vec<String>,
    /// Upload this file to the remote host before the job; can be repeated
    #[arg(long, value_name = "TEMPLATE", value_hint = ValueHint::AnyPath)]
    pub send: Vec<OsString>,
    /// Download this file from the remote host after the job; can be repeated
    #[arg(long, value_name = "TEMPLATE", value_hint = ValueHint::AnyPath)]
    pub fetch: Vec<OsString>,
}

#[derive(Default, Args)]
#[group(skip)]
pub struct ControlOptions {
    /// As the first argument: list your runs, or inspect and control one
    ///
    /// parun --ctl RUN opens a dashboard; RUN is a --name or a process ID. After RUN can follow status, tail JOB, cancel JOB, restart JOB, pause, resume, jobs N, add INPUT..., call INPUT, close or wait. See parun --ctl --help.
    #[arg(long)]
    pub ctl: bool,
    /// Name the run for --ctl
    #[arg(long, value_name = "NAME", value_parser = crate::cli::control::parse_run_name)]
    pub name: Option<String>,
    /// Accept inputs from --ctl add and call, until --ctl close
    ///
    /// All words before any ::: are the command, and stdin is not read.
    #[arg(long)]
    pub serve: bool,
}

#[derive(Default, Args)]
#[group(skip)]
pub struct SemaphoreOptions {
    /// Wait for a free slot of the semaphore NAME, start the command in the background, and return
    ///
    /// For shell loops. All arguments are the command, without placeholders or :::, and -j sets the slot count. The output of a job is written when it exits. A symbolic link to parun that is named sem takes the options of GNU sem.
    #[arg(long, value_name = "NAME")]
    pub semaphore: Option<OsString>,
    /// With --semaphore, wait for all jobs, list the failures, and exit with 1 if there are any
    #[arg(long)]
    pub wait: bool,
    /// With --semaphore, run the command with parun's stdio, and return its exit code
    ///
    /// The default slot count is then 1, which makes the semaphore a lock across scripts.
    #[arg(long)]
    pub foreground: bool,
}

#[derive(Default, Args)]
#[group(skip)]
pub struct OtherOptions {
    /// Print the shell integration script, which lets parun run shell functions and aliases
    ///
    /// Put eval "$(parun --init bash)" in ~/.bashrc, and likewise for zsh. For fish: parun --init fish | source.
    #[arg(long, value_name = "SHELL", value_parser = build_shell_name_parser())]
    pub init: Option<Shell>,
    /// With --init, also define the prll function
    #[arg(long)]
    pub prll: bool,
    /// Print the completion script for a shell
    #[arg(long, value_name = "SHELL", value_parser = build_shell_name_parser())]
    pub completions: Option<Shell>,
    /// As the first argument: parse the other arguments as xargs does
    ///
    /// A symbolic link to parun that is named xargs has the same effect.
    #[arg(long)]
    pub xargs: bool,
    /// As the first argument: parse the other arguments as GNU parallel does
    ///
    /// A symbolic link to parun that is named parallel has the same effect.
    #[arg(long)]
    pub parallel: bool,
    /// Print the short help
    #[arg(short = 'h')]
    pub short_help: bool,
    /// Print all options, forms and placeholders
    #[arg(long)]
    pub help: bool,
    /// Print the version
    #[arg(short = 'V', long)]
    pub version: bool,
    /// Run as the agent of --ssh or --slurm
    #[arg(long, hide = true)]
    pub agent: bool,
    /// The shell whose parun function started this process
    #[arg(long, hide = true)]
    pub caller: Option<OsString>,
    /// A file descriptor that contains the serialized state of that shell
    #[arg(long, hide = true)]
    pub caller_fd: Option<u16>,
    /// The command is a function or alias of that shell
    #[arg(long, hide = true)]
    pub caller_function: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum OutputModeValue {
    Lines,
    Grouped,
    Raw,
    Blocks,
    Failed,
    Status,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum AutoSwitch {
    Auto,
    Always,
    Never,
}

fn build_shell_name_parser() -> impl TypedValueParser<Value = Shell> {
    PossibleValuesParser::new(["bash", "zsh", "fish"]).try_map(|name| name.parse::<Shell>())
}
