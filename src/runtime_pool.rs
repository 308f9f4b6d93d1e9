//! One single-threaded Tokio runtime per CPU, each of which spawns and reaps its own jobs.
//!
//! A spawn blocks its thread until the exec, so one runtime cannot keep several CPUs busy. A
//! work-stealing runtime would add a cross-thread wake-up to every step of a job.

use std::io;
use std::mem::ManuallyDrop;
use std::pin::Pin;
use std::sync::{LazyLock, OnceLock};

use tokio::runtime::{Builder, Runtime};
use tokio::sync::mpsc;
use tokio::task::LocalSet;

use crate::platform;

/// Creates a task's future on the thread that runs it, so the future need not be `Send`.
type TaskFactory = Box<dyn FnOnce() -> Pin<Box<dyn Future<Output = ()>>> + Send>;

type TaskSender = mpsc::UnboundedSender<TaskFactory>;

/// Returns the number of CPUs that parun may use. The first call reads several files.
pub fn get_cpu_count() -> usize {
    static CPU_COUNT: LazyLock<usize> = LazyLock::new(platform::count_usable_cpus);
    *CPU_COUNT
}

/// Returns the number of runtimes that serve `slot_count` slots.
pub fn count_required_runtimes(slot_count: usize) -> usize {
    if slot_count > 1 {
        slot_count.min(get_cpu_count())
    } else {
        1
    }
}

pub struct RuntimePool {
    /// Sends to runtime 0, on the thread that calls `RuntimeThread::run_until`.
    primary_sender: TaskSender,
    /// The other runtimes, each started for its first task. `None` if it failed to start.
    secondary_senders: LazyLock<Vec<OnceLock<Option<TaskSender>>>>,
}

/// A runtime and its task receiver. It is created on one thread, which handles the error, and may
/// run on another, so it cannot be a `LocalRuntime`.
pub struct RuntimeThread {
    runtime: Runtime,
    task_receiver: mpsc::UnboundedReceiver<TaskFactory>,
}

impl RuntimePool {
    /// The number of file descriptors that one runtime holds open.
    pub const DESCRIPTORS_PER_RUNTIME: u64 = 3;

    /// Also returns runtime 0, which the caller must run.
    pub fn new() -> io::Result<(RuntimePool, RuntimeThread)> {
        let (primary_sender, primary_thread) = RuntimeThread::new()?;
        let pool = RuntimePool {
            primary_sender,
            secondary_senders: LazyLock::new(|| {
                (1..get_cpu_count()).map(|_| OnceLock::new()).collect()
            }),
        };
        Ok((pool, primary_thread))
    }

    /// Runs the future that `create_future` returns on runtime `index`, modulo the CPU count.
    pub fn spawn_task<F: Future<Output = ()> + 'static>(
        &self,
        index: usize,
        create_future: impl FnOnce() -> F + Send + 'static,
    ) {
        let runtime_index = index % count_required_runtimes(index + 1);
        let secondary_sender = runtime_index.checked_sub(1).and_then(|secondary_index| {
            self.secondary_senders[secondary_index]
                .get_or_init(|| spawn_runtime_thread().ok())
                .as_ref()
        });
        // Runtime 0 takes the task if the thread or file descriptor limit has been reached.
        _ = secondary_sender
            .unwrap_or(&self.primary_sender)
            .send(Box::new(move || Box::pin(create_future())));
    }
}

fn spawn_runtime_thread() -> io::Result<TaskSender> {
    let (task_sender, runtime_thread) = RuntimeThread::new()?;
    // If thread creation fails, dropping this runtime from within another runtime would panic.
    let runtime_thread = ManuallyDrop::new(runtime_thread);
    std::thread::Builder::new().spawn(move || {
        ManuallyDrop::into_inner(runtime_thread).run_until(std::future::pending::<()>())
    })?;
    Ok(task_sender)
}

impl RuntimeThread {
    fn new() -> io::Result<(TaskSender, RuntimeThread)> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let (task_sender, task_receiver) = mpsc::unbounded_channel();
        let runtime_thread = RuntimeThread {
            runtime,
            task_receiver,
        };
        Ok((task_sender, runtime_thread))
    }

    /// Runs tasks on the calling thread until `main_future` completes. Leaks the runtime and its
    /// tasks, because the process exits next.
    pub fn run_until<T>(self, main_future: impl Future<Output = T>) -> T {
        let RuntimeThread {
            runtime,
            mut task_receiver,
        } = self;
        let local_set = LocalSet::new();
        local_set.spawn_local(async move {
            while let Some(create_future) = task_receiver.recv().await {
                tokio::task::spawn_local(create_future());
            }
        });
        let result = local_set.block_on(&runtime, main_future);
        std::mem::forget((local_set, runtime));
        result
    }
}
