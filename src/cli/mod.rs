//! Selects the front end that converts argv to a validated `Config`. No lower layer depends on
//! which front end was used.

mod action;
mod control;
mod environment;
mod getopt;
mod gnu_parallel;
mod native;
mod sem;
mod shell_names;
mod shell_syntax;
#[cfg(test)]
mod tests;
mod value_parsers;
mod xargs;

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;

pub use self::action::Action;
use self::environment::SystemEnvironment;
pub use self::environment::has_unread_stdin_data;
use crate::config::FORWARDER_OPTION;

/// Parses `argv`, whose first element is the program name.
pub fn parse_command_line(argv: Vec<OsString>) -> Result<Action> {
    let args: Vec<&[u8]> = argv.iter().skip(1).map(|arg| arg.as_bytes()).collect();
    let is_invoked_as = |name| (argv.first()).is_some_and(|path| Path::new(path).ends_with(name));
    match args.as_slice() {
        [b"--parallel", sem_args @ ..] if sem::is_semaphore_selected(sem_args) => {
            sem::parse_arguments(sem_args)
        }
        args if is_invoked_as("sem")
            || (is_invoked_as("parallel") && sem::is_semaphore_selected(args)) =>
        {
            sem::parse_arguments(args)
        }
        [b"--xargs", xargs_args @ ..] => xargs::parse_arguments(xargs_args),
        [b"--parallel", parallel_args @ ..] => gnu_parallel::parse_arguments(parallel_args),
        [option] if *option == FORWARDER_OPTION.as_bytes() => Ok(Action::Forwarder),
        [b"--ctl", control_args @ ..] => control::parse_arguments(control_args),
        args if is_invoked_as("xargs") => xargs::parse_arguments(args),
        args if is_invoked_as("parallel") => gnu_parallel::parse_arguments(args),
        args => native::parse_arguments(args, &SystemEnvironment),
    }
}
