//! Reads the state of processes from `/proc`.

use std::collections::HashMap;
use std::fs;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;
use std::sync::LazyLock;

use crate::event::Signal;
use crate::platform::unix::process::{Pid, get_process_group_id};

/// Refers to parun's executable, even after that file has been replaced.
pub const OWN_EXECUTABLE_PATH: &str = "/proc/self/exe";

/// Returns the process or thread IDs that name the entries of `directory`.
pub(super) fn list_numeric_entries(directory: &str) -> impl Iterator<Item = Pid> + use<> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

/// Reads `file_name` of each thread of `pid`. An unreadable file yields an empty string.
fn read_thread_files(pid: Pid, file_name: &str) -> impl Iterator<Item = String> {
    list_numeric_entries(&format!("/proc/{pid}/task")).map(move |thread_id| {
        fs::read_to_string(format!("/proc/{pid}/task/{thread_id}/{file_name}")).unwrap_or_default()
    })
}

/// Maps each process group ID to the members of that group, excluding its leader.
pub fn list_members_by_group() -> HashMap<Pid, Vec<Pid>> {
    let mut members_by_group = HashMap::<_, Vec<_>>::new();
    for pid in list_numeric_entries("/proc") {
        let group_id = get_process_group_id(pid);
        if group_id != pid {
            members_by_group.entry(group_id).or_default().push(pid);
        }
    }
    members_by_group
}

/// Returns the PID that the kernel allocated last in this PID namespace, if it reports one. PIDs
/// increase until they wrap around.
pub fn get_last_allocated_pid() -> Option<Pid> {
    static COUNTER_FILE: LazyLock<Option<fs::File>> =
        LazyLock::new(|| fs::File::open("/proc/sys/kernel/ns_last_pid").ok());
    let mut buffer = [0; 16];
    let length = COUNTER_FILE.as_ref()?.read_at(&mut buffer, 0).ok()?;
    str::from_utf8(&buffer[..length]).ok()?.trim().parse().ok()
}

pub fn list_descendants(pid: Pid) -> Vec<Pid> {
    let mut descendants = Vec::new();
    let mut unvisited_pids = vec![pid];
    while let Some(parent_pid) = unvisited_pids.pop() {
        for child_list in read_thread_files(parent_pid, "children") {
            for child_pid in child_list.split(' ').filter_map(|text| text.parse().ok()) {
                descendants.push(child_pid);
                unvisited_pids.push(child_pid);
            }
        }
    }
    descendants
}

/// Returns whether `pid` is in state R (running) or D (uninterruptible sleep).
pub fn is_running_or_uninterruptible(pid: Pid) -> bool {
    matches!(read_process_state(pid), Some(b'R' | b'D'))
}

pub fn is_process_stopped(pid: Pid) -> bool {
    read_process_state(pid) == Some(b'T')
}

fn read_process_state(pid: Pid) -> Option<u8> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let fields_after_name = stat.rsplit(|&byte| byte == b')').next()?;
    fields_after_name.get(1).copied()
}

pub fn is_signal_ignored_by(pid: Pid, signal: Signal) -> bool {
    let status = fs::read(format!("/proc/{pid}/status")).unwrap_or_default();
    let status = String::from_utf8_lossy(&status);
    let mask_text = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let ignored_mask = mask_text.and_then(|text| u64::from_str_radix(text.trim(), 16).ok());
    ignored_mask.is_some_and(|mask| mask >> (signal.0 - 1) & 1 == 1)
}

/// Returns whether `root_pid` and all its descendants are blocked waiting for a child or reading
/// stdin, and one such stdin is the pipe at `pipe_path`. Then only a write to it unblocks them.
pub fn is_blocked_reading_pipe(root_pid: Pid, pipe_path: &str) -> bool {
    let mut is_reading_pipe = false;
    for pid in list_descendants(root_pid).into_iter().chain([root_pid]) {
        for syscall_line in read_thread_files(pid, "syscall") {
            let mut fields = syscall_line.split(' ');
            let syscall_number = fields.next().and_then(|text| text.parse().ok());
            let first_argument = fields.next();
            match (syscall_number, first_argument) {
                (Some(libc::SYS_read), Some("0x0")) => {
                    let stdin_id = get_file_id(&format!("/proc/{pid}/fd/0"));
                    is_reading_pipe |= stdin_id == get_file_id(pipe_path);
                }
                (Some(libc::SYS_wait4 | libc::SYS_waitid | libc::SYS_rt_sigsuspend), _) => {}
                _ => return false,
            }
        }
    }
    is_reading_pipe
}

/// Returns the device and inode numbers of `path`.
fn get_file_id(path: &str) -> Option<(u64, u64)> {
    let metadata = fs::metadata(path).ok()?;
    Some((metadata.dev(), metadata.ino()))
}

fn format_parent_proc_path(entry_name: &str) -> String {
    format!("/proc/{}/{entry_name}", std::os::unix::process::parent_id())
}

/// Returns `argv[0]` of the parent process, of its parent, and so on.
pub fn list_ancestor_names() -> impl Iterator<Item = Vec<u8>> {
    let read_parent_id = |pid: &u32| {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        let field = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
        field.trim().parse().ok()
    };
    // `from_fn` is lazy, unlike `successors`, so a match on the parent reads no status file.
    let mut current_pid = None;
    std::iter::from_fn(move || {
        let pid = match current_pid {
            Some(pid) => read_parent_id(&pid)?,
            None => std::os::unix::process::parent_id(),
        };
        current_pid = Some(pid);
        let argv = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
        argv.split(|&byte| byte == 0).next().map(<[u8]>::to_vec)
    })
}

pub fn get_parent_executable() -> Option<PathBuf> {
    fs::read_link(format_parent_proc_path("exe")).ok()
}

/// Returns the parent process's readable file descriptors that refer to the same file as parun's
/// stdin, or `None` if they are inaccessible.
pub fn list_parent_stdin_descriptors() -> Option<Vec<RawFd>> {
    let stdin_id = get_file_id("/proc/self/fd/0")?;
    let mut descriptors = Vec::new();
    for entry in fs::read_dir(format_parent_proc_path("fd")).ok()?.flatten() {
        // The mode of the symlink distinguishes a pipe's read end from its write end.
        let is_readable = entry
            .metadata()
            .is_ok_and(|metadata| metadata.mode() & libc::S_IRUSR != 0);
        if is_readable && get_file_id(entry.path().to_str()?) == Some(stdin_id) {
            descriptors.push(entry.file_name().to_str()?.parse().ok()?);
        }
    }
    Some(descriptors)
}

/// Returns whether the parent process has read zero bytes since it was forked.
pub fn is_parent_read_count_zero() -> bool {
    fs::read(format_parent_proc_path("io"))
        .is_ok_and(|counters| counters.starts_with(b"rchar: 0\n"))
}

/// Returns a path through which another process of the same user can open the file of `fd`.
pub fn get_descriptor_path(fd: BorrowedFd) -> String {
    // `/proc` may belong to another PID namespace, in which parun has a different PID.
    static OWN_PROC_DIRECTORY: LazyLock<PathBuf> =
        LazyLock::new(|| fs::canonicalize("/proc/self").unwrap_or_default());
    format!("{}/fd/{}", OWN_PROC_DIRECTORY.display(), fd.as_raw_fd())
}
