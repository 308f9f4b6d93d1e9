//! Requests a Slurm allocation with salloc, for a `--slurm` run outside of one.

use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use bstr::ByteSlice;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::time::timeout;

use super::subprocess::{Subprocess, spawn_subprocess_with};
use crate::platform::{self, ParentDeathGuard, SpawnRequest};
use crate::process::{ProcessContext, Program};
use crate::util::cstring_list::CStringList;

/// The interval at which salloc's stderr is checked for the reason of a delay.
const PENDING_NOTICE_INTERVAL: Duration = Duration::from_secs(1);

const RELEASE_TIMEOUT: Duration = Duration::from_secs(5);

/// An allocation that is released when this value is dropped or parun exits.
pub struct SlurmAllocation {
    /// The process handle is a pidfd. Closing stdin releases the allocation.
    salloc: Subprocess<AsyncFd<OwnedFd>>,
}

impl SlurmAllocation {
    pub fn submit_request(salloc_options: &[OsString]) -> Result<SlurmAllocation> {
        ensure!(
            Program::find_executable(b"salloc", None, None).is_ok(),
            "cannot find salloc; run --slurm on the cluster's login node, or use --ssh"
        );
        let mut command =
            CStringList::from_iter(["/bin/sh", "-c", include_str!("allocate.sh"), "sh"]);
        for option in salloc_options {
            command.push(option.as_bytes());
        }
        let spawn_detached = |request: &SpawnRequest| {
            // If parun is killed, salloc must outlive it to release the allocation.
            let guard = ParentDeathGuard::new()?;
            let (_, pidfd) = platform::spawn_process(request, &guard)?;
            guard.disarm_guard();
            platform::register_with_runtime(pidfd, Interest::READABLE)
        };
        let env = &ProcessContext::get_inherited().env;
        let salloc = spawn_subprocess_with(&command, env, spawn_detached)?;
        log::debug!("requested a Slurm allocation");
        Ok(SlurmAllocation { salloc })
    }

    /// Waits until the allocation is granted, and returns its environment. If the request stays
    /// pending, calls `report_delay` with salloc's explanation.
    pub async fn wait_until_granted(
        &mut self,
        report_delay: impl FnOnce(String),
    ) -> Result<CStringList> {
        let (mut output, mut report_delay) = (Vec::new(), Some(report_delay));
        loop {
            if let Some((env, _)) = output.split_once_str("\0\0") {
                log::debug!("the Slurm allocation was granted");
                return Ok(env.split_str("\0").collect());
            }
            let read = self.salloc.stdout.read_next_chunk(&mut output);
            match timeout(PENDING_NOTICE_INTERVAL, read).await {
                Ok(0) => break,
                Ok(_) => {}
                Err(_) => {
                    if let Some(stderr_text) = self.salloc.stderr_tail.format_last_lines()
                        && let Some(report_delay) = report_delay.take()
                    {
                        let reason = stderr_text.rsplit("salloc: ").next().unwrap_or_default();
                        report_delay(format!("waiting for Slurm: {reason}"));
                    }
                }
            }
        }
        let cause = self.salloc.stderr_tail.drain_and_format().await;
        bail!("Slurm allocation failed: {}", cause.unwrap_or_default())
    }

    /// Releases the allocation, and waits up to `RELEASE_TIMEOUT` for salloc to exit.
    pub async fn release_allocation(self) {
        drop(self.salloc.stdin);
        _ = timeout(RELEASE_TIMEOUT, self.salloc.process.readable()).await;
        log::debug!("released the Slurm allocation");
    }
}
