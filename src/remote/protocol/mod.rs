//! The wire protocol between the coordinator and an agent: messages, their encoding, and framed I/O.

mod codec;
mod framed_io;
mod messages;
#[cfg(test)]
mod tests;

pub use self::codec::MAX_FRAME_BYTES;
pub use self::framed_io::{FrameReader, FrameWriter, Priority, ReadEvent, TICK_INTERVAL};
pub use self::messages::{
    AgentConfig, AgentMessage, AttemptTimings, CoordinatorMessage, HANDSHAKE_LINE,
    HEARTBEAT_TIMEOUT, INITIAL_CREDIT_BYTES, JobAssignment, MAX_CHUNK_BYTES, RemoteAttemptId,
    RemoteJobEvent, TreeEntryKind,
};
