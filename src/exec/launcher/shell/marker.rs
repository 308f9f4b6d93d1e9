//! Splits a stream at the markers that the shell writes between the jobs of a sequence.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use bstr::{ByteSlice, Finder};

/// Rare in output, so a chunk seldom ends with a possible start of the marker.
const MARKER_LEAD_BYTE: u8 = 0x1e;

/// The part after `MARKER_LEAD_BYTE`. It is random, so that no input can contain it.
static MARKER_TEXT: LazyLock<String> =
    LazyLock::new(|| format!("p{:016x}", RandomState::new().hash_one(())));

static MARKER_FINDER: LazyLock<Finder> = LazyLock::new(|| {
    Finder::new(&[&[MARKER_LEAD_BYTE], MARKER_TEXT.as_bytes()].concat()).into_owned()
});

/// Returns the marker as a format for `printf`. A job that prints this text prints no marker.
pub fn format_marker_escape() -> String {
    format!("\\{MARKER_LEAD_BYTE:03o}{}", *MARKER_TEXT)
}

#[derive(Default)]
pub struct MarkedBuffer {
    bytes: Vec<u8>,
    consumed_length: usize,
}

impl MarkedBuffer {
    /// Returns the vector to which the caller appends the next bytes of the stream.
    pub fn prepare_append(&mut self) -> &mut Vec<u8> {
        self.bytes
            .drain(..std::mem::take(&mut self.consumed_length));
        &mut self.bytes
    }

    pub fn count_markers(&self) -> usize {
        self.bytes[self.consumed_length..]
            .find_iter(MARKER_FINDER.needle())
            .count()
    }

    /// Consumes the next marker, and returns the bytes before it.
    pub fn take_segment(&mut self) -> Option<&[u8]> {
        let unread_bytes = &self.bytes[self.consumed_length..];
        let length = MARKER_FINDER.find(unread_bytes)?;
        self.consumed_length += length + MARKER_FINDER.needle().len();
        Some(&unread_bytes[..length])
    }

    /// Consumes and returns the bytes after the last marker. Unless `is_final`, keeps a suffix that
    /// may be the start of a marker.
    pub fn take_remainder(&mut self, is_final: bool) -> &[u8] {
        let (unread_bytes, marker) = (&self.bytes[self.consumed_length..], MARKER_FINDER.needle());
        let is_kept = |length: &usize| !is_final && unread_bytes.ends_with(&marker[..*length]);
        let length = unread_bytes.len() - (1..marker.len()).find(is_kept).unwrap_or(0);
        self.consumed_length += length;
        &unread_bytes[..length]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marked_buffer_with_any_chunk_size_removes_only_markers() {
        let marker = MARKER_FINDER.needle();
        let stream = [b"a\x1e", marker, marker, b"b", &marker[..5]].concat();
        for chunk_size in 1..=stream.len() {
            let (mut buffer, mut output) = (MarkedBuffer::default(), Vec::new());
            for chunk in stream.chunks(chunk_size) {
                buffer.prepare_append().extend(chunk);
                while let Some(segment) = buffer.take_segment() {
                    output.extend([segment, b"|"].concat());
                }
                output.extend(buffer.take_remainder(false));
            }
            output.extend(buffer.take_remainder(true));
            assert_eq!(output, [b"a\x1e||b", &marker[..5]].concat());
        }
    }
}
