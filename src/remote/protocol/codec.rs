//! Encodes and decodes frames. A frame is a 32-bit length, a message and a payload. A frame of
//! length 0 is a heartbeat.

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub const MAX_FRAME_BYTES: usize = 256 << 20;

const LENGTH_PREFIX_BYTES: usize = size_of::<u32>();

const INVALID_FRAME_ERROR: &str = "invalid frame: a program other than parun wrote to the stream";

/// Appends a frame with `message` and `payload` to `buffer`.
pub fn encode_frame(message: &impl Serialize, payload: &[u8], buffer: &mut Vec<u8>) {
    let prefix_offset = buffer.len();
    let body_offset = prefix_offset + LENGTH_PREFIX_BYTES;
    buffer.resize(body_offset, 0);
    postcard::to_io(message, &mut *buffer).expect("a message is plain data");
    buffer.extend_from_slice(payload);
    let body_length = u32::try_from(buffer.len() - body_offset).unwrap_or(u32::MAX);
    buffer[prefix_offset..body_offset].copy_from_slice(&body_length.to_le_bytes());
}

pub fn encode_heartbeat(buffer: &mut Vec<u8>) {
    buffer.extend_from_slice(&[0; LENGTH_PREFIX_BYTES]);
}

/// Removes the first message and its payload from `bytes`, and skips heartbeats. Returns `None` if
/// the frame is incomplete.
pub fn decode_frame<'a, M: DeserializeOwned>(
    bytes: &mut &'a [u8],
) -> Result<Option<(M, &'a [u8])>> {
    while let Some((length_prefix, remainder)) = bytes.split_first_chunk() {
        let body_length = u32::from_le_bytes(*length_prefix) as usize;
        ensure!(body_length <= MAX_FRAME_BYTES, INVALID_FRAME_ERROR);
        let Some((body, remainder)) = remainder.split_at_checked(body_length) else {
            break;
        };
        *bytes = remainder;
        if !body.is_empty() {
            let decoded = postcard::take_from_bytes(body).ok();
            return decoded.context(INVALID_FRAME_ERROR).map(Some);
        }
    }
    Ok(None)
}
