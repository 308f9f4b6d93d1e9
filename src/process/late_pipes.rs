//! Reads the pipes that outlive their attempts, and collects those that outlive the run.

use std::os::fd::OwnedFd;
use std::sync::LazyLock;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::sleep;

use super::pipe::PipeReader;
use crate::event::{LateSource, SlotMessage, SlotMessageSink};

/// A pause of this length after a complete line allows the output of other jobs to follow.
const SEGMENT_IDLE_TIMEOUT: Duration = Duration::from_millis(250);

/// Each late reader holds a receiver until it has finished.
static STOP_REQUEST: LazyLock<watch::Sender<bool>> = LazyLock::new(|| watch::Sender::new(false));

static OPEN_PIPES: Mutex<Vec<LatePipe>> = Mutex::new(Vec::new());

/// The read end of a pipe whose writer is still running at the end of the run.
pub struct LatePipe {
    pub fd: OwnedFd,
    pub source: LateSource,
}

/// Sends the data of `reader` to `message_sink` until end of file or `collect_late_pipes`.
pub fn spawn_late_reader(reader: PipeReader, source: LateSource, message_sink: SlotMessageSink) {
    let stop_request = STOP_REQUEST.subscribe();
    tokio::task::spawn_local(read_late_pipe(reader, source, message_sink, stop_request));
}

async fn read_late_pipe(
    mut reader: PipeReader,
    source: LateSource,
    message_sink: SlotMessageSink,
    mut stop_request: watch::Receiver<bool>,
) {
    // The last byte of the open segment.
    let mut last_byte = None;
    let send_bytes = |bytes: Vec<u8>| {
        if source.destination.is_some() {
            message_sink(SlotMessage::LateOutput(source.clone(), bytes));
        }
    };
    while !reader.is_closed() {
        tokio::task::coop::consume_budget().await;
        tokio::select! {
            biased;
            _ = stop_request.wait_for(|&is_requested| is_requested) => break,
            () = reader.wait_until_readable() => {
                let mut bytes = Vec::new();
                if reader.read_available_bytes(&mut bytes) > 0 {
                    last_byte = bytes.last().copied();
                    send_bytes(bytes);
                }
            }
            () = sleep(SEGMENT_IDLE_TIMEOUT), if last_byte == Some(b'\n') => {
                last_byte = None;
                send_bytes(Vec::new());
            }
        }
    }
    // What was written before the end of the run must be in stdout when parun exits.
    let mut bytes = Vec::new();
    while bytes.len() <= reader.get_capacity() && reader.read_available_bytes(&mut bytes) > 0 {}
    if let Some(&byte) = bytes.last() {
        last_byte = Some(byte);
        send_bytes(bytes);
    }
    if last_byte.is_some() {
        send_bytes(Vec::new());
    }
    register_late_pipe(reader, source);
}

/// Adds `reader` to the result of `collect_late_pipes`, unless it is at end of file.
pub fn register_late_pipe(reader: PipeReader, source: LateSource) {
    (OPEN_PIPES.lock()).extend(reader.into_descriptor().map(|fd| LatePipe { fd, source }));
}

/// Waits until every late reader has reached end of file.
pub async fn wait_for_late_readers() {
    STOP_REQUEST.closed().await;
}

/// Stops the late readers, and returns the pipes that are still open.
pub async fn collect_late_pipes() -> Vec<LatePipe> {
    STOP_REQUEST.send_replace(true);
    wait_for_late_readers().await;
    std::mem::take(&mut OPEN_PIPES.lock())
}
