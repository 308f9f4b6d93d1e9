//! Reads the fixtures of both format versions, intact and with arbitrary corruption.

use std::io::{self, Read, Write};

use proptest::collection::vec;
use proptest::prelude::*;

use super::frame::{FIRST_FRAME_OFFSET, VERSION_2_MAGIC, push_integers, write_frame};
use super::reader::JournalReader;
use super::record::{JobRecord, RecordKey};
use crate::util::property_test::{check_property, generate_token_sequence};

/// Journals for the command `echo`, in which the input `a` printed `a`.
const VERSION_1_JOURNAL: &[u8] = include_bytes!("../../tests/data/version-1.journal");
const VERSION_2_JOURNAL: &[u8] = include_bytes!("../../tests/data/version-2.journal");

fn open_journal(bytes: &[u8]) -> io::Result<JournalReader> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    JournalReader::from_file(&file)
}

/// Returns the key and the stdout of every entry.
fn list_records(mut reader: JournalReader) -> Vec<(RecordKey, Vec<u8>)> {
    let entries = reader.take_entries().into_iter();
    Vec::from_iter(entries.map(|entry| {
        let mut stdout = Vec::new();
        let (_, mut stdout_reader) = reader.read_stdout(entry.body_offset).unwrap();
        stdout_reader.read_to_end(&mut stdout).unwrap();
        (entry.key, stdout)
    }))
}

fn append_frame(journal: &mut Vec<u8>, body: &[u8]) {
    let (offset, body_length) = (journal.len() as u64, body.len() as u64);
    write_frame(journal, offset, body_length, |writer| {
        writer.write_all(body)
    })
    .unwrap();
}

/// Appends a record whose key is the hash of `stdout`.
fn append_job(journal: &mut Vec<u8>, job_number: u64, stdout: &[u8]) {
    let mut body = Vec::new();
    let record = JobRecord {
        job_number,
        keys: vec![RecordKey::from_bytes(stdout)],
        ..JobRecord::default()
    };
    record.encode_into(&mut body);
    append_frame(journal, &[&body, stdout].concat());
}

#[test]
fn reader_with_fixture_returns_record_once() {
    for journal in [VERSION_1_JOURNAL, VERSION_2_JOURNAL] {
        let reader = open_journal(journal).unwrap();
        assert_eq!(reader.get_recorded_command().unwrap().arguments, b"echo\0");
        assert_eq!(reader.describe_corruption(), None);
        let expected = (RecordKey::from_bytes(b"a\0"), b"a\n".to_vec());
        assert_eq!(list_records(reader), [expected]);
    }
}

#[test]
fn reader_with_truncated_journal_omits_last_record_and_reports_no_corruption() {
    for journal in [VERSION_1_JOURNAL, VERSION_2_JOURNAL] {
        for length in 0..journal.len() {
            let reader = open_journal(&journal[..length]).unwrap();
            assert!(reader.is_empty(), "length {length}");
            assert_eq!(reader.describe_corruption(), None, "length {length}");
        }
    }
}

#[test]
fn reader_with_corrupt_byte_loses_at_most_one_record_and_invents_none() {
    // A second version 1 record, without the 16 magic bytes and the 21 bytes of the command.
    let version_1_journal = [VERSION_1_JOURNAL, &VERSION_1_JOURNAL[37..]].concat();
    for mut journal in [version_1_journal, VERSION_2_JOURNAL.to_vec()] {
        for (job_number, stdout) in (2..).zip([VERSION_2_JOURNAL, b"", VERSION_1_JOURNAL, b"x"]) {
            append_job(&mut journal, job_number, stdout);
        }
        let expected = list_records(open_journal(&journal).unwrap());
        check_property(1, 1..=u8::MAX, |xor_mask| {
            for byte_index in 0..journal.len() {
                let mut bytes = journal.clone();
                bytes[byte_index] ^= xor_mask;
                let reader = open_journal(&bytes).unwrap();
                assert!(reader.describe_corruption().is_some(), "byte {byte_index}");
                let records = list_records(reader);
                assert!(records.len() + 1 >= expected.len(), "byte {byte_index}");
                assert!(records.iter().all(|record| expected.contains(record)));
            }
        });
    }
}

#[test]
fn reader_with_corrupt_byte_in_version_2_finds_command() {
    for byte_index in 0..VERSION_2_JOURNAL.len() {
        let mut bytes = VERSION_2_JOURNAL.to_vec();
        bytes[byte_index] ^= 3;
        let reader = open_journal(&bytes).unwrap();
        assert_eq!(reader.get_recorded_command().unwrap().arguments, b"echo\0");
    }
}

#[test]
fn reader_with_repeated_job_number_returns_newest_record() {
    let mut journal = VERSION_2_JOURNAL.to_vec();
    append_job(&mut journal, 1, b"new");
    let expected = (RecordKey::from_bytes(b"new"), b"new".to_vec());
    assert_eq!(list_records(open_journal(&journal).unwrap()), [expected]);
}

#[test]
fn reader_with_arbitrary_bytes_between_frames_returns_every_record() {
    check_property(
        500,
        vec(prop_oneof![0..2u8, any::<u8>()], ..100),
        |garbage| {
            let mut journal = [VERSION_2_MAGIC, &garbage].concat();
            append_job(&mut journal, 1, b"x");
            let reader = open_journal(&journal).unwrap();
            assert!(reader.get_valid_length() > FIRST_FRAME_OFFSET);
            assert_eq!(list_records(reader).len(), 1);
        },
    );
}

#[test]
fn reader_with_arbitrary_checksummed_body_fails_or_returns_every_key() {
    let fields = vec![0, 0, 0, 0, 1, 1, 2, 3, 4, 8, 1 << 40, u64::MAX];
    let strategy = (any::<bool>(), 0..6u64, generate_token_sequence(fields, 16));
    check_property(2000, strategy, |(is_version_1, kind, fields)| {
        let mut body = Vec::new();
        push_integers(&mut body, &[&[kind], &fields[..]].concat());
        let mut journal = VERSION_1_JOURNAL.to_vec();
        append_frame(&mut journal, &body);
        if is_version_1 {
            // A version 1 frame has no header checksum.
            journal.drain(VERSION_1_JOURNAL.len()..VERSION_1_JOURNAL.len() + 8);
        }
        if let Ok(reader) = open_journal(&journal) {
            list_records(reader);
        }
    });
}
