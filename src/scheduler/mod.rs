//! The only implementation of queueing, capacity, retries and timeouts. It serves local runs, the
//! coordinator and the agent.

mod active;
mod admission;
mod attempt_outcome;
mod capacity;
mod counts;
mod demand;
mod dispatcher;
mod jobserver;
mod node_ranking;
mod nodes;
mod queue;
mod queue_set;
mod rate_limiter;
mod resource_pool;
#[cfg(test)]
mod resource_tests;
mod retry;
mod snapshot;
mod state;
#[cfg(test)]
mod tests;
mod user_commands;

pub use self::capacity::{NodeId, NodeLimits, SlotId};
pub use self::counts::JobCounts;
pub use self::dispatcher::{Dispatcher, SlotSpawner};
pub use self::jobserver::TokenPool;
pub use self::resource_pool::describe_shortage;
pub use self::retry::AttemptDecision;
pub use self::snapshot::RunSnapshot;
pub use self::state::{HaltTrigger, Scheduler, StopReason};
