//! The seeds of the randomized tests.

use std::ops::Range;

/// Returns the range in `PARUN_TEST_SEEDS`, or `default_seeds` if it is unset.
pub fn read_seed_range(default_seeds: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("PARUN_TEST_SEEDS") else {
        return default_seeds;
    };
    let bounds = text.split_once("..");
    let (start, end) = bounds.expect("PARUN_TEST_SEEDS must be a range, such as 0..10000");
    start.parse().unwrap()..end.parse().unwrap()
}
