//! The thread that handles signals and deadlines. It delegates writing to the status thread, so a
//! blocked reader cannot delay a signal.

use std::sync::mpsc;
use std::time::Duration;

use parking_lot::Mutex;

use super::handle::RunHandle;
use super::server::ControlServer;
use crate::event::Signal;
use crate::foreground::{ForegroundArbiter, ForegroundEvent};
use crate::interrupt::InterruptHandler;
use crate::report::StatusThread;
use crate::scheduler::Dispatcher;
use crate::signals::{self, SignalEvent, SignalReceiver};
use crate::util::clock;

pub struct SignalThread {
    dispatcher: &'static Dispatcher,
    status_thread: &'static StatusThread,
    interrupt_handler: &'static InterruptHandler,
    arbiter: &'static ForegroundArbiter,
    /// The thread drops this sender after it has polled for signals.
    barrier: Mutex<Option<mpsc::Sender<()>>>,
}

impl SignalThread {
    pub fn new(
        dispatcher: &'static Dispatcher,
        status_thread: &'static StatusThread,
        interrupt_handler: &'static InterruptHandler,
        arbiter: &'static ForegroundArbiter,
    ) -> SignalThread {
        SignalThread {
            dispatcher,
            status_thread,
            interrupt_handler,
            arbiter,
            barrier: Mutex::default(),
        }
    }

    pub fn spawn_thread(
        &'static self,
        mut receiver: SignalReceiver,
        run_handle: &'static RunHandle,
        control_server: &'static ControlServer,
    ) -> std::io::Result<()> {
        let run_loop = move || {
            loop {
                let barrier = self.barrier.lock().take();
                let timeout = self.handle_deadlines(run_handle, control_server);
                let timeout = barrier.as_ref().map_or(timeout, |_| Some(Duration::ZERO));
                self.handle_event(receiver.wait_for_event(timeout), run_handle);
            }
        };
        std::thread::Builder::new().spawn(run_loop).map(drop)
    }

    /// Waits until the signals sent so far have been handled. A Ctrl-C also terminates the process
    /// that writes parun's input, and the end of that input must not be mistaken for a normal EOF.
    pub fn wait_for_pending_signals(&self) {
        let (sender, receiver) = mpsc::channel();
        *self.barrier.lock() = Some(sender);
        signals::wake_signal_thread();
        _ = receiver.recv();
    }

    /// Acts on the deadlines that have passed, and returns the time until the next one.
    fn handle_deadlines(
        &self,
        run_handle: &RunHandle,
        control_server: &'static ControlServer,
    ) -> Option<Duration> {
        let exit_timeout =
            (self.interrupt_handler.get_exit_deadline()).map(|(deadline, signal)| {
                (deadline.checked_sub(clock::get_elapsed_time())).unwrap_or_else(|| {
                    control_server.remove_socket();
                    run_handle.exit_immediately(signal)
                })
            });
        let scheduler_timeout = self.dispatcher.handle_deadlines();
        let notice_timeout = self.interrupt_handler.poll_interrupt_notice();
        self.status_thread.run_fallback_tasks();
        let timeouts = [
            exit_timeout,
            scheduler_timeout,
            notice_timeout,
            control_server.open_socket_after_delay(),
        ];
        timeouts.into_iter().flatten().min()
    }

    fn handle_event(&self, event: SignalEvent, run_handle: &RunHandle) {
        match event {
            SignalEvent::Terminate(signal) => self.interrupt_handler.handle_signal(signal),
            SignalEvent::Suspend(signal @ (Signal::TTIN | Signal::TTOU))
                if self.arbiter.record_stopped_pager() =>
            {
                signals::discard_pending_signal(signal);
            }
            SignalEvent::Suspend(signal) => run_handle.suspend_run(signal),
            SignalEvent::AddSlot => run_handle.adjust_slot_limits(1),
            SignalEvent::RemoveSlot => run_handle.adjust_slot_limits(-1),
            SignalEvent::ChildStateChanged => self.handle_stopped_children(run_handle),
            SignalEvent::Timeout => {}
        }
    }

    fn handle_stopped_children(&self, run_handle: &RunHandle) {
        while let Some(event) = self.arbiter.handle_stopped_children() {
            match event {
                ForegroundEvent::KeyboardSuspend(signal) => run_handle.suspend_run(signal),
                ForegroundEvent::BackgroundRequest(signal, group) => {
                    run_handle.suspend_run(signal);
                    if !signals::was_continued() {
                        self.arbiter.reject_terminal_request(group);
                    }
                }
            }
        }
    }
}
