//! Registers this machine as a node: its slot limit, its slot spawner and make's jobserver.

use std::io;
use std::sync::Arc;

use super::sinks::Sinks;
use super::slot_factory::SlotFactory;
use crate::config::Concurrency;
use crate::event::SlotMessageSink;
use crate::exec::{ExecutionPlan, LocalExecutor, fit_slots_to_descriptor_limit};
use crate::job::{Resources, Slot};
use crate::platform::Jobserver;
use crate::runtime_pool::{count_required_runtimes, get_cpu_count};
use crate::scheduler::{Dispatcher, NodeId, NodeLimits, SlotSpawner, TokenPool};

pub struct LocalResources {
    pub plan: ExecutionPlan,
    pub concurrency: Concurrency,
    pub min_free_bytes: Option<u64>,
    /// `None` without `--cpus` and `--mem`.
    pub total_resources: Option<Resources>,
    pub jobserver: Option<Jobserver>,
}

/// Dropping it releases the jobserver's tokens.
pub struct LocalNode {
    dispatcher: &'static Dispatcher,
    id: NodeId,
    initial_slot_limit: usize,
    token_pool: Option<Arc<TokenPool>>,
}

impl LocalNode {
    /// The node admits no job until `enable_slots`.
    pub fn register_node(
        resources: LocalResources,
        dispatcher: &'static Dispatcher,
        slot_factory: SlotFactory,
        sinks: &'static Sinks,
        message_sink: SlotMessageSink,
    ) -> io::Result<LocalNode> {
        let limits = NodeLimits {
            slot_limit: 0,
            max_slot_limit: match resources.plan.task.slot_names.len() {
                0 => usize::MAX,
                name_count => name_count,
            },
            min_free_bytes: resources.min_free_bytes,
            resources: resources.total_resources,
        };
        let concurrency = resources.concurrency;
        let spawner = create_spawner(
            resources.plan,
            concurrency,
            slot_factory,
            sinks,
            message_sink,
        );
        let id = dispatcher.add_node(limits, spawner);
        let token_pool = resources.jobserver.map(|jobserver| {
            let token_count = jobserver.get_job_limit().unwrap_or_else(get_cpu_count);
            dispatcher.update_scheduler(|scheduler, _| {
                scheduler.get_capacity_mut(id).attach_jobserver(token_count);
            });
            TokenPool::start_watcher(jobserver, || dispatcher.update_scheduler(|_, _| ()))
        });
        let token_pool = token_pool.transpose()?;
        if let Some(pool) = token_pool.clone() {
            dispatcher
                .set_update_hook(move |scheduler, now| pool.balance_tokens(scheduler, id, now));
        }
        Ok(LocalNode {
            dispatcher,
            id,
            initial_slot_limit: match token_pool {
                Some(_) => 1,
                None => concurrency.resolve_slot_count(get_cpu_count),
            },
            token_pool,
        })
    }

    pub fn get_id(&self) -> NodeId {
        self.id
    }

    pub fn get_token_pool(&self) -> Option<Arc<TokenPool>> {
        self.token_pool.clone()
    }

    pub fn enable_slots(&self) {
        self.dispatcher.update_scheduler(|scheduler, _| {
            (scheduler.get_capacity_mut(self.id)).set_slot_limit(self.initial_slot_limit);
        });
    }
}

impl Drop for LocalNode {
    fn drop(&mut self) {
        if let Some(token_pool) = &self.token_pool {
            token_pool.release_all_tokens();
        }
    }
}

/// Returns a spawner that refuses the slots for which there are too few file descriptors.
fn create_spawner(
    plan: ExecutionPlan,
    concurrency: Concurrency,
    slot_factory: SlotFactory,
    sinks: &'static Sinks,
    message_sink: SlotMessageSink,
) -> SlotSpawner {
    let plan = Arc::new(plan);
    // Each target holds a lock file.
    let open_file_count = sinks
        .output_files
        .save
        .iter()
        .chain(&sinks.output_files.log)
        .chain(&sinks.output_files.targets.paths)
        .count() as u64;
    Box::new(move |slot_id| {
        let slot_count = slot_id.index + 1;
        if fit_slots_to_descriptor_limit(&plan.task, slot_count, open_file_count) < slot_count {
            if concurrency != Concurrency::Unlimited {
                (sinks.error_handler).warn_resource_limit("file descriptor", slot_id.index);
            }
            return false;
        }
        let slot = Slot::new(slot_count, &plan.task.slot_names);
        let (plan, message_sink) = (plan.clone(), message_sink.clone());
        slot_factory.spawn_slot(slot_id, slot.clone(), slot_id.index, async move || {
            // Finished jobs free their slots first, because each further slot slows every spawn.
            if slot_count > count_required_runtimes(slot_count) {
                tokio::task::yield_now().await;
            }
            LocalExecutor::new(plan, slot, message_sink)
        });
        true
    })
}
