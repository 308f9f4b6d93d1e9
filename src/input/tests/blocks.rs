//! The block boundaries of `--pipe`.

use std::io::Write;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::fixtures::*;
use crate::config::*;
use crate::input::InputReader;
use crate::util::property_test::check_property;

#[derive(Debug)]
struct BlockCase {
    record_format: BlockRecords,
    /// Each includes its terminator.
    records: Vec<String>,
    block_size: BlockSize,
    has_header: bool,
}

impl BlockCase {
    fn create_shape(&self, source: StreamSource) -> InputShape {
        InputShape::Blocks {
            source,
            record_format: self.record_format.clone(),
            size: self.block_size,
            has_header: self.has_header,
        }
    }

    fn compute_expected_blocks(&self) -> Vec<Vec<u8>> {
        let (header, records) = self.records.split_at(self.has_header.into());
        let header = header.concat();
        let mut blocks: Vec<Vec<u8>> = Vec::new();
        for (index, record) in records.iter().enumerate() {
            let can_append = |block: &Vec<u8>| match self.block_size {
                BlockSize::MoreThanBytes(_) | BlockSize::RecordGroups { .. } => {
                    unreachable!("not generated")
                }
                BlockSize::Bytes(max_bytes) => {
                    block.len() - header.len() + record.len() <= max_bytes
                }
                BlockSize::Records(record_count) => index % record_count > 0,
            };
            match blocks.last_mut() {
                Some(block) if can_append(block) => block.extend(record.as_bytes()),
                _ => blocks.push(format!("{header}{record}").into()),
            }
        }
        blocks
    }
}

fn generate_block_case() -> impl Strategy<Value = BlockCase> {
    let format_and_suffix = select(vec![
        (BlockRecords::Terminator(b"\n".into()), "\0\n"),
        (BlockRecords::Terminator(b"--".into()), "-x--"),
        (BlockRecords::Csv, "5\",\"a\"\"\nb\"\r\n"),
    ]);
    let record_lengths =
        select(vec![3usize, 50, 3000]).prop_flat_map(|max_length| vec(..max_length, 1..300));
    let block_size = prop_oneof![
        (1..100usize).prop_map(BlockSize::Records),
        (1..60usize).prop_map(BlockSize::Bytes),
        (1..3600usize).prop_map(BlockSize::Bytes),
        (1..216_000usize).prop_map(BlockSize::Bytes),
    ];
    (format_and_suffix, record_lengths, block_size, any::<bool>()).prop_map(
        |((record_format, suffix), record_lengths, block_size, has_header)| BlockCase {
            record_format,
            records: (record_lengths.into_iter())
                .map(|length| "x".repeat(length) + suffix)
                .collect(),
            block_size,
            has_header,
        },
    )
}

fn collect_blocks(reader: InputReader) -> Vec<Vec<u8>> {
    reader.map(|input| input.unwrap().block).collect()
}

#[test]
fn blocks_from_file_contain_complete_records() {
    check_property(60, generate_block_case(), |case| {
        let reader = open_file_reader(case.records.concat(), |source| case.create_shape(source));
        assert!(collect_blocks(reader) == case.compute_expected_blocks());
    });
}

#[test]
fn blocks_from_pipe_are_independent_of_write_size() {
    let strategy = (generate_block_case(), 1..5000usize);
    check_property(60, strategy, |(case, write_size)| {
        let (reader, mut write_end, _read_end) =
            open_pipe_reader(|source| case.create_shape(source));
        let bytes = case.records.concat().into_bytes();
        std::thread::spawn(move || {
            (bytes.chunks(write_size)).try_for_each(|chunk| write_end.write_all(chunk))
        });
        assert!(collect_blocks(reader) == case.compute_expected_blocks());
    });
}

fn create_line_block_shape(source: StreamSource, size: BlockSize) -> InputShape {
    InputShape::Blocks {
        source,
        record_format: BlockRecords::Terminator(b"\n".into()),
        size,
        has_header: false,
    }
}

#[test]
fn blocks_without_final_terminator_include_last_record() {
    for size in [BlockSize::Bytes(3), BlockSize::Records(1)] {
        let reader = open_file_reader("ab\ncdef", |source| create_line_block_shape(source, size));
        assert_eq!(collect_blocks(reader), [&b"ab\n"[..], b"cdef"]);
    }
}

#[test]
fn blocks_with_unbounded_record_report_size_limit() {
    let source = StreamSource::File("/dev/zero".into());
    let inputs = create_inputs(create_line_block_shape(source, BlockSize::Bytes(10)));
    assert_final_error_contains(open_reader(inputs).unwrap(), &["64 MiB"]);
}
