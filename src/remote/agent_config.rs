//! Builds the `AgentConfig` that the coordinator sends to every agent.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow};

use super::protocol::AgentConfig;
use super::required_variables::{find_required_variables, parse_exported_function};
use crate::config::{Config, ForwarderStyle, RemoteConfig};
use crate::process::ProcessContext;
use crate::util::cstring_list::CStringList;
use crate::util::escape::format_io_error;

pub fn build_agent_config(config: &Config, remote: &RemoteConfig) -> Result<AgentConfig> {
    let working_directory = match &remote.working_directory {
        Some(directory) => Some(directory.clone()),
        None if remote.uses_scratch_directory() => None,
        None => Some(get_logical_working_directory()?),
    };
    let mut forwarded_env: CStringList = (remote.forwarded_variables.iter())
        .map(|name| format_env_entry(name))
        .collect::<Result<_>>()?;
    let local_env = &ProcessContext::get_inherited().env;
    // Even srun does not propagate exported functions: dash drops variables with such names.
    let is_function = |entry: &&[u8]| parse_exported_function(entry).is_some();
    forwarded_env.append(&local_env.iter().filter(is_function).collect());
    Ok(AgentConfig {
        task: config.task.clone(),
        concurrency: config.concurrency,
        allocated_cpu_count: None,
        working_directory: working_directory.map(PathBuf::into_os_string),
        uses_scratch_directory: remote.uses_scratch_directory(),
        forwarded_env,
        required_variables: Vec::from_iter(find_required_variables(&config.task, local_env)),
        success_exits: config.policy.success_exits.clone(),
        min_free_bytes: config.policy.min_free_bytes,
        reports_resources: !config.policy.resources.is_empty(),
        forwarder_style: (!remote.transport.is_slurm())
            .then(|| ForwarderStyle::from_display(&config.display)),
    })
}

/// Returns `NAME=value` for the environment variable `name`.
fn format_env_entry(name: &str) -> Result<Vec<u8>> {
    let value = std::env::var_os(name).with_context(|| {
        format!("--env {name}: the variable is not exported; run: export {name}")
    })?;
    Ok([name.as_bytes(), b"=", value.as_bytes()].concat())
}

/// Prefers `$PWD` to the physical path: a shared directory is often a symlink to a mount point that
/// differs between hosts.
fn get_logical_working_directory() -> Result<PathBuf> {
    let get_file_id = |path: &Path| {
        let metadata = path.metadata().ok()?;
        Some((metadata.dev(), metadata.ino()))
    };
    if let Some(path) = std::env::var_os("PWD").map(PathBuf::from)
        && path.is_absolute()
        && get_file_id(&path).is_some_and(|id| Some(id) == get_file_id(Path::new(".")))
    {
        return Ok(path);
    }
    std::env::current_dir().map_err(|error| {
        anyhow!(
            "cannot determine the working directory: {}; specify --workdir",
            format_io_error(&error)
        )
    })
}
