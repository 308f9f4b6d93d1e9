//! Selects the shell that runs the jobs.

use std::ffi::OsString;

use anyhow::{Result, ensure};

use crate::cli::shell_names::{ShellKind, identify_shell, is_shell};
use crate::config::Dialect;
use crate::platform;
use crate::process::Program;
use crate::util::escape::escape_for_terminal;

/// Returns the path of the first of `$PARALLEL_SHELL`, the nearest ancestor process that is a shell,
/// `$SHELL` and `/bin/sh`.
pub fn find_shell() -> Result<Vec<u8>> {
    let get_variable = |name| {
        let value = std::env::var_os(name).filter(|value| !value.is_empty());
        value.map(OsString::into_encoded_bytes)
    };
    // The name of a login shell starts with `-`.
    let find_ancestor = || {
        platform::list_ancestor_names()
            .map(|name| name.strip_prefix(b"-").unwrap_or(&name).to_vec())
            .find(|name| is_shell(name))
    };
    let name = (get_variable("PARALLEL_SHELL").or_else(find_ancestor))
        .or_else(|| get_variable("SHELL"))
        .unwrap_or_else(|| b"/bin/sh".to_vec());
    ensure!(
        !matches!(
            identify_shell(&name),
            Some(ShellKind::Unsupported | ShellKind::Supported(Dialect::Fish))
        ),
        "quoting inputs for the shell {} is not supported; set PARALLEL_SHELL=bash",
        escape_for_terminal(&name)
    );
    let program = Program::find_executable(&name, None, None)?;
    Ok(match program.get_argv_prefix().iter().count() {
        1 => program.get_path().to_bytes().to_vec(),
        _ => name,
    })
}
