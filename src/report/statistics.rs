//! `--stats`: a timeline for each slot, the utilization of the slots, and the slowest jobs.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use console::{Alignment, measure_text_width, pad_str};

use super::attempt_record::AttemptRecord;
use super::job_names::{MAX_LISTED_JOBS, format_job_name};
use super::units::{format_count, format_duration};
use crate::event::Outcome;
use crate::terminal::{Palette, TextStyle, truncate_middle};
use crate::util::clock::ElapsedTime;
use crate::util::escape::escape_for_terminal;

/// The buckets of a timeline. When the elapsed time exceeds their span, adjacent pairs are merged.
const BUCKET_COUNT: usize = 512;

const MAX_TIMELINE_ROWS: usize = 64;

const UTILIZATION_GLYPHS: [char; 9] = ['·', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub struct SlotStatistics {
    bucket_seconds: f64,
    /// By host and slot number.
    timelines: BTreeMap<(Option<Arc<str>>, usize), Timeline>,
    /// Wall times and names, the longest first.
    slowest_jobs: Vec<(Duration, String)>,
    cpu_time: Duration,
}

#[derive(Default)]
struct Timeline {
    slot_name: Arc<str>,
    buckets: Vec<Bucket>,
    job_count: u64,
}

#[derive(Clone, Copy, Default)]
struct Bucket {
    busy_seconds: f64,
    has_failure: bool,
}

fn merge_buckets(buckets: &[Bucket]) -> Bucket {
    Bucket {
        busy_seconds: buckets.iter().map(|bucket| bucket.busy_seconds).sum(),
        has_failure: buckets.iter().any(|bucket| bucket.has_failure),
    }
}

impl Default for SlotStatistics {
    fn default() -> SlotStatistics {
        SlotStatistics {
            bucket_seconds: 1e-6,
            timelines: BTreeMap::new(),
            slowest_jobs: Vec::new(),
            cpu_time: Duration::ZERO,
        }
    }
}

impl SlotStatistics {
    fn rescale_timelines(&mut self, end_time: ElapsedTime) {
        while end_time.as_secs_f64() >= self.bucket_seconds * BUCKET_COUNT as f64 {
            self.bucket_seconds *= 2.0;
            for timeline in self.timelines.values_mut() {
                timeline.buckets = timeline.buckets.chunks(2).map(merge_buckets).collect();
            }
        }
    }

    pub fn record_attempt(&mut self, record: &AttemptRecord) {
        let (Some((slot, start_time)), Some(wall_time)) = (record.start, record.get_wall_time())
        else {
            return;
        };
        self.rescale_timelines(record.exit_time);
        let slot_key = (slot.host.clone(), slot.number);
        let timeline = self.timelines.entry(slot_key).or_default();
        timeline.slot_name = slot.name.clone();
        timeline.job_count += 1;
        timeline.buckets.resize(BUCKET_COUNT, Bucket::default());
        let [start, end] =
            [*start_time, record.exit_time].map(|time| time.as_secs_f64() / self.bucket_seconds);
        let buckets = timeline.buckets.iter_mut().enumerate();
        for (index, bucket) in buckets.take(end as usize + 1).skip(start as usize) {
            let overlap = end.min(index as f64 + 1.0) - start.max(index as f64);
            bucket.busy_seconds += overlap * self.bucket_seconds;
            bucket.has_failure |= record.outcome != Outcome::Succeeded;
        }

        self.cpu_time += (record.result.usage).map_or(Duration::ZERO, |usage| usage.cpu_time);
        let rank = (self.slowest_jobs).partition_point(|(other_time, _)| *other_time >= wall_time);
        if rank < MAX_LISTED_JOBS {
            (self.slowest_jobs).insert(rank, (wall_time, format_job_name(record.job)));
            self.slowest_jobs.truncate(MAX_LISTED_JOBS);
        }
    }

    pub fn format_report(&mut self, now: ElapsedTime, palette: Palette, width: usize) -> String {
        if self.timelines.is_empty() {
            return "no job ran\n".into();
        }
        self.rescale_timelines(now);
        let mut report = self.format_timelines(now, palette, width);
        let slot_count = self.timelines.len();
        let busy_seconds: f64 = (self.timelines.values())
            .map(|timeline| merge_buckets(&timeline.buckets).busy_seconds)
            .sum();
        _ = write!(
            report,
            "{} {:.0}% busy over {}",
            format_count(slot_count as u64, "slot"),
            compute_utilization(busy_seconds / slot_count as f64, now),
            format_duration(now)
        );
        if !self.cpu_time.is_zero() {
            _ = write!(report, ", {} of CPU", format_duration(self.cpu_time));
        }
        report.push_str("\nslowest:\n");
        for (wall_time, name) in &self.slowest_jobs {
            let name = truncate_middle(name, width.saturating_sub(11));
            _ = writeln!(report, "{:>8}  {name}", format_duration(*wall_time));
        }
        report
    }

    fn format_timelines(&self, now: ElapsedTime, palette: Palette, width: usize) -> String {
        let labels: Vec<_> = (self.timelines.iter().take(MAX_TIMELINE_ROWS))
            .map(|((host, _), timeline)| {
                let label = format!(
                    "{} {}",
                    host.as_deref().unwrap_or("slot"),
                    timeline.slot_name
                );
                truncate_middle(&escape_for_terminal(label), width / 4)
            })
            .collect();
        let label_widths = labels.iter().map(|label| measure_text_width(label));
        let label_width = label_widths.max().unwrap_or(0);
        let bucket_count = (now.as_secs_f64() / self.bucket_seconds) as usize + 1;
        let column_count = (width.saturating_sub(label_width + 20).clamp(8, 100)).min(bucket_count);

        let mut text = String::new();
        for (label, timeline) in labels.iter().zip(self.timelines.values()) {
            let glyphs: String = (0..column_count)
                .map(|column| {
                    let [start, end] =
                        [column, column + 1].map(|n| n * bucket_count / column_count);
                    let bucket =
                        merge_buckets(timeline.buckets.get(start..end).unwrap_or_default());
                    format_glyph(bucket, (end - start) as f64 * self.bucket_seconds, palette)
                })
                .collect();
            _ = writeln!(
                text,
                "{} {glyphs} {:3.0}% {}",
                pad_str(label, label_width, Alignment::Left, None),
                compute_utilization(merge_buckets(&timeline.buckets).busy_seconds, now),
                format_count(timeline.job_count, "job")
            );
        }
        if let omitted_count @ 1.. = self.timelines.len() - labels.len() {
            let slot_count = format_count(omitted_count as u64, "slot");
            _ = writeln!(text, "and {slot_count} more");
        }
        text
    }
}

/// Returns `busy_seconds` as a percentage of `run_time`.
fn compute_utilization(busy_seconds: f64, run_time: ElapsedTime) -> f64 {
    (100.0 * busy_seconds / run_time.as_secs_f64()).min(100.0)
}

fn format_glyph(bucket: Bucket, span_seconds: f64, palette: Palette) -> String {
    let level = (bucket.busy_seconds / span_seconds * 8.0).ceil() as usize;
    let glyph = UTILIZATION_GLYPHS[level.min(8)];
    match (bucket.has_failure, palette.has_color()) {
        (true, true) => palette.apply_style(TextStyle::Error, glyph),
        (true, false) => "x".into(),
        (false, _) => glyph.into(),
    }
}
