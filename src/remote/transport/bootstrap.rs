//! Starts an agent through a connected client, and uploads the executable if the host lacks it.

use std::os::unix::ffi::OsStrExt;
use std::sync::LazyLock;
use std::{fs, io};

use anyhow::{Result, anyhow, bail, ensure};
use bstr::ByteSlice;

use super::client::TransportClient;
use super::connection_spec::ConnectionSpec;
use crate::platform;
use crate::process::PipeReader;
use crate::remote::protocol::{FrameReader, HANDSHAKE_LINE};
use crate::util::escape::format_io_error;
use crate::util::line_buffer::LineBuffer;
use crate::util::shell_quote::quote_for_sh;

/// The line with which `bootstrap.sh` requests the executable.
const UPLOAD_REQUEST_LINE: &str = "parun agent upload request";

/// The max output of a host's shell startup files.
const MAX_BANNER_BYTES: usize = 1 << 20;

pub enum HandshakeResult {
    Connected(FrameReader),
    /// The stream closed before the host sent any data.
    Unreachable,
    /// The host sent data, but no agent started.
    BootstrapFailed,
}

/// Sends the bootstrap script to `client`, and reads `stdout` up to the agent's `HANDSHAKE_LINE`.
pub async fn perform_handshake(
    client: &TransportClient,
    mut stdout: PipeReader,
    spec: &ConnectionSpec,
) -> Result<HandshakeResult> {
    let (stdin, host_name) = (client.get_stdin(), &spec.host_name);
    // A write fails if the client has exited. Its stderr then has the cause.
    _ = stdin.write_all(&build_bootstrap_script(spec)).await;
    let (mut chunk, mut line_buffer, mut received_bytes) = (Vec::new(), LineBuffer::default(), 0);
    while let byte_count @ 1.. = stdout.read_next_chunk(&mut chunk).await {
        received_bytes += byte_count;
        ensure!(
            received_bytes < MAX_BANNER_BYTES,
            "its shell startup files printed more than 1 MiB"
        );
        let lines = line_buffer.extract_lines(&chunk);
        chunk.clear();
        let mut remainder = &lines[..];
        while let Some((line, following_lines)) = remainder.split_once_str("\n") {
            remainder = following_lines;
            if line == HANDSHAKE_LINE.as_bytes() {
                client.release_terminal();
                let frame_bytes = [remainder, &line_buffer.take_partial_line()].concat();
                let reader = FrameReader::new(host_name.clone(), stdout, frame_bytes);
                return Ok(HandshakeResult::Connected(reader));
            } else if line == UPLOAD_REQUEST_LINE.as_bytes() {
                let executable = read_own_executable()?;
                log::debug!("{host_name}: uploading parun, {} bytes", executable.len());
                _ = stdin.write_all(executable).await;
            } else if line.ends_with(b"\r") && line.starts_with(b"parun agent") {
                bail!("the client allocates a terminal, which would corrupt the data");
            }
        }
    }
    Ok(match received_bytes {
        0 => HandshakeResult::Unreachable,
        _ => HandshakeResult::BootstrapFailed,
    })
}

fn read_own_executable() -> Result<&'static [u8]> {
    static EXECUTABLE: LazyLock<io::Result<Vec<u8>>> =
        LazyLock::new(|| fs::read(platform::OWN_EXECUTABLE_PATH));
    EXECUTABLE.as_deref().map_err(|error| {
        anyhow!(
            "cannot read the parun executable: {}",
            format_io_error(error)
        )
    })
}

/// Returns `bootstrap.sh`, preceded by the assignments of its parameters.
fn build_bootstrap_script(spec: &ConnectionSpec) -> Vec<u8> {
    let uname = rustix::system::uname();
    let platform_name = [uname.sysname().to_bytes(), uname.machine().to_bytes()].join(&b' ');
    let executable_size = fs::metadata(platform::OWN_EXECUTABLE_PATH).map_or(0, |file| file.len());
    let shared_executable = std::env::current_exe()
        .ok()
        .filter(|_| spec.has_shared_file_system)
        .unwrap_or_default();
    let mut script = Vec::new();
    for (name, value) in [
        ("handshake_line", HANDSHAKE_LINE.as_bytes()),
        ("upload_request_line", UPLOAD_REQUEST_LINE.as_bytes()),
        ("version", env!("CARGO_PKG_VERSION").as_bytes()),
        ("build_hash", env!("PARUN_BUILD").as_bytes()),
        ("coordinator_platform", &platform_name),
        ("executable_size", executable_size.to_string().as_bytes()),
        (
            "shared_executable",
            shared_executable.as_os_str().as_bytes(),
        ),
    ] {
        // The prefix avoids overwriting a variable that the jobs inherit.
        script.extend_from_slice(format!("parun_{name}=").as_bytes());
        quote_for_sh(value, &mut script);
        script.push(b'\n');
    }
    script.extend_from_slice(include_bytes!("bootstrap.sh"));
    script
}
