//! The metrics of a run. Memory, threads and CPU time are those of the tool, excluding its jobs.

use std::time::{Duration, Instant};
use std::{fs, thread};

#[derive(Clone, Copy)]
pub enum Metric {
    /// Seconds from start to exit.
    WallTime,
    /// Seconds to the first byte of output.
    FirstOutput,
    /// Peak resident bytes.
    PeakMemory,
    /// The maximum thread count.
    PeakThreads,
    /// CPU seconds while all jobs sleep. The value is each job's sleep duration in seconds.
    IdleCpu(f64),
}

pub struct Sample {
    pub seconds: f64,
    pub first_output_seconds: Option<f64>,
    pub snapshots: Vec<ProcessSnapshot>,
}

pub struct ProcessSnapshot {
    seconds: f64,
    peak_bytes: f64,
    thread_count: f64,
    cpu_seconds: f64,
}

impl Sample {
    pub fn from_seconds(seconds: f64) -> Sample {
        Sample {
            seconds,
            first_output_seconds: None,
            snapshots: Vec::new(),
        }
    }
}

impl Metric {
    pub(super) fn requires_polling(self) -> bool {
        !matches!(self, Metric::WallTime | Metric::FirstOutput)
    }

    pub(super) fn compute_median(self, samples: &[Sample]) -> Option<f64> {
        let mut values: Vec<f64> = samples
            .iter()
            .filter_map(|sample| self.extract_value(sample))
            .collect();
        values.sort_by(f64::total_cmp);
        let upper_median = values.get(values.len() / 2)?;
        Some(upper_median.midpoint(values[(values.len() - 1) / 2]))
    }

    fn extract_value(self, sample: &Sample) -> Option<f64> {
        let snapshots = sample.snapshots.iter();
        match self {
            Metric::WallTime => Some(sample.seconds),
            Metric::FirstOutput => sample.first_output_seconds,
            Metric::PeakMemory => snapshots
                .map(|snapshot| snapshot.peak_bytes)
                .reduce(f64::max),
            Metric::PeakThreads => snapshots
                .map(|snapshot| snapshot.thread_count)
                .reduce(f64::max),
            Metric::IdleCpu(sleep_seconds) => {
                // The last job starts `sleep_seconds` before the exit, and the first job
                // wakes no earlier than `sleep_seconds` after the start.
                let idle_interval = sample.seconds - sleep_seconds + 0.1..sleep_seconds - 0.1;
                let mut idle_snapshots =
                    snapshots.filter(|snapshot| idle_interval.contains(&snapshot.seconds));
                let first = idle_snapshots.next()?;
                Some(idle_snapshots.next_back()?.cpu_seconds - first.cpu_seconds)
            }
        }
    }

    pub(super) fn format_value(self, value: f64) -> String {
        let time = match value {
            ..0.1 => format!("{:.1} ms", value * 1e3),
            ..1.0 => format!("{:.0} ms", value * 1e3),
            _ => format!("{value:.2} s"),
        };
        match self {
            Metric::WallTime => time,
            Metric::FirstOutput => format!("{time} to the first output"),
            Metric::PeakMemory => format!("{:.1} MB", value / 1e6),
            Metric::PeakThreads => format!("{value:.0} threads"),
            Metric::IdleCpu(_) => format!("{time} of CPU"),
        }
    }
}

/// Polls `/proc` until process `pid` exits. `wait4` would include the memory of its jobs.
pub fn poll_process(pid: u32, start_time: Instant) -> Vec<ProcessSnapshot> {
    let mut snapshots = Vec::new();
    while let Some(snapshot) = read_snapshot(pid, start_time) {
        snapshots.push(snapshot);
        thread::sleep(Duration::from_millis(2));
    }
    snapshots
}

fn read_snapshot(pid: u32, start_time: Instant) -> Option<ProcessSnapshot> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let parse_number = |text: &str, index| text.split_whitespace().nth(index)?.parse::<f64>().ok();
    let parse_status_field = |name| parse_number(status.split_once(name)?.1, 0);
    let stat_fields = stat.rsplit_once(')')?.1;
    let cpu_ticks = parse_number(stat_fields, 11)? + parse_number(stat_fields, 12)?;
    Some(ProcessSnapshot {
        seconds: start_time.elapsed().as_secs_f64(),
        peak_bytes: parse_status_field("VmHWM:")? * 1024.0,
        thread_count: parse_status_field("Threads:")?,
        cpu_seconds: cpu_ticks / rustix::param::clock_ticks_per_second() as f64,
    })
}
