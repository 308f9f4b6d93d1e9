//! Placeholders in plain text and in argvs.

use bstr::ByteSlice;

use super::fixtures::*;
use crate::template::{ColumnLayout, TemplateParser};

fn expand_text(column_layout: ColumnLayout, text: &str, values: &[&str]) -> String {
    let mut output = Vec::new();
    let template = TemplateParser::new(None, column_layout)
        .parse_text(text.as_bytes())
        .unwrap();
    template.write_expansion(&create_job(values), &create_slot(), &mut output);
    String::from_utf8(output).unwrap()
}

#[test]
fn path_operations_remove_extension_only_from_last_component() {
    for (value, expected) in [
        ("d/a.tar.gz", "d/a.tar d/a a.tar.gz d a.tar d/a.tar"),
        (".bashrc", ".bashrc .bashrc .bashrc . .bashrc .bashrc"),
        ("d.x/f", "d.x/f d.x/f f d.x f d.x/f"),
        ("d.x/", "d.x/ d.x/ d.x . d.x d.x/"),
        ("/a//.b.c", "/a//.b /a//.b .b.c /a .b /a//.b.c"),
        ("/a", "/a /a a / a /a"),
        ("/", "/ / / / / /"),
        ("..", ".. .. .. . .. .."),
    ] {
        assert_eq!(
            expand_text(
                ColumnLayout::Single,
                "{.} {..} {/} {//} {/.} {%.gz}",
                &[value]
            ),
            expected
        );
    }
}

#[test]
fn placeholders_with_single_value_expand_only_first_column() {
    assert_eq!(
        expand_text(ColumnLayout::Single, "{#} {%} {1} {q} {2} ${}", &["a b"]),
        "7 2 a b 'a b' {2} $a b"
    );
}

#[test]
fn placeholders_with_batch_expand_missing_column_as_empty() {
    assert_eq!(
        expand_text(ColumnLayout::Batch, "{}|{2.}|{3}|{1q}", &["a b", "c.d"]),
        "a b c.d|c||'a b'"
    );
}

#[test]
fn braces_of_other_syntaxes_are_literal() {
    let texts = [
        "{print $1}",
        "${HOME}",
        "${1}",
        "${#}",
        "{{.Name}}",
        "{{end}}",
        "{{.}}",
        "{a,b}",
        "{1..5}",
        "{a..z}",
        r#"{"a": 1}"#,
        "{ print }",
        "{% if %}",
        "{0}",
        "{f(x)}",
        "{",
        "}{",
    ];
    for column_layout in [ColumnLayout::Single, ColumnLayout::Named] {
        for text in texts {
            assert!(
                !TemplateParser::new(None, column_layout).has_placeholder(text.as_bytes()),
                "{text}"
            );
            assert_eq!(expand_text(column_layout, text, &["x"]), text);
        }
    }
}

#[test]
fn column_names_with_duplicates_are_registered_once() {
    let mut parser = TemplateParser::new(None, ColumnLayout::Named);
    parser
        .parse_text(b"{file/.} {Size (px)} {3} {file:q} {seq%_1.fq} {first name}")
        .unwrap();
    let (column_names, required_column_count) = parser.into_column_usage();
    assert_eq!(column_names, ["file", "Size (px)", "seq", "first name"]);
    assert_eq!(required_column_count, 3);
}

#[test]
fn column_name_with_escape_is_literal() {
    let mut parser = TemplateParser::new(None, ColumnLayout::Named);
    let template = parser.parse_text(b"a{!print}").unwrap();
    assert_eq!(template.as_literal(), Some(&b"a{print}"[..]));
    assert_eq!(parser.into_column_usage(), (Vec::new(), 0));
}

#[test]
fn custom_placeholder_disables_brace_placeholders() {
    let mut output = Vec::new();
    let mut parser = TemplateParser::new(Some(b"%%".into()), ColumnLayout::Single);
    let template = parser.parse_text(b"{}%%%{#}%%").unwrap();
    template.write_expansion(&create_job(&["{}"]), &create_slot(), &mut output);
    assert_eq!(output.as_bstr(), "{}{}%{#}{}");
}

fn format_batch_expansion(values: &[&str]) -> String {
    let argv = parse_argv(ColumnLayout::Batch, &["A={}"], &["x", "{}", "-i{.}"]);
    let (args, env) = expand_argv(&argv, values);
    format!("{env:?} {args:?}")
}

#[test]
fn word_with_several_values_repeats_per_value() {
    let expected = r#"["A=a.c "] ["x", "a.c", "", "-ia", "-i"]"#;
    assert_eq!(format_batch_expansion(&["a.c", ""]), expected);
}

#[test]
fn word_without_values_is_omitted() {
    assert_eq!(format_batch_expansion(&[]), r#"["A="] ["x"]"#);
}
