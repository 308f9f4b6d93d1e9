//! The interface between an executor and the code that creates the process of a job.

use std::os::fd::OwnedFd;

use crate::event::AttemptResult;
use crate::exec::executor::JobObserver;
use crate::job::Job;

/// A job's stdin, stdout and stderr. `None` inherits the stream from parun.
pub type Stdio = [Option<OwnedFd>; 3];

/// Runs a job as a process on this machine. The caller writes its input and reads its output.
pub trait Launcher {
    /// Starts `job`, sends its start and its requests to `observer`, and waits until it has
    /// exited. Closes `stdio` before returning.
    async fn launch_job(
        &mut self,
        job: &Job,
        stdio: Stdio,
        observer: &impl JobObserver,
    ) -> AttemptResult;
}
