//! The job script that the signal tests share.

use crate::common::{Sandbox, format_file_wait_loop};

/// Returns a sandbox whose script `job.sh` runs `prelude`, writes its PID to `pid.INPUT`, and waits
/// for the file `release`. The wait is unbounded, so an exit without that file implies a signal.
pub fn create_sandbox_with_blocking_job(prelude: &str) -> Sandbox {
    let release_wait_loop = format_file_wait_loop("release");
    Sandbox::with_script(
        "job.sh",
        &format!("{prelude}\necho $$ >pid.$1; {release_wait_loop}"),
    )
}
