//! Arbitrary bytes in JSON: a string if they are UTF-8, and otherwise `{"hex": "…"}`.

use std::borrow::Cow;
use std::fmt::Write;

use bstr::ByteSlice;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct JsonBytes<B = Vec<u8>>(pub B);

#[derive(Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "expected a string, or an object with the member \"hex\""
)]
enum Encoding<'a> {
    Text(Cow<'a, str>),
    Hex { hex: String },
}

impl<B: AsRef<[u8]>> Serialize for JsonBytes<B> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let bytes = self.0.as_ref();
        let encoding = bytes.to_str().map_or_else(
            |_| {
                let mut hex = String::with_capacity(2 * bytes.len());
                bytes.iter().for_each(|byte| _ = write!(hex, "{byte:02x}"));
                Encoding::Hex { hex }
            },
            |text| Encoding::Text(text.into()),
        );
        encoding.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for JsonBytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<JsonBytes, D::Error> {
        let hex = match Encoding::deserialize(deserializer)? {
            Encoding::Text(text) => return Ok(JsonBytes(text.into_owned().into())),
            Encoding::Hex { hex } => hex,
        };
        let parse_digit = |digit: &u8| char::from(*digit).to_digit(16);
        let parse_pair = |pair: &[u8]| match pair {
            [high, low] => Some((parse_digit(high)? << 4 | parse_digit(low)?) as u8),
            _ => None,
        };
        let bytes = hex
            .as_bytes()
            .chunks(2)
            .map(parse_pair)
            .collect::<Option<_>>();
        (bytes.map(JsonBytes)).ok_or_else(|| D::Error::custom("expected pairs of hex digits"))
    }
}
