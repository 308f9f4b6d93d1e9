//! The named locks of `parun_lock`.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use tokio::sync::{Mutex, OwnedMutexGuard};

pub type NamedLockGuard = OwnedMutexGuard<()>;

#[derive(Default)]
pub struct NamedLocks(parking_lot::Mutex<HashMap<Vec<u8>, Weak<Mutex<()>>>>);

impl NamedLocks {
    /// Waiters acquire the lock in FIFO order. It is held until the guard is dropped.
    pub async fn acquire_lock(&self, name: &[u8]) -> NamedLockGuard {
        let lock = {
            let mut locks = self.0.lock();
            locks.retain(|_, lock| lock.strong_count() > 0);
            locks.get(name).and_then(Weak::upgrade).unwrap_or_else(|| {
                let lock = Arc::default();
                locks.insert(name.to_vec(), Arc::downgrade(&lock));
                lock
            })
        };
        lock.lock_owned().await
    }
}
