//! Reaps children, and converts their resource usage.

use std::time::Duration;

use super::memory::exceeds_own_peak_rss;
use crate::event::{AttemptResult, Exit, ResourceUsage};
use crate::platform::unix::process::{Pid, wait_for_child};

/// Blocks until the child `pid` exits, and reaps it. The kernel may then reuse `pid`.
pub fn reap_child(pid: Pid) -> AttemptResult {
    wait_for_child(pid, 0).map_or_else(
        || Exit::Failed("its exit status is unavailable".into()).into(),
        create_attempt_result,
    )
}

/// Reaps the child `pid` if it has exited.
pub fn try_reap_child(pid: Pid) -> Option<AttemptResult> {
    wait_for_child(pid, libc::WNOHANG).map(create_attempt_result)
}

fn create_attempt_result((exit, usage): (Exit, libc::rusage)) -> AttemptResult {
    let peak_rss_bytes = usage.ru_maxrss as u64 * 1024;
    let usage = ResourceUsage {
        cpu_time: convert_timeval(usage.ru_utime) + convert_timeval(usage.ru_stime),
        // A child shares parun's address space until its exec, so the kernel never reports a lower
        // peak for it than for parun. Only a higher value describes the child.
        peak_memory_bytes: exceeds_own_peak_rss(peak_rss_bytes).then_some(peak_rss_bytes),
    };
    AttemptResult {
        exit,
        usage: Some(usage),
    }
}

fn convert_timeval(time: libc::timeval) -> Duration {
    Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000)
}
