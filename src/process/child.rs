//! A child process and its process group, from spawning to reaping.

use std::cell::RefCell;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::time::timeout;

use super::group::ProcessGroup;
use crate::event::{AttemptResult, JobHandle, Signal};
use crate::platform::{self, ParentDeathGuard, Pid, SpawnRequest};

/// The max wait after SIGKILL, which is asynchronous and has no effect on a process that is blocked
/// on an unresponsive mount.
const SIGKILL_TIMEOUT: Duration = Duration::from_secs(1);

/// Spawns children, and reuses their `ParentDeathGuard`s.
#[derive(Clone, Default)]
pub struct Spawner {
    death_guard_pool: Rc<RefCell<Vec<ParentDeathGuard>>>,
}

impl Spawner {
    pub fn spawn_child(&self, request: &SpawnRequest) -> io::Result<Child> {
        self.create_child(|death_guard| ProcessGroup::spawn_leader(request, death_guard))
    }

    /// Takes control of the group leader `pid`, which is the child of another process. Only that
    /// process learns the exit status, and it must not reap `pid` while the `Child` exists.
    pub fn adopt_child(&self, pid: Pid) -> io::Result<Child> {
        self.create_child(|death_guard| ProcessGroup::adopt_leader(pid, death_guard))
    }

    fn create_child(
        &self,
        create_group: impl FnOnce(&ParentDeathGuard) -> io::Result<(Arc<ProcessGroup>, OwnedFd)>,
    ) -> io::Result<Child> {
        let pooled_guard = self.death_guard_pool.borrow_mut().pop();
        let death_guard = pooled_guard.map_or_else(ParentDeathGuard::new, Ok)?;
        let (group, pidfd) = create_group(&death_guard)?;
        let leader = GroupLeader {
            group,
            death_guard: Some(death_guard),
            spawner: self.clone(),
        };
        Ok(Child {
            pidfd: platform::register_with_runtime(pidfd, Interest::READABLE)?,
            leader,
        })
    }
}

/// A child that leads a process group. The group is killed when this is dropped or parun exits.
pub struct Child {
    pidfd: AsyncFd<OwnedFd>,
    leader: GroupLeader,
}

impl Child {
    pub fn get_group(&self) -> &Arc<ProcessGroup> {
        &self.leader.group
    }

    /// Waits until the child has exited. Cancel-safe.
    pub async fn wait_for_exit(&self) {
        _ = self.pidfd.readable().await;
    }

    /// Allows the child to outlive parun.
    pub fn detach_from_parent(mut self) {
        if let Some(death_guard) = self.leader.death_guard.take() {
            death_guard.disarm_guard();
        }
    }

    /// Waits until the child has exited, and reaps it. If parun was terminating the group, this
    /// also waits for its other processes, and sends them SIGKILL after `grace_period`.
    pub async fn wait_and_reap(mut self, grace_period: Duration) -> AttemptResult {
        self.wait_for_exit().await;
        let group = &self.leader.group;
        group.notify_job_finished();
        if let Some(signal) = group.get_termination_signal() {
            let group_exit = wait_for_group_exit(group, signal);
            if timeout(grace_period, group_exit).await.is_err() {
                group.terminate_job(Signal::KILL);
                _ = timeout(SIGKILL_TIMEOUT, wait_for_group_exit(group, Signal::KILL)).await;
            }
            // A process that was forked during the last scan of the process table may remain.
            group.send_signal(Signal::KILL);
        }
        self.leader.reap_process()
    }
}

/// Waits for the remaining processes of `group`, whose leader has exited after `signal`.
async fn wait_for_group_exit(group: &ProcessGroup, signal: Signal) {
    loop {
        let live_processes = group.list_live_processes();
        if live_processes.is_empty() {
            return;
        }
        // A script's background children ignore SIGINT, and escaped descendants did not receive it.
        for process in &live_processes {
            let pid = process.get_pid();
            if signal == Signal::INT
                && (group.has_escaped(pid) || platform::is_signal_ignored_by(pid, signal))
            {
                process.send_signal(Signal::TERM);
            }
        }
        for process in &live_processes {
            let pidfd = process.as_fd().try_clone_to_owned();
            match pidfd.and_then(|fd| platform::register_with_runtime(fd, Interest::READABLE)) {
                Ok(pidfd) => _ = pidfd.readable().await,
                Err(_) => return,
            }
        }
    }
}

/// Kills the process group and reaps its leader on drop.
struct GroupLeader {
    group: Arc<ProcessGroup>,
    /// `None` after the leader is reaped or detached.
    death_guard: Option<ParentDeathGuard>,
    spawner: Spawner,
}

impl GroupLeader {
    fn reap_process(&mut self) -> AttemptResult {
        if let Some(death_guard) = self.death_guard.take() {
            death_guard.disarm_guard();
            self.spawner.death_guard_pool.borrow_mut().push(death_guard);
        }
        self.group.reap_leader()
    }
}

impl Drop for GroupLeader {
    fn drop(&mut self) {
        if self.death_guard.is_some() {
            self.group.terminate_job(Signal::KILL);
            self.reap_process();
        }
    }
}
