//! Spawns a program in a new process group, at the cost of a plain vfork and exec.
//!
//! `posix_spawn` cannot perform three steps that must precede the exec: discarding a SIGTSTP that
//! would stop the child and thereby block the spawning thread, arming the `ParentDeathGuard`, and
//! restoring the file descriptor limit.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, FromRawFd, OwnedFd};
use std::ptr;

use rustix::process::{chdir, setpgid};
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};

use super::parent_death_guard::ParentDeathGuard;
use super::reap::reap_child;
use crate::event::Signal;
use crate::platform::unix::errno::check_return_value;
use crate::platform::unix::limits::restore_descriptor_limit;
use crate::platform::unix::process::{Pid, get_own_pid};
use crate::platform::unix::signal::{SignalSet, restore_default_action, signal_group};
use crate::util::cstring_list::CStringList;

pub struct SpawnRequest<'a> {
    pub path: &'a CStr,
    pub args: &'a CStringList,
    /// Environment variables, as `NAME=value`.
    pub env: &'a CStringList,
    /// Additional environment variables, which override those of the same name in `env`.
    pub extra_env: &'a CStringList,
    pub working_directory: Option<&'a CStr>,
    /// stdin, stdout and stderr. With `None`, the child inherits parun's.
    pub stdio: [Option<BorrowedFd<'a>>; 3],
}

/// The memory through which the spawning thread and the child communicate until the exec.
struct ChildContext<'a> {
    request: &'a SpawnRequest<'a>,
    argv: &'a [*const c_char],
    envp: &'a [*const c_char],
    death_guard: &'a ParentDeathGuard,
    exec_error: Option<io::Error>,
}

/// Spawns a program. Returns its PID and a pidfd, which becomes readable when the process exits.
pub fn spawn_process(
    request: &SpawnRequest,
    death_guard: &ParentDeathGuard,
) -> io::Result<(Pid, OwnedFd)> {
    // `CStringList` stores a NUL after each element, so each is a C string without copying.
    let as_c_string = |element: &[u8]| element.as_ptr().cast::<c_char>();
    let mut pointers = Vec::with_capacity(128);
    pointers.extend(request.args.iter().map(as_c_string));
    pointers.push(ptr::null());
    let argv_length = pointers.len();
    pointers.extend(merge_env(request.env, request.extra_env).map(as_c_string));
    pointers.push(ptr::null());
    let (argv, envp) = pointers.split_at(argv_length);

    let mut context = ChildContext {
        request,
        argv,
        envp,
        death_guard,
        exec_error: None,
    };
    let mut child_stack = [MaybeUninit::<u128>::uninit(); 512];
    let mut pidfd: c_int = -1;
    let clone_flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::CLONE_PIDFD | libc::SIGCHLD;
    // SAFETY: this thread is suspended until the child execs or exits, so the child has exclusive
    // access to `child_stack` and `context`. parun has no signal handler that could run in it.
    let pid = check_return_value(unsafe {
        libc::clone(
            run_child,
            child_stack.as_mut_ptr_range().end.cast(),
            clone_flags,
            (&raw mut context).cast(),
            &raw mut pidfd,
        )
    })?;
    // SAFETY: if the kernel has set `pidfd`, it is a new file descriptor with no other owner.
    let pidfd = (pidfd >= 0).then(|| unsafe { OwnedFd::from_raw_fd(pidfd) });
    match (context.exec_error, pidfd) {
        (None, Some(pidfd)) => Ok((pid, pidfd)),
        (exec_error, _) => {
            signal_group(pid, Signal::KILL);
            reap_child(pid);
            Err(exec_error.unwrap_or_else(|| io::Error::other("parun requires Linux 5.3 or later")))
        }
    }
}

/// Concatenates `base_env` and `extra_env`, omitting each variable that a later element of
/// `extra_env` overrides.
fn merge_env<'a>(
    base_env: &'a CStringList,
    extra_env: &'a CStringList,
) -> impl Iterator<Item = &'a [u8]> {
    let get_name_prefix = |variable: &'a [u8]| {
        memchr::memchr(b'=', variable).map_or(variable, |equals_index| &variable[..=equals_index])
    };
    let name_prefixes: Vec<&[u8]> = extra_env.iter().map(get_name_prefix).collect();
    // Each variable is paired with the index of the first element of `extra_env` that follows it.
    let base_variables = base_env.iter().map(|variable| (0, variable));
    base_variables
        .chain((1..).zip(extra_env.iter()))
        .filter(move |&(next_index, variable)| {
            let mut later_prefixes = name_prefixes[next_index..].iter();
            !later_prefixes.any(|prefix| variable.starts_with(prefix))
        })
        .map(|(_, variable)| variable)
}

extern "C" fn run_child(context: *mut c_void) -> c_int {
    // SAFETY: `spawn_process` passes its `ChildContext`, and is suspended while this runs.
    let context = unsafe { &mut *context.cast::<ChildContext>() };
    let Err(error) = exec_program(context);
    context.exec_error = Some(error);
    127
}

/// Runs in the child, in parun's address space: it must not allocate, lock or unwind.
fn exec_program(context: &ChildContext) -> io::Result<!> {
    let request = context.request;
    setpgid(None, None)?;
    context.death_guard.arm_for_group(get_own_pid());
    let [stdin, stdout, stderr] = request.stdio;
    stdin.map_or(Ok(()), dup2_stdin)?;
    stdout.map_or(Ok(()), dup2_stdout)?;
    stderr.map_or(Ok(()), dup2_stderr)?;
    request.working_directory.map_or(Ok(()), chdir)?;
    restore_descriptor_limit()?;
    reset_signal_state();
    let (argv, envp) = (context.argv.as_ptr(), context.envp.as_ptr());
    // SAFETY: `argv` and `envp` are null-terminated arrays of C strings that outlive the call.
    unsafe { libc::execve(request.path.as_ptr(), argv, envp) };
    Err(io::Error::last_os_error())
}

/// Discards pending terminal signals, restores the disposition of SIGPIPE and unblocks all signals.
fn reset_signal_state() {
    // Before `setpgid`, the child also received the terminal's signals. parun forwards them itself.
    let pending_signals = SignalSet::get_pending();
    for signal in [Signal::INT, Signal::TSTP, Signal::TTIN, Signal::TTOU] {
        if pending_signals.has_signal(signal) {
            // SAFETY: SIG_IGN discards the pending signal, and the old disposition is no handler.
            unsafe { libc::signal(signal.0, libc::signal(signal.0, libc::SIG_IGN)) };
        }
    }
    // The Rust runtime ignores SIGPIPE, and an ignored signal remains ignored after an exec.
    restore_default_action(Signal::PIPE);
    SignalSet::from_signals([]).replace_thread_mask();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merge_env_with_duplicate_names_keeps_last_value() {
        let base_env = CStringList::from_iter(["A=1", "AB=2", "C=3"]);
        let extra_env = CStringList::from_iter(["A=4", "D=5", "D=6"]);
        let expected = CStringList::from_iter(["AB=2", "C=3", "A=4", "D=6"]);
        assert_eq!(
            CStringList::from_iter(merge_env(&base_env, &extra_env)),
            expected
        );
    }
}
