//! Generates a scenario from a seed.

use fastrand::Rng;

use crate::common::Signal;

#[derive(Clone)]
pub struct Scenario {
    /// Each input is its index and a behavior that `job.sh` implements, as in `3-fails`.
    pub inputs: Vec<String>,
    pub source: InputSource,
    pub input_shape: InputShape,
    pub executor: ExecutorKind,
    pub shell: &'static str,
    /// The options that affect the expected results.
    pub flags: Vec<&'static str>,
    /// The options that do not affect the expected results.
    pub neutral_options: Vec<&'static str>,
    pub retry_count: usize,
    pub timeout_ms: Option<u32>,
    pub halt: Option<Halt>,
    /// The line count and line width of a `large-output` job.
    pub large_output_size: (usize, usize),
    pub signals: Vec<InjectedSignal>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum InputSource {
    Arguments,
    Stdin,
    File,
}

#[derive(Clone, Copy, PartialEq)]
pub enum InputShape {
    Single,
    Columns,
    Csv,
    Batches(usize),
    Fill,
    Blocks(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub enum ExecutorKind {
    Program,
    Shell,
    Commands,
    Worker,
}

#[derive(Clone, Copy)]
pub struct Halt {
    pub is_immediate: bool,
    pub counts_successes: bool,
    pub count: usize,
}

/// A signal that is sent `delay_micros` after `start_count` jobs have started.
#[derive(Clone, Copy, Debug)]
pub struct InjectedSignal {
    pub signal: Signal,
    pub start_count: usize,
    pub delay_micros: u64,
}

/// Pairs `(flag, n)`. The flag is selected with probability `1 / n`.
const FLAGS: &[(&str, u8)] = &[
    ("--keep-order", 3),
    ("--tag", 5),
    ("--output=lines", 8),
    ("--output=grouped", 8),
    ("--output=raw", 8),
    ("--events", 3),
    ("--resume", 4),
    ("--save", 6),
    ("--log", 6),
    ("--then", 6),
    ("--stdin", 6),
    ("--setup", 5),
    ("--ssh", 4),
    ("--stats", 8),
    ("--largest-first", 8),
];

/// At most one option of each list is selected.
const NEUTRAL_OPTIONS: &[&[&str]] = &[
    &["-j1", "-j2", "-j3", "-j8", "--slots=a,b,c"],
    &["--pty", "", "", "", ""],
    &["--rate=500/s", "", "", "", ""],
    &["--drain", "", "", ""],
    &["--quiet", "", "", "", ""],
];

const SUCCEEDING_BEHAVIORS: &[&str] = &[
    "succeeds",
    "succeeds",
    "succeeds",
    "lists-fds",
    "large-output",
];
const FAILING_BEHAVIORS: &[&str] = &["fails", "fails-once", "is-killed", "kills-shell"];
const HANGING_BEHAVIORS: &[&str] = &["hangs", "ignores-sigterm"];

pub fn get_behavior(input: &str) -> &str {
    input.split_once('-').unwrap().1
}

pub fn get_input_index(input: &str) -> usize {
    input.split_once('-').unwrap().0.parse().unwrap()
}

pub fn is_hanging(input: &str) -> bool {
    HANGING_BEHAVIORS.contains(&get_behavior(input))
}

pub fn can_fail(input: &str) -> bool {
    FAILING_BEHAVIORS.contains(&get_behavior(input))
}

fn choose_item<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// Returns true with probability `1 / denominator`.
fn sample_one_in(rng: &mut Rng, denominator: u8) -> bool {
    rng.u8(..denominator) == 0
}

impl Scenario {
    pub fn from_seed(seed: u64, shells: &[&'static str]) -> Scenario {
        let rng = &mut Rng::with_seed(seed);
        loop {
            let scenario = Scenario::generate_candidate(rng, shells);
            if !scenario.is_usage_error() || sample_one_in(rng, 20) {
                return scenario;
            }
        }
    }

    fn generate_candidate(rng: &mut Rng, shells: &[&'static str]) -> Scenario {
        use {ExecutorKind::*, InputShape::*};
        let batch_size = rng.usize(1..4);
        let shapes = [Columns, Csv, Batches(batch_size), Fill, Blocks(batch_size)];
        let flags = FLAGS.iter().filter(|flag| sample_one_in(rng, flag.1));
        let mut flags: Vec<_> = flags.map(|flag| flag.0).collect();
        flags.dedup_by(|a, b| a.starts_with("--output") && b.starts_with("--output"));
        let neutral_options = NEUTRAL_OPTIONS
            .iter()
            .map(|choices| choose_item(rng, choices));
        let mut scenario = Scenario {
            neutral_options: neutral_options
                .filter(|option| !option.is_empty())
                .collect(),
            flags,
            inputs: Vec::new(),
            source: choose_item(
                rng,
                &[
                    InputSource::Arguments,
                    InputSource::Stdin,
                    InputSource::File,
                ],
            ),
            input_shape: match (choose_item(rng, &shapes), rng.bool()) {
                (shape, true) => shape,
                (_, false) => Single,
            },
            executor: choose_item(rng, &[Program, Shell, Commands, Worker]),
            shell: choose_item(rng, shells),
            retry_count: choose_item(rng, &[0, 0, 0, 1, 2]),
            timeout_ms: sample_one_in(rng, 4).then(|| choose_item(rng, &[2, 10, 30, 60])),
            halt: sample_one_in(rng, 5).then(|| Halt {
                is_immediate: rng.bool(),
                counts_successes: sample_one_in(rng, 3),
                count: rng.usize(1..3),
            }),
            // The larger size exceeds the memory limit for buffered output.
            large_output_size: if sample_one_in(rng, 100) {
                (2500, 2000)
            } else {
                (150, 500)
            },
            signals: Vec::new(),
        };
        let count = choose_item(rng, &[0, 1, 1, 2, 3, 3, 4, 5, 6, 7, 8, 12]);
        let final_signal = sample_one_in(rng, 3)
            .then(|| choose_item(rng, &[Signal::INT, Signal::TERM, Signal::KILL]));
        let stop_signals = vec![Signal::TSTP; choose_item(rng, &[0, 0, 0, 0, 1, 3])];
        let build_injection = |signal| InjectedSignal {
            signal,
            start_count: rng.usize(..=count / 2 + 1),
            delay_micros: rng.u64(..8000),
        };
        scenario.signals = stop_signals
            .into_iter()
            .chain(final_signal)
            .map(build_injection)
            .collect();

        let mut behaviors = SUCCEEDING_BEHAVIORS.to_vec();
        if rng.bool() {
            behaviors.extend(FAILING_BEHAVIORS);
        }
        // Hanging jobs need a short `--grace`, which could kill a setup that `--halt` interrupted.
        let halts_setup = scenario.halt.is_some() && scenario.has_flag("--setup");
        if (final_signal.is_some() || scenario.timeout_ms.is_some()) && !halts_setup && rng.bool() {
            behaviors.extend(HANGING_BEHAVIORS);
        }
        if sample_one_in(rng, 8) {
            behaviors.push("forks");
        }
        if scenario.awaits_output() && sample_one_in(rng, 6) {
            behaviors.push("writes-late");
        }
        let input = |index| format!("{index}-{}", choose_item(rng, &behaviors));
        scenario.inputs = (0..count).map(input).collect();
        // Only the events identify the jobs that a timeout or `--halt now` terminated.
        let terminates_jobs =
            scenario.timeout_ms.is_some() || scenario.halt.is_some_and(|halt| halt.is_immediate);
        if terminates_jobs && !scenario.has_flag("--events") {
            scenario.flags.push("--events");
        }
        scenario
    }

    /// Returns the scenario that resumes this one from its journal.
    pub fn to_resumed(&self) -> Scenario {
        Scenario {
            timeout_ms: None,
            halt: None,
            signals: Vec::new(),
            ..self.clone()
        }
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.flags.contains(&flag)
    }

    /// Returns whether a job is complete only when its background processes have closed stdout.
    pub fn awaits_output(&self) -> bool {
        let flags = [
            "--keep-order",
            "--events",
            "--resume",
            "--save",
            "--log",
            "--then",
        ];
        flags.iter().any(|flag| self.has_flag(flag))
    }

    pub fn has_hanging_job(&self) -> bool {
        self.inputs.iter().any(|input| is_hanging(input))
    }

    pub fn is_batched(&self) -> bool {
        matches!(self.input_shape, InputShape::Batches(_) | InputShape::Fill)
    }

    pub fn is_pipe_mode(&self) -> bool {
        matches!(self.input_shape, InputShape::Blocks(_))
    }

    /// Returns the number of inputs per job. It does not apply to batches.
    pub fn get_inputs_per_job(&self) -> usize {
        match self.input_shape {
            InputShape::Blocks(batch_size) => batch_size,
            _ => 1,
        }
    }

    /// Returns whether parun must reject the combination of options.
    pub fn is_usage_error(&self) -> bool {
        let has_any = |flags: &[&str]| flags.iter().any(|flag| self.has_flag(flag));
        let is_csv = self.input_shape == InputShape::Csv;
        let is_executor_compatible = match self.executor {
            ExecutorKind::Commands => {
                self.input_shape == InputShape::Single && !self.has_flag("--largest-first")
            }
            ExecutorKind::Worker => {
                matches!(self.input_shape, InputShape::Single | InputShape::Columns)
                    && !self.has_flag("--stdin")
            }
            _ => true,
        };
        !is_executor_compatible
            || self.source == InputSource::Arguments && (is_csv || self.is_pipe_mode())
            || self.is_pipe_mode() && has_any(&["--stdin", "--largest-first"])
            || self.has_flag("--then")
                && has_any(&["--save", "--tag", "--output=lines", "--output=raw"])
            || self.has_flag("--output=raw") && has_any(&["--keep-order", "--tag"])
    }
}
