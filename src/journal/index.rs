//! Maps the key of each completed input to the file offsets of its records.

use super::record::RecordKey;

/// Replaces the offset of an entry that an input has matched. Duplicate inputs consume one each.
const CONSUMED_OFFSET: u64 = u64::MAX;

const ENTRIES_PER_BUCKET: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct IndexEntry {
    pub key: RecordKey,
    /// 0 for a version 1 record.
    pub job_number: u64,
    pub body_offset: u64,
}

/// The order in which duplicate inputs consume the records of their key.
#[derive(Clone, Copy)]
pub(super) enum DuplicateOrder {
    NewestFirst,
    /// Records without a number are last.
    LowestNumberFirst,
}

pub(super) struct RecordIndex {
    /// Sorted by key, and then by `DuplicateOrder`.
    entries: Vec<IndexEntry>,
    /// The index in `entries` at which each bucket starts. A binary search of all entries would
    /// miss the CPU cache at most steps, and a hash map would need twice the memory.
    bucket_starts: Vec<usize>,
}

impl RecordIndex {
    pub fn new(mut entries: Vec<IndexEntry>, order: DuplicateOrder) -> RecordIndex {
        entries.sort_unstable_by_key(|entry| {
            let rank = match order {
                DuplicateOrder::NewestFirst => 0,
                DuplicateOrder::LowestNumberFirst => entry.job_number.wrapping_sub(1),
            };
            (entry.key, rank, !entry.body_offset)
        });
        let bucket_count = entries.len().div_ceil(ENTRIES_PER_BUCKET);
        let mut bucket_starts = Vec::with_capacity(bucket_count);
        for (entry_index, &IndexEntry { key, .. }) in entries.iter().enumerate() {
            bucket_starts.resize(compute_bucket_index(key, bucket_count) + 1, entry_index);
        }
        bucket_starts.resize(bucket_count, entries.len());
        RecordIndex {
            entries,
            bucket_starts,
        }
    }

    /// Consumes the first unconsumed entry for `key`, and returns its record offset.
    pub fn take_offset(&mut self, key: RecordKey) -> Option<u64> {
        let bucket_index = compute_bucket_index(key, self.bucket_starts.len());
        let start_index = *self.bucket_starts.get(bucket_index)?;
        let end_index = self.bucket_starts.get(bucket_index + 1).copied();
        let end_index = end_index.unwrap_or(self.entries.len());
        let bucket = &mut self.entries[start_index..end_index];
        let entry_index = bucket.partition_point(|entry| {
            entry.key < key || (entry.key == key && entry.body_offset == CONSUMED_OFFSET)
        });
        let entry = bucket.get_mut(entry_index)?;
        (entry.key == key).then(|| std::mem::replace(&mut entry.body_offset, CONSUMED_OFFSET))
    }
}

/// Keys are hashes that sort by their low bits, so this mapping is uniform and monotonic.
fn compute_bucket_index(key: RecordKey, bucket_count: usize) -> usize {
    ((u128::from(key.get_low_bits()) * bucket_count as u128) >> 64) as usize
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;

    use super::*;
    use crate::util::property_test::check_property;

    #[test]
    fn take_offset_with_duplicate_keys_returns_each_once_newest_first() {
        check_property(200, vec(0..200u8, ..300), |inputs| {
            let list_records = || inputs.iter().copied().zip(0u64..);
            let compute_key = |input| RecordKey::from_bytes(&[input]);
            let entries = list_records().map(|(input, body_offset)| IndexEntry {
                key: compute_key(input),
                job_number: 0,
                body_offset,
            });
            let mut index = RecordIndex::new(entries.collect(), DuplicateOrder::NewestFirst);
            for queried_input in 0..=u8::MAX {
                let key = compute_key(queried_input);
                let mut offsets = Vec::from_iter(std::iter::from_fn(|| index.take_offset(key)));
                offsets.reverse();
                let expected_offsets = list_records()
                    .filter_map(|(input, offset)| (input == queried_input).then_some(offset));
                assert_eq!(offsets, Vec::from_iter(expected_offsets));
            }
        });
    }
}
