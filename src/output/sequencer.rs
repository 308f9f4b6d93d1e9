//! Allows one job at a time to write to a stream, and buffers the output of the other jobs.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use super::byte_sink::ByteSink;
use super::completion_queue::CompletionQueue;
use crate::job::JobNumber;
use crate::spill_buffer::{SpillBuffer, SpillStorage};

/// Serializes segments. A segment is output that is never interleaved with another job's: the
/// entire stdout of a job, or one line. A job's first write opens it, and `close_segment` ends it.
pub(super) struct Sequencer {
    spill_storage: &'static SpillStorage,
    /// If true, each job has one segment, and segments are written in job order. Otherwise the
    /// first job to write becomes `streaming_job`.
    is_ordered: bool,
    /// The job whose output is written without buffering.
    streaming_job: Option<JobNumber>,
    /// Whether any output of `streaming_job` has been written.
    has_streamed_output: bool,
    open_segments: BTreeMap<JobNumber, SpillBuffer>,
    /// Keyed by first job. Adjacent segments are merged, so a million of them after a slow job
    /// occupy one entry. Used only if `is_ordered`.
    closed_segments: BTreeMap<JobNumber, MergedSegments>,
    /// Used unless `is_ordered`.
    completion_queue: CompletionQueue,
    /// Maintained only if `is_ordered`.
    running_jobs: BTreeSet<JobNumber>,
}

struct MergedSegments {
    /// The successor of the last job in `buffer`.
    next_job: JobNumber,
    buffer: SpillBuffer,
}

impl Sequencer {
    pub fn new(spill_storage: &'static SpillStorage, is_ordered: bool) -> Sequencer {
        Sequencer {
            spill_storage,
            is_ordered,
            streaming_job: is_ordered.then_some(JobNumber::FIRST),
            has_streamed_output: false,
            completion_queue: CompletionQueue::default(),
            open_segments: BTreeMap::new(),
            closed_segments: BTreeMap::new(),
            running_jobs: BTreeSet::new(),
        }
    }

    pub fn set_running(&mut self, job: JobNumber, is_running: bool) {
        if is_running {
            self.running_jobs.insert(job);
        } else {
            self.running_jobs.remove(&job);
        }
    }

    pub fn is_streaming(&self, job: JobNumber) -> bool {
        self.streaming_job == Some(job)
    }

    /// Returns whether another job is streaming and can finish even if `job` is blocked.
    pub fn is_blocked_by_running_job(&self, job: JobNumber) -> bool {
        self.streaming_job.is_some_and(|streaming_job| {
            streaming_job != job && (!self.is_ordered || self.running_jobs.contains(&streaming_job))
        })
    }

    pub fn write_bytes(
        &mut self,
        job: JobNumber,
        bytes: &[u8],
        sink: &mut impl ByteSink,
    ) -> io::Result<()> {
        if *self.streaming_job.get_or_insert(job) == job {
            self.has_streamed_output = true;
            return sink.write_bytes(bytes);
        }
        self.get_open_segment(job).push(bytes);
        Ok(())
    }

    pub fn write_buffer(
        &mut self,
        job: JobNumber,
        buffer: SpillBuffer,
        sink: &mut impl ByteSink,
    ) -> io::Result<()> {
        if *self.streaming_job.get_or_insert(job) == job {
            self.has_streamed_output = true;
            return sink.write_buffer(&buffer);
        }
        self.get_open_segment(job).append(buffer);
        Ok(())
    }

    fn get_open_segment(&mut self, job: JobNumber) -> &mut SpillBuffer {
        self.open_segments
            .entry(job)
            .or_insert_with(|| SpillBuffer::new(self.spill_storage))
    }

    /// Returns whether a part of the open segment of `job` has been written.
    pub fn has_streamed_job(&self, job: JobNumber) -> bool {
        self.is_streaming(job) && self.has_streamed_output
    }

    pub fn discard_open_segment(&mut self, job: JobNumber) {
        self.open_segments.remove(&job);
    }

    pub fn get_completion_queue_mut(&mut self) -> &mut CompletionQueue {
        &mut self.completion_queue
    }

    /// Closes the segment of `job`. If `job` was streaming, writes the closed segments that it
    /// blocked, and then the buffered output of the next streaming job. Otherwise, if
    /// `is_restartable`, the segment stays removable from the completion queue.
    pub fn close_segment(
        &mut self,
        job: JobNumber,
        is_restartable: bool,
        sink: &mut impl ByteSink,
    ) -> io::Result<()> {
        if !self.is_streaming(job) {
            self.store_closed_segment(job, is_restartable);
            return Ok(());
        }
        let mut unblocked_segments = None;
        if self.is_ordered {
            unblocked_segments = self.closed_segments.remove(&job.get_next());
            let next_job = unblocked_segments.as_ref().map(|merged| merged.next_job);
            self.streaming_job = Some(next_job.unwrap_or(job.get_next()));
        } else {
            self.streaming_job = self.open_segments.keys().next().copied();
        }
        let open_segment = self
            .streaming_job
            .and_then(|job| self.open_segments.remove(&job));
        self.has_streamed_output = open_segment.is_some();
        self.write_closed_segments(unblocked_segments, sink)?;
        open_segment.map_or(Ok(()), |buffer| sink.write_buffer(&buffer))
    }

    /// Writes `ordered_segments` or the completion queue, of which at least one is empty.
    fn write_closed_segments(
        &mut self,
        ordered_segments: impl IntoIterator<Item = MergedSegments>,
        sink: &mut impl ByteSink,
    ) -> io::Result<()> {
        let result = (ordered_segments.into_iter().map(|merged| merged.buffer))
            .chain(self.completion_queue.take_segments())
            .try_for_each(|buffer| sink.write_buffer(&buffer));
        sink.end_segment();
        result
    }

    /// Moves the segment of `job` from `open_segments` to `closed_segments` or `completion_queue`.
    fn store_closed_segment(&mut self, job: JobNumber, is_restartable: bool) {
        let segment = self.open_segments.remove(&job);
        if self.is_ordered {
            let buffer = segment.unwrap_or_else(|| SpillBuffer::new(self.spill_storage));
            self.merge_with_adjacent_segments(job, buffer);
        } else if let Some(segment) = segment {
            (self.completion_queue).push_segment(is_restartable.then_some(job), segment);
        }
    }

    fn merge_with_adjacent_segments(&mut self, job: JobNumber, mut buffer: SpillBuffer) {
        let mut next_job = job.get_next();
        if let Some(successor) = self.closed_segments.remove(&next_job) {
            buffer.append(successor.buffer);
            next_job = successor.next_job;
        }
        match self.closed_segments.range_mut(..job).next_back() {
            Some((_, predecessor)) if predecessor.next_job == job => {
                predecessor.buffer.append(buffer);
                predecessor.next_job = next_job;
            }
            _ => {
                let merged = MergedSegments { next_job, buffer };
                self.closed_segments.insert(job, merged);
            }
        }
    }

    /// Writes the closed segments that are blocked by jobs that never ran.
    pub fn flush_closed_segments(&mut self, sink: &mut impl ByteSink) -> io::Result<()> {
        let ordered_segments = std::mem::take(&mut self.closed_segments).into_values();
        self.write_closed_segments(ordered_segments, sink)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::util::property_test::check_property;

    const WRITES_PER_JOB: usize = 3;
    const ORDERED_OUTPUT: &[u8] = b"aaabbbcccdddeeefffggghhh";

    impl ByteSink for Vec<u8> {
        fn write_bytes(&mut self, bytes: &[u8]) -> io::Result<()> {
            self.extend_from_slice(bytes);
            Ok(())
        }

        fn end_segment(&mut self) {
            assert_eq!(self.len() % WRITES_PER_JOB, 0);
        }
    }

    /// Generates a shuffled list in which each of 8 job numbers occurs `WRITES_PER_JOB + 1` times.
    fn generate_schedule() -> impl Strategy<Value = Vec<u8>> {
        Just(Vec::from_iter(1..=8).repeat(WRITES_PER_JOB + 1)).prop_shuffle()
    }

    /// Writes a job's letter for each of its occurrences in `schedule`, except that the last one
    /// closes its segment. Returns the output.
    fn run_schedule(schedule: &[u8], is_ordered: bool) -> Vec<u8> {
        let mut sequencer = Sequencer::new(Box::leak(Box::default()), is_ordered);
        let mut output = Vec::new();
        for (index, &number) in schedule.iter().enumerate() {
            let job = JobNumber(number.into());
            let sink = &mut output;
            if schedule[index + 1..].contains(&number) {
                let letter = b'a' - 1 + number;
                sequencer.write_bytes(job, &[letter], sink).unwrap();
            } else {
                sequencer.close_segment(job, number % 3 == 0, sink).unwrap();
            }
        }
        output
    }

    #[test]
    fn sequencer_when_ordered_writes_segments_in_job_order() {
        check_property(500, generate_schedule(), |schedule| {
            assert_eq!(run_schedule(&schedule, true), ORDERED_OUTPUT);
        });
    }

    #[test]
    fn sequencer_when_unordered_never_interleaves_segments() {
        check_property(500, generate_schedule(), |schedule| {
            let output = run_schedule(&schedule, false);
            let mut segments: Vec<_> = output.chunks(WRITES_PER_JOB).collect();
            segments.sort_unstable();
            assert_eq!(segments.concat(), ORDERED_OUTPUT);
        });
    }
}
