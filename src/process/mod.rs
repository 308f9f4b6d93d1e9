//! Child processes: executable lookup, spawning, process groups and pipes.

mod adopted_stops;
mod background;
mod child;
mod context;
mod forwarder;
mod group;
mod late_pipes;
mod orphans;
mod pipe;
mod program;
mod suspension;

pub use self::adopted_stops::{report_adopted_stop, take_stopped_process};
pub use self::background::BackgroundProcessDetector;
pub use self::child::{Child, Spawner};
pub use self::context::ProcessContext;
pub use self::forwarder::{ForwarderConfig, spawn_forwarders};
pub use self::group::{ProcessGroup, terminate_all_groups};
pub use self::late_pipes::{
    collect_late_pipes, register_late_pipe, spawn_late_reader, wait_for_late_readers,
};
pub use self::orphans::start_orphan_reaper;
pub use self::pipe::{PipeReader, PipeWriter};
pub use self::program::{Program, parse_shebang};
pub use self::suspension::{SuspendedGroups, suspend_all_groups};
