//! Samples the CPU time and memory of running process groups.

use std::collections::HashMap;
use std::time::Duration;

use super::procfs::list_numeric_entries;
use crate::platform::unix::process::Pid;

#[derive(Clone, Copy, Default)]
pub struct GroupUsage {
    /// Includes the children that the members have reaped.
    pub cpu_time: Duration,
    pub resident_bytes: u64,
}

/// Returns the usage of each process group, summed over its members.
pub fn sample_group_usage() -> HashMap<Pid, GroupUsage> {
    let mut usage_by_group = HashMap::<_, GroupUsage>::new();
    for (group_id, usage) in list_numeric_entries("/proc").filter_map(read_process_usage) {
        let total = usage_by_group.entry(group_id).or_default();
        total.cpu_time += usage.cpu_time;
        total.resident_bytes += usage.resident_bytes;
    }
    usage_by_group
}

fn read_process_usage(pid: Pid) -> Option<(Pid, GroupUsage)> {
    let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    let fields_after_name = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?;
    let fields: Vec<_> = fields_after_name.split_whitespace().collect();
    // proc_pid_stat(5) numbers the fields from 1, and the one after the name is 3.
    let parse_field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
    let cpu_ticks: u64 = (14..=17).map(parse_field).sum::<Option<_>>()?;
    let usage = GroupUsage {
        cpu_time: Duration::from_millis(cpu_ticks * 1000 / rustix::param::clock_ticks_per_second()),
        resident_bytes: parse_field(24)? * rustix::param::page_size() as u64,
    };
    Some((parse_field(5)? as Pid, usage))
}
