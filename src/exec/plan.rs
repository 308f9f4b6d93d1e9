//! A task, with the program lookup that all slots share.

use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use super::cpu_variables::{CpuVariables, find_inherited_limit, has_thread_variable};
use crate::config::{Argv, Command, Task, Template, TemplatePart, Word};
use crate::event::FatalError;
use crate::job::{Job, Slot};
use crate::process::{ProcessContext, Program};
use crate::runtime_pool::get_cpu_count;
use crate::util::cstring_list::CStringList;

#[derive(Clone)]
pub struct ExecutionPlan {
    pub task: Task,
    /// The resolved program, unless it depends on an input or on `--setup`.
    pub program: Option<Program>,
    /// The number of CPUs that Slurm allocated on this machine.
    pub allocated_cpu_count: Option<usize>,
    /// The thread limit from an outer parun, which the jobs of this one share.
    pub inherited_thread_limit: Option<usize>,
}

impl ExecutionPlan {
    /// Fails if the command cannot run on this machine.
    pub fn new(task: Task) -> Result<ExecutionPlan, FatalError> {
        let program = match &task.command {
            Command::Program(argv) if task.setup.is_none() => {
                find_shared_program(argv).transpose()?
            }
            _ => None,
        };
        let program = program.map(|program| match task.working_directory {
            Some(_) => program.into_absolute(None),
            None => program,
        });
        Ok(ExecutionPlan {
            task,
            program,
            allocated_cpu_count: None,
            inherited_thread_limit: None,
        })
    }

    /// Returns the plan for jobs that inherit `context`. It has no thread limit if the user has
    /// chosen a thread count.
    pub(super) fn adapt_to_context(mut self: Arc<Self>, context: &ProcessContext) -> Arc<Self> {
        if self.task.limits_threads && has_thread_variable(&context.env, &self.task.command) {
            Arc::make_mut(&mut self).task.limits_threads = false;
        } else if let Some(limit) = find_inherited_limit(&context.env) {
            Arc::make_mut(&mut self).inherited_thread_limit = Some(limit);
        }
        self
    }

    /// Counts the CPUs only if `job` shares them with other jobs.
    pub(super) fn compute_cpu_variables(&self, job: &Job) -> CpuVariables {
        let cpu_count = Some(job.resources.cpu_count).filter(|&count| count > 0);
        let compute_share = || {
            let shared_cpu_count = self.inherited_thread_limit.or(self.allocated_cpu_count);
            (shared_cpu_count.unwrap_or_else(get_cpu_count) / job.node_concurrency).max(1)
        };
        let has_share = job.node_concurrency > 1 || self.inherited_thread_limit.is_some();
        let thread_limit = match self.task.limits_threads {
            true => cpu_count.or_else(|| has_share.then(compute_share)),
            false => None,
        };
        CpuVariables {
            thread_limit,
            cpu_count,
        }
    }

    /// Appends the environment variables of `job` and of `slot` to `env`.
    pub(super) fn append_job_variables(&self, job: &Job, slot: &Slot, env: &mut CStringList) {
        env.push_with(|buffer| _ = write!(buffer, "PARUN_JOB={}", job.visible_number));
        env.push_with(|buffer| _ = write!(buffer, "PARUN_ATTEMPT={}", job.attempt));
        self.compute_cpu_variables(job).append_variables(env);
        self.append_slot_variables(slot, env);
    }

    pub(super) fn append_slot_variables(&self, slot: &Slot, env: &mut CStringList) {
        env.push_with(|buffer| _ = write!(buffer, "PARUN_SLOT={}", slot.name));
        if self.task.is_worker || self.task.unbuffers_python {
            env.push(b"PYTHONUNBUFFERED=1");
        }
        if let Some(name) = &self.task.slot_variable {
            env.push(&[name.as_bytes(), format!("={}", slot.number - 1).as_bytes()].concat());
        }
    }
}

/// Returns `None` if the program's name or `PATH` contains a placeholder.
fn find_shared_program(argv: &Argv) -> Option<Result<Program, FatalError>> {
    let program_name = get_literal_program_name(argv)?;
    let mut env = CStringList::default();
    for assignment in &argv.env {
        match assignment.as_literal() {
            Some(literal) => env.push(literal),
            None if is_path_assignment(assignment) => return None,
            None => {}
        }
    }
    Some(Program::find_executable(
        program_name,
        ProcessContext::get_inherited().get_search_path(&env),
        None,
    ))
}

fn is_path_assignment(assignment: &Template) -> bool {
    matches!(assignment.0.first(), Some(TemplatePart::Literal(text)) if text.starts_with(b"PATH="))
}

/// Returns the program's name, unless it contains a placeholder.
pub fn get_literal_program_name(argv: &Argv) -> Option<&[u8]> {
    match argv.words.first()? {
        Word::Text(name) => name.as_literal(),
        Word::Script(_) => None,
    }
}
