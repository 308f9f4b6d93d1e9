//! Handles `ClusterEvent`s on the main runtime, where writing to the terminal may block.

use std::time::Duration;

use tokio::sync::mpsc;

use super::session_context::ClusterEvent;
use crate::event::{SlotMessage, SlotMessageSink};
use crate::job::Job;
use crate::report::Reporter;
use crate::runner::{ErrorHandler, SlotFactory};
use crate::runtime_pool::RuntimePool;
use crate::scheduler::Dispatcher;

const ATTEMPT_POLL_INTERVAL: Duration = Duration::from_millis(5);

/// The components of a run that its cluster uses.
pub struct ClusterContext {
    pub dispatcher: &'static Dispatcher,
    pub runtime_pool: &'static RuntimePool,
    pub slot_factory: SlotFactory,
    pub reporter: &'static Reporter,
    pub error_handler: &'static ErrorHandler,
    pub message_sink: SlotMessageSink,
}

/// Returns after `ClusterEvent::ShutdownComplete`.
pub async fn run_event_loop(
    context: &ClusterContext,
    mut event_receiver: mpsc::UnboundedReceiver<ClusterEvent>,
) {
    let have_all_jobs_succeeded = || {
        (context.dispatcher)
            .read_scheduler(|scheduler, _| scheduler.get_counts().have_all_succeeded())
    };
    while let Some(event) = event_receiver.recv().await {
        match event {
            ClusterEvent::SlotMessage(message, _ack_guard) => {
                if let SlotMessage::LateOutput(source, _) = &message {
                    wait_until_released(context.dispatcher, &source.job).await;
                }
                (context.message_sink)(message);
            }
            ClusterEvent::HostFailed(message) => context.reporter.print_error(message),
            ClusterEvent::AllHostsFailed(error) if have_all_jobs_succeeded() => {
                context.reporter.print_error(error);
            }
            ClusterEvent::AllHostsFailed(error) => {
                context.error_handler.stop_scheduling_with_error(error);
            }
            ClusterEvent::ShutdownComplete => return,
        }
    }
}

/// Waits until the executor has written the output that precedes the late output of `job`. The agent
/// has finished that attempt, so only backpressure can delay this.
async fn wait_until_released(dispatcher: &Dispatcher, job: &Job) {
    while dispatcher.read_scheduler(|scheduler, _| scheduler.is_attempt_active(job)) {
        tokio::time::sleep(ATTEMPT_POLL_INTERVAL).await;
    }
}
