//! Opens a job's standard streams, writes its stdin, and forwards its output as events.

use std::borrow::Cow;
use std::cell::Cell;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;

use super::executor::JobObserver;
use crate::config::{CaptureMode, JobStdin};
use crate::event::{JobEvent, Stream};
use crate::job::{Job, Slot};
use crate::process::{PipeReader, PipeWriter};

thread_local! {
    /// Shared by all jobs of a thread, so that memory does not grow with the slot count.
    static READ_BUFFER: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// Returns the job's stdin, and a future that writes its data. The future completes when all data
/// is written or the job has closed its stdin.
pub fn open_stdin<'a>(
    stdin: &JobStdin,
    job: &'a Job,
    slot: &Slot,
) -> io::Result<(Option<OwnedFd>, impl Future<Output = ()> + use<'a>)> {
    let create_pipe = |data: Cow<'a, [u8]>| {
        PipeWriter::create_pipe().map(|(writer, child_fd)| (Some(child_fd), Some((writer, data))))
    };
    let (child_fd, pending_write) = match stdin {
        JobStdin::Null => (Some(File::open("/dev/null")?.into()), None),
        JobStdin::File(path) => (Some(File::open(path)?.into()), None),
        JobStdin::Inherit => (None, None),
        JobStdin::Block if let Some(pipe) = &job.input.pipe => (
            Some(pipe.take_read_end().ok_or(io::ErrorKind::BrokenPipe)?),
            None,
        ),
        JobStdin::Block => create_pipe(Cow::Borrowed(&job.input.block))?,
        JobStdin::Text(template) => {
            let mut text = Vec::new();
            template.write_expansion(job, slot, &mut text);
            create_pipe(Cow::Owned(text))?
        }
    };
    Ok((child_fd, async move {
        if let Some((writer, data)) = pending_write {
            // A job is not required to read all of its stdin.
            _ = writer.write_all(&data).await;
        }
    }))
}

/// The read ends of a job's stdout and stderr.
pub struct OutputReaders {
    /// Indexed by `Stream`.
    readers: [PipeReader; 2],
    has_unterminated_stdout: bool,
}

impl OutputReaders {
    /// Also returns the write ends, for the job.
    pub fn open_streams(capture: CaptureMode) -> io::Result<(OutputReaders, [Option<OwnedFd>; 2])> {
        let open_stream = || match capture {
            CaptureMode::Pipes => {
                PipeReader::create_pipe().map(|(reader, child_fd)| (reader, Some(child_fd)))
            }
            CaptureMode::PseudoTerminals => PipeReader::create_pseudo_terminal()
                .map(|(reader, child_fd)| (reader, Some(child_fd))),
            CaptureMode::Inherit => Ok((PipeReader::new_closed(), None)),
        };
        let (stdout_reader, child_stdout) = open_stream()?;
        let (stderr_reader, child_stderr) = open_stream()?;
        let readers = OutputReaders {
            readers: [stdout_reader, stderr_reader],
            has_unterminated_stdout: false,
        };
        Ok((readers, [child_stdout, child_stderr]))
    }

    /// `read_ends` is indexed by `Stream`.
    pub fn from_pipes(read_ends: [OwnedFd; 2]) -> io::Result<OutputReaders> {
        let [stdout, stderr] = read_ends.map(PipeReader::new);
        Ok(OutputReaders {
            readers: [stdout?, stderr?],
            has_unterminated_stdout: false,
        })
    }

    pub fn get_reader(&mut self, stream: Stream) -> &mut PipeReader {
        &mut self.readers[stream as usize]
    }

    /// Returns whether the stdout that has been forwarded may end within a line.
    pub fn has_unterminated_stdout(&self) -> bool {
        self.has_unterminated_stdout
    }

    pub fn are_closed(&self) -> bool {
        self.readers.iter().all(PipeReader::is_closed)
    }

    /// Returns a stream that may have data. Cancel safe.
    pub async fn wait_until_readable(&self) -> Stream {
        // A job that writes continuously must not starve the other slots of this thread.
        tokio::task::coop::consume_budget().await;
        tokio::select! {
            () = self.readers[Stream::Stdout as usize].wait_until_readable() => Stream::Stdout,
            () = self.readers[Stream::Stderr as usize].wait_until_readable() => Stream::Stderr,
        }
    }

    /// Forwards the data of one read or splice from `stream`, and returns its byte count.
    pub async fn forward_chunk(&mut self, stream: Stream, observer: &impl JobObserver) -> usize {
        if let (Stream::Stdout, Some(pipe)) = (stream, self.get_reader(stream).get_enlarged_pipe())
            && let byte_count @ 1.. = observer.splice_stdout(pipe)
        {
            self.has_unterminated_stdout = true;
            return byte_count;
        }
        let mut buffer = READ_BUFFER.take();
        buffer.clear();
        let byte_count = self.get_reader(stream).read_available_bytes(&mut buffer);
        if byte_count > 0 {
            if stream == Stream::Stdout {
                self.has_unterminated_stdout = !buffer.ends_with(b"\n");
            }
            observer
                .handle_event(JobEvent::Output(stream, &buffer))
                .await;
        }
        READ_BUFFER.set(buffer);
        byte_count
    }

    /// Forwards all data that has been written to `stream` so far.
    pub async fn drain_stream(&mut self, stream: Stream, observer: &impl JobObserver) {
        let mut drained_bytes = 0;
        while drained_bytes <= self.get_reader(stream).get_capacity() {
            match self.forward_chunk(stream, observer).await {
                0 => return,
                byte_count => drained_bytes += byte_count,
            }
        }
    }

    pub async fn drain_streams(&mut self, observer: &impl JobObserver) {
        self.drain_stream(Stream::Stdout, observer).await;
        self.drain_stream(Stream::Stderr, observer).await;
    }

    /// Returns the streams that are not at end of file.
    pub fn into_open_readers(self) -> impl Iterator<Item = (Stream, PipeReader)> {
        let streams = [Stream::Stdout, Stream::Stderr].into_iter();
        (streams.zip(self.readers)).filter(|(_, reader)| !reader.is_closed())
    }
}
