//! Spawns the slots of a coordinator, for any executor.

use super::attempt::{AttemptContext, AttemptObserver};
use super::confirmation::Confirmation;
use super::slot::{JobSource, run_slot};
use crate::exec::Executor;
use crate::job::{Job, Slot};
use crate::runtime_pool::RuntimePool;
use crate::scheduler::{Dispatcher, SlotId};

#[derive(Clone, Copy)]
pub struct SlotFactory {
    dispatcher: &'static Dispatcher,
    runtime_pool: &'static RuntimePool,
    context: &'static AttemptContext,
    confirmation: Option<&'static Confirmation>,
}

impl SlotFactory {
    pub fn new(
        dispatcher: &'static Dispatcher,
        runtime_pool: &'static RuntimePool,
        context: &'static AttemptContext,
        confirmation: Option<&'static Confirmation>,
    ) -> SlotFactory {
        SlotFactory {
            dispatcher,
            runtime_pool,
            context,
            confirmation,
        }
    }

    /// Implements a `SlotSpawner`. `slot` describes the slot until a job starts, and
    /// `create_executor` runs on the runtime with `runtime_index`.
    pub fn spawn_slot<E: Executor + 'static>(
        self,
        slot_id: SlotId,
        slot: Slot,
        runtime_index: usize,
        create_executor: impl AsyncFnOnce() -> E + Send + 'static,
    ) {
        let source = CoordinatorJobSource {
            factory: self,
            slot_id,
            slot,
        };
        self.runtime_pool
            .spawn_task(runtime_index, move || async move {
                run_slot(source, create_executor().await).await;
                self.dispatcher.unregister_task();
            });
    }
}

struct CoordinatorJobSource {
    factory: SlotFactory,
    slot_id: SlotId,
    slot: Slot,
}

impl JobSource for CoordinatorJobSource {
    type Observer = AttemptObserver;

    async fn wait_for_attempt(&mut self) -> Option<(Job, AttemptObserver)> {
        let context = self.factory.context;
        let wait_for_job = async || context.wait_for_job(self.slot_id).await;
        loop {
            let mut job = match self.factory.confirmation {
                Some(prompt) => {
                    prompt
                        .wait_for_confirmed_job(wait_for_job, &self.slot)
                        .await?
                }
                None => wait_for_job().await?,
            };
            if let Some(mut observer) = context.begin_attempt(&mut job, &self.slot) {
                if self.factory.confirmation.is_none() {
                    observer.allow_prefetch();
                }
                return Some((job, observer));
            }
        }
    }
}
