//! Property tests of the frame codec.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use serde::de::DeserializeOwned;

use super::codec::{decode_frame, encode_frame, encode_heartbeat};
use super::messages::{AgentMessage, CoordinatorMessage, RemoteJobEvent};
use crate::event::{Exit, JobRequest, Stream};
use crate::util::property_test::check_property;

type Frame = (AgentMessage, Vec<u8>);

fn generate_bytes() -> impl Strategy<Value = Vec<u8>> {
    vec(any::<u8>(), ..300)
}

/// Generates frames, and their encoding with heartbeats between some of them.
fn generate_stream() -> impl Strategy<Value = (Vec<Frame>, Vec<u8>)> {
    let event = prop_oneof![
        Just(Stream::Stderr).prop_map(RemoteJobEvent::Output),
        (any::<u64>(), generate_bytes()).prop_map(|(request_id, value)| {
            RemoteJobEvent::Request(request_id, JobRequest::AddInput(value))
        }),
        any::<i32>().prop_map(|exit_code| RemoteJobEvent::from_exit(Exit::Code(exit_code))),
    ];
    let entry = (any::<u64>(), event, generate_bytes(), any::<bool>());
    vec(entry, 1..10).prop_map(|entries| {
        let (mut frames, mut stream) = (Vec::new(), Vec::new());
        for (id, event, payload, has_heartbeat) in entries {
            let message = AgentMessage::JobEvent(id, event);
            encode_frame(&message, &payload, &mut stream);
            frames.push((message, payload));
            if has_heartbeat {
                encode_heartbeat(&mut stream);
            }
        }
        (frames, stream)
    })
}

fn assert_decoding_advances<M: DeserializeOwned>(mut stream: &[u8]) {
    let mut previous_length = stream.len();
    while let Ok(Some(_)) = decode_frame::<M>(&mut stream) {
        assert!(stream.len() < previous_length);
        previous_length = stream.len();
    }
}

#[test]
fn decode_frame_with_any_read_size_returns_encoded_frames() {
    let strategy = (generate_stream(), 1..200_usize);
    check_property(300, strategy, |((expected_frames, stream), read_size)| {
        let (mut decoded_frames, mut buffer) = (Vec::new(), Vec::new());
        for chunk in stream.chunks(read_size) {
            buffer.extend_from_slice(chunk);
            let mut remainder = &buffer[..];
            while let Some((message, payload)) = decode_frame(&mut remainder).unwrap() {
                decoded_frames.push((message, payload.to_vec()));
            }
            buffer = remainder.to_vec();
        }
        assert_eq!((decoded_frames, buffer), (expected_frames, Vec::new()));
    });
}

#[test]
fn decode_frame_on_corrupted_stream_advances_or_fails_without_panic() {
    // Half of the corruptions are in the header of the first frame.
    let max_offset = prop_oneof![Just(24), Just(usize::MAX)];
    let corruptions = vec((max_offset, any::<Index>(), any::<u8>()), 1..6);
    let strategy = (generate_stream(), corruptions);
    check_property(2000, strategy, |((_, mut stream), corruptions)| {
        for (max_offset, index, byte) in corruptions {
            let offset = index.index(stream.len().min(max_offset));
            stream[offset] = byte;
        }
        assert_decoding_advances::<AgentMessage>(&stream);
        assert_decoding_advances::<CoordinatorMessage>(&stream);
    });
}

#[test]
fn decode_frame_on_text_fails_without_more_input() {
    assert!(decode_frame::<AgentMessage>(&mut &b"Welcome"[..]).is_err());
}
