//! Starts an agent on a host through ssh or srun, and provides the pipes to it.

mod bootstrap;
mod client;
mod connection_spec;
pub mod slurm;
pub mod slurm_allocation;
pub mod ssh;
mod subprocess;

pub use self::bootstrap::{HandshakeResult, perform_handshake};
pub use self::client::TransportClient;
pub use self::connection_spec::ConnectionSpec;
