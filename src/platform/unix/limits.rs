//! Resource limits: the number of open file descriptors and the size of an argument list.

use std::sync::OnceLock;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

static INHERITED_DESCRIPTOR_LIMIT: OnceLock<Rlimit> = OnceLock::new();

/// Raises the soft file descriptor limit to `requested_limit`, or to the hard limit if that is
/// lower. Returns the resulting soft limit.
pub fn raise_descriptor_limit(requested_limit: u64) -> u64 {
    let old_limit = getrlimit(Resource::Nofile);
    let old_soft_limit = old_limit.current.unwrap_or(u64::MAX);
    let new_soft_limit = requested_limit.min(old_limit.maximum.unwrap_or(u64::MAX));
    if new_soft_limit <= old_soft_limit {
        return old_soft_limit;
    }
    INHERITED_DESCRIPTOR_LIMIT.get_or_init(|| old_limit);
    let new_limit = Rlimit {
        current: Some(new_soft_limit),
        ..old_limit
    };
    setrlimit(Resource::Nofile, new_limit).map_or(old_soft_limit, |()| new_soft_limit)
}

/// Reverts `raise_descriptor_limit` in a child, because programs that use `select` fail under a
/// high limit. Does not allocate or lock.
pub fn restore_descriptor_limit() -> rustix::io::Result<()> {
    match INHERITED_DESCRIPTOR_LIMIT.get() {
        Some(&limit) => setrlimit(Resource::Nofile, limit),
        None => Ok(()),
    }
}

/// Returns the max size in bytes of a program's arguments and environment, including pointers.
pub fn get_argument_limit() -> usize {
    // SAFETY: `sysconf` has no precondition.
    let limit = unsafe { libc::sysconf(libc::_SC_ARG_MAX) };
    // ARG_MAX scales with the stack limit, which may be lower on the host that runs the job.
    limit.clamp(128 << 10, 2 << 20) as usize
}
