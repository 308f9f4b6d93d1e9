//! The remote hosts of a run, and the data that is transferred to and from them.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use super::template::Template;

/// The name of this machine in a list of hosts.
pub const LOCAL_HOST_NAME: &str = ":";

#[derive(Debug)]
pub struct RemoteConfig {
    pub transport: RemoteTransport,
    /// The working directory on the hosts. The default is the path of the local one.
    pub working_directory: Option<PathBuf>,
    /// The environment variables to forward to the hosts.
    pub forwarded_variables: Vec<String>,
    pub send: Vec<Template>,
    pub fetch: Vec<Template>,
}

impl RemoteConfig {
    /// Returns whether jobs run in a temporary directory on the hosts.
    pub fn uses_scratch_directory(&self) -> bool {
        !self.send.is_empty() || !self.fetch.is_empty()
    }
}

#[derive(Clone, Debug)]
pub enum RemoteTransport {
    /// `client` is the SSH client command, with its options.
    Ssh {
        client: Vec<OsString>,
        hosts: Vec<SshHost>,
    },
    /// `options` apply to the allocation, if parun has to request one.
    Slurm { options: Vec<OsString> },
}

impl RemoteTransport {
    /// Returns the names of the hosts, or `None` if an allocation determines them.
    pub fn list_host_names(&self) -> Option<Vec<Arc<str>>> {
        let RemoteTransport::Ssh { hosts, .. } = self else {
            return None;
        };
        let names =
            (hosts.iter()).map(|host| host.destination.as_deref().unwrap_or(LOCAL_HOST_NAME));
        Some(names.map(Arc::from).collect())
    }

    pub fn is_slurm(&self) -> bool {
        matches!(self, RemoteTransport::Slurm { .. })
    }

    /// Returns the entry of `:`, this machine, if it is one of the hosts.
    pub fn find_local_host(&self) -> Option<&SshHost> {
        match self {
            RemoteTransport::Ssh { hosts, .. } => {
                hosts.iter().find(|host| host.destination.is_none())
            }
            RemoteTransport::Slurm { .. } => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SshHost {
    /// The destination argument of ssh, which never starts with `-`. `None` is this machine.
    pub destination: Option<String>,
    /// From `8/host`.
    pub slot_count: Option<usize>,
}
