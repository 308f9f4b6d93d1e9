//! Reads the inputs of `InputShape::Rows`.

use std::hash::{BuildHasher, RandomState};

use anyhow::Result;

use super::argv_budget::BatchContext;
use super::product;
use super::reader::{InputReader, create_input};
use super::record_source::RecordSource;
use super::records::open_record_source;
use super::row_batches::RowBatcher;
use crate::config::{BytePattern, InputSource, RowPipeline};
use crate::job::Input;
use crate::util::cstring_list::CStringList;

/// A single stream is read incrementally, unless `pipeline` needs all of its rows.
pub fn open_reader(
    groups: Vec<Vec<InputSource>>,
    pipeline: RowPipeline,
    context: &BatchContext,
) -> Result<InputReader> {
    let mut reader = open_rows(groups, &pipeline)?;
    if pipeline.column_separator.is_some() || pipeline.trims_start || pipeline.trims_end {
        let pipeline = pipeline.clone();
        reader = reader.map_inputs(move |row| split_columns(&row, &pipeline));
    }
    if pipeline.shuffles_rows {
        let mut rows = reader.collect::<Result<Vec<_>>>()?;
        let (hasher, mut indices) = (RandomState::new(), 0u64..);
        rows.sort_by_cached_key(|_| hasher.hash_one(indices.next()));
        reader = InputReader::from_list(rows);
    }
    if let Some(max_row_count) = pipeline.max_batch_rows {
        let mut batcher =
            RowBatcher::new(reader, max_row_count, pipeline.spreads_last_batch, context);
        reader = InputReader::from_fn(move || batcher.read_batch());
    }
    if pipeline.discards_values {
        reader = reader.map_inputs(|_| Input::default());
    }
    if (pipeline.reads_eagerly || pipeline.provides_job_count) && reader.get_job_count().is_none() {
        reader = InputReader::from_list(reader.collect::<Result<_>>()?);
    }
    if pipeline.provides_job_count {
        let job_count = reader.get_job_count().unwrap_or_default().to_string();
        reader = reader.map_inputs(move |input| Input {
            named_values: CStringList::from_iter([&job_count]),
            ..input
        });
    }
    Ok(reader)
}

fn open_rows(mut groups: Vec<Vec<InputSource>>, pipeline: &RowPipeline) -> Result<InputReader> {
    let mut skipped_count = pipeline.skipped_record_count;
    let mut open_values = |source| {
        Ok::<_, anyhow::Error>(ValueReader {
            records: open_record_source(source)?,
            skipped_count: std::mem::take(&mut skipped_count),
            pipeline: pipeline.clone(),
        })
    };
    if let [sources] = &mut groups[..]
        && let [InputSource::Stream(..)] = sources[..]
    {
        let mut values = open_values(sources.remove(0))?;
        return Ok(InputReader::from_fn(move || {
            Ok(values.read_value()?.map(|value| Input::from_value(&value)))
        }));
    }
    let mut read_list = |source| {
        let mut values = open_values(source)?;
        std::iter::from_fn(|| values.read_value().transpose()).collect::<Result<Vec<_>>>()
    };
    let groups = (groups.into_iter())
        .map(|sources| sources.into_iter().map(&mut read_list).collect())
        .collect::<Result<Vec<Vec<_>>>>()?;
    if groups.iter().flatten().all(Vec::is_empty) {
        return Ok(InputReader::from_list(Vec::new()));
    }
    let groups = groups.into_iter();
    let groups = groups.map(|lists| equalize_lengths(lists, pipeline.cycles_short_sources));
    product::open_reader(groups.collect(), 0)
}

/// Repeats or truncates `lists` to one length. An empty list counts as one empty value.
fn equalize_lengths(mut lists: Vec<Vec<Vec<u8>>>, cycles_short_lists: bool) -> Vec<InputSource> {
    for list in lists.iter_mut().filter(|list| list.is_empty()) {
        list.push(Vec::new());
    }
    let lengths = lists.iter().map(Vec::len);
    let length = match cycles_short_lists {
        true => lengths.max(),
        false => lengths.min(),
    };
    (lists.iter())
        .map(|list| list.iter().cycle().take(length.unwrap_or(0)).collect())
        .map(InputSource::Arguments)
        .collect()
}

/// Applies the steps of a pipeline that concern a single source.
struct ValueReader {
    records: Box<dyn RecordSource>,
    skipped_count: usize,
    pipeline: RowPipeline,
}

impl ValueReader {
    fn read_value(&mut self) -> Result<Option<Vec<u8>>> {
        for _ in 0..std::mem::take(&mut self.skipped_count) {
            self.records.read_record()?;
        }
        while let Some(record) = self.records.read_record()? {
            let mut value = record.value.to_vec();
            if self.pipeline.eof_marker.as_ref() == Some(&value) {
                break;
            }
            if self.pipeline.skips_blank_records && value.trim_ascii().is_empty() {
                continue;
            }
            while self.pipeline.joins_continued_records
                && value.last().is_some_and(u8::is_ascii_whitespace)
                && let Some(continuation) = self.records.read_record()?
            {
                value.extend_from_slice(continuation.value);
            }
            return Ok(Some(value));
        }
        Ok(None)
    }
}

fn split_columns(row: &Input, pipeline: &RowPipeline) -> Input {
    let mut columns = CStringList::default();
    let mut push_column = |mut column: &[u8]| {
        if pipeline.trims_start {
            column = column.trim_ascii_start();
        }
        columns.push(match pipeline.trims_end {
            true => column.trim_ascii_end(),
            false => column,
        });
    };
    for value in row.values.iter() {
        match &pipeline.column_separator {
            Some(separator) => separator
                .split_value(value)
                .into_iter()
                .for_each(&mut push_column),
            None => push_column(value),
        }
    }
    create_input(columns)
}

impl BytePattern {
    /// Splits `value` as Perl's `split` does: the groups of a separator are columns too, and an
    /// empty separator at the start of a column is ignored.
    pub fn split_value<'a>(&self, value: &'a [u8]) -> Vec<&'a [u8]> {
        let (mut columns, mut start) = (Vec::new(), 0);
        for captures in self.as_regex().captures_iter(value) {
            let separator = captures.get_match();
            if separator.end() > start {
                columns.push(&value[start..separator.start()]);
                let groups = captures.iter().skip(1);
                columns.extend(groups.map(|group| group.map_or_default(|group| group.as_bytes())));
                start = separator.end();
            }
        }
        columns.push(&value[start..]);
        columns
    }
}
