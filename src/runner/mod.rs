//! The life cycle of a job: preparation, submission, execution on a slot, and its results.

mod attempt;
mod confirmation;
mod error_handler;
mod external_inputs;
mod input_thread;
mod job_history;
mod job_monitor;
mod job_preparer;
mod job_resources;
mod job_submitter;
mod local_node;
mod named_locks;
mod path_checker;
mod sinks;
mod slot;
mod slot_factory;
mod target_list;
mod worker_replies;

pub use self::attempt::AttemptContext;
pub use self::confirmation::{Confirmation, open_confirmation_tty};
pub use self::error_handler::{ErrorHandler, ErrorStatus};
pub use self::external_inputs::ExternalInputs;
pub use self::input_thread::start_reading_inputs;
pub use self::job_history::FinishedJob;
pub use self::job_monitor::{CallResult, JobMonitor, OutputChunk};
pub use self::job_preparer::{AddedInputPolicy, JobPreparer, PreparedJob};
pub use self::job_resources::{ResourceResolver, measure_local_resources};
pub use self::job_submitter::JobSubmitter;
pub use self::local_node::{LocalNode, LocalResources};
pub use self::path_checker::PathChecker;
pub use self::sinks::Sinks;
pub use self::slot::{JobSource, run_slot};
pub use self::slot_factory::SlotFactory;
pub use self::target_list::TargetList;
pub use self::worker_replies::WorkerReplies;
