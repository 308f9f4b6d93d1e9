//! The hosts of a run. Their connections are served by one thread, which job output never blocks.

use std::mem::DropGuard;
use std::rc::Rc;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Result, anyhow};
use tokio::sync::mpsc;

use super::agent_config::build_agent_config;
use super::cluster_state::{ClusterConfig, ClusterControl};
use super::event_loop::{ClusterContext, run_event_loop};
use super::session_context::{ClusterEvent, SessionContext};
use super::supervisor::serve_hosts;
use super::transfer_plan::TransferPlan;
use super::transport::slurm;
use crate::config::{Concurrency, Config, RemoteConfig, RemoteTransport};
use crate::event::FatalError;
use crate::input::HostNames;
use crate::platform;
use crate::runtime_pool::{RuntimePool, get_cpu_count};
use crate::util::escape::format_io_error;

/// The max number of prefetched jobs on all hosts together.
const MAX_PREFETCH_COUNT: usize = 16 * 1024;

/// The file descriptor limit to request. The number of clients and of files that in-flight jobs
/// keep open is not known in advance.
const REQUESTED_DESCRIPTOR_LIMIT: u64 = 1 << 16;

/// The max wait for the agents to suspend their jobs after SIGTSTP.
const PAUSE_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Cluster {
    config: Arc<ClusterConfig>,
    control: Arc<ClusterControl>,
    transport: RemoteTransport,
}

impl Cluster {
    /// Validates the configuration. It connects to no host.
    pub fn new(config: &Config, remote: &RemoteConfig) -> Result<Cluster> {
        let descriptor_limit = platform::raise_descriptor_limit(REQUESTED_DESCRIPTOR_LIMIT);
        let cluster_config = ClusterConfig {
            agent_config: build_agent_config(config, remote)?,
            transfer_plan: TransferPlan::new(remote, &config.task)?,
            max_prefetch_count: compute_max_prefetch_count(config, descriptor_limit as usize),
            retry_count: config.policy.retries,
            each_host_names: config.inputs.runs_on_each_host.then(|| {
                let host_names = remote.transport.list_host_names();
                Arc::new(host_names.map_or_else(OnceLock::new, OnceLock::from))
            }),
        };
        Ok(Cluster {
            config: Arc::new(cluster_config),
            control: Arc::default(),
            transport: remote.transport.clone(),
        })
    }

    /// Returns the concurrency of `:`, the coordinator's machine, if it is one of the hosts.
    pub fn get_local_concurrency(&self) -> Option<Concurrency> {
        let slot_count = self.transport.find_local_host()?.slot_count;
        Some(slot_count.map_or(self.config.agent_config.concurrency, Concurrency::Exactly))
    }

    /// Returns the hosts on which each input runs, or `None` without `--each-host`.
    pub fn get_each_host_names(&self) -> Option<HostNames> {
        self.config.each_host_names.clone()
    }

    /// Estimates the slot count of all hosts together, for decisions that precede the connections.
    pub fn estimate_slot_count(&self) -> usize {
        let concurrency = self.config.agent_config.concurrency;
        let slot_counts: Vec<usize> = match &self.transport {
            RemoteTransport::Ssh { hosts, .. } => {
                let default_count = concurrency.resolve_slot_count(get_cpu_count);
                (hosts.iter())
                    .map(|host| host.slot_count.unwrap_or(default_count))
                    .collect()
            }
            RemoteTransport::Slurm { .. } => (slurm::estimate_cpu_counts().into_iter())
                .map(|cpu_count| concurrency.resolve_slot_count(|| cpu_count))
                .collect(),
        };
        (slot_counts.into_iter().fold(0, usize::saturating_add)).max(1)
    }

    /// Connects to every remote host, and adds it to the dispatcher as a node. When scheduling
    /// finishes, the agents run `--teardown` and exit, and the run waits for that.
    pub fn connect_hosts(&self, context: ClusterContext) -> Result<()> {
        let event_receiver = self.spawn_cluster_thread(&context)?;
        let (dispatcher, runtime_pool) = (context.dispatcher, context.runtime_pool);
        dispatcher.register_task();
        runtime_pool.spawn_task(0, move || async move {
            run_event_loop(&context, event_receiver).await;
            dispatcher.unregister_task();
        });
        let control = self.control.clone();
        runtime_pool.spawn_task(0, move || async move {
            dispatcher.wait_until_scheduling_finished().await;
            control.update_state(|state| state.is_shutting_down = true);
        });
        Ok(())
    }

    fn spawn_cluster_thread(
        &self,
        context: &ClusterContext,
    ) -> Result<mpsc::UnboundedReceiver<ClusterEvent>> {
        let (event_sender, event_receiver) = mpsc::unbounded_channel();
        let context = SessionContext {
            config: self.config.clone(),
            control: self.control.clone(),
            dispatcher: context.dispatcher,
            slot_factory: context.slot_factory,
            event_sender,
        };
        let transport = self.transport.clone();
        let serve_cluster = async move || {
            let context = Rc::new(context);
            if let Err(error) = serve_hosts(&transport, &context).await {
                let error = FatalError::from_message(error);
                context.send_event(ClusterEvent::AllHostsFailed(error));
            }
            context.send_event(ClusterEvent::ShutdownComplete);
        };
        RuntimePool::new()
            .and_then(|(_, runtime)| {
                std::thread::Builder::new().spawn(|| runtime.run_until(serve_cluster()))
            })
            .map_err(|error| anyhow!("cannot start a thread: {}", format_io_error(&error)))?;
        Ok(event_receiver)
    }

    /// Changes the slot count of every remote host by `delta`.
    pub fn adjust_slot_limits(&self, delta: isize) {
        (self.control).update_state(|state| state.slot_count_delta += delta);
    }

    pub fn set_slot_limits(&self, slot_count: usize) {
        self.control.update_state(|state| {
            state.slot_count_override = (state.slot_count_override.0 + 1, slot_count);
            state.slot_count_delta = 0;
        });
    }

    /// Suspends the jobs on every host until the guard is dropped. It must be called before parun
    /// stops itself, because the clients stop with it.
    pub fn suspend_jobs(&self) -> impl Drop {
        self.control.update_state(|state| state.is_paused = true);
        self.control.wait_until_agents_paused(PAUSE_TIMEOUT);
        DropGuard::new(&self.control, |control| {
            control.update_state(|state| state.is_paused = false);
        })
    }
}

fn compute_max_prefetch_count(config: &Config, descriptor_limit: usize) -> usize {
    let (policy, output_files) = (&config.policy, &config.output_files);
    if config.confirm
        || policy.min_start_interval.is_some()
        || !policy.halt_conditions.is_empty()
        || !policy.resources.is_empty()
    {
        // A prefetched job starts without another decision of the coordinator's scheduler.
        0
    } else if config.inputs.runs_on_each_host {
        // Prefetched jobs are withdrawn when another host is idle, but no other host can run these.
        0
    } else if output_files.save.is_some() || output_files.log.is_some() {
        // These options keep a file open for each in-flight job.
        MAX_PREFETCH_COUNT.min(descriptor_limit / 8)
    } else {
        MAX_PREFETCH_COUNT
    }
}
