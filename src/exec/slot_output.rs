//! Forwards output that belongs to a slot and not to a job, as complete lines.

use std::pin::pin;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::event::{LateSource, SlotMessage, SlotMessageSink, Stream};
use crate::job::{Input, Job, JobNumber};
use crate::process::{PipeReader, spawn_late_reader};
use crate::util::line_buffer::LineBuffer;

pub struct SlotOutputForwarder {
    reader: PipeReader,
    read_buffer: Vec<u8>,
    line_buffer: LineBuffer,
    message_sink: SlotMessageSink,
}

impl SlotOutputForwarder {
    pub fn new(reader: PipeReader, message_sink: SlotMessageSink) -> SlotOutputForwarder {
        SlotOutputForwarder {
            reader,
            read_buffer: Vec::new(),
            line_buffer: LineBuffer::default(),
            message_sink,
        }
    }

    /// Forwards lines labeled with `source` until `future` completes, then drains the pipe.
    pub async fn forward_until<T>(&mut self, source: &str, future: impl Future<Output = T>) -> T {
        let mut future = pin!(future);
        let result = loop {
            tokio::task::coop::consume_budget().await;
            tokio::select! {
                biased;
                result = &mut future => break result,
                () = self.reader.wait_until_readable() => { self.forward_chunk(source); }
            }
        };
        let mut drained_bytes = 0;
        while drained_bytes <= self.reader.get_capacity()
            && let byte_count @ 1.. = self.forward_chunk(source)
        {
            drained_bytes += byte_count;
        }
        let partial_line = self.line_buffer.take_partial_line();
        self.send_lines(source, partial_line);
        result
    }

    /// Transfers the pipe to a late reader, if a background process still holds it open.
    pub fn transfer_pipe_to_late_reader(self, source: &str) {
        // The attempt number distinguishes the sources, because they have no job number.
        static SOURCE_COUNT: AtomicU32 = AtomicU32::new(0);
        if !self.reader.is_closed() {
            let placeholder_job = Job {
                attempt: SOURCE_COUNT.fetch_add(1, Relaxed),
                ..Job::new(JobNumber(0), Input::from_value(source.as_bytes()))
            };
            let source = LateSource::from_job(&placeholder_job, Some(Stream::Stderr));
            spawn_late_reader(self.reader, source, self.message_sink);
        }
    }

    /// Reads once, forwards the completed lines, and returns the number of bytes read.
    fn forward_chunk(&mut self, source: &str) -> usize {
        self.read_buffer.clear();
        let byte_count = self.reader.read_available_bytes(&mut self.read_buffer);
        let lines = self.line_buffer.extract_lines(&self.read_buffer);
        self.send_lines(source, lines);
        byte_count
    }

    /// Appends a newline to `lines` if the last line is unterminated.
    fn send_lines(&self, source: &str, mut lines: Vec<u8>) {
        match lines.last() {
            None => return,
            Some(b'\n') => {}
            Some(_) => lines.push(b'\n'),
        }
        let source = source.into();
        (self.message_sink)(SlotMessage::Output { source, lines });
    }
}
