//! Concatenates rows into jobs whose command fits in one argument of a shell.

use std::collections::VecDeque;
use std::iter::Peekable;

use anyhow::Result;

use super::argv_budget::BatchContext;
use super::reader::{InputReader, create_input};
use crate::config::Template;
use crate::job::{Input, Job, JobNumber, Slot};
use crate::util::cstring_list::CStringList;

/// Approximately the limit of GNU parallel, and half of the limit of Linux on one argument.
const MAX_COMMAND_BYTES: usize = 63_000;

pub struct RowBatcher {
    rows: Peekable<InputReader>,
    max_row_count: usize,
    /// The number of jobs across which the last batch is distributed.
    last_batch_job_count: usize,
    templates: Vec<Template>,
    slot: Slot,
    pending_batches: VecDeque<Input>,
}

impl RowBatcher {
    pub fn new(
        rows: InputReader,
        max_row_count: usize,
        spreads_last_batch: bool,
        context: &BatchContext,
    ) -> RowBatcher {
        let templates = context.task.command.list_templates();
        RowBatcher {
            rows: rows.peekable(),
            max_row_count,
            last_batch_job_count: if spreads_last_batch {
                context.slot_count.max(1)
            } else {
                1
            },
            templates: templates.into_iter().cloned().collect(),
            slot: Slot::new(1, &[]),
            pending_batches: VecDeque::new(),
        }
    }

    pub fn read_batch(&mut self) -> Result<Option<Input>> {
        if self.pending_batches.is_empty() {
            let rows = self.read_rows()?;
            let is_spread = self.last_batch_job_count > 1 && self.rows.peek().is_none();
            let job_count = if is_spread {
                self.last_batch_job_count
            } else {
                1
            };
            let chunks = rows.chunks(rows.len().div_ceil(job_count).max(1));
            self.pending_batches.extend(chunks.map(concatenate_rows));
        }
        Ok(self.pending_batches.pop_front())
    }

    /// The first row is exempt from the size limit, so an oversized row fails only its own job.
    fn read_rows(&mut self) -> Result<Vec<Input>> {
        let (mut rows, mut command_bytes) = (Vec::new(), 0);
        while rows.len() < self.max_row_count {
            if let Some(Ok(row)) = self.rows.peek() {
                let measure_copies = |count| {
                    measure_command(&self.templates, &self.slot, std::iter::repeat_n(row, count))
                };
                command_bytes += match rows.is_empty() {
                    true => measure_copies(1),
                    false => measure_copies(2).saturating_sub(measure_copies(1)),
                };
                if command_bytes > MAX_COMMAND_BYTES && !rows.is_empty() {
                    break;
                }
            }
            let Some(row) = self.rows.next() else { break };
            rows.push(row?);
        }
        Ok(rows)
    }
}

fn measure_command<'a>(
    templates: &[Template],
    slot: &Slot,
    rows: impl IntoIterator<Item = &'a Input>,
) -> usize {
    let (job, mut text) = (
        Job::new(JobNumber::FIRST, concatenate_rows(rows)),
        Vec::new(),
    );
    for template in templates {
        template.write_expansion(&job, slot, &mut text);
    }
    text.len()
}

fn concatenate_rows<'a>(rows: impl IntoIterator<Item = &'a Input>) -> Input {
    let mut values = CStringList::default();
    for row in rows {
        values.append(&row.values);
    }
    create_input(values)
}
