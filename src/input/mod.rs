//! Reads job inputs from command-line arguments, lists, tables or blocks.

mod argv_budget;
mod batch;
mod blocks;
mod columns;
mod csv_blocks;
mod csv_preamble;
mod csv_quotes;
mod csv_rows;
mod csv_table;
mod dash_guard;
mod group_matcher;
mod json_lines;
mod preprocessor;
mod product;
mod reader;
mod record_encoder;
mod record_scanner;
mod record_source;
mod records;
mod repetition;
mod round_robin;
mod row_batches;
mod row_pipeline;
mod splitter;
mod stream;
#[cfg(test)]
mod tests;
mod unknown_column;
mod value_queue;
mod xargs;

use anyhow::{Result, bail};

pub use self::argv_budget::BatchContext;
use self::batch::BatchReader;
pub use self::preprocessor::InputPreprocessor;
pub use self::reader::{CsvLayout, InputReader};
pub use self::record_encoder::{RecordEncoder, is_text_line};
use self::record_source::RecordSource;
use self::records::{count_arguments, open_record_source};
pub use self::repetition::{HostNames, repeat_on_each_host};
pub use self::stream::is_regular_file;
use crate::config::{InputShape, InputSource, Inputs};
use crate::job::Input;

/// Opens the sources of `inputs`. It reads from no stream and never blocks, except for an
/// `InputShape::Rows` that needs all of its rows.
pub fn open_inputs(inputs: Inputs, batch_context: BatchContext) -> Result<InputReader> {
    let preprocessor = InputPreprocessor::from_inputs(&inputs);
    let Inputs {
        pattern,
        shape,
        column_names,
        target_count,
        has_csv_header,
        required_column_count,
        prefixes_leading_dashes,
        repeat_count,
        runs_on_each_host: _,
    } = inputs;
    for group_name in pattern
        .iter()
        .flat_map(|pattern| pattern.capture_names().flatten())
    {
        unknown_column::reject_target_name(group_name, target_count)?;
    }
    let (shape, is_round_robin) = match shape {
        InputShape::RoundRobin(blocks) => (*blocks, true),
        shape => (shape, false),
    };
    let may_block = is_round_robin || shape.list_streams().into_iter().any(stream::may_block);
    // `list_count` is the number of columns that follow those of the table.
    let open_table = |table, list_count| match table {
        InputShape::Csv(source) => csv_table::open_reader(
            source,
            has_csv_header,
            column_names,
            target_count,
            required_column_count,
            list_count,
        ),
        InputShape::JsonLines(source) => json_lines::open_reader(
            source,
            column_names,
            target_count,
            required_column_count,
            list_count,
        ),
        _ => bail!("the input source is not a table"),
    };
    let reader = match shape {
        InputShape::NoInput => {
            let mut input = Some(Input::default());
            InputReader::from_fn(move || Ok(input.take())).with_job_count(Some(1))
        }
        InputShape::List {
            source,
            batch: None,
        } => {
            let job_count = count_arguments(&source);
            let mut records = open_record_source(source)?;
            InputReader::from_fn(move || {
                let record = records.read_record()?;
                Ok(record.map(|record| Input::from_value(record.value)))
            })
            .with_job_count(job_count)
        }
        InputShape::List {
            source,
            batch: Some(limits),
        } => open_multi_value_reader(source, |records| {
            let mut batches =
                BatchReader::new(records, limits, &batch_context, prefixes_leading_dashes);
            InputReader::from_fn(move || batches.read_batch())
        })?,
        InputShape::Columns { source, separator } => open_multi_value_reader(source, |records| {
            columns::create_reader(records, separator, required_column_count)
        })?,
        InputShape::Product(groups) => product::open_reader(groups, required_column_count)?,
        InputShape::Rows { groups, pipeline } => {
            row_pipeline::open_reader(groups, pipeline, &batch_context)?
        }
        InputShape::Csv(_) | InputShape::JsonLines(_) => open_table(shape, 0)?,
        InputShape::TableProduct { table, groups } => {
            let rows = open_table(*table, groups.iter().map(Vec::len).sum())?;
            product::open_table_product(rows, groups)?
        }
        InputShape::Blocks {
            source,
            record_format,
            size: block_size,
            has_header,
        } => blocks::open_reader(source, record_format, block_size, has_header)?,
        InputShape::RoundRobin(_) => bail!("the input source has no blocks"),
    };
    let reader = match is_round_robin {
        true => round_robin::distribute_blocks(reader, batch_context.slot_count),
        false => reader,
    };
    let csv_layout = reader.get_csv_layout();
    let reader = reader.map_inputs(move |input| preprocessor.process_input(input));
    Ok(repetition::repeat_inputs(reader, repeat_count)
        .with_may_block(may_block)
        .with_csv_layout(csv_layout))
}

/// Passes the records of `source` to `create_reader`. Command-line arguments are read eagerly,
/// which determines the job count and reports any error before the first job starts.
fn open_multi_value_reader(
    source: InputSource,
    create_reader: impl FnOnce(Box<dyn RecordSource>) -> InputReader,
) -> Result<InputReader> {
    let is_in_memory = matches!(source, InputSource::Arguments(_));
    let reader = create_reader(open_record_source(source)?);
    if !is_in_memory {
        return Ok(reader);
    }
    Ok(InputReader::from_list(reader.collect::<Result<_>>()?))
}
