//! Runs one sequence: attributes output and exit codes to its jobs, and requeues those that the
//! shell does not start.

use std::collections::VecDeque;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::super::channel::ShellChannel;
use super::super::marker::MarkedBuffer;
use super::super::warm::{WarmShell, WarmShellResult};
use super::prefetcher::Prefetcher;
use crate::event::{Exit, JobEvent, JobHandle, Signal, Stream};
use crate::exec::executor::JobObserver;
use crate::exec::spawn_error::classify_open_error;
use crate::exec::streams::OutputReaders;
use crate::job::{Job, Slot};
use crate::process::ProcessGroup;

/// After this time, the jobs that have not started return to the queue, for any free slot.
const SEQUENCE_TIMEOUT: Duration = Duration::from_millis(10);

const STREAMS: [Stream; 2] = [Stream::Stdout, Stream::Stderr];

/// Both arrays are indexed by `Stream`.
pub struct SequencePipes {
    /// Not registered with the runtime yet, because each write of the shell would wake this thread.
    read_ends: [OwnedFd; 2],
    write_ends: [OwnedFd; 2],
}

impl SequencePipes {
    pub fn create_pipes() -> io::Result<SequencePipes> {
        let (stdout, stderr) = (io::pipe()?, io::pipe()?);
        Ok(SequencePipes {
            read_ends: [stdout.0.into(), stderr.0.into()],
            write_ends: [stdout.1.into(), stderr.1.into()],
        })
    }

    pub fn get_write_ends(&self) -> [BorrowedFd<'_>; 2] {
        self.write_ends.each_ref().map(AsFd::as_fd)
    }
}

/// The last job that a sequence started. It has exited, and any further output is its own.
pub struct FinalJob<O> {
    pub job: Job,
    pub observer: O,
    pub readers: OutputReaders,
    pub exit: Exit,
}

/// The handle of each started job.
struct SequenceHandle {
    group: Arc<ProcessGroup>,
    /// Until this is set, the shell may be running a later job, which a timeout must not terminate.
    is_final_job_known: AtomicBool,
}

impl JobHandle for SequenceHandle {
    fn terminate_job(&self, signal: Signal) {
        self.group.terminate_job(signal);
    }

    fn is_idle(&self) -> bool {
        !self.is_final_job_known.load(Ordering::Relaxed) || self.group.is_idle()
    }
}

pub struct JobSequence<O> {
    job: Job,
    observer: O,
    prefetched_jobs: VecDeque<(Job, O)>,
    /// Indexed by `Stream`.
    buffers: [MarkedBuffer; 2],
    /// The shell wrote a marker after `job`, so `job` had exit code 0.
    has_trailing_marker: bool,
}

impl<O: JobObserver> JobSequence<O> {
    pub fn new(job: Job, observer: O, prefetched_jobs: Vec<(Job, O)>) -> JobSequence<O> {
        JobSequence {
            job,
            observer,
            prefetched_jobs: prefetched_jobs.into(),
            buffers: Default::default(),
            has_trailing_marker: false,
        }
    }

    /// Returns the first job and the later ones.
    pub fn list_jobs(&self) -> (&Job, impl Iterator<Item = &Job> + Clone) {
        (&self.job, self.prefetched_jobs.iter().map(|(job, _)| job))
    }

    /// Runs the sequence that the script of `channel` describes. Clears `warm_shell` if it exits.
    pub async fn run_jobs(
        mut self,
        warm_shell: &mut Option<WarmShell>,
        channel: &mut ShellChannel,
        pipes: SequencePipes,
        prefetcher: &mut Prefetcher,
        slot: &Slot,
    ) -> Option<FinalJob<O>> {
        let Some(shell) = warm_shell.take() else {
            return self.abort_sequence(Exit::NotStarted);
        };
        let handle = Arc::new(SequenceHandle {
            group: shell.get_group().clone(),
            is_final_job_known: AtomicBool::new(false),
        });
        let Some(shell) = shell.start_job(slot, handle.clone(), &self.observer).await else {
            return self.abort_sequence(Exit::NotStarted);
        };
        let start_time = Instant::now();
        _ = tokio::time::timeout(SEQUENCE_TIMEOUT, shell.wait_for_message(channel)).await;
        let duration = start_time.elapsed();

        // The shell checks the continue flag after it has written both markers of a job. A job whose markers
        // are not in the pipes by now therefore never starts.
        prefetcher.get_continue_flag().clear_flag();
        let declined_count = usize::from(channel.has_declined_job());
        let mut readers = match OutputReaders::from_pipes(pipes.read_ends) {
            Ok(readers) => readers,
            Err(error) => {
                // It is unknown which jobs have run, so none may be requeued.
                let exit = Exit::Failed(classify_open_error(error).to_string());
                for (_, observer) in self.prefetched_jobs.drain(..) {
                    observer.finish_attempt(exit.clone().into());
                }
                return self.abort_sequence(exit);
            }
        };
        let byte_counts = STREAMS.map(|stream| {
            read_pending_bytes(&mut self.buffers[stream as usize], &mut readers, stream)
        });
        let [stdout_count, stderr_count] = self.buffers.each_ref().map(MarkedBuffer::count_markers);
        let finished_count = stdout_count
            .min(stderr_count)
            .saturating_sub(declined_count);
        self.requeue_jobs(finished_count);
        let output_bytes = byte_counts[0].max(byte_counts[1]);
        prefetcher.record_sequence(finished_count + 1, duration, output_bytes);
        self.finish_completed_jobs(slot, &handle).await;
        handle.is_final_job_known.store(true, Ordering::Relaxed);

        let result = self.wait_for_final_job(shell, channel, &mut readers).await;
        drop(pipes.write_ends);
        let exit;
        (*warm_shell, exit) = result.into_parts();
        Some(FinalJob {
            job: self.job,
            observer: self.observer,
            readers,
            exit: if self.has_trailing_marker {
                Exit::Code(0)
            } else {
                exit
            },
        })
    }

    /// Requeues all prefetched jobs but the first `kept_count`.
    fn requeue_jobs(&mut self, kept_count: usize) {
        let kept_count = kept_count.min(self.prefetched_jobs.len());
        for (_, observer) in self.prefetched_jobs.drain(kept_count..) {
            observer.finish_attempt(Exit::NotStarted.into());
        }
    }

    /// Finishes the first job with `exit` and requeues the others, which leaves no final job.
    pub fn abort_sequence(mut self, exit: Exit) -> Option<FinalJob<O>> {
        self.requeue_jobs(0);
        self.observer.finish_attempt(exit.into());
        None
    }

    /// Finishes each job that another one has followed, which leaves the final job in `self.job`.
    async fn finish_completed_jobs(&mut self, slot: &Slot, handle: &Arc<SequenceHandle>) {
        while let Some((job, observer)) = self.prefetched_jobs.pop_front() {
            for stream in STREAMS {
                let segment = self.buffers[stream as usize].take_segment();
                forward_output(&self.observer, stream, segment.unwrap_or_default()).await;
            }
            self.job = job;
            std::mem::replace(&mut self.observer, observer).finish_attempt(Exit::Code(0).into());
            let event = JobEvent::Started {
                slot,
                pid: handle.group.get_id(),
                job_handle: handle.clone(),
            };
            self.observer.handle_event(event).await;
        }
    }

    /// Forwards the output of the final job until the shell reports its exit.
    async fn wait_for_final_job(
        &mut self,
        shell: WarmShell,
        channel: &mut ShellChannel,
        readers: &mut OutputReaders,
    ) -> WarmShellResult {
        let observer = &self.observer;
        let mut job_exit = pin!(shell.wait_for_job(channel, observer));
        let mut result = None;
        loop {
            for stream in STREAMS {
                let buffer = &mut self.buffers[stream as usize];
                read_pending_bytes(buffer, readers, stream);
                while let Some(segment) = buffer.take_segment() {
                    self.has_trailing_marker = true;
                    forward_output(observer, stream, segment).await;
                }
                forward_output(observer, stream, buffer.take_remainder(result.is_some())).await;
            }
            if let Some(result) = result {
                return result;
            }
            tokio::select! {
                biased;
                job_result = &mut job_exit => result = Some(job_result),
                _ = readers.wait_until_readable() => {}
            }
        }
    }
}

/// Appends all data that has been written to `stream` so far to `buffer`, and returns its length.
fn read_pending_bytes(
    buffer: &mut MarkedBuffer,
    readers: &mut OutputReaders,
    stream: Stream,
) -> usize {
    let (bytes, reader) = (buffer.prepare_append(), readers.get_reader(stream));
    let mut total_count = 0;
    while total_count <= reader.get_capacity()
        && let byte_count @ 1.. = reader.read_available_bytes(bytes)
    {
        total_count += byte_count;
    }
    total_count
}

async fn forward_output(observer: &impl JobObserver, stream: Stream, bytes: &[u8]) {
    if !bytes.is_empty() {
        observer.handle_event(JobEvent::Output(stream, bytes)).await;
    }
}
