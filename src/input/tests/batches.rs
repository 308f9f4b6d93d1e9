//! Batching with `-n` and `-X`.

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::process;

use super::fixtures::*;
use crate::config::*;
use crate::input::InputReader;
use crate::job::{Job, JobNumber, Slot};
use crate::template::{ColumnLayout, TemplateParser};
use crate::util::cstring_list::CStringList;

/// Parses a word with the prefix `code:` as shell code.
fn parse_argv(env: &[&str], words: &[&str]) -> Argv {
    let mut parser = TemplateParser::new(None, ColumnLayout::Batch);
    let env = env
        .iter()
        .map(|word| parser.parse_text(word.as_bytes()).unwrap())
        .collect();
    let parse_word = |word: &&str| match word.strip_prefix("code:") {
        Some(code) => Word::Script(parser.parse_code(code.as_bytes(), Dialect::Sh).unwrap()),
        None => Word::Text(parser.parse_word(word.as_bytes()).unwrap()),
    };
    let words = words.iter().map(parse_word).collect();
    Argv { env, words }
}

fn open_batches(
    source: InputSource,
    limits: BatchLimits,
    argv: Argv,
    slot_count: usize,
) -> InputReader {
    let batch = Some(limits);
    let inputs = create_inputs(InputShape::List { source, batch });
    open_reader_for_command(inputs, Command::Program(argv), slot_count).unwrap()
}

fn create_spread_limits() -> BatchLimits {
    BatchLimits {
        spread_across_slots: true,
        ..BatchLimits::default()
    }
}

/// Opens `source` as `-X echo {}` does.
fn open_spread_batches(source: InputSource, slot_count: usize) -> InputReader {
    let argv = parse_argv(&[], &["echo", "{}"]);
    open_batches(source, create_spread_limits(), argv, slot_count)
}

fn create_pair_shape(source: StreamSource) -> InputShape {
    InputShape::List {
        source: InputSource::Stream(source, RecordSeparator::Lines),
        batch: Some(BatchLimits {
            max_inputs: Some(2),
            ..BatchLimits::default()
        }),
    }
}

fn collect_batch_sizes(reader: InputReader) -> Vec<usize> {
    reader
        .map(|input| input.unwrap().values.iter().count())
        .collect()
}

#[test]
fn batch_at_max_inputs_is_returned_without_blocking() {
    let (mut reader, mut write_end, _read_end) = open_pipe_reader(create_pair_shape);
    write_end.write_all(b"a\nb\n").unwrap();
    let batch = reader.next().unwrap().unwrap();
    assert_eq!(format_values(&batch.values), "a|b");
}

#[test]
fn batch_with_read_error_returns_preceding_values_first() {
    let (reader, mut write_end, _read_end) = open_pipe_reader(create_pair_shape);
    write_end.write_all(b"a\nb\nc\n\0").unwrap();
    let results = collect_results(reader);
    assert_eq!(results[..2], ["a|b", "c"]);
    assert!(results[2].contains("line 4"), "{results:?}");
}

#[test]
fn spread_of_arguments_is_even_across_slots() {
    let reader = open_spread_batches(create_arguments("0 1 2 3 4 5 6 7 8 9"), 4);
    assert_eq!(reader.get_job_count(), Some(4));
    assert_eq!(collect_batch_sizes(reader), [3, 3, 2, 2]);
}

#[test]
fn spread_with_unlimited_slots_yields_one_value_per_batch() {
    let reader = open_spread_batches(create_arguments("0 1 2 3 4 5 6 7 8 9"), usize::MAX);
    assert_eq!(collect_batch_sizes(reader), [1; 10]);
}

#[test]
fn spread_without_arguments_yields_no_batch() {
    let reader = open_spread_batches(create_arguments(""), 4);
    assert_eq!(reader.get_job_count(), Some(0));
}

#[test]
fn spread_of_stream_is_even_across_slots() {
    let reader = with_temporary_file("x\n".repeat(3000), |source| {
        open_spread_batches(InputSource::Stream(source, RecordSeparator::Lines), 3)
    });
    assert_eq!(collect_batch_sizes(reader), [1000; 3]);
}

#[test]
fn batch_with_oversized_value_isolates_that_value() {
    let source = create_arguments(&format!("a b {} c d", "x".repeat(200_000)));
    let argv = parse_argv(&[], &["echo", "{}"]);
    let reader = open_batches(source, BatchLimits::default(), argv, 1);
    assert_eq!(collect_batch_sizes(reader), [2, 1, 2]);
}

#[test]
fn batch_at_argv_limit_executes_with_extra_wrapper_argument() {
    let mut rng = fastrand::Rng::with_seed(4);
    let cases: [(&[&str], &[&str], usize, usize); 4] = [
        (&[], &["true", "{}"], 3, 300_000),
        (&[], &["true", "--in={}", "{1}:{/}", "{q}"], 200, 20_000),
        (&["ALL={} {.}"], &["true", "{}"], 60, 10_000),
        (&[], &["true", "code:cat {} > {1q}"], 60, 10_000),
    ];
    for (env, words, max_value_bytes, value_count) in cases {
        let argv = parse_argv(env, words);
        let mut generate_value = || -> Vec<u8> {
            (0..rng.usize(..max_value_bytes))
                .map(|_| b"ab/'"[rng.usize(..4)])
                .collect()
        };
        let values: CStringList = (0..value_count).map(|_| generate_value()).collect();
        let source = InputSource::Arguments(values.clone());
        let mut batched_values = CStringList::default();
        for input in open_batches(source, create_spread_limits(), argv.clone(), 1) {
            let job = Job::new(JobNumber::FIRST, input.unwrap());
            batched_values.append(&job.input.values);
            let (mut args, mut env) = (CStringList::default(), CStringList::default());
            argv.expand_into(&job, &Slot::new(1, &[]), &mut args, &mut env);
            let status = process::Command::new("true")
                .args(args.iter().map(OsStr::from_bytes))
                .envs(env.iter().map(|word| ("V", OsStr::from_bytes(word))))
                .arg("w".repeat(8192))
                .status();
            assert!(status.unwrap().success());
        }
        assert!(batched_values == values);
    }
}
