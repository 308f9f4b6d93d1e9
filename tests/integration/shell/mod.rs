//! Jobs that run as shell code.

mod background;
mod helper_functions;
mod invocation;
mod isolation;
mod no_subshell;
mod quoting;
mod setup;
mod shell_pid;
mod termination;
