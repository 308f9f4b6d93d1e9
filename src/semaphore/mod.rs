//! Named semaphores that parun processes share through the runtime directory, without a daemon.

mod deferred_output;
mod directory;
mod slot_file;

pub use self::deferred_output::DeferredOutput;
pub use self::directory::{AcquiredSlot, Semaphore};
