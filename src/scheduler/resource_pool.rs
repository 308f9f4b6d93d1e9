//! The CPUs and memory of a node, and the part of them that its jobs have reserved.

use crate::job::Resources;
use crate::util::quantity::format_size;

pub(super) struct ResourcePool {
    total: Resources,
    reserved: Resources,
}

impl ResourcePool {
    pub fn new(total: Resources) -> ResourcePool {
        ResourcePool {
            total,
            reserved: Resources::default(),
        }
    }

    pub fn get_total(&self) -> Resources {
        self.total
    }

    pub fn get_reserved_cpu_count(&self) -> usize {
        self.reserved.cpu_count
    }

    /// Returns whether `request` fits once the node is idle.
    pub fn can_fit_when_idle(&self, request: Resources) -> bool {
        request.cpu_count <= self.total.cpu_count && request.memory_bytes <= self.total.memory_bytes
    }

    /// Returns whether `request` fits in addition to the current reservations.
    pub fn has_room_for(&self, request: Resources) -> bool {
        self.can_fit_when_idle(Resources {
            cpu_count: self.reserved.cpu_count.saturating_add(request.cpu_count),
            memory_bytes: (self.reserved.memory_bytes).saturating_add(request.memory_bytes),
        })
    }

    /// Reserves nothing unless `can_fit_when_idle(request)`: such a job is taken only to report its
    /// failure.
    pub fn reserve_resources(&mut self, request: Resources) {
        if self.can_fit_when_idle(request) {
            self.reserved.cpu_count += request.cpu_count;
            self.reserved.memory_bytes += request.memory_bytes;
        }
    }

    pub fn release_resources(&mut self, request: Resources) {
        if self.can_fit_when_idle(request) {
            self.reserved.cpu_count -= request.cpu_count;
            self.reserved.memory_bytes -= request.memory_bytes;
        }
    }
}

/// Returns an error message if `request` exceeds each of `node_totals`. `node_description` names the
/// largest node in that message.
pub fn describe_shortage(
    request: Resources,
    node_totals: &[Resources],
    node_description: &str,
) -> Option<String> {
    let Resources {
        cpu_count,
        memory_bytes,
    } = request;
    let max_cpu_count = node_totals.iter().map(|node| node.cpu_count).max()?;
    if cpu_count > max_cpu_count {
        return Some(format!(
            "--cpus is {cpu_count}, but {node_description} has {max_cpu_count}"
        ));
    }
    let has_enough_cpus = |node: &&Resources| node.cpu_count >= cpu_count;
    let candidates = node_totals.iter().filter(has_enough_cpus);
    let max_memory_bytes = candidates.map(|node| node.memory_bytes).max()?;
    (memory_bytes > max_memory_bytes).then(|| {
        let (requested, available) = (format_size(memory_bytes), format_size(max_memory_bytes));
        let condition = match node_totals.iter().all(|node| has_enough_cpus(&node)) {
            true => String::new(),
            false => format!(" with at least {cpu_count} CPUs"),
        };
        format!("--mem is {requested}, but {node_description}{condition} has {available}")
    })
}
