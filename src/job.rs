//! A job, which is a numbered input, and the slot in which it runs.

use std::ffi::OsStr;
use std::fmt;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::util::cstring_list::CStringList;

/// The data that one job processes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Input {
    /// One value, the columns of a row, or the members of a batch. A block has none.
    pub values: CStringList,
    /// The values of the columns in `Inputs::column_names`, in that order.
    pub named_values: CStringList,
    /// With `--pipe`, the records for the job's stdin.
    pub block: Vec<u8>,
    /// Replaces `block` for `InputShape::RoundRobin`, whose jobs are local.
    #[serde(skip)]
    pub pipe: Option<InputPipe>,
    /// With `--each-host`, the only host that may run the job. It is `None` on an agent.
    pub host: Option<Arc<str>>,
    /// Whether parun has prefixed a file name that starts with `-` with `./`.
    pub has_dash_prefix: bool,
    pub pattern_match: PatternMatch,
}

/// The read end of a pipe. Only one attempt can take it, so that the writer notices its exit.
#[derive(Clone, Debug)]
pub struct InputPipe(Arc<Mutex<Option<OwnedFd>>>);

impl InputPipe {
    pub fn new(read_end: OwnedFd) -> InputPipe {
        InputPipe(Arc::new(Mutex::new(Some(read_end))))
    }

    pub fn take_read_end(&self) -> Option<OwnedFd> {
        self.0.lock().take()
    }
}

impl PartialEq for InputPipe {
    fn eq(&self, other: &InputPipe) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for InputPipe {}

/// The result of `--match` for an input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum PatternMatch {
    /// The run has no pattern, or this process is an agent.
    #[default]
    NotAttempted,
    /// `Input::named_values` holds the groups.
    Matched,
    Mismatched,
}

impl Input {
    pub fn from_value(value: &[u8]) -> Input {
        Input {
            values: CStringList::from_iter([value]),
            ..Input::default()
        }
    }

    /// Returns whether `--match` has rejected this input, whose templates then have no valid expansion.
    pub fn is_mismatched(&self) -> bool {
        self.pattern_match == PatternMatch::Mismatched
    }

    /// Returns the named values that can be the path of an input file. A group of `--match` is only
    /// a part of such a path.
    pub fn list_named_paths(&self) -> impl Iterator<Item = &[u8]> + Clone {
        (self.named_values.iter()).filter(|_| self.pattern_match != PatternMatch::Matched)
    }

    /// Returns `value`, which belongs to this input, without the `./` that parun has added to it.
    pub fn remove_dash_prefix<'a>(&self, value: &'a [u8]) -> &'a [u8] {
        match self.has_dash_prefix && value.starts_with(b"./-") {
            true => &value[2..],
            false => value,
        }
    }

    /// Returns the approximate memory that this input occupies while it is queued.
    pub fn estimate_memory_bytes(&self) -> usize {
        size_of::<Input>()
            + self.values.as_bytes().len()
            + self.named_values.as_bytes().len()
            + self.block.len()
    }
}

/// The one-based index of a job in input order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct JobNumber(pub u64);

impl JobNumber {
    pub const FIRST: JobNumber = JobNumber(1);

    pub fn get_next(self) -> JobNumber {
        JobNumber(self.0 + 1)
    }
}

impl fmt::Display for JobNumber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Job {
    /// Orders the jobs of one run.
    pub number: JobNumber,
    /// The value of `{#}`. It differs from `number` only if a resumed run has another input list.
    pub visible_number: JobNumber,
    /// The one-based attempt number.
    pub attempt: u32,
    pub input: Arc<Input>,
    pub resources: Resources,
    /// The number of jobs that will run concurrently on this job's node. The scheduler sets it for
    /// each attempt.
    pub node_concurrency: usize,
    /// Whether the journal has a stale record of a run that left this job's input files unchanged.
    pub is_known_read_only: bool,
    /// Set for a stale job under `--target`.
    pub targets: Option<Arc<JobTargets>>,
    /// The expansion of `--label`.
    pub custom_label: Option<Arc<[u8]>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct JobTargets {
    /// The values of `{target}`, `{target2}`, and so on: the real paths, except that an executor
    /// receives the temporary ones.
    pub paths: CStringList,
    /// For an executor, the paths at which the targets are published.
    pub real_paths: CStringList,
    /// For an executor, the files and directories that hold the job's results.
    pub output_roots: CStringList,
    /// For `-t`.
    pub stale_reason: String,
}

impl JobTargets {
    /// Returns whether `path` is the real or the temporary path of a target.
    pub fn is_target_path(&self, path: &Path) -> bool {
        (self.paths.iter().chain(self.real_paths.iter()))
            .any(|target| Path::new(OsStr::from_bytes(target)) == path)
    }

    /// Appends `path` in a form that a command cannot take for an option.
    pub fn push_path(&mut self, path: &Path, is_absolute: bool) {
        let absolute_path = is_absolute
            .then(|| std::path::absolute(path).ok())
            .flatten();
        match absolute_path
            .as_deref()
            .unwrap_or(path)
            .as_os_str()
            .as_bytes()
        {
            bytes @ [b'-', ..] => self.paths.push(&[b"./", bytes].concat()),
            bytes => self.paths.push(bytes),
        }
    }
}

/// CPUs and memory: what a job requests with `--cpus` and `--mem`, or what a node has. A job requests
/// 0 without the option.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resources {
    pub cpu_count: usize,
    pub memory_bytes: u64,
}

impl Job {
    pub fn new(number: JobNumber, input: Input) -> Job {
        Job {
            number,
            visible_number: number,
            attempt: 1,
            input: Arc::new(input),
            resources: Resources::default(),
            node_concurrency: 1,
            is_known_read_only: false,
            targets: None,
            custom_label: None,
        }
    }

    /// Appends the job's name for messages: its values joined by spaces, or else its number.
    /// The bytes are raw, so a terminal needs `escape_for_terminal`.
    pub fn write_label(&self, output: &mut Vec<u8>) {
        match self.input.values.as_bytes().split_last() {
            Some((_, values)) => output.extend(
                values
                    .iter()
                    .map(|&byte| if byte == 0 { b' ' } else { byte }),
            ),
            None => output.extend_from_slice(format!("job {}", self.visible_number).as_bytes()),
        }
    }

    /// Returns the line that `-t` prints before the command of a job with a stale target.
    pub fn format_stale_comment(&self) -> Option<String> {
        (self.targets.as_ref()).map(|targets| format!("# {}\n", targets.stale_reason))
    }

    pub fn get_label(&self) -> Vec<u8> {
        let mut label = Vec::new();
        self.write_label(&mut label);
        label
    }

    /// Returns the label for output prefixes and messages: `custom_label`, or else a label that
    /// starts with `Input::host`.
    pub fn get_display_label(&self) -> Vec<u8> {
        if let Some(label) = &self.custom_label {
            return label.to_vec();
        }
        let label = self.get_label();
        match &self.input.host {
            Some(host) if label != host.as_bytes() => [host.as_bytes(), b" ", &label].concat(),
            _ => label,
        }
    }
}

/// A unit of concurrency, which runs one job at a time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slot {
    /// One-based, on each machine.
    pub number: usize,
    /// The value of `{%}` and `PARUN_SLOT`: the name from `--slots`, or else the number.
    pub name: Arc<str>,
    /// The remote host, or `None` for this machine.
    pub host: Option<Arc<str>>,
}

impl Slot {
    /// Returns a slot on this machine. `slot_names` is the list from `--slots`.
    pub fn new(number: usize, slot_names: &[String]) -> Slot {
        let name = slot_names
            .get(number - 1)
            .cloned()
            .unwrap_or_else(|| number.to_string());
        Slot {
            number,
            name: name.into(),
            host: None,
        }
    }
}
