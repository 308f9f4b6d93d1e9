//! Builds the client commands for `--slurm`: one job step on each node of an allocation.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use bstr::ByteSlice;

use super::connection_spec::ConnectionSpec;
use super::subprocess::spawn_subprocess;
use crate::process::ProcessContext;
use crate::util::cstring_list::CStringList;
use crate::util::escape::escape_for_terminal;

const SRUN_COMMAND_PREFIX: [&str; 12] = [
    "srun",
    "--job-name=parun",
    "--nodes=1",
    "--ntasks=1",
    // The step uses all of the allocation's resources on the node, even while other steps run.
    "--whole",
    "--overlap",
    "--cpu-bind=none",
    "--mpi=none",
    "--export=ALL",
    "--unbuffered",
    "--quiet",
    "--kill-on-bad-exit=0",
];

/// The prefixes of environment variables that srun would read as options. They describe tasks
/// across the entire allocation, or would corrupt the stream.
const EXCLUDED_ENV_PREFIXES: [&str; 10] = [
    "SLURM_DISTRIBUTION=",
    "SLURM_GPUS=",
    "SLURM_GPUS_PER_TASK=",
    "SLURM_GPU_BIND=",
    "SLURM_LABELIO=",
    "SLURM_NTASKS_PER_",
    "SLURM_STDERRMODE=",
    "SLURM_STDINMODE=",
    "SLURM_STDOUTMODE=",
    "SRUN_CPUS_PER_TASK=",
];

/// The CPU counts that are assumed before an allocation exists. Overestimating is safe: it only
/// makes batches smaller.
const ASSUMED_CPU_COUNTS: [usize; 8] = [32; 8];

/// Returns whether parun runs under salloc or sbatch.
pub fn is_inside_allocation() -> bool {
    get_variable(&ProcessContext::get_inherited().env, "SLURM_JOB_ID").is_ok()
}

/// Returns the CPU count of each node of the current allocation, or `ASSUMED_CPU_COUNTS`.
pub fn estimate_cpu_counts() -> Vec<usize> {
    let env = &ProcessContext::get_inherited().env;
    let read_cpu_counts = || {
        let node_count = get_variable(env, "SLURM_JOB_NUM_NODES").ok()?;
        let cpu_list = get_variable(env, "SLURM_JOB_CPUS_PER_NODE").ok()?;
        parse_cpu_counts(cpu_list, node_count.parse().ok()?)
    };
    read_cpu_counts().unwrap_or_else(|| ASSUMED_CPU_COUNTS.to_vec())
}

/// Returns a spec for each node of the allocation that `allocation_env` describes.
pub async fn build_connection_specs(allocation_env: &CStringList) -> Result<Vec<ConnectionSpec>> {
    let node_list = get_variable(allocation_env, "SLURM_JOB_NODELIST")?;
    let node_names = expand_node_list(node_list, allocation_env).await?;
    let cpu_list = get_variable(allocation_env, "SLURM_JOB_CPUS_PER_NODE")?;
    let cpu_counts = parse_cpu_counts(cpu_list, node_names.len()).with_context(|| {
        format!(
            "SLURM_JOB_CPUS_PER_NODE is '{}', which does not describe {} nodes",
            escape_for_terminal(cpu_list),
            node_names.len()
        )
    })?;
    let is_included =
        |entry: &&[u8]| !(EXCLUDED_ENV_PREFIXES.iter()).any(|prefix| entry.starts_with_str(prefix));
    let client_env: Arc<CStringList> =
        Arc::new(allocation_env.iter().filter(is_included).collect());
    let build_spec = |(node_name, cpu_count): (String, usize)| ConnectionSpec {
        client_command: (SRUN_COMMAND_PREFIX.into_iter())
            .chain(["--nodelist", &node_name, "sh"])
            .collect(),
        client_env: client_env.clone(),
        diagnostic_command: format!("sinfo -n {node_name}"),
        host_name: node_name.into(),
        slot_count: None,
        allocated_cpu_count: Some(cpu_count),
        has_shared_file_system: true,
    };
    let nodes = node_names.into_iter().zip(cpu_counts);
    Ok(nodes.map(build_spec).collect())
}

fn get_variable<'a>(env: &'a CStringList, name: &str) -> Result<&'a str> {
    env.iter()
        .find_map(|entry| entry.to_str().ok()?.strip_prefix(name)?.strip_prefix('='))
        .with_context(|| format!("{name} is not set; run parun --slurm under salloc or sbatch"))
}

/// Expands a `node_list` such as `node[1-3]` with scontrol.
async fn expand_node_list(node_list: &str, env: &CStringList) -> Result<Vec<String>> {
    let command = CStringList::from_iter(["scontrol", "show", "hostnames", node_list]);
    let mut scontrol = spawn_subprocess(&command, env)?;
    drop(scontrol.stdin);
    let mut output = Vec::new();
    while scontrol.stdout.read_next_chunk(&mut output).await > 0 {}
    scontrol.process.wait_and_reap(Duration::ZERO).await;
    ensure!(
        !output.is_empty(),
        "cannot list the nodes in '{}': {}",
        escape_for_terminal(node_list),
        (scontrol.stderr_tail.drain_and_format().await).unwrap_or_default()
    );
    Ok(output.lines().map(escape_for_terminal).collect())
}

/// Parses a `cpu_list` such as `4(x2),1`. Returns `None` unless it describes `node_count` nodes.
fn parse_cpu_counts(cpu_list: &str, node_count: usize) -> Option<Vec<usize>> {
    let mut cpu_counts = Vec::new();
    for group in cpu_list.split(',') {
        let (cpu_count, repeat_count) = match group.strip_suffix(')') {
            Some(group) => group.split_once("(x")?,
            None => (group, "1"),
        };
        let cpu_count: usize = cpu_count.parse().ok()?;
        let repeat_count: usize = repeat_count.parse().ok()?;
        if cpu_count == 0 || repeat_count > node_count - cpu_counts.len() {
            return None;
        }
        cpu_counts.extend(std::iter::repeat_n(cpu_count, repeat_count));
    }
    (cpu_counts.len() == node_count).then_some(cpu_counts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_cpu_counts_with_repeat_counts_expands_them() {
        assert_eq!(parse_cpu_counts("2(x2)", 2), Some(vec![2, 2]));
        assert_eq!(parse_cpu_counts("72(x2),1,8", 4), Some(vec![72, 72, 1, 8]));
    }

    #[test]
    fn parse_cpu_counts_on_invalid_list_returns_none() {
        for cpu_list in ["", "2", "2,2,2", "2(x99999999999)", "2(2)", "0,1", "a,b"] {
            assert_eq!(parse_cpu_counts(cpu_list, 2), None, "{cpu_list}");
        }
    }
}
