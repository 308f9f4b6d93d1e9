//! Grants the terminal to one process group at a time. Jobs run in background groups, so the kernel
//! stops one that reads the terminal or changes its modes; that stop is the request.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::job_lookup::{find_job_by_group, format_group_name};
use super::lease::ForegroundLease;
use crate::event::{AttemptResult, JobHandle, Signal};
use crate::interrupt::InterruptHandler;
use crate::platform::{self, Pid};
use crate::process::{ProcessGroup, take_stopped_process};
use crate::report::{Reporter, StatusThread};
use crate::scheduler::Dispatcher;
use crate::signals;
use crate::terminal::{Terminal, Tty};

/// If parun exits before the shell has noticed that a pager continued, the shell lists it as stopped.
const PAGER_CONTINUE_DELAY: Duration = Duration::from_millis(100);

pub struct ForegroundArbiter {
    dispatcher: &'static Dispatcher,
    terminal: &'static Terminal,
    reporter: &'static Reporter,
    status_thread: &'static StatusThread,
    interrupt_handler: &'static InterruptHandler,
    /// parun's group can still be in the foreground, but the shell reclaims the terminal at any time.
    /// A lease would then leave its job stopped, or take the terminal from that shell.
    is_detached: bool,
    state: Mutex<ArbiterState>,
    terminal_released: Notify,
}

/// A reason to suspend the run. The signal is already pending for parun's process group.
pub enum ForegroundEvent {
    /// Ctrl-Z reached the job in the foreground.
    KeyboardSuspend(Signal),
    /// The group requested the terminal while parun itself is in the background.
    BackgroundRequest(Signal, Arc<ProcessGroup>),
}

#[derive(Default)]
struct ArbiterState {
    lease: Option<ForegroundLease>,
    waiting_groups: VecDeque<Arc<ProcessGroup>>,
    /// parun itself is prompting.
    is_reserved: bool,
    /// Every job acquires the terminal, as the user requested, so no message announces a lease.
    is_silent: bool,
}

impl ArbiterState {
    fn is_in_use(&self) -> bool {
        self.lease.is_some() || self.is_reserved
    }

    fn is_busy(&self) -> bool {
        self.is_in_use() || !self.waiting_groups.is_empty()
    }

    /// Returns the group that holds the lease, followed by those that wait for it.
    fn list_groups(&self) -> impl Iterator<Item = &Arc<ProcessGroup>> {
        let holder = self.lease.iter().map(ForegroundLease::get_group);
        holder.chain(&self.waiting_groups)
    }

    fn get_signal_monitor(&self) -> Option<Pid> {
        self.lease.as_ref()?.get_signal_monitor()
    }
}

impl ForegroundArbiter {
    pub fn new(
        dispatcher: &'static Dispatcher,
        terminal: &'static Terminal,
        reporter: &'static Reporter,
        status_thread: &'static StatusThread,
        interrupt_handler: &'static InterruptHandler,
        is_detached: bool,
    ) -> ForegroundArbiter {
        ForegroundArbiter {
            dispatcher,
            terminal,
            reporter,
            status_thread,
            interrupt_handler,
            is_detached,
            state: Mutex::default(),
            terminal_released: Notify::new(),
        }
    }

    /// Handles SIGTTIN or SIGTTOU for parun's own process group, which may contain a pager. Returns
    /// true if a lease caused it; the group then continues when the lease ends.
    pub fn record_stopped_pager(&self) -> bool {
        let mut state = self.state.lock();
        (state
            .lease
            .as_mut()
            .map(ForegroundLease::record_stopped_pager))
        .is_some()
    }

    /// Waits until no job holds or requests the terminal, and reserves it for parun.
    pub async fn reserve_terminal(&self) {
        loop {
            let released = self.terminal_released.notified();
            {
                let mut state = self.state.lock();
                if !state.is_busy() {
                    state.is_reserved = true;
                    return;
                }
            }
            released.await;
        }
    }

    pub fn release_reservation(&'static self) {
        let mut state = self.state.lock();
        state.is_reserved = false;
        if state.is_busy() {
            self.status_thread.queue_task(|| self.grant_next_lease());
        }
    }

    /// Grants the terminal to the job in `group_id` without waiting for its request. If parun is in
    /// the background, only that request suspends the run.
    pub fn move_to_foreground(&'static self, group_id: Pid) {
        self.state.lock().is_silent = true;
        if let Some(group) = ProcessGroup::find_by_id(group_id) {
            self.queue_terminal_request(group, Signal::TTIN);
        }
    }

    /// Handles stopped children until one requires suspending the run. Call it until it returns `None`.
    pub fn handle_stopped_children(&'static self) -> Option<ForegroundEvent> {
        while let Some((pid, signal)) = take_stopped_process() {
            if let Some(event) = self.handle_stopped_child(pid, signal) {
                signals::signal_own_group(signal);
                return Some(event);
            }
        }
        let mut state = self.state.lock();
        let monitor_result = platform::try_reap_child(state.get_signal_monitor()?)?;
        let lease = state.lease.take()?;
        drop(state);
        self.finish_lease(lease, Some(monitor_result));
        None
    }

    fn handle_stopped_child(&'static self, pid: Pid, signal: Signal) -> Option<ForegroundEvent> {
        let state = self.state.lock();
        let (is_monitor, has_lease) = (
            state.get_signal_monitor() == Some(pid),
            state.lease.is_some(),
        );
        drop(state);
        match (signal, ProcessGroup::find_by_id(pid)) {
            (Signal::TSTP, _) if is_monitor => {
                self.suspend_lease();
                return Some(ForegroundEvent::KeyboardSuspend(signal));
            }
            (Signal::TTIN | Signal::TTOU, Some(group)) => {
                return self.queue_terminal_request(group, signal);
            }
            // The job acted on a Ctrl-Z only after `fg` had sent SIGCONT.
            (Signal::TSTP, Some(group)) if signals::has_just_resumed() => {
                group.send_signal(Signal::CONT);
            }
            // With SIGTSTP pending, an outer parun is stopping this one together with its jobs.
            (_, Some(_)) if !has_lease && !platform::is_signal_pending(Signal::TSTP) => {
                self.status_thread.queue_task(move || {
                    let name = self.find_group_name(pid);
                    let message = format!("{name} is stopped; kill -CONT -{pid} resumes it");
                    self.reporter.print_warning(message);
                });
            }
            _ => {}
        }
        None
    }

    /// Can block, so it must run on the status thread.
    fn find_group_name(&self, group_id: Pid) -> String {
        format_group_name(find_job_by_group(self.dispatcher, group_id).as_ref())
    }

    fn queue_terminal_request(
        &'static self,
        group: Arc<ProcessGroup>,
        signal: Signal,
    ) -> Option<ForegroundEvent> {
        if self.is_detached {
            self.reject_terminal_request(group);
            return None;
        }
        let mut state = self.state.lock();
        if state.list_groups().any(|other| Arc::ptr_eq(other, &group)) {
            return None;
        }
        let (group_id, must_wait) = (group.get_id(), state.is_busy());
        if !must_wait && open_foreground_tty().is_none() {
            return Some(ForegroundEvent::BackgroundRequest(signal, group));
        }
        let holder = state.list_groups().next().filter(|_| !state.is_reserved);
        let holder_id = holder.map(|group| group.get_id());
        state.waiting_groups.push_back(group);
        let reports_wait = must_wait && !state.is_silent;
        self.status_thread.queue_task(move || {
            if reports_wait {
                let name = self.find_group_name(group_id);
                let holder =
                    holder_id.map_or_else(|| "parun".into(), |id| self.find_group_name(id));
                self.terminal.lock_screen().start_line_after_prompt();
                self.reporter.print_warning(format_args!(
                    "{name} is waiting for the terminal; what you type goes to {holder}"
                ));
            }
            self.grant_next_lease();
        });
        None
    }

    /// Terminates a job that would wait for the terminal forever.
    pub fn reject_terminal_request(&'static self, group: Arc<ProcessGroup>) {
        self.status_thread.queue_task(move || {
            if group.get_termination_signal().is_some() {
                return group.terminate_job(Signal::KILL);
            }
            self.reporter.print_error(format_args!(
                "{} requires the terminal, but this run is detached from it; run it in the foreground",
                self.find_group_name(group.get_id())
            ));
            group.terminate_job(Signal::TERM);
        });
    }

    /// Grants the terminal to the first waiting group, if it is not in use.
    fn grant_next_lease(&'static self) {
        let state = self.state.lock();
        let next_group = state.waiting_groups.front().filter(|_| !state.is_in_use());
        let Some(group) = next_group.cloned() else {
            return;
        };
        let is_silent = state.is_silent;
        drop(state);
        let group_id = group.get_id();
        let job = find_job_by_group(self.dispatcher, group_id);
        let tty = open_foreground_tty();
        if tty.is_some() {
            if !is_silent {
                self.terminal.lock_screen().start_line_after_prompt();
                let name = format_group_name(job.as_ref());
                (self.reporter).print_warning(format_args!("{name} has the terminal"));
            }
            (self.terminal.lock_screen()).begin_job_interaction(job.map(|job| job.number));
        }

        let mut state = self.state.lock();
        state.waiting_groups.pop_front();
        if let Some(tty) = tty
            && group.register_finish_callback(move || self.revoke_lease(group_id))
        {
            state.lease = Some(ForegroundLease::grant_to_group(tty, group.clone()));
        } else {
            self.status_thread.queue_task(|| self.release_terminal());
        }
        group.send_signal(Signal::CONT);
    }

    fn release_terminal(&'static self) {
        if !self.state.lock().is_in_use() {
            self.terminal.lock_screen().end_interaction();
        }
        self.grant_next_lease();
        self.terminal_released.notify_waiters();
    }

    fn revoke_lease(&'static self, group_id: Pid) {
        let is_holder = |lease: &mut ForegroundLease| lease.get_group().get_id() == group_id;
        let Some(lease) = self.state.lock().lease.take_if(is_holder) else {
            return;
        };
        // If SIGINT has reached the monitor before SIGKILL, its exit status shows SIGINT.
        let monitor_result = lease.get_signal_monitor().map(|monitor_pid| {
            platform::signal_process(monitor_pid, Signal::KILL);
            platform::reap_child(monitor_pid)
        });
        self.finish_lease(lease, monitor_result);
    }

    /// Can run on a slot's thread. An interrupt then takes effect before that slot takes another job.
    fn finish_lease(
        &'static self,
        mut lease: ForegroundLease,
        monitor_result: Option<AttemptResult>,
    ) {
        if lease.suspend_lease() {
            signals::signal_own_group(Signal::CONT);
        }
        if lease.has_stopped_pager() {
            (self.status_thread).queue_task(|| std::thread::sleep(PAGER_CONTINUE_DELAY));
        }
        if monitor_result.is_some_and(|result| lease.is_keyboard_interrupt(&result)) {
            lease.get_group().record_terminal_interrupt();
            signals::signal_own_group(Signal::INT);
            self.interrupt_handler.handle_signal(Signal::INT);
        }
        self.status_thread.queue_task(|| self.release_terminal());
    }

    /// Restores the foreground group and terminal modes that parun's caller expects.
    pub fn suspend_lease(&self) {
        if let Some(lease) = &mut self.state.lock().lease {
            lease.suspend_lease();
        }
    }

    /// Resumes a suspended lease after `fg`, or revokes it after `bg`.
    pub fn resume_lease(&'static self) {
        let mut state = self.state.lock();
        let Some(lease) = state.lease.as_mut().filter(|lease| lease.is_suspended()) else {
            return;
        };
        let group = lease.get_group().clone();
        if !lease.resume_lease() {
            drop(state);
            self.revoke_lease(group.get_id());
        }
        group.send_signal(Signal::CONT);
    }
}

/// Returns the controlling terminal if parun is its foreground process group.
fn open_foreground_tty() -> Option<Tty> {
    (Tty::open_controlling().ok()).filter(Tty::is_own_group_foreground)
}
