//! The socket between parun and a fork server, on which each packet is one message.
//!
//! parun sends `fork` with a job's stdin, stdout, stderr and request pipe, and `reap` after that
//! job has exited. The server sends the text form of a `ServerMessage`.

use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::time::Duration;

use rustix::net::{
    AddressFamily, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags, SocketFlags,
    SocketType, recv, send, sendmsg, socketpair,
};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use crate::event::{AttemptResult, Exit, ResourceUsage, Signal};
use crate::platform::{self, Pid};

/// Holds the server's limit of 500 characters.
const MAX_MESSAGE_SIZE: usize = 2048;

pub enum ServerMessage {
    Ready,
    /// The reason why jobs must run normally.
    Unavailable(String),
    Forked(Pid),
    ForkFailed(io::Error),
    Stopped(Signal),
    Exited(AttemptResult),
}

pub struct ServerChannel(AsyncFd<OwnedFd>);

impl ServerChannel {
    /// Also returns the server's end.
    pub fn open_channel() -> io::Result<(ServerChannel, OwnedFd)> {
        let (family, flags) = (AddressFamily::UNIX, SocketFlags::CLOEXEC);
        let (socket, server_socket) = socketpair(family, SocketType::SEQPACKET, flags, None)?;
        let socket = platform::register_with_runtime(socket, Interest::READABLE)?;
        Ok((ServerChannel(socket), server_socket))
    }

    pub fn request_fork(&self, descriptors: [BorrowedFd; 4]) -> io::Result<()> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(4))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&descriptors));
        let command = [IoSlice::new(b"fork")];
        sendmsg(&self.0, &command, &mut control, SendFlags::NOSIGNAL)?;
        Ok(())
    }

    /// Ignores errors, because `receive_message` detects a server that has exited.
    pub fn request_reap(&self) {
        _ = send(&self.0, b"reap", SendFlags::NOSIGNAL);
    }

    /// Returns `None` if the server has exited. Cancel-safe.
    pub async fn receive_message(&self) -> Option<ServerMessage> {
        let mut buffer = [0; MAX_MESSAGE_SIZE];
        let receive = |socket: &OwnedFd| Ok(recv(socket, &mut buffer, RecvFlags::DONTWAIT)?.0);
        let length = self.0.async_io(Interest::READABLE, receive).await.ok()?;
        parse_message(&String::from_utf8_lossy(&buffer[..length]))
    }
}

fn parse_message(text: &str) -> Option<ServerMessage> {
    let (name, value) = text.split_once(' ').unwrap_or((text, ""));
    Some(match name {
        "ready" => ServerMessage::Ready,
        "unavailable" => ServerMessage::Unavailable(value.to_owned()),
        "forked" => ServerMessage::Forked(value.parse().ok()?),
        "error" => ServerMessage::ForkFailed(io::Error::from_raw_os_error(value.parse().ok()?)),
        "stopped" => ServerMessage::Stopped(Signal(value.parse().ok()?)),
        "exited" => ServerMessage::Exited(parse_result(value)?),
        _ => return None,
    })
}

/// Parses the exit code or negated signal number, the CPU time in microseconds, and the peak RSS
/// in bytes.
fn parse_result(text: &str) -> Option<AttemptResult> {
    let mut fields = text.split(' ');
    let exit = match fields.next()?.parse::<i32>().ok()? {
        exit_code @ 0.. => Exit::Code(exit_code),
        negated_signal => Exit::Signal(Signal(-negated_signal)),
    };
    let usage = Some(ResourceUsage {
        cpu_time: Duration::from_micros(fields.next()?.parse().ok()?),
        peak_memory_bytes: Some(fields.next()?.parse().ok()?),
    });
    Some(AttemptResult { exit, usage })
}
