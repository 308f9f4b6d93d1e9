//! Runs an agent's jobs on a `Dispatcher` with one node. Retries, timeouts and `--halt` are the
//! coordinator's responsibility.

use std::future::pending;
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc};
use tokio::time::timeout;

use super::attempt::{AgentAttempt, Upload};
use super::attempt_table::AttemptTable;
use super::context::AgentContext;
use super::job_source::run_agent_slot;
use super::preflight;
use super::scratch_directory::ScratchLayout;
use super::slot_messages::SlotMessageSender;
use crate::config::SchedulingPolicy;
use crate::event::{FatalError, Signal};
use crate::exec::{compute_initial_slot_count, get_max_slot_count};
use crate::job::JobNumber;
use crate::remote::protocol::{
    AgentConfig, AgentMessage, CoordinatorMessage, FrameWriter, JobAssignment, Priority,
    RemoteJobEvent,
};
use crate::runner::measure_local_resources;
use crate::runtime_pool::{RuntimePool, get_cpu_count};
use crate::scheduler::{Dispatcher, NodeId, NodeLimits, Scheduler, SlotId, StopReason};

pub struct JobRunner {
    context: Arc<AgentContext>,
    writer: Arc<FrameWriter>,
    node: NodeId,
}

impl JobRunner {
    /// Validates the command, and reports the slot count: that of `config` plus `slot_delta`.
    pub fn start_runner(
        config: &AgentConfig,
        slot_delta: isize,
        scratch_layout: Option<ScratchLayout>,
        writer: Arc<FrameWriter>,
        abort_sender: mpsc::UnboundedSender<FatalError>,
    ) -> Result<JobRunner> {
        let plan = preflight::build_execution_plan(config)?;
        let limits = compute_node_limits(config, slot_delta);
        let (runtime_pool, first_runtime) = RuntimePool::new()?;
        std::thread::Builder::new().spawn(|| first_runtime.run_until(pending::<()>()))?;

        let policy = SchedulingPolicy {
            success_exits: config.success_exits.clone(),
            ..SchedulingPolicy::default()
        };
        let scheduler = Scheduler::new(policy, config.task.grace_period, None);
        let timer_wakeup = Arc::new(Notify::new());
        let wake_timer = {
            let timer_wakeup = timer_wakeup.clone();
            move || timer_wakeup.notify_one()
        };
        let context = Arc::new(AgentContext {
            dispatcher: Dispatcher::new(scheduler, wake_timer),
            attempts: AttemptTable::default(),
            slot_message_sender: SlotMessageSender::new(writer.clone()),
            abort_sender,
            warned_limits: Mutex::default(),
            plan,
            success_exits: config.success_exits.clone(),
            scratch_layout: scratch_layout.map(Arc::new),
        });
        let slot_context = context.clone();
        let spawn_slot = move |slot_id: SlotId| {
            let context = slot_context.clone();
            runtime_pool.spawn_task(slot_id.index, move || run_agent_slot(context, slot_id));
            true
        };
        let runner = JobRunner {
            node: context.dispatcher.add_node(limits, Box::new(spawn_slot)),
            context,
            writer,
        };
        if config.reports_resources {
            let mut resources = measure_local_resources();
            resources.cpu_count = config.allocated_cpu_count.unwrap_or(resources.cpu_count);
            runner
                .writer
                .send_message(&AgentMessage::Resources(resources));
        }
        runner.report_capacity_changes();
        tokio::task::spawn_local(run_timer(runner.context.clone(), timer_wakeup));
        Ok(runner)
    }

    /// Sends the usable slot count now and after each change. When the count drops, and while it is
    /// 0, the queued jobs return to the coordinator.
    fn report_capacity_changes(&self) {
        let (context, writer, node) = (self.context.clone(), self.writer.clone(), self.node);
        let mut reported_count = None;
        self.context
            .dispatcher
            .set_update_hook(move |scheduler, now| {
                let slot_count = scheduler.get_capacity(node).count_usable_slots(now);
                let previous_count = reported_count.replace(slot_count);
                if previous_count != Some(slot_count) {
                    writer.send_message(&AgentMessage::SlotCount(slot_count));
                }
                if slot_count == 0 || Some(slot_count) < previous_count {
                    context.attempts.return_queued_jobs(scheduler, |_| true);
                }
            });
    }

    pub fn submit_job(&self, assignment: JobAssignment, upload: Upload) {
        let attempt = AgentAttempt::new(assignment, upload, self.writer.clone());
        let job = attempt.create_scheduler_job();
        self.context.attempts.insert_attempt(attempt);
        (self.context.dispatcher).update_scheduler(|scheduler, now| scheduler.submit_job(job, now));
    }

    /// Handles a message about submitted jobs or the slots, and ignores any other.
    pub fn handle_control_message(&self, message: CoordinatorMessage) {
        let (dispatcher, attempts) = (&self.context.dispatcher, &self.context.attempts);
        match message {
            CoordinatorMessage::AddCredit(id, byte_count) => {
                (attempts.get_attempt(id)).inspect(|attempt| attempt.add_credit(byte_count));
            }
            CoordinatorMessage::GrantLock(id, request_id) => {
                (attempts.get_attempt(id)).inspect(|attempt| attempt.grant_lock(request_id));
            }
            CoordinatorMessage::AckSlotOutput(byte_count) => {
                self.context.slot_message_sender.record_ack(byte_count);
            }
            CoordinatorMessage::SetSlotCount(slot_count) => {
                dispatcher.update_scheduler(|scheduler, _| {
                    (scheduler.get_capacity_mut(self.node)).set_slot_limit(slot_count);
                });
            }
            CoordinatorMessage::AdjustSlotCount(delta) => {
                dispatcher.update_scheduler(|scheduler, _| {
                    scheduler
                        .get_capacity_mut(self.node)
                        .adjust_slot_limit(delta);
                });
            }
            CoordinatorMessage::DrainQueue => self.context.drain_queue(),
            CoordinatorMessage::CancelPendingJob(id, signal) => {
                dispatcher.update_scheduler(|scheduler, now| {
                    attempts.return_queued_jobs(scheduler, |job| job.number == JobNumber(id));
                    scheduler.cancel_unstarted_job(JobNumber(id), signal, now);
                });
            }
            CoordinatorMessage::TerminateJob(id, signal) => {
                dispatcher.update_scheduler(|scheduler, now| {
                    scheduler.interrupt_job(JobNumber(id), signal, now);
                });
            }
            _ => {}
        }
    }

    /// Reports each completed job whose output waits for credit, which prevents its timeout.
    pub fn report_idle_jobs(&self) {
        for attempt in self.context.attempts.list_attempts() {
            if attempt.is_blocked_on_credit() {
                attempt.send_event(RemoteJobEvent::Idle, Priority::Immediate);
            }
        }
    }

    /// Returns the queued jobs, and makes each slot exit after its current job.
    pub fn stop_accepting_jobs(&self) {
        let dispatcher = &self.context.dispatcher;
        dispatcher.close_node(self.node);
        dispatcher.update_scheduler(|scheduler, _| scheduler.close_input());
    }

    /// Sends SIGTERM to every job. The scheduler sends SIGKILL after the grace period.
    pub fn abort_jobs(&self) {
        for attempt in self.context.attempts.list_attempts() {
            attempt.mark_aborted();
        }
        self.context.dispatcher.update_scheduler(|scheduler, now| {
            scheduler.stop_scheduling(StopReason::Aborted, Some(Signal::TERM), now);
        });
    }

    pub fn disable_flow_control(&self) {
        self.context.slot_message_sender.disable_flow_control();
    }

    /// Waits until every attempt has been reported and every slot has exited. It is cancel safe.
    pub async fn wait_until_finished(&self) {
        self.context.dispatcher.wait_until_run_finished().await;
    }
}

fn compute_node_limits(config: &AgentConfig, slot_delta: isize) -> NodeLimits {
    let count_cpus = || config.allocated_cpu_count.unwrap_or_else(get_cpu_count);
    let requested_count = config.concurrency.resolve_slot_count(count_cpus);
    let initial_count = compute_initial_slot_count(&config.task, requested_count);
    NodeLimits {
        slot_limit: initial_count.saturating_add_signed(slot_delta),
        max_slot_limit: get_max_slot_count(&config.task),
        min_free_bytes: config.min_free_bytes,
        // The coordinator sends only jobs that fit.
        resources: None,
    }
}

/// Handles the dispatcher's deadlines. `wakeup` is notified when an earlier deadline appears.
async fn run_timer(context: Arc<AgentContext>, wakeup: Arc<Notify>) {
    loop {
        match context.dispatcher.handle_deadlines() {
            Some(delay) => _ = timeout(delay, wakeup.notified()).await,
            None => wakeup.notified().await,
        }
    }
}
