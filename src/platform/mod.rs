//! System calls, and all `unsafe` code. `unix` holds what POSIX systems share, `linux` the rest.
#![allow(unsafe_code)]

mod unix;

pub use self::unix::descriptor::{
    has_hung_up, read_and_close, register_with_runtime, take_inherited_descriptor,
    wait_until_ready, write_all,
};
pub use self::unix::jobserver::Jobserver;
pub use self::unix::limits::{get_argument_limit, raise_descriptor_limit};
pub use self::unix::process::{
    Pid, fork_single_threaded_process, get_own_group_id, get_own_pid, get_process_group_id,
    peek_exited_child, take_stopped_child,
};
pub use self::unix::signal::{
    SignalSet, exit_by_signal, is_signal_ignored, is_signal_pending, restore_default_action,
    signal_group, signal_process,
};

pub use self::unix::socket::is_socket_stale;

cfg_select! {
    target_os = "linux" => {
        mod linux;

        pub use self::linux::cpus::count_usable_cpus;
        pub use self::linux::files::{
            create_memory_file, create_unnamed_file, link_unnamed_file, punch_hole,
        };
        pub use self::linux::group_usage::{GroupUsage, sample_group_usage};
        pub use self::linux::peer::get_peer_user_id;
        pub use self::linux::memory::{get_available_memory, get_total_memory};
        pub use self::linux::parent_death_guard::ParentDeathGuard;
        pub use self::linux::pipe::{MAX_PIPE_CAPACITY, increase_pipe_capacity, splice_pipe};
        pub use self::linux::pipe_holders::{PipeHolder, list_pipe_holders};
        pub use self::linux::process_handle::ProcessHandle;
        pub use self::linux::procfs::{
            OWN_EXECUTABLE_PATH, get_descriptor_path, get_last_allocated_pid, get_parent_executable,
            is_blocked_reading_pipe, is_parent_read_count_zero, is_process_stopped, is_running_or_uninterruptible,
            is_signal_ignored_by, list_ancestor_names, list_descendants, list_members_by_group,
            list_parent_stdin_descriptors,
        };
        pub use self::linux::reap::{reap_child, try_reap_child};
        pub use self::linux::signal_monitor::{is_signal_monitor, spawn_signal_monitor};
        pub use self::linux::signal_waiter::SignalWaiter;
        pub use self::linux::spawn::{SpawnRequest, spawn_process};
    }
    _ => {
        compile_error!("parun supports only Linux; a port requires a counterpart of src/platform/linux");
    }
}
