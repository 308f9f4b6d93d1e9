//! Validates the working directory, environment variables and command on the agent.

use std::env;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};

use super::scratch_directory::ScratchDirectory;
use crate::exec::{ExecutionPlan, check_shell};
use crate::process::ProcessContext;
use crate::remote::protocol::AgentConfig;
use crate::remote::required_variables::has_variable;
use crate::util::escape::{escape_for_terminal, format_io_error};

/// Changes to the jobs' working directory, and adds its `PWD` to `config.forwarded_env`. Returns
/// the scratch directory, if the jobs use one.
pub fn enter_working_directory(config: &mut AgentConfig) -> Result<Option<ScratchDirectory>> {
    let Some(directory) = &config.working_directory else {
        return ScratchDirectory::create_and_enter(&env::temp_dir()).map(Some);
    };
    env::set_current_dir(directory).map_err(|error| {
        let hint = match config.uses_scratch_directory {
            _ if directory.as_bytes().starts_with(b"~") => {
                " (a relative path starts at its home directory)"
            }
            true => "",
            false => ", or transfer the files with --send and --fetch",
        };
        anyhow!(
            "cannot enter {}: {}; specify a --workdir that exists on the host{hint}",
            escape_for_terminal(directory.as_bytes()),
            format_io_error(&error)
        )
    })?;
    if Path::new(directory).is_absolute() {
        let pwd_entry = [b"PWD=", directory.as_bytes()].concat();
        config.forwarded_env.push(&pwd_entry);
    }
    if !config.uses_scratch_directory {
        return Ok(None);
    }
    ScratchDirectory::create_and_enter(&env::current_dir()?).map(Some)
}

/// Adds `config.forwarded_env` to the jobs' environment. Fails if a required variable is unset.
pub fn initialize_environment(config: &AgentConfig) -> Result<()> {
    let context = ProcessContext::initialize_inherited(&config.forwarded_env);
    let unset_names: Vec<_> = (config.required_variables.iter().map(String::as_str))
        .filter(|name| !has_variable(&context.env, name))
        .collect();
    ensure!(
        unset_names.is_empty(),
        "the command reads ${}, which is exported locally but not set on the host; add --env {}",
        unset_names.join(", $"),
        unset_names.join(",")
    );
    Ok(())
}

/// Fails if the command or its shell is missing. That disables this host, not the run.
pub fn build_execution_plan(config: &AgentConfig) -> Result<Arc<ExecutionPlan>> {
    let mut task = config.task.clone();
    // The calling shell passed its absolute path, which may differ on this host.
    if let Some(shell_path) = &mut task.shell.program
        && !task.shell.state.is_empty()
        && !Path::new(shell_path).exists()
        && let Some(shell_name) = Path::new(shell_path).file_name()
    {
        *shell_path = shell_name.to_owned();
    }
    let plan = Arc::new(ExecutionPlan {
        allocated_cpu_count: config.allocated_cpu_count,
        ..ExecutionPlan::new(task)?
    });
    check_shell(&plan)?;
    Ok(plan)
}
