//! Describes how to connect to one host.

use std::sync::Arc;

use crate::util::cstring_list::CStringList;

pub struct ConnectionSpec {
    pub host_name: Arc<str>,
    /// Runs `sh` on the host, connected to this command's stdin and stdout.
    pub client_command: CStringList,
    pub client_env: Arc<CStringList>,
    /// A command line that the user can run to diagnose a failed connection.
    pub diagnostic_command: String,
    /// Overrides `-j` for this host.
    pub slot_count: Option<usize>,
    pub allocated_cpu_count: Option<usize>,
    /// Whether the path of the coordinator's executable is trusted to name the same file on the host.
    pub has_shared_file_system: bool,
}
