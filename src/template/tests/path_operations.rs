//! Composed path operations.

use proptest::collection::vec;
use proptest::sample::select;

use super::fixtures::*;
use crate::template::{ColumnLayout, TemplateParser};
use crate::util::property_test::{check_property, generate_token_text};

fn expand_word(word: &str, values: &[&str]) -> String {
    let (args, _) = expand_argv(&parse_argv(ColumnLayout::Numbered, &[], &[word]), values);
    String::from_utf8(args.iter().next().unwrap().to_vec()).unwrap()
}

#[test]
fn composed_operations_apply_from_left_to_right() {
    for (word, value, expected) in [
        ("{/..}", "d/a.tar.gz", "a"),
        ("{/%_R1.fastq.gz}", "d/s_R1.fastq.gz", "s"),
        ("{#src/:.}", "src/x/y.flac", "x/y"),
        ("{#src/:.}", "./src//x/y.flac", "x/y"),
        ("{#./src/}", "src/y", "y"),
        ("{#src/}", "/src/y", "/src/y"),
        ("{#./}", "/y", "/y"),
        ("{#My Music/://}", "My Music/x/y", "x"),
        ("{#https://a/:%.html}", "https://a/b/c.html", "b/c"),
        ("{//:/}", "a/b/c", "b"),
        ("{.:.:.}", "a.b.c.d", "a"),
        ("{/.:q}", "d/a b.c", "'a b'"),
        ("{%a:.}", "ba:.", "b"),
        ("{1#src/:/..}", "src/x/y.tar.gz", "y"),
        ("{#src/}", "src/-rf", "./-rf"),
        ("out/{#src/}", "src/-rf", "out/-rf"),
    ] {
        assert_eq!(expand_word(word, &[value]), expected, "{word}");
    }
}

#[test]
fn composed_operations_apply_to_named_columns() {
    let mut parser = TemplateParser::new(None, ColumnLayout::Named);
    parser
        .parse_text(b"{a/..} {b/%x} {c.d#src/:.} {e f//:/:q}")
        .unwrap();
    assert_eq!(parser.into_column_usage().0, ["a", "b", "c.d", "e f"]);
}

#[test]
fn chain_equals_its_operations_in_sequence() {
    let operations = vec(
        select(vec![".", "..", "/", "//", "/.", "/..", "#a/", "#./"]),
        1..5,
    );
    let last_operation = select(vec![".", "%.b", "/%b", "%:."]);
    let path = vec(
        select(vec!["a", "a/", "/", ".", ".b", "./", ":.", " "]),
        ..8,
    );
    check_property(
        2000,
        (operations, last_operation, path),
        |(mut operations, last, path)| {
            operations.push(last);
            let expected = (operations.iter()).fold(path.concat(), |value, operation| {
                expand_word(&format!("{{{operation}}}"), &[&value])
            });
            let word = format!("{{{}}}", operations.join(":"));
            assert_eq!(expand_word(&word, &[&path.concat()]), expected);
        },
    );
}

#[test]
fn escape_of_any_placeholder_yields_its_text() {
    let strategy = generate_token_text(b". / : # % q 1 2 a/ ! = \xff", 6);
    check_property(5000, strategy, |body| {
        let text = [b"{", &body[..], b"}"].concat();
        let mut parser = TemplateParser::new(None, ColumnLayout::Numbered);
        _ = parser.parse_path(&text);
        if parser.has_placeholder(&text) {
            let template = parser.parse_text(&[b"{!", &text[1..]].concat()).unwrap();
            assert_eq!(template.as_literal(), Some(&text[..]));
        }
    });
}
