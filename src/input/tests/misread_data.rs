//! Data that would be misread, and the ordinary data that resembles it.

use super::fixtures::*;
use crate::config::*;
use crate::input::InputReader;

fn open_csv(text: &str, has_csv_header: Option<bool>) -> InputReader {
    let reader = with_temporary_file(text, |source| {
        open_reader(Inputs {
            has_csv_header,
            ..create_inputs(InputShape::Csv(source))
        })
    });
    reader.unwrap()
}

fn open_columns(text: &str, separator: &str) -> InputReader {
    open_file_reader(text, |source| InputShape::Columns {
        source: InputSource::Stream(source, RecordSeparator::Lines),
        separator: separator.into(),
    })
}

fn open_zipped_files(first: &str, second: &str) -> InputReader {
    let reader = with_temporary_file(first, |first| {
        with_temporary_file(second, |second| {
            let sources =
                [first, second].map(|source| InputSource::Stream(source, RecordSeparator::Lines));
            open_reader(create_inputs(InputShape::Product(vec![sources.into()])))
        })
    });
    reader.unwrap()
}

fn open_csv_blocks(text: impl AsRef<[u8]>) -> InputReader {
    open_file_reader(text, |source| InputShape::Blocks {
        source,
        record_format: BlockRecords::Csv,
        size: BlockSize::Records(1),
        has_header: true,
    })
}

#[track_caller]
fn assert_first_result_contains(reader: InputReader, expected: &str) {
    let results = collect_results(reader);
    assert!(results[0].contains(expected), "{results:?}");
}

#[test]
fn colsep_that_never_occurs_is_rejected_before_first_job() {
    for (text, separator) in [
        ("a  b\nc d\n", " +"),
        ("a|b\n", r"\|"),
        ("a b\n", "|"),
        ("a\tb\n", ","),
    ] {
        assert_first_result_contains(open_columns(text, separator), "plain text");
    }
}

#[test]
fn colsep_with_rows_of_one_column_is_accepted() {
    assert_eq!(
        collect_results(open_columns("a\nb|c\nd\n", "|")),
        ["a", "b|c", "d"]
    );
    assert_eq!(collect_results(open_columns("a\nb\n", " ")), ["a", "b"]);
}

#[test]
fn colsep_with_csv_quoting_is_rejected() {
    for text in ["\"a\",\"1\"\n", "\"a,b\",1\n"] {
        assert_first_result_contains(open_columns(text, ","), "--csv --no-header");
    }
    let results = collect_results(open_columns("5\" disk,3\"\n\"a\",b\n", ","));
    assert_eq!(results, ["5\" disk|3\"", "\"a\"|b"]);
}

#[test]
fn csv_header_that_looks_like_data_is_rejected() {
    for text in [
        "a.png,1\nb.png,2\n",
        "a.png\nb.png\n",
        "x,0.5\ny,7\n",
        "a,1\n",
        "http://a/\nhttp://b/\n",
    ] {
        assert_first_result_contains(open_csv(text, None), "--no-header");
    }
}

#[test]
fn csv_with_ordinary_header_is_accepted() {
    for text in [
        "file,n\na.png,1\nb.png,2\n",
        "country,2019,2020\nx,1,2\ny,3,4\n",
        "name\nalice\nbob\n",
        "First name\nalice\nbob\n",
        "file\nreadme\na.png\n",
        "file.name\na.png\nb.png\n",
    ] {
        assert_eq!(
            open_csv(text, None).map(Result::unwrap).count(),
            2,
            "{text}"
        );
    }
}

#[test]
fn csv_header_option_decides_first_row() {
    let text = "a.png,1\nb.png,2\na.png,1\n";
    assert_eq!(
        collect_results(open_csv(text, Some(false))),
        ["a.png|1", "b.png|2", "a.png|1"]
    );
    assert_eq!(collect_results(open_csv("a,1\nb,2\n", Some(true))), ["b|2"]);
}

#[test]
fn csv_with_title_above_header_is_rejected() {
    for text in [
        "# Date: today\n# Source: x\nfile\na.png\n",
        "Details,Values,\nfile,width,title\na.png,1,x\n",
        "Report\nimage\na.png\n",
        "My list\n\nname\nalice\n",
        "# users\nlogin\nalice\n",
    ] {
        assert_first_result_contains(open_csv(text, None), "title");
    }
}

#[test]
fn csv_with_stray_quote_is_rejected_with_line_number() {
    for text in [
        "k,v\nx,0\na,\"1\nb,2\nc,\"3\n",
        "k,v\nx,0\n\"a\"b,1\n",
        "k,v\nx,0\na,\"1\n",
    ] {
        assert_final_error_contains(open_csv(text, None), &["line 3", "quote"]);
        assert_final_error_contains(open_csv_blocks(text), &["line 3", "quote"]);
    }
}

#[test]
fn csv_blocks_omit_rows_above_header() {
    for preamble in ["sep=;\n", "\u{feff}sep=;\r\n", "\n;\n", "\u{feff}", ""] {
        let reader = open_csv_blocks(format!("{preamble}a;b\n1;2\n3;4\n"));
        let blocks: Vec<_> = reader.map(|input| input.unwrap().block).collect();
        assert_eq!(blocks, [b"a;b\n1;2\n", b"a;b\n3;4\n"]);
    }
}

#[test]
fn csv_blocks_without_recognizable_header_are_rejected() {
    assert_first_result_contains(open_csv_blocks("Report\n\na,b\n1,2\n"), "title");
    assert_first_result_contains(open_csv_blocks("a,b\r1,2\r"), "carriage return");
    assert_first_result_contains(open_csv_blocks(b"\xff\xfea\0\n\0"), "UTF-16");
}

#[test]
fn zipped_files_with_misaligned_blank_lines_are_rejected() {
    let reader = open_zipped_files("a\n\nb\nc\n", "1\n2\n\n3\n");
    assert_final_error_contains(reader, &["line 3", "line 2", "blank lines"]);
}

#[test]
fn zipped_files_with_aligned_blank_lines_are_paired() {
    let reader = open_zipped_files("a\n\nb\n", "1\n\n2\n\n");
    assert_eq!(collect_results(reader), ["a|1", "b|2"]);
}

#[test]
fn byte_order_mark_in_concatenated_files_is_removed() {
    let shape = create_list_shape(RecordSeparator::Lines);
    let reader = open_file_reader("a\n\u{feff}b\n\u{feff}\n\u{feff}\u{feff}c\n", shape);
    assert_eq!(collect_results(reader), ["a", "b", "c"]);
    let reader = open_csv("k,v\n\u{feff}\"a,b\",c\n", None);
    assert_eq!(collect_results(reader), ["a,b|c"]);
}

#[test]
fn json_null_is_rejected_only_in_used_member() {
    let text = "{\"a\": \"null\", \"b\": null}\n{\"a\": null}\n";
    let mut reader = open_table_reader(text, InputShape::JsonLines, &["a"]);
    assert_eq!(
        format_values(&reader.next().unwrap().unwrap().named_values),
        "null"
    );
    assert_final_error_contains(reader, &["line 2", "a is null"]);
}
