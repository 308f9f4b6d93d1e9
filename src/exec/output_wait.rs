//! Finishes an attempt whose job has exited while another process holds its output open.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Once};
use std::time::{Duration, Instant};

use tokio::sync::mpsc;
use tokio::time::timeout;

use super::executor::JobObserver;
use super::plan::ExecutionPlan;
use super::streams::OutputReaders;
use crate::config::AwaitedStreams;
use crate::event::{
    AttemptResult, JobEvent, JobHandle, LateSource, Signal, SlotMessage, SlotMessageSink, Stream,
};
use crate::job::Job;
use crate::platform::{self, PipeHolder};
use crate::process::spawn_late_reader;
use crate::util::escape::escape_for_terminal;

/// The total time for which an attempt waits for a stream that is not awaited. Output within it is
/// contiguous with the job's own, and a daemon delays the attempt by no more.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(250);

/// The max duration of that drain, including its extensions and the time blocked on the observer.
const MAX_DRAIN_DURATION: Duration = Duration::from_secs(10);

/// The wait for an awaited stream after which parun names the process that holds it.
const NOTICE_DELAY: Duration = Duration::from_secs(2);

const MAX_NOTICE_COUNT: usize = 5;
const MAX_NOTICE_LABEL_BYTES: usize = 200;

pub struct OutputWait {
    readers: OutputReaders,
    job: Job,
    plan: Arc<ExecutionPlan>,
    message_sink: SlotMessageSink,
}

/// Passes the scheduler's signals to `OutputWait`.
struct OutputWaitHandle(mpsc::UnboundedSender<Signal>);

impl JobHandle for OutputWaitHandle {
    fn terminate_job(&self, signal: Signal) {
        _ = self.0.send(signal);
    }
}

impl OutputWait {
    pub fn new(
        readers: OutputReaders,
        job: Job,
        plan: Arc<ExecutionPlan>,
        message_sink: SlotMessageSink,
    ) -> OutputWait {
        // The limit covers only the pipes of the jobs that occupy a slot.
        static RAISE_LIMIT: Once = Once::new();
        RAISE_LIMIT.call_once(|| _ = platform::raise_descriptor_limit(u64::MAX));
        OutputWait {
            readers,
            job,
            plan,
            message_sink,
        }
    }

    /// Waits for the awaited streams, drains the others, and passes `result` to `observer`. Streams
    /// that are still open then go to a late reader.
    pub async fn finish_attempt(mut self, observer: impl JobObserver, result: AttemptResult) {
        let is_success = observer.is_success_exit(&result.exit);
        if self.find_awaited_stream().is_some() {
            self.wait_for_awaited_streams(&observer, is_success).await;
        }
        observer.handle_event(JobEvent::Exited).await;
        self.drain_open_streams(&observer).await;

        let policy = self.plan.task.late_output;
        let may_be_retried = !is_success && self.job.attempt <= policy.retry_count;
        // An awaited stdout is still open only if the attempt was terminated.
        let keeps_stdout = policy.awaited_streams == AwaitedStreams::None && !may_be_retried;
        for (stream, reader) in self.readers.into_open_readers() {
            let destination = (stream == Stream::Stderr || keeps_stdout).then_some(stream);
            let source = LateSource::from_job(&self.job, destination);
            spawn_late_reader(reader, source, self.message_sink.clone());
        }
        observer.finish_attempt(result);
    }

    /// Returns an awaited stream that is still open.
    fn find_awaited_stream(&mut self) -> Option<Stream> {
        let streams = self.plan.task.late_output.awaited_streams.as_slice();
        (streams.iter().copied()).find(|&stream| !self.readers.get_reader(stream).is_closed())
    }

    fn list_holders(&mut self, stream: Stream) -> Vec<PipeHolder> {
        let read_end = self.readers.get_reader(stream).get_descriptor();
        read_end.map_or_else(Vec::new, platform::list_pipe_holders)
    }

    /// Forwards output until the awaited streams are closed, or the attempt is terminated.
    async fn wait_for_awaited_streams(&mut self, observer: &impl JobObserver, is_success: bool) {
        let (sender, mut signals) = mpsc::unbounded_channel();
        let event = JobEvent::OutputPending {
            job_handle: Arc::new(OutputWaitHandle(sender)),
            is_success,
        };
        observer.handle_event(event).await;
        let mut signal =
            (self.forward_until(observer, timeout(NOTICE_DELAY, signals.recv()))).await;
        self.print_notice();
        if let Some(Err(_)) = signal {
            signal = (self.forward_until(observer, signals.recv()).await).map(Ok);
        }
        // A script's background processes ignore SIGINT.
        if let Some(Ok(Some(signal))) = signal
            && (signal == Signal::KILL || self.signal_holders(Signal::TERM))
        {
            if signal != Signal::KILL {
                let escalation = timeout(self.plan.task.grace_period, signals.recv());
                self.forward_until(observer, escalation).await;
            }
            self.signal_holders(Signal::KILL);
        }
    }

    /// Forwards output until `future` completes. Returns `None` if the awaited streams close first.
    async fn forward_until<T>(
        &mut self,
        observer: &impl JobObserver,
        future: impl Future<Output = T>,
    ) -> Option<T> {
        let mut future = std::pin::pin!(future);
        while self.find_awaited_stream().is_some() {
            tokio::select! {
                biased;
                value = &mut future => return Some(value),
                stream = self.readers.wait_until_readable() => {
                    self.readers.forward_chunk(stream, observer).await;
                }
            }
        }
        None
    }

    /// Sends `signal` to the holders of the awaited streams, and returns whether there was one. A
    /// holder in another session is a daemon, which may serve other clients, and is left running.
    fn signal_holders(&mut self, signal: Signal) -> bool {
        let streams = self.plan.task.late_output.awaited_streams.as_slice();
        let holders = streams.iter().flat_map(|&stream| self.list_holders(stream));
        let holders: Vec<_> = holders.filter(PipeHolder::is_in_own_session).collect();
        holders.iter().for_each(|holder| holder.send_signal(signal));
        !holders.is_empty()
    }

    /// Names the process that holds an awaited stream open, if there is one.
    fn print_notice(&mut self) {
        static NOTICE_COUNT: AtomicUsize = AtomicUsize::new(0);
        let Some(stream) = self.find_awaited_stream() else {
            return;
        };
        if NOTICE_COUNT.load(Relaxed) >= MAX_NOTICE_COUNT {
            return;
        }
        // The newest holder is the program, and the older ones are the subshells that wait for it.
        let process = match self.list_holders(stream).last() {
            Some(holder) => {
                let name = escape_for_terminal(holder.read_name());
                format!("{name} (PID {})", holder.get_pid())
            }
            None if self.readers.get_reader(stream).has_hung_up() => return,
            None => "a background process".into(),
        };
        NOTICE_COUNT.fetch_add(1, Relaxed);
        let stream_name = match stream {
            Stream::Stdout => "stdout",
            Stream::Stderr => "stderr",
        };
        let redirection = match self.plan.task.late_output.awaited_streams {
            AwaitedStreams::StdoutAndStderr => ">/dev/null 2>&1",
            _ => ">/dev/null",
        };
        let mut label = self.job.get_display_label();
        label.truncate(MAX_NOTICE_LABEL_BYTES);
        (self.message_sink)(SlotMessage::Warning(format!(
            "{} has exited; waiting for {process} to close its {stream_name}; start that process \
             with {redirection} if its output is not needed",
            escape_for_terminal(label)
        )));
    }

    /// Forwards output until end of file or `DRAIN_TIMEOUT`. The timeout restarts while stdout ends
    /// within a line and a holder is runnable, because a compressor's output must not be split.
    async fn drain_open_streams(&mut self, observer: &impl JobObserver) {
        let deadline = Instant::now() + MAX_DRAIN_DURATION;
        // Only the wait for the writer counts, and not the backpressure from `observer`.
        let mut remaining_timeout = DRAIN_TIMEOUT;
        while !self.readers.are_closed() && Instant::now() < deadline {
            if remaining_timeout.is_zero() {
                let is_writer_busy = self.readers.has_unterminated_stdout()
                    && (self.list_holders(Stream::Stdout).iter()).any(PipeHolder::is_runnable);
                if !is_writer_busy {
                    break;
                }
                remaining_timeout = DRAIN_TIMEOUT;
            }
            let wait_start = Instant::now();
            let readiness = timeout(remaining_timeout, self.readers.wait_until_readable()).await;
            remaining_timeout = remaining_timeout.saturating_sub(wait_start.elapsed());
            if let Ok(stream) = readiness {
                self.readers.forward_chunk(stream, observer).await;
            }
        }
        self.readers.drain_streams(observer).await;
    }
}
