//! Transfers files in chunks: `--send` files to an agent, and `--fetch` files to the coordinator.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Result;

use super::protocol::{CoordinatorMessage, FrameWriter, MAX_CHUNK_BYTES, Priority};
use crate::artifacts::{FileError, FileTransaction, follow_symlinks};
use crate::util::cstring_list::CStringList;

/// A file is sent as one `Header` and any number of `Data` parts.
pub enum FilePart<'a> {
    Header { mode: u32 },
    Data(&'a [u8]),
}

/// Passes the file at `path` to `send_part`. Stops early once `should_continue` returns false.
pub async fn send_file(
    path: &Path,
    should_continue: impl Fn() -> bool,
    send_part: impl AsyncFn(FilePart<'_>),
) -> io::Result<()> {
    let (file, mode) = open_regular_file(path)?;
    send_part(FilePart::Header { mode }).await;
    let mut chunk = Vec::with_capacity(MAX_CHUNK_BYTES);
    while should_continue()
        && (&file)
            .take(MAX_CHUNK_BYTES as u64)
            .read_to_end(&mut chunk)?
            > 0
    {
        send_part(FilePart::Data(&chunk)).await;
        chunk.clear();
    }
    Ok(())
}

/// Sends the files at `paths` to an agent. Stops early once `should_continue` returns false.
pub async fn upload_files(
    paths: &CStringList,
    writer: &FrameWriter,
    should_continue: impl Fn() -> bool,
) -> Result<()> {
    for path in paths.iter().map(convert_to_path) {
        let send_part = async |part: FilePart<'_>| match part {
            FilePart::Header { mode } => {
                let path = path.into();
                let header = CoordinatorMessage::FileHeader { path, mode };
                writer.send_frame(&header, &[], Priority::Coalesced);
            }
            FilePart::Data(chunk) => {
                writer.send_frame(&CoordinatorMessage::FileData, chunk, Priority::Coalesced);
                writer.wait_for_capacity().await;
            }
        };
        let result = send_file(path, &should_continue, send_part).await;
        result.map_err(|error| FileError::new("send", path, &error))?;
    }
    Ok(())
}

/// Returns the open file and its mode. Fails for any other file type.
pub fn open_regular_file(path: &Path) -> io::Result<(File, u32)> {
    // The type is checked first, because opening a FIFO would block.
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other(
            "not a regular file; specify each file, or archive a directory with tar",
        ));
    }
    Ok((File::open(path)?, metadata.permissions().mode()))
}

pub fn convert_to_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// Stages the files that an agent sends after a job, under the job's `--fetch` paths.
pub struct FetchedFiles<'a> {
    remaining_paths: std::vec::IntoIter<&'a [u8]>,
    /// It records the first error, and reports it on commit.
    transaction: FileTransaction,
}

impl<'a> FetchedFiles<'a> {
    pub fn new(fetch_paths: &'a CStringList) -> FetchedFiles<'a> {
        FetchedFiles {
            remaining_paths: Vec::from_iter(fetch_paths.iter()).into_iter(),
            transaction: FileTransaction::new("fetch"),
        }
    }

    /// Begins the file for the next path. A file beyond the last path is discarded.
    pub fn start_next_file(&mut self, mode: u32) {
        match self.remaining_paths.next().map(convert_to_path) {
            Some(path) => {
                _ = self
                    .transaction
                    .begin_file(follow_symlinks(path), mode, None)
            }
            None => self.transaction.close_file(),
        }
    }

    pub fn write_bytes(&mut self, bytes: &[u8]) {
        _ = self.transaction.write_bytes(bytes);
    }

    /// Returns the transaction, which cannot commit if a file is missing.
    pub fn into_transaction(mut self) -> FileTransaction {
        if let Some(path) = self.remaining_paths.next().map(convert_to_path) {
            let error = io::Error::other("the agent did not send it");
            self.transaction.record_error(path, &error);
        }
        self.transaction
    }
}
