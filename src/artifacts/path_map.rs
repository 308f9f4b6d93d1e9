//! A map by `PathKey`, which does not hash its keys again.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

use super::path_resolver::PathKey;

pub type PathMap<V> = HashMap<PathKey, V, BuildHasherDefault<IdentityHasher>>;

#[derive(Default)]
pub struct IdentityHasher(u64);

impl Hasher for IdentityHasher {
    fn write(&mut self, _: &[u8]) {
        unreachable!("a PathKey is one u64");
    }

    fn write_u64(&mut self, hash: u64) {
        self.0 = hash;
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
