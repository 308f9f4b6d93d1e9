//! The boundaries of records that have a start marker.

use crate::input::record_scanner::RecordScanner;

/// Returns the records of `text`, which the scanner receives in steps of `step_bytes`.
fn split_records<'a>(text: &'a str, end: &str, start: &str, step_bytes: usize) -> Vec<&'a str> {
    let mut scanner = RecordScanner::from_boundary(end.as_bytes(), start.as_bytes());
    let (mut records, mut offset, mut available_bytes) = (Vec::new(), 0, 0);
    loop {
        match scanner.find_record_end(&text.as_bytes()[offset..available_bytes]) {
            Some(length) => {
                records.push(&text[offset..offset + length]);
                offset += length;
            }
            None if available_bytes == text.len() => break,
            None => available_bytes = (available_bytes + step_bytes).min(text.len()),
        }
    }
    records.push(&text[offset..]);
    records
}

#[test]
fn record_boundaries_are_independent_of_read_size() {
    for (end, start, expected) in [
        ("\n", ">", &["note\n", ">a >b\nAC\n", ">c\n", ">d"][..]),
        ("\n\n", "From ", &["From a\nFrom b\n\n\n", "From c\n"]),
        ("", "<r>", &["<r>a", "<r>", "<r>b"]),
    ] {
        let text = expected.concat();
        for step_bytes in 1..=text.len() {
            assert_eq!(split_records(&text, end, start, step_bytes), expected);
        }
    }
}
