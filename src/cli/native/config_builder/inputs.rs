//! Builds the `Inputs`: the sources, and how they are split into jobs.

use std::num::NonZeroUsize;

use crate::cli::native::grammar::{Form, FormKind, InputList};
use crate::cli::native::options::{InputOptions, Options};
use crate::config::{
    BatchLimits, BlockRecords, BlockSize, InputShape, InputSource, Inputs, RecordSeparator,
};
use crate::template::TemplateParser;

const DEFAULT_BLOCK_BYTES: usize = 1 << 20;

/// `parser` must have parsed every template of the run.
pub fn build_inputs(options: &Options, form: &Form, parser: TemplateParser) -> Inputs {
    let mut inputs = Inputs::new(build_input_shape(&options.input, form));
    (inputs.column_names, inputs.required_column_count) = parser.into_column_usage();
    inputs.prefixes_leading_dashes =
        !(options.command.worker || options.command.commands || options.input.pipe);
    inputs.runs_on_each_host = options.remote.each_host;
    inputs.target_count = options.output.target.len();
    inputs.repeat_count = options.input.repeat.map_or(1, NonZeroUsize::get);
    inputs.pattern = options.input.pattern.clone();
    inputs.has_csv_header = match (options.input.header, options.input.no_header) {
        (false, false) => None,
        (has_header, _) => Some(has_header),
    };
    inputs
}

fn build_input_shape(options: &InputOptions, form: &Form) -> InputShape {
    if form.kind == FormKind::NoInput {
        return InputShape::NoInput;
    }
    let delimiter = match options.null {
        true => Some(vec![0]),
        false => options.delimiter.clone(),
    };
    let max_inputs = options.max_args.map(NonZeroUsize::get);
    let build_source = |list: &InputList| match list {
        InputList::Arguments(args) => InputSource::Arguments(args.iter().collect()),
        InputList::Stream(stream) => InputSource::Stream(
            stream.clone(),
            (delimiter.clone()).map_or(RecordSeparator::Lines, RecordSeparator::Delimiter),
        ),
    };
    let build_groups = |groups: &[Vec<InputList>]| {
        let build_sources = |group: &Vec<InputList>| group.iter().map(build_source).collect();
        groups.iter().map(build_sources).collect()
    };
    if form.has_multiple_lists() && !options.has_table_rows() {
        return InputShape::Product(build_groups(&form.list_groups));
    }
    let first_shape = match (&form.list_groups[0][0], options.colsep.clone()) {
        (InputList::Stream(stream), _) if options.pipe => InputShape::Blocks {
            source: stream.clone(),
            record_format: build_record_format(options, delimiter.clone()),
            size: match max_inputs {
                Some(record_count) => BlockSize::Records(record_count),
                None => BlockSize::Bytes(options.block.unwrap_or(DEFAULT_BLOCK_BYTES)),
            },
            has_header: options.header,
        },
        (InputList::Stream(stream), _) if options.csv => InputShape::Csv(stream.clone()),
        (InputList::Stream(stream), _) if options.jsonl => InputShape::JsonLines(stream.clone()),
        (list, Some(separator)) => InputShape::Columns {
            source: build_source(list),
            separator,
        },
        (list, None) => InputShape::List {
            source: build_source(list),
            batch: (max_inputs.is_some() || options.fill).then(|| BatchLimits {
                max_inputs,
                spread_across_slots: options.fill,
                ..BatchLimits::default()
            }),
        },
    };
    match &form.list_groups[1..] {
        [] => first_shape,
        groups => InputShape::TableProduct {
            table: Box::new(first_shape),
            groups: build_groups(groups),
        },
    }
}

fn build_record_format(options: &InputOptions, delimiter: Option<Vec<u8>>) -> BlockRecords {
    let end = delimiter.unwrap_or_else(|| b"\n".to_vec());
    match options.record_start.clone() {
        Some(start) => BlockRecords::Boundary { end, start },
        None if options.csv => BlockRecords::Csv,
        None => BlockRecords::Terminator(end),
    }
}
