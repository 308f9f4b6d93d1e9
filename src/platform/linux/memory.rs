//! Memory statistics: the total and available memory, and parun's peak resident set size (RSS).

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::cgroup::{CgroupVersion, FileReader, list_cgroups, read_number, read_system_file};

/// The location of the memory controller's values in one version of cgroups.
struct CgroupLayout {
    limit_file: &'static str,
    usage_file: &'static str,
    /// The field of `memory.stat` that counts reclaimable page cache, which is part of the usage.
    cache_field: &'static str,
}

const CGROUP_V1: CgroupLayout = CgroupLayout {
    limit_file: "memory.limit_in_bytes",
    usage_file: "memory.usage_in_bytes",
    cache_field: "total_inactive_file",
};

const CGROUP_V2: CgroupLayout = CgroupLayout {
    limit_file: "memory.max",
    usage_file: "memory.current",
    cache_field: "inactive_file",
};

/// Returns the available memory in bytes: the min over the host, parun's cgroup and its ancestors.
pub fn get_available_memory() -> u64 {
    compute_available_memory(&read_system_file).unwrap_or(u64::MAX)
}

/// Returns the min of the host's memory and the limits of parun's cgroup and its ancestors, in bytes.
pub fn get_total_memory() -> u64 {
    compute_total_memory(&read_system_file).unwrap_or(u64::MAX)
}

fn compute_available_memory(read_file: FileReader) -> Option<u64> {
    let mut available_bytes = read_meminfo_bytes(read_file, "MemAvailable:")?;
    for (layout, cgroup) in list_memory_cgroups(read_file) {
        if let Some(limit_bytes) = read_number(read_file, &cgroup.join(layout.limit_file))
            && let Some(usage_bytes) = read_number(read_file, &cgroup.join(layout.usage_file))
        {
            let statistics = read_file(&cgroup.join("memory.stat")).unwrap_or_default();
            let cache_bytes = parse_field(&statistics, layout.cache_field).unwrap_or(0);
            let used_bytes = usage_bytes.saturating_sub(cache_bytes);
            available_bytes = available_bytes.min(limit_bytes.saturating_sub(used_bytes));
        }
    }
    Some(available_bytes)
}

fn compute_total_memory(read_file: FileReader) -> Option<u64> {
    list_memory_cgroups(read_file)
        .filter_map(|(layout, cgroup)| read_number(read_file, &cgroup.join(layout.limit_file)))
        .chain(read_meminfo_bytes(read_file, "MemTotal:"))
        .min()
}

fn read_meminfo_bytes(read_file: FileReader, field_name: &str) -> Option<u64> {
    Some(parse_field(&read_file(Path::new("/proc/meminfo"))?, field_name)? * 1024)
}

fn list_memory_cgroups(read_file: FileReader) -> impl Iterator<Item = (CgroupLayout, PathBuf)> {
    (list_cgroups(read_file, "memory").into_iter()).map(|(version, directory)| match version {
        CgroupVersion::V1 => (CGROUP_V1, directory),
        CgroupVersion::V2 => (CGROUP_V2, directory),
    })
}

/// Returns whether `rss_bytes` exceeds parun's peak RSS by more than the measurement error.
pub fn exceeds_own_peak_rss(rss_bytes: u64) -> bool {
    /// The kernel's RSS counters are approximate.
    const MARGIN_BYTES: u64 = 1 << 20;
    /// The initial value approximates an idle parun, so small jobs cause no system call.
    static CACHED_PEAK_BYTES: AtomicU64 = AtomicU64::new(4 << 20);
    let is_above = |peak_bytes: u64| rss_bytes > peak_bytes.saturating_add(MARGIN_BYTES);
    let read_exact_peak = || {
        let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
        let peak_bytes = parse_field(&status, "VmHWM:").map_or(u64::MAX, |kib| kib * 1024);
        CACHED_PEAK_BYTES
            .fetch_max(peak_bytes, Relaxed)
            .max(peak_bytes)
    };
    // The cached value is a lower bound. The two bounds are cheaper than the exact value.
    is_above(CACHED_PEAK_BYTES.load(Relaxed))
        && (is_above(get_peak_rss_upper_bound()) || is_above(read_exact_peak()))
}

/// Returns `ru_maxrss` in bytes, which also covers the RSS of parun's parent before the exec.
fn get_peak_rss_upper_bound() -> u64 {
    // SAFETY: a zeroed `rusage` is valid, and the pointer is valid for the call.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage.ru_maxrss as u64 * 1024
    }
}

/// Parses the number on the first line of `text` that starts with `field_name`.
fn parse_field(text: &str, field_name: &str) -> Option<u64> {
    let value = text
        .lines()
        .find_map(|line| line.strip_prefix(field_name))?;
    value.split_whitespace().next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::super::cgroup::create_mock_reader;
    use super::*;

    /// `files` contains pairs of a path and its contents.
    fn compute_with_mock_files(files: &[(&str, &str)]) -> Option<u64> {
        let meminfo = [("/proc/meminfo", "MemFree: 1 kB\nMemAvailable:  1000 kB\n")];
        compute_available_memory(&create_mock_reader(&[files, &meminfo].concat()))
    }

    #[test]
    fn total_memory_under_ancestor_cgroup_limit_equals_limit() {
        let files = [
            ("/proc/meminfo", "MemTotal:  1000 kB\n"),
            ("/proc/self/cgroup", "0::/a/b\n"),
            ("/sys/fs/cgroup/a/b/memory.max", "max\n"),
            ("/sys/fs/cgroup/a/memory.max", "5000\n"),
        ];
        assert_eq!(
            compute_total_memory(&create_mock_reader(&files)),
            Some(5000)
        );
        assert_eq!(
            compute_total_memory(&create_mock_reader(&files[..3])),
            Some(1_024_000)
        );
    }

    #[test]
    fn available_memory_without_cgroup_limit_equals_meminfo() {
        let files = [("/proc/self/cgroup", "0::/\n")];
        assert_eq!(compute_with_mock_files(&files), Some(1_024_000));
    }

    #[test]
    fn available_memory_under_ancestor_cgroup_limit_includes_page_cache() {
        let files = [
            ("/proc/self/cgroup", "0::/a/b\n"),
            ("/sys/fs/cgroup/a/b/memory.max", "max\n"),
            ("/sys/fs/cgroup/a/b/memory.current", "100\n"),
            ("/sys/fs/cgroup/a/memory.max", "5000\n"),
            ("/sys/fs/cgroup/a/memory.current", "4000\n"),
            (
                "/sys/fs/cgroup/a/memory.stat",
                "anon 3\ninactive_file 500\n",
            ),
        ];
        assert_eq!(compute_with_mock_files(&files), Some(1500));
    }

    #[test]
    fn available_memory_under_cgroup_v1_respects_limit() {
        let files = [
            ("/proc/self/cgroup", "4:memory:/a\n0::/\n"),
            ("/sys/fs/cgroup/memory/a/memory.limit_in_bytes", "5000\n"),
            ("/sys/fs/cgroup/memory/a/memory.usage_in_bytes", "4000\n"),
        ];
        assert_eq!(compute_with_mock_files(&files), Some(1000));
    }
}
