//! Remote execution through a mock ssh client, which starts each agent on the local machine.

mod agent_install;
mod backpressure;
mod connection;
mod each_host;
mod environment;
mod file_isolation;
mod file_transfer;
mod host_loss;
mod jobs;
pub mod mock_ssh;
mod scheduling;
mod targets;
mod working_directory;
