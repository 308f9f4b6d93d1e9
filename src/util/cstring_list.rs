//! A list of byte strings in one allocation, in the kernel's argv layout.

use std::fmt;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

/// NUL-terminated byte strings, stored contiguously.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CStringList(Vec<u8>);

impl CStringList {
    pub fn with_capacity(byte_count: usize) -> CStringList {
        CStringList(Vec::with_capacity(byte_count))
    }

    /// Appends `string`, which must contain no NUL. The readers of external input reject one.
    pub fn push(&mut self, string: &[u8]) {
        self.0.reserve(string.len() + 1);
        self.push_with(|buffer| buffer.extend_from_slice(string));
    }

    /// Appends the string that `write_string` appends to the buffer.
    pub fn push_with(&mut self, write_string: impl FnOnce(&mut Vec<u8>)) {
        let start_index = self.0.len();
        write_string(&mut self.0);
        debug_assert!(!self.0[start_index..].contains(&0));
        self.0.push(0);
    }

    pub fn append(&mut self, other: &CStringList) {
        self.0.extend_from_slice(&other.0);
    }

    /// Appends all strings of `other` except the first.
    pub fn append_without_first(&mut self, other: &CStringList) {
        let first_length = other.iter().next().map_or(0, |string| string.len() + 1);
        self.0.extend_from_slice(&other.0[first_length..]);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> + Clone {
        let mut start_index = 0;
        memchr::memchr_iter(0, &self.0).map(move |nul_index| {
            let string = &self.0[start_index..nul_index];
            start_index = nul_index + 1;
            string
        })
    }

    /// Returns all strings, each with its NUL terminator.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

impl<W: AsRef<[u8]>> FromIterator<W> for CStringList {
    fn from_iter<I: IntoIterator<Item = W>>(iter: I) -> Self {
        let mut list = CStringList::default();
        for string in iter {
            list.push(string.as_ref());
        }
        list
    }
}

impl fmt::Debug for CStringList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list()
            .entries(self.iter().map(<[u8]>::as_bstr))
            .finish()
    }
}
