//! The credentials of a socket's peer.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};

/// Returns the effective user ID of the process at the other end of a Unix socket.
pub fn get_peer_user_id(socket: BorrowedFd) -> io::Result<u32> {
    // rustix cannot represent the process ID 0 of a peer in another PID namespace.
    let mut credentials = libc::ucred {
        pid: 0,
        uid: u32::MAX,
        gid: 0,
    };
    let mut length = size_of::<libc::ucred>() as libc::socklen_t;
    let (descriptor, buffer) = (socket.as_raw_fd(), (&raw mut credentials).cast());
    // SAFETY: `buffer` points to `length` writable bytes.
    match unsafe {
        libc::getsockopt(
            descriptor,
            libc::SOL_SOCKET,
            libc::SO_PEERCRED,
            buffer,
            &mut length,
        )
    } {
        0 => Ok(credentials.uid),
        _ => Err(io::Error::last_os_error()),
    }
}
