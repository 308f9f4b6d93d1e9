//! `--match`.

use proptest::collection::vec;
use proptest::sample::select;
use regex::bytes::Regex;

use super::fixtures::*;
use crate::config::*;
use crate::job::{Input, PatternMatch};
use crate::util::property_test::check_property;

fn match_value(pattern: &str, names: &[&str], value: &[u8]) -> Input {
    let shape = InputShape::List {
        source: InputSource::Arguments([value].iter().collect()),
        batch: None,
    };
    let reader = open_reader(Inputs {
        pattern: Some(Regex::new(pattern).unwrap()),
        column_names: names.iter().map(|name| name.to_string()).collect(),
        ..create_inputs(shape)
    });
    reader.unwrap().next().unwrap().unwrap()
}

#[test]
fn groups_are_stored_in_placeholder_order() {
    let input = match_value(
        r"(?<a>\w+)(?<b>-x)?\.(?<c>.*)",
        &["c", "b", "a"],
        "d/été.gz".as_bytes(),
    );
    assert_eq!(format_values(&input.named_values), "gz||été");
    assert_eq!(format_values(&input.values), "d/été.gz");
}

#[test]
fn value_without_match_is_marked() {
    assert_eq!(
        match_value("(?<a>x)", &["a"], b"y").pattern_match,
        PatternMatch::Mismatched
    );
}

#[test]
fn group_of_any_bytes_is_complete() {
    let fragments: Vec<&[u8]> = vec![
        b"a",
        b" ",
        b"\n",
        b"\xff",
        b"\xc3",
        b"\xc3\xa9",
        b"{}",
        b".",
    ];
    check_property(200, vec(select(fragments), 1..6), |fragments| {
        let name = fragments.concat();
        let input = match_value(
            "(?<name>[^/]+)_R1",
            &["name"],
            &[b"d/", &name[..], b"_R1.gz"].concat(),
        );
        assert_eq!(input.named_values.iter().collect::<Vec<_>>(), [name]);
    });
}
