//! The closed segments that wait for the streaming job, in order of completion.

use crate::job::JobNumber;
use crate::spill_buffer::SpillBuffer;

/// Further segments are merged, so a million failures after a slow job use bounded memory.
const MAX_ENTRY_COUNT: usize = 2048;

#[derive(Default)]
pub(super) struct CompletionQueue {
    /// Adjacent segments are merged, unless they have the number of a job that may be restarted.
    entries: Vec<(Option<JobNumber>, SpillBuffer)>,
}

impl CompletionQueue {
    pub fn push_segment(&mut self, restartable_job: Option<JobNumber>, segment: SpillBuffer) {
        let job = restartable_job.filter(|_| self.entries.len() < MAX_ENTRY_COUNT);
        match self.entries.last_mut() {
            Some((None, merged_segments)) if job.is_none() => merged_segments.append(segment),
            _ => self.entries.push((job, segment)),
        }
    }

    pub fn has_segment(&self, job: JobNumber) -> bool {
        self.entries.iter().any(|entry| entry.0 == Some(job))
    }

    pub fn remove_segment(&mut self, job: JobNumber) {
        self.entries.retain(|entry| entry.0 != Some(job));
    }

    pub fn take_segments(&mut self) -> impl Iterator<Item = SpillBuffer> + use<> {
        (std::mem::take(&mut self.entries).into_iter()).map(|(_, buffer)| buffer)
    }
}
