//! The environment variables that specify the CPU count of a job.

use std::io::Write;

use bstr::ByteSlice;

use crate::config::{Command, TemplatePart};
use crate::util::cstring_list::CStringList;

/// OpenBLAS, MKL, PyTorch and ImageMagick follow it. Their own variables take precedence over it, so
/// setting those would override a job that assigns only this one.
const THREAD_LIMIT_VARIABLE: &str = "OMP_NUM_THREADS";

/// A copy of the limit that parun has set. A nested parun can thereby distinguish it from a user's
/// value.
const LIMIT_COPY_VARIABLE: &str = "PARUN_THREAD_LIMIT";

/// Each sets a max thread count, which a lower `THREAD_LIMIT_VARIABLE` would override.
const MAX_THREAD_VARIABLES: [&str; 3] = [
    "OMP_THREAD_LIMIT",
    "MAGICK_THREAD_LIMIT",
    "NUMEXPR_MAX_THREADS",
];

/// With `None`, parun does not set the variable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CpuVariables {
    pub thread_limit: Option<usize>,
    /// `--cpus`
    pub cpu_count: Option<usize>,
}

impl CpuVariables {
    fn list_variables(self) -> [(&'static str, Option<usize>); 3] {
        [
            (THREAD_LIMIT_VARIABLE, self.thread_limit),
            (LIMIT_COPY_VARIABLE, self.thread_limit),
            ("PARUN_CPUS", self.cpu_count),
        ]
    }

    /// Returns the name and value of each variable that differs from `previous`.
    pub fn list_changes(
        self,
        previous: CpuVariables,
    ) -> impl Iterator<Item = (&'static str, Option<usize>)> {
        (self
            .list_variables()
            .into_iter()
            .zip(previous.list_variables()))
        .filter_map(|(current, previous)| (current != previous).then_some(current))
    }

    pub fn append_variables(self, env: &mut CStringList) {
        for (name, value) in self.list_variables() {
            if let Some(value) = value {
                env.push_with(|buffer| _ = write!(buffer, "{name}={value}"));
            }
        }
    }
}

/// Returns whether the thread limit would override a choice in `env` or in `command`. An assignment
/// to `THREAD_LIMIT_VARIABLE` in `command` needs no check, because it replaces the limit.
pub fn has_thread_variable(env: &CStringList, command: &Command) -> bool {
    let names_max_variable =
        |text: &[u8]| (MAX_THREAD_VARIABLES.iter()).any(|name| text.contains_str(name));
    let is_in_command = match command {
        Command::Code(code) => names_max_variable(&code.text),
        _ => (command.list_templates().into_iter())
            .flat_map(|template| &template.0)
            .any(|part| matches!(part, TemplatePart::Literal(text) if names_max_variable(text))),
    };
    is_in_command
        || (MAX_THREAD_VARIABLES.iter()).any(|name| find_value(env, name).is_some())
        || (find_value(env, THREAD_LIMIT_VARIABLE).is_some() && find_inherited_limit(env).is_none())
}

/// Returns the thread limit that an outer parun has set in `env`, unless its job has changed it.
pub fn find_inherited_limit(env: &CStringList) -> Option<usize> {
    let value = find_value(env, THREAD_LIMIT_VARIABLE)?;
    (find_value(env, LIMIT_COPY_VARIABLE)? == value).then(|| value.to_str().ok()?.parse().ok())?
}

fn find_value<'a>(env: &'a CStringList, name: &str) -> Option<&'a [u8]> {
    (env.iter()).find_map(|entry| entry.strip_prefix(name.as_bytes())?.strip_prefix(b"="))
}
