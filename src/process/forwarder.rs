//! Starts the forwarders: parun processes that copy the pipes that outlive a run.

use std::ffi::CString;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::os::unix::fs::FileExt;

use rustix::io::{FdFlags, fcntl_setfd};
use serde::{Deserialize, Serialize};

use super::child::Spawner;
use super::context::ProcessContext;
use super::late_pipes::LatePipe;
use crate::config::{FORWARDER_OPTION, ForwarderStyle};
use crate::event::{LateSource, Stream};
use crate::platform::{self, SpawnRequest};
use crate::util::cstring_list::CStringList;

/// The contents of a forwarder's stdin.
#[derive(Serialize, Deserialize)]
pub struct ForwarderConfig {
    pub style: ForwarderStyle,
    /// The file descriptors that the forwarder inherits.
    pub pipes: Vec<(RawFd, LateSource)>,
}

/// Starts one forwarder for each destination of `pipes`, so that a process that holds only a job's
/// stderr does not keep parun's stdout open. No other process may be spawned concurrently.
pub fn spawn_forwarders(mut pipes: Vec<LatePipe>, style: ForwarderStyle) -> io::Result<()> {
    while let Some(destination) = pipes.first().map(|pipe| pipe.source.destination) {
        let selection = pipes.extract_if(.., |pipe| pipe.source.destination == destination);
        spawn_forwarder(&Vec::from_iter(selection), destination, style)?;
    }
    Ok(())
}

fn spawn_forwarder(
    pipes: &[LatePipe],
    destination: Option<Stream>,
    style: ForwarderStyle,
) -> io::Result<()> {
    for pipe in pipes {
        fcntl_setfd(&pipe.fd, FdFlags::empty())?;
    }
    let pipes = (pipes
        .iter()
        .map(|pipe| (pipe.fd.as_raw_fd(), pipe.source.clone())))
    .collect();
    let config =
        postcard::to_stdvec(&ForwarderConfig { style, pipes }).map_err(io::Error::other)?;
    let config_file = platform::create_memory_file()?;
    config_file.write_all_at(&config, 0)?;
    let null_device = File::options().write(true).open("/dev/null")?;
    let redirect = |stream| (destination != Some(stream)).then(|| null_device.as_fd());
    let child = Spawner::default().spawn_child(&SpawnRequest {
        path: &CString::new(platform::OWN_EXECUTABLE_PATH)?,
        args: &CStringList::from_iter(["parun", FORWARDER_OPTION]),
        env: &ProcessContext::get_inherited().env,
        extra_env: &CStringList::default(),
        working_directory: Some(c"/"),
        stdio: [
            Some(config_file.as_fd()),
            redirect(Stream::Stdout),
            redirect(Stream::Stderr),
        ],
    })?;
    child.detach_from_parent();
    Ok(())
}
