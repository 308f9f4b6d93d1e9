//! Unix domain sockets.

use std::path::Path;

use rustix::io::Errno;
use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketType};

/// Returns whether no process listens on the socket at `path`. Never blocks, even if the listener is
/// stopped and its backlog is full.
pub fn is_socket_stale(path: &Path) -> bool {
    let connect_without_blocking = || {
        let socket = net::socket(AddressFamily::UNIX, SocketType::STREAM, None)?;
        rustix::io::fcntl_setfd(&socket, rustix::io::FdFlags::CLOEXEC)?;
        rustix::io::ioctl_fionbio(&socket, true)?;
        net::connect(&socket, &SocketAddrUnix::new(path)?)
    };
    connect_without_blocking() == Err(Errno::CONNREFUSED)
}
