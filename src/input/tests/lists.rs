//! Lines, delimited records and `--colsep`.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;

use super::fixtures::*;
use crate::config::*;
use crate::input::InputReader;
use crate::input::record_source::MAX_RECORD_BYTES;
use crate::job::Input;

fn open_line_reader(bytes: impl AsRef<[u8]>) -> InputReader {
    open_file_reader(bytes, create_list_shape(RecordSeparator::Lines))
}

fn read_lines(bytes: impl AsRef<[u8]>) -> Vec<String> {
    collect_results(open_line_reader(bytes))
}

fn open_path(path: &Path) -> Result<InputReader> {
    let shape = create_list_shape(RecordSeparator::Lines)(StreamSource::File(path.into()));
    open_reader(create_inputs(shape))
}

#[test]
fn lines_with_bom_crlf_and_blank_lines_are_normalized() {
    let text = "\u{feff}é a\r\n\r\n \t\n b \r\nc";
    let encode_utf16 =
        |to_bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(to_bytes).collect::<Vec<_>>();
    for bytes in [
        text.into(),
        encode_utf16(u16::to_le_bytes),
        encode_utf16(u16::to_be_bytes),
    ] {
        assert_eq!(read_lines(bytes), ["é a", " b ", "c"]);
    }
}

#[test]
fn lines_with_only_cr_terminators_are_rejected() {
    assert_final_error_contains(open_line_reader("a\rb\r"), &[r"-d '\r'"]);
}

#[test]
fn line_with_embedded_cr_is_preserved() {
    assert_eq!(read_lines("a\rb\n"), [r"a\rb"]);
}

#[test]
fn lines_with_invalid_utf8_are_preserved() {
    assert_eq!(read_lines(b"\xef\xbb\xbfa\xff\n\xfe"), [r"a\xff", r"\xfe"]);
    assert_eq!(read_lines(b"\xffa\n\xef"), [r"\xffa", r"\xef"]);
    assert_eq!(read_lines(b"\xef"), [r"\xef"]);
}

#[test]
fn complete_record_in_open_pipe_is_returned_without_blocking() {
    let xargs_separator = RecordSeparator::Xargs {
        is_line_delimited: false,
        eof_marker: None,
    };
    let cases: [(RecordSeparator, &[u8]); 5] = [
        (RecordSeparator::Lines, b"a\n"),
        (RecordSeparator::Lines, b"\xef\xbb\xbfa\n"),
        (RecordSeparator::Lines, b"\xff\xfea\0\n\0"),
        (RecordSeparator::Delimiter(vec![0]), b"a\0"),
        (xargs_separator, b"a "),
    ];
    for (separator, bytes) in cases {
        let (mut reader, mut write_end, _read_end) = open_pipe_reader(create_list_shape(separator));
        write_end.write_all(bytes).unwrap();
        assert_eq!(reader.next().unwrap().unwrap(), Input::from_value(b"a"));
    }
}

#[test]
fn delimited_records_of_random_bytes_match_reference_split() {
    let mut rng = fastrand::Rng::with_seed(1);
    for delimiter in ["\n", "ab", "aa", "\r\n"] {
        for length in [0, 1, 7, 100, 200_000] {
            let bytes: Vec<u8> = (0..length).map(|_| b"ab\r\n\xff"[rng.usize(..5)]).collect();
            let separator = RecordSeparator::Delimiter(delimiter.into());
            let reader = open_file_reader(&bytes, create_list_shape(separator));
            let actual: Vec<_> = reader.map(Result::unwrap).collect();
            let mut expected: Vec<_> = bytes.split_str(delimiter).map(Input::from_value).collect();
            expected.pop_if(|last| *last == Input::from_value(b""));
            assert!(actual == expected, "{delimiter:?}, {length} bytes");
        }
    }
}

#[test]
fn incomplete_line_with_nul_fails_without_blocking() {
    let (reader, mut write_end, _read_end) =
        open_pipe_reader(create_list_shape(RecordSeparator::Lines));
    write_end.write_all(b"a\n\nb\0c").unwrap();
    assert_final_error_contains(reader, &["line 3", "-0"]);
}

#[test]
fn line_above_max_record_size_is_rejected() {
    let reader = open_line_reader(vec![b'x'; MAX_RECORD_BYTES + 1]);
    assert_final_error_contains(reader, &["line 1", "64 MiB"]);
}

#[test]
fn open_of_missing_file_reports_path_and_cause() {
    let directory = tempfile::tempdir().unwrap();
    let error = open_path(&directory.path().join("missing")).err().unwrap();
    let message = error.to_string();
    assert!(message.ends_with("missing: No such file or directory"));
}

#[test]
fn open_of_directory_reports_cause() {
    let directory = tempfile::tempdir().unwrap();
    let error = open_path(directory.path()).err().unwrap();
    assert!(error.to_string().ends_with("Is a directory"));
}

#[test]
fn open_of_fifo_without_writer_does_not_block() {
    let directory = tempfile::tempdir().unwrap();
    let fifo_path = directory.path().join("fifo");
    rustix::fs::mkfifoat(rustix::fs::CWD, &fifo_path, rustix::fs::Mode::RWXU).unwrap();
    let reader = open_path(&fifo_path).unwrap();
    std::thread::spawn(|| std::fs::write(fifo_path, "a\n"));
    assert_eq!(collect_results(reader), ["a"]);
}

#[test]
fn colsep_row_without_required_column_is_rejected() {
    let reader = with_temporary_file("a::b::\nc\n", |source| {
        let source = InputSource::Stream(source, RecordSeparator::Lines);
        let separator = b"::".into();
        open_reader(Inputs {
            required_column_count: 2,
            ..create_inputs(InputShape::Columns { source, separator })
        })
    });
    let results = collect_results(reader.unwrap());
    assert_eq!(results[0], "a|b|");
    assert!(results[1].contains("line 2: the command uses {2}"));
}
