//! Determines whether `--workdir` is the directory of each job, or that of the remote agents.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use crate::cli::native::options::Options;
use crate::template::TemplateParser;

/// Returns the value of `--workdir` if it applies to each job. In a remote run, a value without a
/// placeholder applies to the agents instead, because the default directory may not exist there.
pub fn find_job_directory(options: &Options, parser: &TemplateParser) -> Option<OsString> {
    let remote = &options.remote;
    let is_local = remote.slurm.is_none() && remote.ssh.is_empty() && remote.ssh_file.is_empty();
    (options.command.workdir.clone())
        .filter(|directory| is_local || parser.has_placeholder(directory.as_bytes()))
}

/// Returns the value of `--workdir` if it applies to the remote agents.
pub fn find_agent_directory(options: &Options, parser: &TemplateParser) -> Option<OsString> {
    (options.command.workdir.clone()).filter(|_| find_job_directory(options, parser).is_none())
}
