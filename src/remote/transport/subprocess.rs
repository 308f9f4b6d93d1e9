//! Spawns a transport program, such as ssh or salloc, on pipes, and keeps the tail of its stderr.

use std::cell::RefCell;
use std::io;
use std::os::fd::AsFd;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use bstr::ByteSlice;
use tokio::sync::Notify;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use crate::platform::SpawnRequest;
use crate::process::{Child, PipeReader, PipeWriter, Program, Spawner};
use crate::util::cstring_list::CStringList;
use crate::util::escape::{escape_for_terminal, format_io_error};

const MAX_STDERR_TAIL_BYTES: usize = 2048;
const MAX_STDERR_TAIL_LINES: usize = 3;

/// The max wait for the end of stderr after an exit. A descendant can keep the pipe open.
const STDERR_DRAIN_TIMEOUT: Duration = Duration::from_millis(100);

/// A process handle of type `P`, and the parent's ends of its standard streams.
pub struct Subprocess<P> {
    pub process: P,
    pub stdin: PipeWriter,
    pub stdout: PipeReader,
    pub stderr_tail: StderrTail,
}

/// Spawns `command` as an ordinary child process.
pub fn spawn_subprocess(command: &CStringList, env: &CStringList) -> Result<Subprocess<Child>> {
    spawn_subprocess_with(command, env, |request| {
        Spawner::default().spawn_child(request)
    })
}

/// Creates the pipes, and calls `spawn_process` with the request that runs `command` on them.
pub fn spawn_subprocess_with<P>(
    command: &CStringList,
    env: &CStringList,
    spawn_process: impl FnOnce(&SpawnRequest) -> io::Result<P>,
) -> Result<Subprocess<P>> {
    let program_name = command.iter().next().unwrap_or_default();
    let escaped_name = escape_for_terminal(program_name);
    let program = Program::find_executable(program_name, None, None)
        .map_err(|_| anyhow!("cannot run {escaped_name}; install it, or add it to PATH"))?;
    let mut args = program.get_argv_prefix().clone();
    args.append_without_first(command);
    let spawn_on_pipes = || {
        let (stdin, child_stdin) = PipeWriter::create_pipe()?;
        let (stdout, child_stdout) = PipeReader::create_pipe()?;
        let (stderr, child_stderr) = PipeReader::create_pipe()?;
        let process = spawn_process(&SpawnRequest {
            path: program.get_path(),
            args: &args,
            env,
            extra_env: &CStringList::default(),
            working_directory: None,
            stdio: [&child_stdin, &child_stdout, &child_stderr].map(|fd| Some(fd.as_fd())),
        })?;
        Ok(Subprocess {
            process,
            stdin,
            stdout,
            stderr_tail: StderrTail::new(stderr),
        })
    };
    spawn_on_pipes()
        .map_err(|error| anyhow!("cannot run {escaped_name}: {}", format_io_error(&error)))
}

/// The last bytes of a program's stderr. They are shown only as the cause of a failure or a delay,
/// because login banners from many hosts would obscure the jobs' output.
pub struct StderrTail {
    bytes: Rc<RefCell<Vec<u8>>>,
    reader_task: JoinHandle<PipeReader>,
    stop_request: Rc<Notify>,
}

impl StderrTail {
    fn new(mut pipe: PipeReader) -> StderrTail {
        let bytes = Rc::new(RefCell::new(Vec::new()));
        let shared_bytes = bytes.clone();
        let stop_request = Rc::new(Notify::new());
        let shared_stop_request = stop_request.clone();
        let reader_task = tokio::task::spawn_local(async move {
            let mut chunk = Vec::new();
            loop {
                tokio::select! {
                    biased;
                    byte_count = pipe.read_next_chunk(&mut chunk) => if byte_count == 0 { return pipe },
                    () = shared_stop_request.notified() => return pipe,
                }
                let mut tail = shared_bytes.borrow_mut();
                tail.append(&mut chunk);
                let excess_length = tail.len().saturating_sub(MAX_STDERR_TAIL_BYTES);
                tail.drain(..excess_length);
            }
        });
        StderrTail {
            bytes,
            reader_task,
            stop_request,
        }
    }

    /// Stops reading, and returns the pipe.
    pub async fn into_pipe(self) -> PipeReader {
        self.stop_request.notify_one();
        (self.reader_task.await).unwrap_or_else(|_| PipeReader::new_closed())
    }

    /// Joins the last non-empty lines into one. Returns `None` if there is none.
    pub fn format_last_lines(&self) -> Option<String> {
        let bytes = self.bytes.borrow();
        let lines: Vec<_> = (bytes.lines().map(<[u8]>::trim_ascii))
            .filter(|line| !line.is_empty())
            .map(escape_for_terminal)
            .collect();
        let first_index = lines.len().saturating_sub(MAX_STDERR_TAIL_LINES);
        (!lines.is_empty()).then(|| lines[first_index..].join("; "))
    }

    /// Reads the remaining stderr of a program that has exited, then calls `format_last_lines`.
    pub async fn drain_and_format(&mut self) -> Option<String> {
        if !self.reader_task.is_finished() {
            _ = timeout(STDERR_DRAIN_TIMEOUT, &mut self.reader_task).await;
        }
        self.format_last_lines()
    }
}
