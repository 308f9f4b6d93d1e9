//! The process groups that parun has spawned, in a registry through which any thread signals them.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, RwLock, RwLockWriteGuard};

use crate::event::{AttemptResult, JobEvent, JobHandle, Signal};
use crate::job::Slot;
use crate::platform::{self, ParentDeathGuard, Pid, ProcessHandle, SpawnRequest};

/// Every process group whose leader has not been reaped.
static GROUP_REGISTRY: Mutex<BTreeMap<Pid, Arc<ProcessGroup>>> = Mutex::new(BTreeMap::new());

/// Read-locked from a spawn until the group is registered, so a writer observes every child.
static SPAWN_LOCK: RwLock<()> = RwLock::new(());

static IS_REAPING_ORPHANS: AtomicBool = AtomicBool::new(false);

pub struct ProcessGroup {
    id: Pid,
    is_excluded_from_broadcasts: AtomicBool,
    state: Mutex<GroupState>,
}

#[derive(Default)]
struct GroupState {
    /// After the leader is reaped, the kernel may reuse the group ID.
    is_reaped: bool,
    /// The last signal that was sent to terminate the group.
    termination_signal: Option<Signal>,
    /// The leader has exited and no member remains, so the group cannot gain members.
    is_empty: bool,
    /// Descendants that have moved to another process group, as `timeout` and `setsid` do.
    escaped_descendants: Vec<Arc<ProcessHandle>>,
    /// The path of the pipe from which a persistent process reads its jobs.
    job_input_pipe_path: Option<String>,
    finish_callbacks: Vec<Box<dyn FnOnce() + Send>>,
}

impl ProcessGroup {
    /// Returns the event that reports this group as the running job of `slot`.
    pub fn create_start_event<'a>(self: &Arc<Self>, slot: &'a Slot) -> JobEvent<'a> {
        JobEvent::Started {
            slot,
            pid: self.get_id(),
            job_handle: self.clone(),
        }
    }

    /// Spawns the leader of a new process group and registers the group. Also returns the pidfd.
    pub(super) fn spawn_leader(
        request: &SpawnRequest,
        death_guard: &ParentDeathGuard,
    ) -> io::Result<(Arc<ProcessGroup>, OwnedFd)> {
        let _spawn_guard = SPAWN_LOCK.read();
        let (id, pidfd) = platform::spawn_process(request, death_guard)?;
        Ok((ProcessGroup::register_group(id), pidfd))
    }

    /// Registers the group of the existing leader `id`. Also returns the pidfd.
    pub(super) fn adopt_leader(
        id: Pid,
        death_guard: &ParentDeathGuard,
    ) -> io::Result<(Arc<ProcessGroup>, OwnedFd)> {
        let _spawn_guard = SPAWN_LOCK.read();
        let pidfd = ProcessHandle::open_pidfd(id)?;
        death_guard.arm_for_group(id);
        Ok((ProcessGroup::register_group(id), pidfd))
    }

    fn register_group(id: Pid) -> Arc<ProcessGroup> {
        let group = Arc::new(ProcessGroup {
            id,
            is_excluded_from_broadcasts: AtomicBool::new(false),
            state: Mutex::default(),
        });
        GROUP_REGISTRY.lock().insert(id, group.clone());
        group
    }

    /// Excludes this group from the signals that parun sends to all groups.
    pub fn exclude_from_broadcasts(&self) {
        self.is_excluded_from_broadcasts
            .store(true, Ordering::Relaxed);
    }

    pub fn find_by_id(id: Pid) -> Option<Arc<ProcessGroup>> {
        let _spawn_guard = block_spawning();
        GROUP_REGISTRY.lock().get(&id).cloned()
    }

    pub fn get_id(&self) -> Pid {
        self.id
    }

    /// Returns the last signal that was sent to terminate this group.
    pub fn get_termination_signal(&self) -> Option<Signal> {
        self.state.lock().termination_signal
    }

    /// Records that the terminal has sent SIGINT to the group. `terminate_job` will not repeat it.
    pub fn record_terminal_interrupt(&self) {
        let mut state = self.state.lock();
        state.termination_signal.get_or_insert(Signal::INT);
    }

    /// Records that the leader is a persistent process that reads its jobs from `pipe`, its stdin.
    pub fn set_job_input_pipe(&self, pipe: BorrowedFd) {
        self.state.lock().job_input_pipe_path = Some(platform::get_descriptor_path(pipe));
    }

    /// Sends `signal` to the group, without recording it as the termination signal.
    pub fn send_signal(&self, signal: Signal) {
        let state = self.state.lock();
        if !state.is_reaped {
            platform::signal_group(self.id, signal);
        }
    }

    /// Registers `callback` to run on `notify_job_finished`, or when the leader exits. Returns
    /// false if the leader has already been reaped.
    pub fn register_finish_callback(&self, callback: impl FnOnce() + Send + 'static) -> bool {
        let mut state = self.state.lock();
        state.finish_callbacks.push(Box::new(callback));
        !state.is_reaped
    }

    /// Runs and removes the finish callbacks. For a persistent process, such as a warm shell, this
    /// is called after each job.
    pub fn notify_job_finished(&self) {
        let callbacks = std::mem::take(&mut self.state.lock().finish_callbacks);
        callbacks.into_iter().for_each(|callback| callback());
    }

    /// Returns whether the descendant `pid` is no longer a member of this group.
    pub(super) fn has_escaped(&self, pid: Pid) -> bool {
        platform::get_process_group_id(pid) != self.id
    }

    /// Returns the members and escaped descendants that have not exited, excluding the leader.
    pub(super) fn list_live_processes(&self) -> Vec<Arc<ProcessHandle>> {
        let member_pids = self.list_member_pids().into_iter();
        let mut processes: Vec<_> = member_pids
            .filter_map(ProcessHandle::open_pid)
            .map(Arc::new)
            .collect();
        processes.extend(self.state.lock().escaped_descendants.iter().cloned());
        processes.retain(|process| process.is_alive());
        processes
    }

    /// Returns the members, excluding the leader. This scans the entire process table, so it also
    /// updates `is_empty` for the other groups that are being terminated.
    fn list_member_pids(&self) -> Vec<Pid> {
        if self.state.lock().is_empty {
            return Vec::new();
        }
        let mut leaderless_groups = list_groups();
        leaderless_groups
            .retain(|group| group.get_termination_signal().is_some() && group.has_leader_exited());
        let mut members_by_group = platform::list_members_by_group();
        for group in leaderless_groups {
            group.state.lock().is_empty = !members_by_group.contains_key(&group.id);
        }
        members_by_group.remove(&self.id).unwrap_or_default()
    }

    pub fn has_leader_exited(&self) -> bool {
        ProcessHandle::open_pid(self.id).is_some_and(|leader| !leader.is_alive())
    }

    pub(super) fn reap_leader(&self) -> AttemptResult {
        self.state.lock().is_reaped = true;
        self.notify_job_finished();
        // Between its removal from the registry and its reaping, the leader resembles an orphan.
        let _spawn_guard = (IS_REAPING_ORPHANS.load(Ordering::Relaxed)).then(|| SPAWN_LOCK.read());
        GROUP_REGISTRY.lock().remove(&self.id);
        platform::reap_child(self.id)
    }
}

impl JobHandle for ProcessGroup {
    fn is_idle(&self) -> bool {
        let state = self.state.lock();
        state.is_reaped
            || self.has_leader_exited()
            || (state.job_input_pipe_path.as_ref())
                .is_some_and(|pipe_path| platform::is_blocked_reading_pipe(self.id, pipe_path))
    }

    fn terminate_job(&self, signal: Signal) {
        let mut state = self.state.lock();
        if state.is_reaped {
            return;
        }
        // This must precede the signal: a descendant cannot be found after its parent has exited.
        let escaped = &mut state.escaped_descendants;
        for pid in platform::list_descendants(self.id) {
            if self.has_escaped(pid) && escaped.iter().all(|process| process.get_pid() != pid) {
                escaped.extend(ProcessHandle::open_pid(pid).map(Arc::new));
            }
        }
        let previous_signal = state.termination_signal.replace(signal);
        let is_duplicate = previous_signal == Some(signal) && signal != Signal::KILL;
        // A stopped process handles a signal only after SIGCONT.
        let signals = [signal, Signal::CONT];
        for signal in signals.into_iter().skip(usize::from(is_duplicate)) {
            platform::signal_group(self.id, signal);
            // A nested runner forwards SIGINT, and its jobs would treat a copy as a second Ctrl-C.
            if signal != Signal::INT {
                for process in &state.escaped_descendants {
                    process.send_signal(signal);
                }
            }
        }
    }
}

/// Makes `block_spawning` also wait for the leaders that are being reaped.
pub(super) fn enable_orphan_reaping() {
    IS_REAPING_ORPHANS.store(true, Ordering::Relaxed);
}

pub(super) fn is_group_leader(pid: Pid) -> bool {
    GROUP_REGISTRY.lock().contains_key(&pid)
}

pub(super) fn list_groups() -> Vec<Arc<ProcessGroup>> {
    (GROUP_REGISTRY.lock().values())
        .filter(|group| !group.is_excluded_from_broadcasts.load(Ordering::Relaxed))
        .cloned()
        .collect()
}

/// Waits for the spawns in progress, and blocks further ones until the guard is dropped.
pub(super) fn block_spawning() -> RwLockWriteGuard<'static, ()> {
    SPAWN_LOCK.write()
}

/// Terminates every group with `signal`, and blocks spawning until the returned guard is dropped.
pub fn terminate_all_groups(signal: Signal) -> impl Drop {
    let spawn_guard = block_spawning();
    for group in list_groups() {
        group.terminate_job(signal);
    }
    spawn_guard
}
