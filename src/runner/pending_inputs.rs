//! The multiset of the inputs that have been read and have not succeeded.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use crate::job::Input;

/// The NUL-separated values of one record of the source.
pub(super) type RecordKey = Vec<u8>;

/// Identifies an input by its values, because it has no job number until it is prepared.
pub(super) struct PendingInputs {
    is_batched: bool,
    /// The index of each record's first occurrence, and the number of its occurrences.
    records: HashMap<RecordKey, (u64, usize)>,
    next_index: u64,
}

impl PendingInputs {
    pub fn new(is_batched: bool) -> PendingInputs {
        PendingInputs {
            is_batched,
            records: HashMap::new(),
            next_index: 0,
        }
    }

    pub fn list_keys(&self, input: &Input) -> Vec<RecordKey> {
        let values = (input.values.iter()).map(|value| input.remove_dash_prefix(value));
        match self.is_batched {
            true => values.map(<[u8]>::to_vec).collect(),
            false => vec![bstr::join([0], values)],
        }
    }

    pub fn add_input(&mut self, input: &Input) {
        for key in self.list_keys(input) {
            self.records.entry(key).or_insert((self.next_index, 0)).1 += 1;
            self.next_index += 1;
        }
    }

    pub fn remove_input(&mut self, input: &Input) {
        for key in self.list_keys(input) {
            if let Entry::Occupied(mut entry) = self.records.entry(key) {
                entry.get_mut().1 -= 1;
                if entry.get().1 == 0 {
                    entry.remove();
                }
            }
        }
    }

    pub fn has_key(&self, key: &RecordKey) -> bool {
        self.records.contains_key(key)
    }

    /// Returns each record and the number of its occurrences, in input order.
    pub fn list_records(&self) -> impl Iterator<Item = (&RecordKey, usize)> {
        let mut records: Vec<_> = self.records.iter().collect();
        records.sort_unstable_by_key(|(_, (index, _))| *index);
        records.into_iter().map(|(key, (_, count))| (key, *count))
    }
}
