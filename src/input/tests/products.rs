//! Cartesian products (`:::`) and zipped lists (`:::+`).

use anyhow::Result;

use super::fixtures::*;
use crate::config::*;
use crate::input::InputReader;

/// Opens a product of in-memory lists. The lists within one element of `groups` are zipped.
fn open_product(groups: &[&[&str]]) -> Result<InputReader> {
    let groups = (groups.iter())
        .map(|group| group.iter().copied().map(create_arguments).collect())
        .collect();
    open_reader(create_inputs(InputShape::Product(groups)))
}

#[test]
fn product_of_groups_varies_last_group_fastest() {
    let reader = open_product(&[&["a b", "A B"], &["x"], &["1 2"]]).unwrap();
    let expected = ["a|A|x|1", "a|A|x|2", "b|B|x|1", "b|B|x|2"];
    assert_eq!(collect_results(reader), expected);
}

#[test]
fn product_of_arguments_has_known_count_and_never_blocks() {
    let reader = open_product(&[&["a b", "A B"], &["x"], &["1 2"]]).unwrap();
    assert_eq!(reader.get_job_count(), Some(4));
    assert!(!reader.may_block());
}

#[test]
fn product_with_empty_group_is_empty() {
    assert!(collect_results(open_product(&[&["a"], &[""]]).unwrap()).is_empty());
}

#[test]
fn product_of_many_groups_is_generated_lazily() {
    let digits: &[&str] = &["0 1 2 3 4 5 6 7 8 9"];
    let mut reader = open_product(&[digits; 18]).unwrap();
    assert_eq!(reader.get_job_count(), Some(10u64.pow(18)));
    assert!(format_values(&reader.nth(12).unwrap().unwrap().values).ends_with("0|1|2"));
}

#[test]
fn zip_of_unequal_arguments_fails_on_open() {
    assert!(open_product(&[&["a b", "1"]]).is_err());
}

#[test]
fn zip_with_longer_stream_fails_at_first_unpaired_line() {
    let reader = with_temporary_file("1\n2\n", |source| {
        let stream = InputSource::Stream(source, RecordSeparator::Lines);
        let groups = vec![vec![create_arguments("a"), stream]];
        open_reader(create_inputs(InputShape::Product(groups)))
    });
    assert_final_error_contains(reader.unwrap(), &["line 2", ":::+"]);
}
