//! The framing of a journal: lengths and checksums. `docs/formats.md` specifies it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};

use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

/// Precedes the version number and a newline.
pub(super) const MAGIC_PREFIX: &[u8] = b"parun journal ";
pub(super) const VERSION_1_MAGIC: &[u8] = b"parun journal 1\n";
pub(super) const VERSION_2_MAGIC: &[u8] = b"parun journal 2\n";
pub(super) const FIRST_FRAME_OFFSET: u64 = VERSION_2_MAGIC.len() as u64;

/// The size of every integer field.
pub(super) const INTEGER_BYTES: u64 = 8;

/// The size of the header checksum and the length, which precede the body in version 2.
pub(super) const FRAME_HEADER_BYTES: u64 = 2 * INTEGER_BYTES;

/// The location of a frame's body in the file.
#[derive(Clone, Copy, Debug)]
pub(super) struct Frame {
    pub body_offset: u64,
    pub body_length: u64,
}

impl Frame {
    /// Returns the offset after the trailing checksum.
    pub fn get_end_offset(self) -> u64 {
        (self.body_offset + INTEGER_BYTES).saturating_add(self.body_length)
    }
}

/// Includes `frame_offset`, so that a journal within a job's stdout contains no valid frame.
pub(super) fn compute_header_checksum(frame_offset: u64, body_length: u64) -> u64 {
    xxh3_64(
        [frame_offset, body_length]
            .map(u64::to_le_bytes)
            .as_flattened(),
    )
}

/// Writes the frame that starts at `frame_offset`, and returns the offset after it. `write_body`
/// must write `body_length` bytes.
pub(super) fn write_frame(
    writer: &mut dyn Write,
    frame_offset: u64,
    body_length: u64,
    write_body: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<u64> {
    writer.write_all(&compute_header_checksum(frame_offset, body_length).to_le_bytes())?;
    writer.write_all(&body_length.to_le_bytes())?;
    let mut body = ChecksumWriter {
        inner: writer,
        hasher: &mut Xxh3Default::new(),
    };
    write_body(&mut body)?;
    body.inner.write_all(&body.hasher.digest().to_le_bytes())?;
    Ok(frame_offset + FRAME_HEADER_BYTES + body_length + INTEGER_BYTES)
}

/// Consumes up to `byte_count` bytes and returns their checksum.
pub(super) fn compute_checksum(reader: &mut impl BufRead, byte_count: u64) -> io::Result<u64> {
    if let Ok(byte_count) = usize::try_from(byte_count)
        && let Ok(buffer) = reader.fill_buf()
        && let Some(bytes) = buffer.get(..byte_count)
    {
        let checksum = xxh3_64(bytes);
        reader.consume(byte_count);
        return Ok(checksum);
    }
    let mut hasher = Xxh3Default::new();
    update_checksum(&mut hasher, reader, byte_count)?;
    Ok(hasher.digest())
}

pub fn compute_file_checksum(file: File) -> io::Result<u64> {
    compute_checksum(&mut BufReader::new(file), u64::MAX)
}

/// Consumes up to `byte_count` bytes and passes them to `hasher`.
pub(super) fn update_checksum(
    hasher: &mut Xxh3Default,
    reader: &mut impl Read,
    byte_count: u64,
) -> io::Result<()> {
    let inner = &mut io::sink();
    io::copy(
        &mut reader.take(byte_count),
        &mut ChecksumWriter { inner, hasher },
    )
    .map(drop)
}

pub(super) fn read_integer(reader: &mut impl BufRead) -> io::Result<u64> {
    // `Take::read_exact` takes several times as long as a read from the buffer.
    if let Some(&bytes) = reader.fill_buf()?.first_chunk() {
        reader.consume(bytes.len());
        return Ok(u64::from_le_bytes(bytes));
    }
    let mut bytes = [0; 8];
    reader.read_exact(&mut bytes)?;
    Ok(u64::from_le_bytes(bytes))
}

/// Reads a length, and then that many bytes.
pub(super) fn read_byte_string(reader: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let length @ 1.. = read_integer(reader)? {
        reader.take(length).read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

pub(super) fn push_integers(body: &mut Vec<u8>, integers: &[u64]) {
    for integer in integers {
        body.extend_from_slice(&integer.to_le_bytes());
    }
}

pub(super) fn push_byte_string(body: &mut Vec<u8>, bytes: &[u8]) {
    push_integers(body, &[bytes.len() as u64]);
    body.extend_from_slice(bytes);
}

/// Hashes the bytes that it forwards to `inner`.
struct ChecksumWriter<'a> {
    inner: &'a mut dyn Write,
    hasher: &'a mut Xxh3Default,
}

impl Write for ChecksumWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.inner.write_all(bytes)?;
        self.hasher.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
