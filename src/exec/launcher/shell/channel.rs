//! The connection between parun and a shell: a memory file for the script, a report pipe and a
//! reply pipe. The shell opens each by its path, so a job inherits no file descriptor for them.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileExt;

use bstr::ByteSlice;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{DupFlags, dup3};
use rustix::pipe::{PipeFlags, pipe_with};

use super::message::{ShellMessage, ShellReport, parse_message};
use crate::event::{JobEvent, JobRequest};
use crate::exec::executor::JobObserver;
use crate::platform::{self, get_descriptor_path};
use crate::process::{Child, PipeReader};

pub struct ShellChannel {
    script_file: File,
    script_length: usize,
    report_reader: PipeReader,
    /// Prevents an end of file while no shell has the report pipe open.
    report_write_end: OwnedFd,
    reply_write_end: OwnedFd,
    has_replied: bool,
    /// The bytes after the last NUL from the report pipe.
    partial_record: Vec<u8>,
    pending_messages: VecDeque<ShellMessage>,
    /// Counts jobs, to distinguish the current job from a background process of an earlier one.
    job_generation: u64,
}

impl ShellChannel {
    pub fn open_channel() -> io::Result<ShellChannel> {
        let (report_reader, report_write_end) = PipeReader::create_pipe()?;
        Ok(ShellChannel {
            script_file: platform::create_memory_file()?,
            script_length: 0,
            report_reader,
            report_write_end,
            reply_write_end: create_reply_pipe()?,
            has_replied: false,
            partial_record: Vec::new(),
            pending_messages: VecDeque::new(),
            job_generation: 0,
        })
    }

    pub fn get_script_path(&self) -> String {
        get_descriptor_path(self.script_file.as_fd())
    }

    pub fn get_report_path(&self) -> String {
        get_descriptor_path(self.report_write_end.as_fd())
    }

    /// Returns the names and values of the shell variables that hold the channel's paths.
    pub fn list_path_variables(&self) -> [(&'static str, String); 3] {
        [
            ("parun_script_path", self.script_file.as_fd()),
            ("parun_report_path", self.report_write_end.as_fd()),
            ("parun_reply_path", self.reply_write_end.as_fd()),
        ]
        .map(|(name, fd)| (name, get_descriptor_path(fd)))
    }

    /// Returns the generation that the next job includes in its requests.
    pub fn advance_job_generation(&mut self) -> u64 {
        self.job_generation += 1;
        self.job_generation
    }

    /// Replaces the script with `code`, after a first line that holds the job generation.
    /// `parun_lock` opens the reply pipe and then reads that line, so a process of an earlier job
    /// either detects that its generation is stale or receives an end of file from the replaced
    /// pipe.
    pub fn write_script(&mut self, code: &[u8]) -> io::Result<()> {
        let text = [format!("#{}\n", self.job_generation).as_bytes(), code].concat();
        self.script_file.write_all_at(&text, 0)?;
        if text.len() < std::mem::replace(&mut self.script_length, text.len()) {
            self.script_file.set_len(text.len() as u64)?;
        }
        // A job that was killed just as it acquired a lock has left its reply unread.
        if self.has_replied || has_reader(&self.reply_write_end) {
            self.replace_reply_pipe()?;
        }
        Ok(())
    }

    /// Creates a new reply pipe at the same path.
    fn replace_reply_pipe(&mut self) -> io::Result<()> {
        let new_write_end = create_reply_pipe()?;
        dup3(new_write_end, &mut self.reply_write_end, DupFlags::CLOEXEC)?;
        self.has_replied = false;
        Ok(())
    }

    /// Returns the data with which the shell has overwritten the script file, and truncates it.
    pub fn take_script_contents(&mut self) -> io::Result<Vec<u8>> {
        let mut contents = Vec::new();
        self.script_file.read_to_end(&mut contents)?;
        self.script_file.set_len(0)?;
        Ok(contents)
    }

    /// Discards the unprocessed reports of a shell that has exited, and keeps its job's requests.
    pub fn discard_stale_reports(&mut self) {
        while self.read_messages() {}
        self.partial_record.clear();
        (self.pending_messages).retain(|message| matches!(message, ShellMessage::Request { .. }));
    }

    /// Forwards requests to `observer` until `shell` sends a report. Returns `None` if it exits.
    pub async fn wait_for_report(
        &mut self,
        shell: &Child,
        observer: &impl JobObserver,
    ) -> Option<ShellReport> {
        loop {
            match self.pending_messages.pop_front() {
                None if self.receive_messages(shell).await => {}
                None => return None,
                Some(ShellMessage::Report(report)) => return Some(report),
                Some(ShellMessage::Request {
                    job_generation,
                    request,
                }) => match request {
                    JobRequest::Lock(_) | JobRequest::Unlock(_)
                        if job_generation != self.job_generation => {}
                    JobRequest::Lock(_) => self.acquire_lock(request, shell, observer).await,
                    _ => observer.handle_event(JobEvent::Request(request)).await,
                },
            }
        }
    }

    /// Waits until `wait_for_report` has a message to process, or `shell` has exited. Cancel safe.
    pub async fn wait_for_message(&mut self, shell: &Child) {
        while self.pending_messages.is_empty() && self.receive_messages(shell).await {}
    }

    /// Returns whether `ShellReport::Declined` is among the messages that have been received.
    pub fn has_declined_job(&self) -> bool {
        (self.pending_messages.iter())
            .any(|message| matches!(message, ShellMessage::Report(ShellReport::Declined)))
    }

    /// Waits for the lock of `request` and then replies, unless the job finishes first.
    async fn acquire_lock(
        &mut self,
        request: JobRequest,
        shell: &Child,
        observer: &impl JobObserver,
    ) {
        let is_report = |message: &ShellMessage| matches!(message, ShellMessage::Report(_));
        let job_finished = async {
            let mut scanned_count = 0;
            while !self.pending_messages.range(scanned_count..).any(is_report) {
                scanned_count = self.pending_messages.len();
                if !self.receive_messages(shell).await {
                    break;
                }
            }
        };
        tokio::select! {
            biased;
            () = job_finished => {}
            () = observer.handle_event(JobEvent::Request(request)) => self.send_reply(),
        }
    }

    /// Unblocks the process that reads the reply pipe, if it still exists.
    pub fn send_reply(&mut self) {
        self.has_replied = true;
        _ = rustix::io::write(&self.reply_write_end, b"\n");
    }

    /// Waits for data on the report pipe. Returns false if `shell` has exited and the pipe is
    /// empty. Cancel safe.
    async fn receive_messages(&mut self, shell: &Child) -> bool {
        loop {
            let has_exited = tokio::select! {
                biased;
                () = self.report_reader.wait_until_readable() => false,
                () = shell.wait_for_exit() => true,
            };
            let has_data = self.read_messages();
            if has_data || has_exited {
                return has_data;
            }
        }
    }

    /// Reads the report pipe once without blocking, and queues each completed record. Returns
    /// whether there was data.
    fn read_messages(&mut self) -> bool {
        let previous_length = self.partial_record.len();
        let byte_count = self
            .report_reader
            .read_available_bytes(&mut self.partial_record);
        if let Some(offset) = self.partial_record[previous_length..].rfind_byte(0) {
            let nul_index = previous_length + offset;
            let records = self.partial_record[..nul_index].split(|&byte| byte == 0);
            (self.pending_messages).extend(records.filter_map(parse_message));
            self.partial_record.drain(..=nul_index);
        }
        byte_count > 0
    }

    /// Leaks the file descriptors of a used channel, so that its paths never refer to other files:
    /// a background process of a finished job may still open them.
    pub fn reserve_paths(mut self) {
        if self.job_generation > 0 {
            self.advance_job_generation();
            _ = self.write_script(b"");
            std::mem::forget((
                self.script_file,
                self.report_write_end,
                self.reply_write_end,
            ));
        }
    }
}

/// Returns the write end. Only a process that waits for a reply has the read end open.
fn create_reply_pipe() -> io::Result<OwnedFd> {
    Ok(pipe_with(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK)?.1)
}

/// Returns whether any process has the read end of the pipe open.
pub fn has_reader(write_end: impl AsFd) -> bool {
    let mut poll_fds = [PollFd::new(&write_end, PollFlags::empty())];
    poll(&mut poll_fds, Some(&Timespec::default())) != Ok(1)
}
