//! Sends the messages that belong to no job, such as `--setup` output, with flow control.

use std::sync::Arc;

use parking_lot::{Condvar, Mutex};

use crate::event::SlotMessage;
use crate::remote::protocol::{AgentMessage, FrameWriter};

/// Output is blocked while this many bytes are unacknowledged.
const WINDOW_BYTES: usize = 256 * 1024;

pub struct SlotMessageSender {
    writer: Arc<FrameWriter>,
    /// `None` once flow control is disabled.
    unacked_bytes: Mutex<Option<usize>>,
    ack_received: Condvar,
}

impl SlotMessageSender {
    pub fn new(writer: Arc<FrameWriter>) -> SlotMessageSender {
        SlotMessageSender {
            writer,
            unacked_bytes: Mutex::new(Some(0)),
            ack_received: Condvar::new(),
        }
    }

    /// Blocks the slot's thread while the window is full, as a slow reader of stderr does in a
    /// local run.
    pub fn send_message(&self, message: SlotMessage) {
        if let Some(output_length) = message.get_output_length() {
            let mut unacked_bytes = self.unacked_bytes.lock();
            let is_window_full = |count: &mut Option<usize>| *count >= Some(WINDOW_BYTES);
            (self.ack_received).wait_while(&mut unacked_bytes, is_window_full);
            *unacked_bytes = unacked_bytes.map(|count| count + output_length);
        }
        (self.writer).send_message(&AgentMessage::SlotMessage(message));
    }

    pub fn record_ack(&self, byte_count: usize) {
        let mut unacked_bytes = self.unacked_bytes.lock();
        *unacked_bytes = unacked_bytes.map(|count| count.saturating_sub(byte_count));
        self.ack_received.notify_all();
    }

    /// Unblocks all senders. No acknowledgement can arrive after a disconnection.
    pub fn disable_flow_control(&self) {
        *self.unacked_bytes.lock() = None;
        self.ack_received.notify_all();
    }
}
