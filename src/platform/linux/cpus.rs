//! Counts the CPUs that parun may use.
//!
//! `std::thread::available_parallelism` rounds a quota down, which would leave a third of a quota of
//! 1.5 CPUs unused. The `num_cpus` crate ignores the quotas of ancestor cgroups.

use std::num::NonZeroUsize;

use super::cgroup::{CgroupVersion, FileReader, list_cgroups, read_number, read_system_file};

/// Returns the min of the CPU affinity and the quotas of parun's cgroup and its ancestors.
pub fn count_usable_cpus() -> usize {
    let quota_cpu_count = compute_cpu_quota(&read_system_file).unwrap_or(u64::MAX);
    (count_affinity_cpus() as u64).min(quota_cpu_count).max(1) as usize
}

fn count_affinity_cpus() -> usize {
    // SAFETY: a zeroed `cpu_set_t` is valid, and the size is that of `cpu_set`.
    let cpu_count = unsafe {
        let mut cpu_set: libc::cpu_set_t = std::mem::zeroed();
        let result = libc::sched_getaffinity(0, size_of_val(&cpu_set), &raw mut cpu_set);
        (result == 0).then(|| libc::CPU_COUNT(&cpu_set) as usize)
    };
    // The call fails on a machine with more CPUs than `cpu_set_t` can hold.
    cpu_count.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, NonZeroUsize::get))
}

/// Returns the lowest quota in CPUs, rounded up. No quota is `max` in version 2, and -1 in version 1.
fn compute_cpu_quota(read_file: FileReader) -> Option<u64> {
    let cgroups = list_cgroups(read_file, "cpu").into_iter();
    let quotas = cgroups.filter_map(|(version, directory)| {
        let (quota, period) = match version {
            CgroupVersion::V1 => (
                read_number(read_file, &directory.join("cpu.cfs_quota_us"))?,
                read_number(read_file, &directory.join("cpu.cfs_period_us"))?,
            ),
            CgroupVersion::V2 => {
                let text = read_file(&directory.join("cpu.max"))?;
                let (quota, period) = text.trim().split_once(' ')?;
                (quota.parse().ok()?, period.parse().ok()?)
            }
        };
        (period > 0).then(|| quota.div_ceil(period))
    });
    quotas.min()
}

#[cfg(test)]
mod tests {
    use super::super::cgroup::create_mock_reader;
    use super::*;

    #[test]
    fn cpu_quota_on_ancestor_cgroup_is_rounded_up() {
        let files = [
            ("/proc/self/cgroup", "0::/a/b/c\n"),
            ("/sys/fs/cgroup/a/b/c/cpu.max", "max 100000\n"),
            ("/sys/fs/cgroup/a/b/cpu.max", "800000 100000\n"),
            ("/sys/fs/cgroup/a/cpu.max", "250000 100000\n"),
        ];
        assert_eq!(compute_cpu_quota(&create_mock_reader(&files)), Some(3));
        assert_eq!(compute_cpu_quota(&create_mock_reader(&files[..2])), None);
    }

    #[test]
    fn cpu_quota_at_root_of_cgroup_v1_mount_is_found() {
        let files = [
            ("/proc/self/cgroup", "3:cpuset:/x\n2:cpu,cpuacct:/a\n0::/\n"),
            ("/sys/fs/cgroup/cpu/a/cpu.cfs_quota_us", "-1\n"),
            ("/sys/fs/cgroup/cpu/a/cpu.cfs_period_us", "100000\n"),
            ("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n"),
            ("/sys/fs/cgroup/cpu/cpu.cfs_period_us", "50000\n"),
        ];
        assert_eq!(compute_cpu_quota(&create_mock_reader(&files)), Some(4));
    }
}
