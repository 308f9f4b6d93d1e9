//! The channel from a worker's launcher task, which outlives each job, to the slot's task.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};

use crate::event::{AttemptResult, Exit, JobEvent, JobHandle, JobRequest};
use crate::exec::executor::JobObserver;
use crate::platform::Pid;

pub enum LauncherEvent {
    Pending(Arc<dyn JobHandle>),
    Started(Pid),
    /// Dropping the sender notifies the launcher task that the request has been handled.
    Request(JobRequest, oneshot::Sender<()>),
    Exited(Exit),
}

pub fn create_event_channel() -> (LauncherEventSender, LauncherEventReceiver) {
    let (sender, receiver) = mpsc::unbounded_channel();
    let receiver = LauncherEventReceiver {
        receiver,
        deferred_event: None,
    };
    (LauncherEventSender(sender), receiver)
}

pub struct LauncherEventSender(mpsc::UnboundedSender<LauncherEvent>);

impl JobObserver for LauncherEventSender {
    async fn handle_event(&self, event: JobEvent<'_>) {
        match event {
            JobEvent::Pending(handle) => _ = self.0.send(LauncherEvent::Pending(handle)),
            JobEvent::Started { pid, .. } => _ = self.0.send(LauncherEvent::Started(pid)),
            JobEvent::Request(request) => {
                let (ack_sender, ack_receiver) = oneshot::channel();
                _ = self.0.send(LauncherEvent::Request(request, ack_sender));
                _ = ack_receiver.await;
            }
            JobEvent::Output(..) | JobEvent::OutputPending { .. } | JobEvent::Exited => {}
        }
    }

    fn finish_attempt(self, result: AttemptResult) {
        _ = self.0.send(LauncherEvent::Exited(result.exit));
    }
}

pub struct LauncherEventReceiver {
    receiver: mpsc::UnboundedReceiver<LauncherEvent>,
    /// An event that `forward_pending_requests` has dequeued and left for `receive_event`.
    deferred_event: Option<LauncherEvent>,
}

impl LauncherEventReceiver {
    /// Cancel safe.
    pub async fn receive_event(&mut self) -> Option<LauncherEvent> {
        match self.deferred_event.take() {
            None => self.receiver.recv().await,
            deferred_event => deferred_event,
        }
    }

    /// Forwards the requests that the worker sent before its reply. They arrive through the report
    /// pipe, which the launcher task reads.
    pub async fn forward_pending_requests(&mut self, observer: &impl JobObserver) {
        while self.deferred_event.is_none() {
            // The first yield makes the runtime poll that pipe, and the second runs the task.
            tokio::task::yield_now().await;
            tokio::task::yield_now().await;
            match self.receiver.try_recv() {
                // A lock is deferred to the next job, because this job would release it immediately.
                Ok(LauncherEvent::Request(request, _ack_sender))
                    if !matches!(request, JobRequest::Lock(_)) =>
                {
                    observer.handle_event(JobEvent::Request(request)).await;
                }
                Ok(event) => self.deferred_event = Some(event),
                Err(_) => return,
            }
        }
    }
}
