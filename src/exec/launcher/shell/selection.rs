//! Determines whether a job can take the fast path: a subshell of a warm shell instead of a new
//! shell or, under `--no-subshell`, a sequence of jobs instead of a round trip of its own.

use super::definitions::{Definitions, TextPredicate, prevents_prefetch, uses_shell_pid};
use super::interpreter::InitialShellState;
use crate::config::{CaptureMode, Command, Dialect, JobStdin, Task, TemplatePart};
use crate::job::Job;

pub struct PathSelector {
    definitions: Definitions,
    /// Detects the code that requires the slow path.
    predicate: TextPredicate,
    /// Whether the task requires the slow path for every job, regardless of its input.
    is_always_slow: bool,
}

impl PathSelector {
    pub fn new(task: &Task, initial_state: &InitialShellState) -> PathSelector {
        let (predicate, is_always_slow): (TextPredicate, _) = if task.is_shell_shared {
            // The jobs of a sequence have the same streams and directory.
            let has_own_resources = task.stdin != JobStdin::Null
                || task.capture != CaptureMode::Pipes
                || task.working_directory.is_some();
            (prevents_prefetch, has_own_resources)
        } else {
            // fish has no subshells, and the kernel reports the usage of a subshell only to its parent.
            (
                uses_shell_pid,
                task.is_worker || task.measures_usage || task.shell.dialect == Dialect::Fish,
            )
        };
        let mut selector = PathSelector {
            definitions: Definitions::default(),
            predicate,
            is_always_slow,
        };
        (selector.definitions).add_environment(initial_state.context.env.iter());
        selector.add_definitions(task, initial_state.get_state_code(&task.shell));
        selector
    }

    /// Adds the functions, aliases and variables in `listing` to those that a job can use.
    pub fn add_definitions(&mut self, task: &Task, listing: &[u8]) {
        if self.is_always_slow {
            return;
        }
        self.definitions.add_listing(listing);
        self.is_always_slow = match &task.command {
            Command::Code(code) => self.definitions.can_reach(&code.text, self.predicate),
            // In a shared shell, an input can call what an earlier input has defined.
            Command::InputAsCode => task.is_shell_shared,
            command => (command.list_templates().iter())
                .flat_map(|template| &template.0)
                .any(|part| matches!(part, TemplatePart::Literal(text) if self.is_slow_name(text))),
        };
    }

    pub fn allows_fast_path(&self, task: &Task, job: &Job) -> bool {
        // An argument can name a function to call, as in `retry "$@"`.
        let requires_slow_path = |value| match task.command {
            Command::InputAsCode => self.definitions.can_reach(value, self.predicate),
            _ => self.is_slow_name(value),
        };
        !self.is_always_slow && !job.input.values.iter().any(requires_slow_path)
    }

    fn is_slow_name(&self, name: &[u8]) -> bool {
        self.definitions.has_name(name) && self.definitions.can_reach(name, self.predicate)
    }
}
