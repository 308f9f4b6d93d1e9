//! `--jsonl`.

use super::fixtures::*;
use crate::config::InputShape;

const OBJECT_LINE: &str = r#"{"s": "a\"\u00e9", "n": 1.50e3, "o": {"x": [1, null]}}"#;

#[test]
fn json_fields_are_unescaped_only_if_strings() {
    let reader = open_table_reader(OBJECT_LINE, InputShape::JsonLines, &["n", "s", "o"]);
    let expected = [r#"1.50e3|a"é|{"x": [1, null]}"#];
    assert_eq!(collect_named_values(reader), expected);
}

#[test]
fn json_line_as_positional_value_is_unchanged() {
    let reader = open_file_reader(OBJECT_LINE, InputShape::JsonLines);
    assert_eq!(collect_results(reader), [OBJECT_LINE]);
}

#[test]
fn json_with_invalid_line_reports_cause_and_line_number() {
    for (line, cause) in [
        (r#"{"b": 1}"#, "no column is named a"),
        (r#"{"a": "\u0000"}"#, "NUL"),
        (r#"{"a": 1"#, "at column 7"),
        ("[1]", "not a JSON object"),
    ] {
        let text = format!("{{\"a\": 1}}\n\n{line}");
        let reader = open_table_reader(text, InputShape::JsonLines, &["a"]);
        assert_final_error_contains(reader, &["line 3", cause]);
    }
}
