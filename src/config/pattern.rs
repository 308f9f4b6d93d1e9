//! A regular expression on bytes that can be compared and serialized, as its source text.

use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

/// Matches single bytes, not Unicode characters.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct BytePattern(Regex);

impl BytePattern {
    pub fn as_regex(&self) -> &Regex {
        &self.0
    }
}

impl TryFrom<String> for BytePattern {
    type Error = regex::Error;

    fn try_from(source: String) -> Result<BytePattern, regex::Error> {
        let regex = RegexBuilder::new(&source).unicode(false).build()?;
        Ok(BytePattern(regex))
    }
}

impl From<BytePattern> for String {
    fn from(pattern: BytePattern) -> String {
        pattern.0.as_str().to_owned()
    }
}

impl PartialEq for BytePattern {
    fn eq(&self, other: &BytePattern) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

impl Eq for BytePattern {}
