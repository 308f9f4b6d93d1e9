//! Supplies attempts to one slot of an agent, with their files staged in the slot's directory.

use std::sync::Arc;

use tokio::sync::Mutex;

use super::context::AgentContext;
use super::job_targets::resolve_target_paths;
use super::observer::AgentObserver;
use super::scratch_directory::SlotDirectory;
use crate::event::Exit;
use crate::exec::{JobObserver, LocalExecutor};
use crate::job::{Job, Slot};
use crate::process::ProcessContext;
use crate::runner::{JobSource, run_slot};
use crate::scheduler::SlotId;

/// The task of the slot `slot_id`.
pub async fn run_agent_slot(context: Arc<AgentContext>, slot_id: SlotId) {
    let slot = Slot::new(slot_id.index + 1, &context.plan.task.slot_names);
    let directory = (context.scratch_layout.clone())
        .map(|layout| SlotDirectory::new(layout, &slot, context.plan.task.is_worker));
    let process_context = match &directory {
        Some(directory) => directory.create_process_context(),
        None => ProcessContext::get_inherited(),
    };
    let sink_context = context.clone();
    let message_sink =
        Arc::new(move |message| sink_context.slot_message_sender.send_message(message));
    let executor =
        LocalExecutor::with_context(process_context, context.plan.clone(), slot, message_sink);
    let source = AgentJobSource {
        context: context.clone(),
        slot_id,
        directory: directory.map(|directory| Arc::new(Mutex::new(directory))),
    };
    run_slot(source, executor).await;
    context.dispatcher.unregister_task();
}

struct AgentJobSource {
    context: Arc<AgentContext>,
    slot_id: SlotId,
    /// An attempt holds the lock until its files are fetched and removed.
    directory: Option<Arc<Mutex<SlotDirectory>>>,
}

impl JobSource for AgentJobSource {
    type Observer = AgentObserver;

    async fn wait_for_attempt(&mut self) -> Option<(Job, AgentObserver)> {
        let slot_id = self.slot_id;
        loop {
            let directory = match &self.directory {
                Some(directory) => Some(directory.clone().lock_owned().await),
                None => None,
            };
            let scheduler_job = self.context.dispatcher.wait_for_job(slot_id, || {}).await?;
            let attempt = self.context.attempts.get_attempt(scheduler_job.number.0)?;
            let mut job = attempt.get_job().clone();
            let mut observer =
                AgentObserver::new(self.context.clone(), slot_id.node, scheduler_job, attempt);
            let slot_path = directory
                .as_ref()
                .map(|directory| directory.get_path().to_owned());
            let result = directory.map_or(Ok(()), |directory| observer.stage_files(directory));
            match (result.map_err(anyhow::Error::from))
                .and_then(|()| resolve_target_paths(&mut job, slot_path.as_deref()))
            {
                Ok(()) => return Some((job, observer)),
                Err(error) => observer.finish_attempt(Exit::Failed(error.to_string()).into()),
            }
        }
    }
}
