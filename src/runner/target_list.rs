//! The stdin of `--then` under `--target`: the path of each target, one a line, in input order.

use std::fs::File;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};

use crate::artifacts::JobFiles;
use crate::job::Job;
use crate::util::escape::{escape_path, format_io_error};

pub struct TargetList {
    file: File,
    job_files: Arc<JobFiles>,
}

impl TargetList {
    pub fn new(file: File, job_files: Arc<JobFiles>) -> TargetList {
        TargetList { file, job_files }
    }

    /// `--then` runs only if every job succeeds, so the paths can be written before the job runs.
    pub(super) fn append_job(&mut self, job: &Job) -> Result<()> {
        let mut lines = Vec::new();
        for path in self.job_files.get_templates().expand_targets(job) {
            let bytes = path.as_os_str().as_bytes();
            ensure!(
                !bytes.contains(&b'\n'),
                "--then reads one target a line, but {} contains a newline; rename the input",
                escape_path(&path)
            );
            let prefix: &[u8] = if bytes.starts_with(b"-") { b"./" } else { b"" };
            lines.extend([prefix, bytes, b"\n"].concat());
        }
        self.file.write_all(&lines).map_err(|error| {
            anyhow!(
                "cannot write the list for --then: {}",
                format_io_error(&error)
            )
        })
    }
}
