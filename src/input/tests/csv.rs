//! `--csv`.

use std::io::Write;

use proptest::collection::vec;
use proptest::sample::select;
use proptest::strategy::Strategy;

use super::fixtures::*;
use crate::config::InputShape;
use crate::util::cstring_list::CStringList;
use crate::util::property_test::check_property;

#[test]
fn csv_in_any_spreadsheet_dialect_yields_same_values() {
    for text in [
        "file name,n\na.jpg,007\n5\" b,\n",
        "\u{feff}\"File Name\"; N \r\n\"a.jpg\";007\r\n;\r\n\"5\"\" b\";",
        "\n\t\nn\tFILE_NAME\tx, y\r007\ta.jpg\t1,5\r\t5\" b\t\r",
        "File-Name,n\na.jpg,007\n5\" b,\n",
        "file name, n\na.jpg, 007\n5\" b, \n",
        "sep=|\r\nfile name|n|a,b,c,d\r\na.jpg|007|\r\n5\" b||\r\n",
    ] {
        let reader = open_table_reader(text, InputShape::Csv, &["file name", "n"]);
        assert_eq!(
            collect_named_values(reader),
            ["a.jpg|007", "5\" b|"],
            "{text:?}"
        );
    }
}

#[test]
fn csv_with_quoted_fields_round_trips() {
    let generate_field = || {
        let characters: Vec<char> = "a,;\t\"\r\n ".chars().collect();
        vec(select(characters), ..6).prop_map(String::from_iter)
    };
    let row = (generate_field(), generate_field())
        .prop_map(|(first, second)| [first, second, "x".into()]);
    let strategy = (select(vec![",", ";", "\t"]), vec(row, ..2000));
    check_property(20, strategy, |(separator, rows)| {
        let format_row = |row: &[String; 3]| {
            let quote_field = |field: &String| format!("\"{}\"", field.replace('"', "\"\""));
            row.each_ref().map(quote_field).join(separator) + "\r\n"
        };
        let text = format_row(&["a,;\nb", "c", "d"].map(String::from))
            + &rows.iter().map(format_row).collect::<String>();
        let actual = open_file_reader(text, InputShape::Csv).map(|input| input.unwrap().values);
        assert!(actual.eq(rows.iter().map(CStringList::from_iter)));
    });
}

#[test]
fn csv_row_in_open_pipe_is_returned_without_blocking() {
    let (mut reader, mut write_end, _read_end) = open_pipe_reader(InputShape::Csv);
    write_end.write_all(b"a,b\r\n1,\"2\"\r\n").unwrap();
    assert_eq!(
        format_values(&reader.next().unwrap().unwrap().values),
        "1|2"
    );
}

#[test]
fn csv_with_invalid_row_reports_cause_and_line_number() {
    let cases: [(&str, &[&str], &[&str]); 12] = [
        ("PK\x03\x04\x14\0", &[], &["save the sheet as CSV"]),
        ("a,b\n1,2\n", &["c"], &["(found: a, b); for the literal"]),
        ("a, b\n1, \"2\"\n", &[], &["line 2", "space before a quote"]),
        (
            "a,b\r\n\"x\r\ny\",1\r\n\r\n2\r\n",
            &[],
            &["line 5", "expected 2 fields", "found 1"],
        ),
        (
            "a,b\n1,2,3\n",
            &[],
            &["line 2", "expected 2 fields", "found 3"],
        ),
        (
            "a,b\n1,2\n3,\"4\n5,6\n",
            &[],
            &["line 3", "unterminated quote"],
        ),
        ("a,b\n1,2\na,b\n", &[], &["line 3", "repeats the header"]),
        ("a,b\n1,2\n", &["c"], &["line 1", "a, b", "{!c}"]),
        ("a,b,a\n1,2,3\n", &["a"], &["line 1", "columns 1 and 3"]),
        ("Report\na,b\n1,2\n", &["a"], &["line 1", "title"]),
        ("Report,\n,\na,b\n1,2\n", &[], &["line 3", "title"]),
        ("Report\na;b\n1;2\n", &[], &["line 2", "title"]),
    ];
    for (text, column_names, fragments) in cases {
        assert_final_error_contains(
            open_table_reader(text, InputShape::Csv, column_names),
            fragments,
        );
    }
}
