//! Allocates the job numbers that no journal record has.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use crate::job::JobNumber;

/// Allocates in ascending order, so the failed jobs of an unchanged list get their old numbers.
pub(super) struct JobNumberAllocator {
    /// The recorded numbers above `previous_number`, in ascending order.
    recorded_ranges: VecDeque<RangeInclusive<u64>>,
    previous_number: u64,
}

impl JobNumberAllocator {
    /// `recorded_numbers` must be sorted, and may contain duplicates and zeros.
    pub fn new(recorded_numbers: impl Iterator<Item = u64>) -> JobNumberAllocator {
        let mut recorded_ranges = VecDeque::<RangeInclusive<u64>>::new();
        for number in recorded_numbers.filter(|&number| number > 0) {
            match recorded_ranges.back_mut() {
                Some(range) if number - range.end() <= 1 => *range = *range.start()..=number,
                _ => recorded_ranges.push_back(number..=number),
            }
        }
        JobNumberAllocator {
            recorded_ranges,
            previous_number: 0,
        }
    }

    pub fn allocate_number(&mut self) -> JobNumber {
        self.previous_number += 1;
        let number = self.previous_number;
        if let Some(range) = self
            .recorded_ranges
            .pop_front_if(|range| range.contains(&number))
        {
            self.previous_number = range.end() + 1;
        }
        JobNumber(self.previous_number)
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;

    use super::*;
    use crate::util::property_test::check_property;

    #[test]
    fn allocate_number_returns_each_unrecorded_number_in_order() {
        check_property(200, vec(0..40u64, ..40), |mut recorded_numbers| {
            recorded_numbers.sort_unstable();
            let mut allocator = JobNumberAllocator::new(recorded_numbers.iter().copied());
            for expected in (1..50).filter(|number| !recorded_numbers.contains(number)) {
                assert_eq!(allocator.allocate_number(), JobNumber(expected));
            }
        });
    }
}
