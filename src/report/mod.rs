//! Reports about a run for users and programs: messages, progress, `--stats`, `--events` and
//! `--joblog`.

mod attempt_record;
mod block_header;
mod events;
mod job_log;
mod job_names;
mod output_summary;
mod progress;
mod progress_display;
mod record_file;
mod reporter;
mod statistics;
mod status_area_target;
mod status_rows;
mod status_thread;
mod units;
mod unsuccessful_jobs;

pub use self::attempt_record::AttemptRecord;
pub use self::block_header::{format_block_header, format_replay_header};
pub use self::events::EventLog;
pub use self::job_log::JobLog;
pub use self::job_names::{format_job_label, format_job_list, format_job_name};
pub use self::output_summary::OutputSummary;
pub use self::progress::format_progress_line;
pub use self::progress_display::ProgressDisplay;
pub use self::reporter::Reporter;
pub use self::statistics::SlotStatistics;
pub use self::status_thread::StatusThread;
pub use self::units::{format_byte_count, format_count, format_whole_seconds};
