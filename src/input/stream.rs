//! Reads a file or stdin, as raw bytes or as decoded text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;

use anyhow::{Error, Result, anyhow};
use encoding_rs_io::DecodeReaderBytesBuilder;
use rustix::event::PollFlags;
use rustix::fs::{FileType, Stat};
use rustix::io::Errno;
use rustix::stdio::stdin;

use crate::config::StreamSource;
use crate::platform;
use crate::util::escape::{escape_for_terminal, format_io_error};

pub struct InputStream {
    source: StreamSource,
    /// `None` for a FIFO until the first read, because `open` blocks until it has a writer.
    file: Option<File>,
    name: StreamName,
}

/// The name of a stream in error messages.
#[derive(Clone)]
pub struct StreamName(String);

impl StreamName {
    /// Returns a location such as `list.txt, line 3`.
    pub fn format_location(&self, unit_name: &str, number: u64) -> String {
        format!("{}, {unit_name} {number}", self.0)
    }

    pub fn create_read_error(&self, error: &io::Error) -> Error {
        anyhow!("cannot read {}: {}", self.0, format_io_error(error))
    }
}

impl InputStream {
    pub fn open_source(source: StreamSource) -> Result<InputStream> {
        let (name, is_fifo) = match &source {
            StreamSource::Stdin => ("stdin".to_owned(), false),
            StreamSource::File(path) => (
                escape_for_terminal(path.as_os_str().as_encoded_bytes()),
                (path.metadata()).is_ok_and(|metadata| metadata.file_type().is_fifo()),
            ),
        };
        let name = StreamName(name);
        let file = (!is_fifo).then(|| open_file(&source)).transpose();
        let file = file.map_err(|error| name.create_read_error(&error))?;
        Ok(InputStream { source, file, name })
    }

    pub fn get_name(&self) -> &StreamName {
        &self.name
    }

    pub fn get_or_open_file(&mut self) -> io::Result<&File> {
        Ok(match &mut self.file {
            Some(file) => file,
            unopened => unopened.insert(open_file(&self.source)?),
        })
    }

    /// Reads once into the spare capacity of `buffer`, without zeroing it. Returns the byte count.
    pub fn read_into_spare_capacity(&mut self, buffer: &mut Vec<u8>) -> Result<usize> {
        self.read_blocking(|file| rustix::io::read(file, rustix::buffer::spare_capacity(buffer)))
            .map_err(|error| self.name.create_read_error(&error))
    }

    /// Moves the file offset back by `byte_count`, for the next process that reads the same open
    /// file. Has no effect on a pipe.
    pub fn unread_bytes(&mut self, byte_count: usize) {
        if let Some(file) = &mut self.file {
            _ = file.seek_relative(-(byte_count as i64));
        }
    }

    /// Retries `read` after `EINTR` and `EAGAIN`, because another process can set `O_NONBLOCK` on
    /// a shared file descriptor.
    fn read_blocking(
        &mut self,
        mut read: impl FnMut(&File) -> rustix::io::Result<usize>,
    ) -> io::Result<usize> {
        let file = self.get_or_open_file()?;
        loop {
            match read(file) {
                Err(Errno::INTR) => {}
                Err(Errno::AGAIN) => platform::wait_until_ready(file.as_fd(), PollFlags::IN)?,
                result => return Ok(result?),
            }
        }
    }
}

impl Read for InputStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.read_blocking(|file| rustix::io::read(file, &mut *buffer))
    }
}

/// Returns whether a read from `source` can block. It cannot for a non-empty regular file, or for
/// a pipe whose writers have all closed it.
pub fn may_block(source: &StreamSource) -> bool {
    let is_non_empty_file =
        |stat: Stat| FileType::from_raw_mode(stat.st_mode).is_file() && stat.st_size > 0;
    match source {
        StreamSource::File(path) => !rustix::fs::stat(path).is_ok_and(is_non_empty_file),
        StreamSource::Stdin => {
            !rustix::fs::fstat(stdin()).is_ok_and(is_non_empty_file)
                && !platform::has_hung_up(stdin())
        }
    }
}

/// Returns whether `source` is a regular file, whose inputs are all known before the run.
pub fn is_regular_file(source: &StreamSource) -> bool {
    let stat = match source {
        StreamSource::File(path) => rustix::fs::stat(path),
        StreamSource::Stdin => rustix::fs::fstat(stdin()),
    };
    stat.is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode).is_file())
}

fn open_file(source: &StreamSource) -> io::Result<File> {
    match source {
        StreamSource::Stdin => Ok(io::stdin().as_fd().try_clone_to_owned()?.into()),
        StreamSource::File(path) if path.is_dir() => Err(Errno::ISDIR.into()),
        StreamSource::File(path) => File::open(path),
    }
}

/// Removes a byte-order mark (BOM) and transcodes UTF-16 to UTF-8. Other data is unchanged.
pub struct TextDecoder {
    reader: Box<dyn BufRead + Send>,
    has_checked_bom: bool,
}

impl TextDecoder {
    pub fn new(stream: InputStream) -> TextDecoder {
        TextDecoder {
            reader: Box::new(BufReader::new(stream)),
            has_checked_bom: false,
        }
    }
}

impl Read for TextDecoder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // The decoder blocks until it has three bytes, so it is used only if the first byte can
        // start a BOM.
        if !std::mem::replace(&mut self.has_checked_bom, true)
            && matches!(self.reader.fill_buf()?, [0xef | 0xfe | 0xff, ..])
        {
            let raw_reader = std::mem::replace(&mut self.reader, Box::new(io::empty()));
            let decoder = DecodeReaderBytesBuilder::new()
                .utf8_passthru(true)
                .strip_bom(true)
                .build(raw_reader);
            self.reader = Box::new(BufReader::new(decoder));
        }
        self.reader.read(buffer)
    }
}
