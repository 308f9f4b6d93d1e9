//! Property tests that read arbitrary bytes in every input format.

use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;

use super::fixtures::*;
use crate::config::*;
use crate::util::property_test::{check_property, generate_token_text};

const TEXT_TOKENS: &[u8] =
    b"a b a,b\n , ; \t \" \"\" ' \\ \n \r \r\n \0 -- \xff \xc3 \xef\xbb\xbf \xff\xfe \xfe\xff";
const JSON_TOKENS: &[u8] =
    b"{\"a\": {\"a\":1}\n } } { [ ] \" \"a\" : , 1 1e999 null \\ \\ud800 \\u0000 \n \xff";

/// Reads text generated from `tokens`, with the inputs that `configure_inputs` creates from a value
/// of `parameters`. Asserts that each job consumes at least one byte, and that an error message
/// contains no control character.
fn check_reader_terminates<S: Strategy>(
    tokens: &'static [u8],
    parameters: S,
    configure_inputs: impl Fn(StreamSource, S::Value) -> Inputs,
) {
    let strategy = (generate_token_text(tokens, 16), parameters);
    check_property(2000, strategy, |(bytes, parameters)| {
        let reader = with_temporary_file(&bytes, |source| {
            open_reader(configure_inputs(source, parameters))
        });
        let mut job_count = 0;
        let result = reader.and_then(|mut reader| {
            reader.try_for_each(|input| {
                job_count += 1;
                assert!(job_count <= bytes.len());
                input.map(drop)
            })
        });
        if let Err(error) = result {
            let message = format!("{error:#}");
            let is_forbidden = |character: char| character.is_control() && character != '\n';
            assert!(!message.contains(is_forbidden), "{message:?}");
        }
    });
}

fn generate_separator() -> impl Strategy<Value = Vec<u8>> {
    select(vec!["\n", "\0", "--", "aa", "\r\n"]).prop_map(Vec::from)
}

fn generate_column_names() -> impl Strategy<Value = Vec<String>> {
    select(vec![Vec::new(), vec!["a".to_owned()]])
}

fn generate_batch_limits() -> impl Strategy<Value = BatchLimits> {
    let generate_limit = |end: usize| option::of(1..end);
    let limits = (generate_limit(4), generate_limit(4), generate_limit(40));
    (limits, any::<bool>()).prop_map(|((max_inputs, max_lines, max_bytes), require_full_batch)| {
        BatchLimits {
            max_inputs,
            max_lines,
            max_bytes,
            require_full_batch,
            ..BatchLimits::default()
        }
    })
}

#[test]
fn list_of_arbitrary_bytes_yields_records_or_error() {
    let generate_option = || option::of(generate_separator());
    check_reader_terminates(
        TEXT_TOKENS,
        (generate_option(), generate_option()),
        |source, (delimiter, column_separator)| {
            let separator = delimiter.map_or(RecordSeparator::Lines, RecordSeparator::Delimiter);
            let source = InputSource::Stream(source, separator);
            create_inputs(match column_separator {
                Some(separator) => InputShape::Columns { source, separator },
                None => InputShape::List {
                    source,
                    batch: None,
                },
            })
        },
    );
}

#[test]
fn xargs_input_of_arbitrary_bytes_yields_words_or_error() {
    let eof_marker = option::of(Just(b"b".to_vec()));
    let batch = option::of(generate_batch_limits());
    check_reader_terminates(
        TEXT_TOKENS,
        (any::<bool>(), eof_marker, batch),
        |source, (is_line_delimited, eof_marker, batch)| {
            let source = InputSource::Stream(
                source,
                RecordSeparator::Xargs {
                    is_line_delimited,
                    eof_marker,
                },
            );
            create_inputs(InputShape::List { source, batch })
        },
    );
}

#[test]
fn csv_of_arbitrary_bytes_yields_rows_or_error() {
    check_reader_terminates(
        TEXT_TOKENS,
        generate_column_names(),
        |source, column_names| Inputs {
            column_names,
            ..create_inputs(InputShape::Csv(source))
        },
    );
}

#[test]
fn json_lines_of_arbitrary_bytes_yield_objects_or_error() {
    check_reader_terminates(
        JSON_TOKENS,
        generate_column_names(),
        |source, column_names| Inputs {
            column_names,
            ..create_inputs(InputShape::JsonLines(source))
        },
    );
}

#[test]
fn pipe_input_of_arbitrary_bytes_yields_blocks_or_error() {
    let record_format = prop_oneof![
        Just(BlockRecords::Csv),
        generate_separator().prop_map(BlockRecords::Terminator),
    ];
    let block_size = prop_oneof![
        (1..20usize).prop_map(BlockSize::Bytes),
        (1..4usize).prop_map(BlockSize::Records),
    ];
    check_reader_terminates(
        TEXT_TOKENS,
        (record_format, block_size, any::<bool>()),
        |source, (record_format, size, has_header)| {
            create_inputs(InputShape::Blocks {
                source,
                record_format,
                size,
                has_header,
            })
        },
    );
}
