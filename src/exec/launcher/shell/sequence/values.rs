//! Encodes the values of a sequence of jobs, as `text/shared.sh` reads them.

use super::super::script::Script;
use crate::config::{Command, Task, Template};
use crate::job::{Job, Slot};
use crate::util::cstring_list::CStringList;

pub fn set_sequence_values<'a>(
    script: &mut Script,
    task: &Task,
    slot: &Slot,
    first_job: &Job,
    later_jobs: impl Iterator<Item = &'a Job> + Clone,
) {
    let build_code = |job: &Job| {
        let mut code = Script::new(task.shell.dialect);
        code.set_job_numbers(job);
        code.set_job_values(&task.command, job, slot);
        code
    };
    let single_arguments =
        list_single_arguments(&task.command, slot, first_job, later_jobs.clone());
    script.set_variable(
        "parun_is_single_argument",
        single_arguments.as_ref().map_or("", |_| "1"),
    );
    let later_values = single_arguments.unwrap_or_else(|| {
        let mut values = CStringList::default();
        later_jobs.for_each(|job| values.push(build_code(job).as_bytes()));
        values
    });
    let first_code = build_code(first_job);
    script.set_arguments(
        [first_code.as_bytes()]
            .into_iter()
            .chain(later_values.iter()),
    );
}

/// Returns the argument of each of `later_jobs`, which saves the shell an `eval` for each. Returns
/// `None` unless their numbers follow that of `first_job`, and each has one argument and no variable.
fn list_single_arguments<'a>(
    command: &Command,
    slot: &Slot,
    first_job: &Job,
    later_jobs: impl Iterator<Item = &'a Job>,
) -> Option<CStringList> {
    let mut values = CStringList::default();
    for (job, expected_number) in later_jobs.zip(first_job.visible_number.0 + 1..) {
        let mut words = CStringList::default();
        let (list, skipped_count) = match command {
            _ if job.visible_number.0 != expected_number => return None,
            _ if job.attempt != first_job.attempt => return None,
            Command::Code(code) if code.variables.iter().all(Template::repeats_per_value) => {
                (&job.input.values, 0)
            }
            Command::Function(argv) if argv.env.is_empty() => {
                argv.expand_into(job, slot, &mut words, &mut CStringList::default());
                (&words, 1)
            }
            _ => return None,
        };
        let mut arguments = list.iter().skip(skipped_count);
        match (arguments.next(), arguments.next()) {
            (Some(argument), None) => values.push(argument),
            _ => return None,
        }
    }
    Some(values)
}
