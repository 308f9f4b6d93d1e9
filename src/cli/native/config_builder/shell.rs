//! Builds the `ShellConfig`: selects the shell, and reads the state of the calling shell.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use anyhow::{Result, anyhow, bail};

use crate::cli::environment::Environment;
use crate::cli::native::options::Options;
use crate::cli::shell_names::{ShellKind, get_unversioned_name, identify_shell};
use crate::config::{Dialect, ShellConfig};
use crate::platform;
use crate::util::escape::{escape_for_terminal, format_io_error};

/// `function_shell` is the shell that defines the command, if the command is a function.
pub fn build_shell_config(
    options: &Options,
    function_shell: Option<OsString>,
    environment: &dyn Environment,
) -> Result<ShellConfig> {
    let calling_shell = options.other.caller.as_ref();
    let program = match (options.command.shell.clone(), function_shell) {
        (Some(requested_shell), Some(function_shell))
            if !is_same_shell(&requested_shell, &function_shell) =>
        {
            bail!(
                "the command is a function of {}, which {} cannot run; omit --shell",
                escape_for_terminal(function_shell.as_bytes()),
                escape_for_terminal(requested_shell.as_bytes())
            )
        }
        (requested_shell, function_shell) => requested_shell
            .or(function_shell)
            .or_else(|| environment.get_variable("PARUN_SHELL"))
            .or_else(|| calling_shell.cloned()),
    };
    let dialect = match &program {
        Some(program) => get_dialect(program.as_bytes())?,
        None => Dialect::Sh,
    };
    // The file descriptor is read and closed even if the state is unused, so no job inherits it.
    let caller_state = match options.other.caller_fd {
        Some(fd) => platform::read_and_close(fd.into()).map_err(|error| {
            let cause = format_io_error(&error);
            anyhow!("cannot read the calling shell's functions: {cause}")
        })?,
        None => Vec::new(),
    };
    let state = match (calling_shell, &program) {
        (Some(calling_shell), Some(program)) if is_same_shell(calling_shell, program) => {
            caller_state
        }
        _ => Vec::new(),
    };
    Ok(ShellConfig {
        program,
        dialect,
        state,
    })
}

fn is_same_shell(first: &OsString, second: &OsString) -> bool {
    get_unversioned_name(first.as_bytes()) == get_unversioned_name(second.as_bytes())
}

/// Assumes that an unknown `program` is a POSIX shell.
fn get_dialect(program: &[u8]) -> Result<Dialect> {
    match identify_shell(program) {
        Some(ShellKind::Supported(dialect)) => Ok(dialect),
        Some(ShellKind::Unsupported) => bail!(
            "{} cannot run parun's shell code; set --shell or PARUN_SHELL to bash, zsh, fish \
             or a POSIX shell",
            escape_for_terminal(program)
        ),
        None => Ok(Dialect::Sh),
    }
}
