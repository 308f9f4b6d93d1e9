//! Remote execution: one agent per host, connected through the stdin and stdout of `ssh` or `srun`.
//!
//! On the coordinator, a `Cluster` connects to every host on a dedicated thread, and registers each
//! as a node of the `Dispatcher`, with a `RemoteExecutor` per slot. The agent runs the jobs on its
//! own `Dispatcher`, with the local executors.

pub mod agent;
mod agent_config;
mod cluster;
mod cluster_state;
mod connection;
mod event_loop;
mod executor;
mod failed_host;
mod file_transfer;
mod job_handles;
mod message_handler;
mod node;
mod prefetch;
mod protocol;
mod required_variables;
mod session;
mod session_context;
mod supervisor;
mod transfer_plan;
mod transport;
mod tree_transfer;

pub use self::cluster::Cluster;
pub use self::event_loop::ClusterContext;
pub use self::required_variables::find_called_functions;
