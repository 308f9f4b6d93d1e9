//! Groups records into batches that fit on one command line.

use anyhow::{Error, Result, anyhow};

use super::argv_budget::{ArgvBudget, BatchContext, BatchMetrics};
use super::reader::create_input;
use super::record_source::RecordSource;
use super::value_queue::ValueQueue;
use crate::config::BatchLimits;
use crate::job::Input;
use crate::util::cstring_list::CStringList;

/// Limits the input that `-X` buffers to distribute it evenly across the slots.
const MAX_READ_AHEAD_BYTES: usize = 8 << 20;

pub struct BatchReader {
    records: Box<dyn RecordSource>,
    limits: BatchLimits,
    budget: ArgvBudget,
    slot_count: usize,
    /// Values that have been read but not yet added to a batch.
    pending_values: ValueQueue,
    pending_count: usize,
    /// Whether the most recent pending value completes a line.
    is_pending_line_end: bool,
    /// With `-X`, the number of batches across which `pending_values` is still to be distributed.
    remaining_batch_count: usize,
    is_eof: bool,
    /// A read error, which is returned after the values that precede it.
    deferred_error: Option<Error>,
    /// The capacity hint for the next batch. `None` before the first batch.
    previous_batch_bytes: Option<usize>,
}

#[derive(Default)]
struct BatchBuilder {
    values: CStringList,
    metrics: BatchMetrics,
    line_count: usize,
}

impl BatchBuilder {
    /// Appends `value` and returns true if it fits. The first value is exempt from the system's
    /// limit, so an oversized value receives its own job and only that job fails.
    #[inline]
    fn try_push_value(
        &mut self,
        value: &[u8],
        is_line_end: bool,
        limits: &BatchLimits,
        budget: &ArgvBudget,
    ) -> bool {
        let metrics = budget.add_value(self.metrics, value);
        let is_within_limits = (metrics.value_count == 1 || budget.can_fit(metrics))
            && (limits.max_bytes)
                .is_none_or(|max_bytes| budget.compute_command_line_size(metrics) <= max_bytes);
        if is_within_limits {
            self.values.push(value);
            self.metrics = metrics;
            self.line_count += usize::from(is_line_end);
        }
        is_within_limits
    }
}

impl BatchReader {
    pub fn new(
        records: Box<dyn RecordSource>,
        limits: BatchLimits,
        context: &BatchContext,
        prefixes_leading_dashes: bool,
    ) -> BatchReader {
        BatchReader {
            records,
            limits,
            budget: ArgvBudget::new(context.task, prefixes_leading_dashes),
            slot_count: context.slot_count.max(1),
            pending_values: ValueQueue::default(),
            pending_count: 0,
            is_pending_line_end: true,
            remaining_batch_count: 0,
            is_eof: false,
            deferred_error: None,
            previous_batch_bytes: None,
        }
    }

    pub fn read_batch(&mut self) -> Result<Option<Input>> {
        let mut batch = BatchBuilder {
            values: CStringList::with_capacity(self.previous_batch_bytes.unwrap_or(0)),
            ..BatchBuilder::default()
        };
        let max_inputs = self.limits.max_inputs.unwrap_or(usize::MAX);
        let max_value_count = match self.limits.spread_across_slots {
            true => self.allocate_value_count().min(max_inputs),
            false => max_inputs,
        };
        if !self.fill_batch(&mut batch, max_value_count) && self.is_overflow_fatal(&batch) {
            return Err(self.create_overflow_error());
        }
        if (batch.values.is_empty() || self.limits.require_full_batch)
            && let Some(error) = self.deferred_error.take()
        {
            return Err(error);
        }
        let batch_bytes = batch.values.as_bytes().len();
        let is_first_batch = self.previous_batch_bytes.replace(batch_bytes).is_none();
        let should_run = !batch.values.is_empty() || (is_first_batch && self.limits.run_if_empty);
        Ok(should_run.then(|| create_input(batch.values)))
    }

    /// Adds up to `max_value_count` values to `batch`. Returns false if a value did not fit; that
    /// value is then the front of `pending_values`.
    fn fill_batch(&mut self, batch: &mut BatchBuilder, max_value_count: usize) -> bool {
        let (limits, budget) = (&self.limits, &self.budget);
        let max_lines = limits.max_lines.unwrap_or(usize::MAX);
        while batch.metrics.value_count < max_value_count && batch.line_count < max_lines {
            if self.pending_count > 0 {
                let value = self.pending_values.peek_front().unwrap_or_default();
                if !batch.try_push_value(value, self.is_pending_line_end, limits, budget) {
                    return false;
                }
                self.pending_values.pop_front();
                self.pending_count -= 1;
                continue;
            }
            if self.is_eof {
                break;
            }
            match self.records.read_record() {
                Ok(Some(record)) => {
                    let value = record.value;
                    if !batch.try_push_value(value, record.is_line_end, limits, budget) {
                        self.pending_values = ValueQueue::new(CStringList::from_iter([value]));
                        (self.pending_count, self.is_pending_line_end) = (1, record.is_line_end);
                        return false;
                    }
                }
                result => (self.deferred_error, self.is_eof) = (result.err(), true),
            }
        }
        true
    }

    /// Returns whether the value that did not fit into `batch` is an error that prevents `batch`
    /// from running.
    fn is_overflow_fatal(&self, batch: &BatchBuilder) -> bool {
        let (limits, budget) = (&self.limits, &self.budget);
        let has_count_limit = limits.max_inputs.is_some() || limits.max_lines.is_some();
        let value = self.pending_values.peek_front().unwrap_or_default();
        let fits_empty_batch =
            || BatchBuilder::default().try_push_value(value, false, limits, budget);
        batch.values.is_empty()
            || (limits.require_full_batch && (has_count_limit || !fits_empty_batch()))
    }

    /// Returns the value count of the next batch, such that every slot receives an equal count.
    fn allocate_value_count(&mut self) -> usize {
        if self.remaining_batch_count == 0 || self.pending_count == 0 {
            self.fill_pending_values();
            self.remaining_batch_count = self.slot_count;
        }
        let value_count = self.pending_count.div_ceil(self.remaining_batch_count);
        self.remaining_batch_count -= 1;
        value_count
    }

    /// Reads ahead until `pending_values` contains a full batch for every slot.
    fn fill_pending_values(&mut self) {
        let (budget, slot_count) = (&self.budget, self.slot_count);
        let max_value_count =
            slot_count.saturating_mul(self.limits.max_inputs.unwrap_or(usize::MAX));
        let max_bytes = slot_count.saturating_mul(budget.get_max_bytes());
        let (mut values, mut metrics) = (CStringList::default(), BatchMetrics::default());
        while let Some(value) = self.pending_values.pop_front() {
            values.push(value);
            metrics = budget.add_value(metrics, value);
        }
        while !self.is_eof
            && metrics.value_count < max_value_count
            && (metrics.value_count < slot_count || budget.compute_kernel_size(metrics) < max_bytes)
            && values.as_bytes().len() < MAX_READ_AHEAD_BYTES
        {
            match self.records.read_record() {
                Ok(Some(record)) => {
                    let value = record.value;
                    values.push(value);
                    metrics = budget.add_value(metrics, value);
                }
                result => (self.deferred_error, self.is_eof) = (result.err(), true),
            }
        }
        (self.pending_values, self.pending_count) = (ValueQueue::new(values), metrics.value_count);
    }

    fn create_overflow_error(&self) -> Error {
        let max_bytes = self.limits.max_bytes.unwrap_or(self.budget.get_max_bytes());
        anyhow!(
            "{}: the argument list is too long for a command of {max_bytes} bytes; \
             increase -s, or pass fewer inputs per command",
            self.records.format_location()
        )
    }
}
