//! A thread for work that can block on the terminal: redrawing progress, and tasks from threads
//! that must not block.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::signals;

const REDRAW_INTERVAL: Duration = Duration::from_millis(100);

type TerminalTask = Box<dyn FnOnce() + Send>;

/// The thread starts on first use.
#[derive(Default)]
pub struct StatusThread {
    /// Holds `None` if thread creation failed.
    task_sender: OnceLock<Option<Sender<TerminalTask>>>,
    /// Tasks that the signal thread runs because thread creation failed.
    fallback_tasks: Mutex<Vec<TerminalTask>>,
    is_redraw_stopped: AtomicBool,
}

impl StatusThread {
    /// Calls `redraw` periodically. Has no effect after the first `queue_task`.
    pub fn start_redrawing(&'static self, mut redraw: impl FnMut() + Send + 'static) {
        let redraw_unless_stopped = move || {
            if !self.is_redraw_stopped.load(Ordering::Relaxed) {
                redraw();
            }
        };
        (self.task_sender).get_or_init(|| spawn_thread(REDRAW_INTERVAL, redraw_unless_stopped));
    }

    /// Queues `task` and returns. Tasks run in the order of these calls.
    pub fn queue_task(&self, task: impl FnOnce() + Send + 'static) {
        match (self.task_sender).get_or_init(|| spawn_thread(Duration::MAX, || ())) {
            Some(sender) => _ = sender.send(Box::new(task)),
            // The caller cannot run the task, because it may hold a lock that the task needs.
            None => {
                self.fallback_tasks.lock().push(Box::new(task));
                signals::wake_signal_thread();
            }
        }
    }

    pub fn run_fallback_tasks(&self) {
        let tasks = std::mem::take(&mut *self.fallback_tasks.lock());
        tasks.into_iter().for_each(|task| task());
    }

    /// Stops the periodic redraw, and waits for the queued tasks.
    pub fn stop_redrawing(&self) {
        self.is_redraw_stopped.store(true, Ordering::Relaxed);
        if self.task_sender.get().is_some() {
            let (sender, receiver) = mpsc::channel::<()>();
            self.queue_task(move || drop(sender));
            _ = receiver.recv();
        }
    }
}

fn spawn_thread(
    redraw_interval: Duration,
    mut redraw: impl FnMut() + Send + 'static,
) -> Option<Sender<TerminalTask>> {
    let (sender, tasks) = mpsc::channel::<TerminalTask>();
    let run_loop = move || {
        let mut last_redraw = Instant::now();
        loop {
            match tasks.recv_timeout(redraw_interval.saturating_sub(last_redraw.elapsed())) {
                Ok(task) => task(),
                Err(RecvTimeoutError::Timeout) => {
                    redraw();
                    last_redraw = Instant::now();
                }
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    };
    std::thread::Builder::new().spawn(run_loop).ok()?;
    Some(sender)
}
