//! Expands `--cpus` and `--mem` for each job.

use anyhow::{Result, anyhow, bail};
use bstr::ByteSlice;

use crate::config::{ResourceTemplates, Template};
use crate::job::{Job, Resources, Slot};
use crate::platform;
use crate::runtime_pool::get_cpu_count;
use crate::scheduler::describe_shortage;
use crate::util::escape::escape_for_terminal;
use crate::util::quantity::{parse_cpu_count, parse_size};

/// Returns the CPUs and memory of this machine, within the limits of parun's cgroups.
pub fn measure_local_resources() -> Resources {
    Resources {
        cpu_count: get_cpu_count(),
        memory_bytes: platform::get_total_memory(),
    }
}

pub struct ResourceResolver {
    templates: ResourceTemplates,
    /// `None` in a run with remote nodes, whose sizes only the scheduler stores.
    local_resources: Option<Resources>,
}

impl ResourceResolver {
    pub fn new(templates: &ResourceTemplates, has_remote_nodes: bool) -> ResourceResolver {
        let checks_size = !templates.is_empty() && !has_remote_nodes;
        ResourceResolver {
            templates: templates.clone(),
            local_resources: checks_size.then(measure_local_resources),
        }
    }

    /// Fails if a value is invalid, or exceeds this machine in a local run.
    pub fn resolve_resources(&self, job: &Job) -> Result<Resources> {
        if self.templates.is_empty() {
            return Ok(Resources::default());
        }
        let ResourceTemplates { cpus, memory } = &self.templates;
        let request = Resources {
            cpu_count: expand_quantity("--cpus", cpus.as_ref(), job, parse_cpu_count)?,
            memory_bytes: expand_quantity("--mem", memory.as_ref(), job, parse_size)?,
        };
        match describe_shortage(request, self.local_resources.as_slice(), "this machine") {
            Some(message) => bail!(message),
            None => Ok(request),
        }
    }
}

/// Returns 0 without a `template`.
fn expand_quantity<T: Default>(
    option_name: &str,
    template: Option<&Template>,
    job: &Job,
    parse_value: fn(&str) -> Result<T, &'static str>,
) -> Result<T> {
    let Some(template) = template else {
        return Ok(T::default());
    };
    let mut text = Vec::new();
    template.write_expansion(job, &Slot::new(1, &[]), &mut text);
    parse_value(text.to_str_lossy().trim())
        .map_err(|cause| anyhow!("{option_name} is '{}': {cause}", escape_for_terminal(&text)))
}
