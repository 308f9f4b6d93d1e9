//! Writes and reads frames on a pipe, with write coalescing and heartbeats. The coordinator and the
//! agent use the same code.

use std::mem;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at, timeout};

use super::codec::{decode_frame, encode_frame, encode_heartbeat};
use super::messages::{MAX_CHUNK_BYTES, Message};
use crate::process::{PipeReader, PipeWriter};

/// The interval of `ReadEvent::Tick`.
pub const TICK_INTERVAL: Duration = Duration::from_millis(250);

const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);

/// The max delay of a `Priority::Coalesced` frame. Each write wakes every process between the
/// coordinator and the agent, which costs about as much as a trivial job.
const WRITE_COALESCE_DELAY: Duration = Duration::from_millis(3);

/// Senders of bulk data wait while this many bytes are buffered.
const MAX_BACKLOG_BYTES: usize = 8 * MAX_CHUNK_BYTES;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Priority {
    /// The frame is written without delay.
    Immediate,
    /// The frame may wait for `WRITE_COALESCE_DELAY`, to share a write with later frames.
    Coalesced,
}

/// Buffers outgoing frames. Any thread can send a frame without blocking.
pub struct FrameWriter {
    peer_name: Arc<str>,
    buffer: Mutex<WriteBuffer>,
    frame_buffered: Notify,
    buffer_drained: Notify,
}

#[derive(Default)]
struct WriteBuffer {
    bytes: Vec<u8>,
    needs_flush: bool,
    is_closed: bool,
}

impl FrameWriter {
    /// `peer_name` identifies the connection in the diagnostic log.
    pub fn new(peer_name: Arc<str>) -> FrameWriter {
        FrameWriter {
            peer_name,
            buffer: Mutex::default(),
            frame_buffered: Notify::new(),
            buffer_drained: Notify::new(),
        }
    }

    /// Sends `message` with no payload and `Priority::Immediate`.
    pub fn send_message(&self, message: &impl Message) {
        self.send_frame(message, &[], Priority::Immediate);
    }

    pub fn send_frame(&self, message: &impl Message, payload: &[u8], priority: Priority) {
        let encode = |bytes: &mut Vec<u8>| encode_frame(message, payload, bytes);
        if let Some(byte_count) = self.append_to_buffer(priority, encode) {
            log_frame("sent to", &self.peer_name, message, byte_count);
        }
    }

    /// Returns the number of bytes that `encode` appended, or `None` if the writer is closed.
    fn append_to_buffer(
        &self,
        priority: Priority,
        encode: impl FnOnce(&mut Vec<u8>),
    ) -> Option<usize> {
        let mut buffer = self.buffer.lock();
        if buffer.is_closed {
            return None;
        }
        let (previous_length, needed_flush) = (buffer.bytes.len(), buffer.needs_flush);
        encode(&mut buffer.bytes);
        let length = buffer.bytes.len();
        buffer.needs_flush |= priority == Priority::Immediate || length >= MAX_CHUNK_BYTES;
        let should_notify = previous_length == 0 || buffer.needs_flush != needed_flush;
        drop(buffer);
        if should_notify {
            self.frame_buffered.notify_one();
        }
        Some(length - previous_length)
    }

    /// Waits until fewer than `MAX_BACKLOG_BYTES` are buffered.
    pub async fn wait_for_capacity(&self) {
        loop {
            let drained = pin!(self.buffer_drained.notified());
            if self.buffer.lock().bytes.len() < MAX_BACKLOG_BYTES {
                return;
            }
            drained.await;
        }
    }

    /// Rejects further frames. `run_write_loop` returns once it has written the buffered ones.
    pub fn close_after_flush(&self) {
        self.buffer.lock().is_closed = true;
        self.frame_buffered.notify_one();
    }

    /// Rejects further frames, and discards the buffered ones.
    pub fn close_and_discard(&self) {
        self.close_after_flush();
        self.buffer.lock().bytes = Vec::new();
        self.buffer_drained.notify_waiters();
    }

    /// Writes frames and heartbeats to `pipe`, until the writer is closed or a write fails.
    pub async fn run_write_loop(&self, pipe: &PipeWriter) {
        let mut heartbeat_timer = create_interval(HEARTBEAT_INTERVAL);
        let mut bytes = Vec::new();
        loop {
            tokio::select! {
                () = self.frame_buffered.notified() => {}
                _ = heartbeat_timer.tick() => {
                    self.append_to_buffer(Priority::Immediate, encode_heartbeat);
                }
            }
            if !self.buffer.lock().needs_flush {
                _ = timeout(WRITE_COALESCE_DELAY, self.frame_buffered.notified()).await;
            }
            let is_closed = {
                let mut buffer = self.buffer.lock();
                mem::swap(&mut bytes, &mut buffer.bytes);
                buffer.needs_flush = false;
                buffer.is_closed
            };
            self.buffer_drained.notify_waiters();
            if (!bytes.is_empty() && pipe.write_all(&bytes).await.is_err()) || is_closed {
                return self.close_and_discard();
            }
            bytes.clear();
        }
    }
}

/// Buffers and decodes incoming frames.
pub struct FrameReader {
    peer_name: Arc<str>,
    pipe: PipeReader,
    buffer: Vec<u8>,
    tick_timer: Interval,
    idle_time: Duration,
}

pub enum ReadEvent {
    DataReceived,
    /// Occurs every `TICK_INTERVAL`. `idle_time` is the time since data was last received. It is
    /// counted in ticks, so it excludes time during which this process was stopped.
    Tick {
        idle_time: Duration,
    },
    EndOfStream,
}

impl FrameReader {
    /// `buffer` holds the bytes that have already been read from `pipe`. `peer_name` identifies the
    /// connection in the diagnostic log.
    pub fn new(peer_name: Arc<str>, pipe: PipeReader, buffer: Vec<u8>) -> FrameReader {
        FrameReader {
            peer_name,
            pipe,
            buffer,
            tick_timer: create_interval(TICK_INTERVAL),
            idle_time: Duration::ZERO,
        }
    }

    pub fn into_pipe(self) -> PipeReader {
        self.pipe
    }

    /// Waits for data or the next tick. It is cancel safe.
    pub async fn wait_for_event(&mut self) -> ReadEvent {
        // A busy connection must not starve the other tasks of this thread.
        tokio::task::coop::consume_budget().await;
        tokio::select! {
            biased;
            _ = self.tick_timer.tick() => {
                self.idle_time += TICK_INTERVAL;
                ReadEvent::Tick { idle_time: self.idle_time }
            }
            byte_count = self.pipe.read_next_chunk(&mut self.buffer) => {
                self.idle_time = Duration::ZERO;
                if byte_count == 0 { ReadEvent::EndOfStream } else { ReadEvent::DataReceived }
            }
        }
    }

    /// Calls `handle_message` with the message and payload of each complete frame in the buffer.
    pub fn dispatch_messages<M: Message>(
        &mut self,
        mut handle_message: impl FnMut(M, &[u8]),
    ) -> Result<()> {
        let mut remainder = &self.buffer[..];
        let mut previous_length = remainder.len();
        while let Some((message, payload)) = decode_frame(&mut remainder)? {
            let byte_count = mem::replace(&mut previous_length, remainder.len()) - remainder.len();
            log_frame("received from", &self.peer_name, &message, byte_count);
            handle_message(message, payload);
        }
        self.buffer.drain(..self.buffer.len() - remainder.len());
        Ok(())
    }
}

/// Logs no message contents: they can hold environment values, shell state and job output.
fn log_frame(direction: &str, peer_name: &str, message: &impl Message, byte_count: usize) {
    if log::log_enabled!(log::Level::Trace) {
        let (kind, attempt_id) = message.get_log_fields();
        let id_field = attempt_id.map_or_else(String::new, |id| format!(" id={id}"));
        log::trace!("{direction} {peer_name}: {kind}{id_field} bytes={byte_count}");
    }
}

fn create_interval(period: Duration) -> Interval {
    let mut interval = interval_at(Instant::now() + period, period);
    interval.set_missed_tick_behavior(MissedTickBehavior::Delay);
    interval
}
