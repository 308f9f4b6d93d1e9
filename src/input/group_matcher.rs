//! `--match`: provides the named groups of a regular expression as named columns.

use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

use crate::job::{Input, PatternMatch};

#[derive(Clone)]
pub struct GroupMatcher {
    pattern: Regex,
    /// The pattern for a value that is not UTF-8, where Unicode classes such as `.` would stop at
    /// an invalid byte and truncate a group. It is `None` if the pattern requires Unicode.
    byte_pattern: OnceLock<Option<Regex>>,
    /// The groups that placeholders reference, in the order of `Input::named_values`.
    group_names: Vec<String>,
}

impl GroupMatcher {
    pub fn new(pattern: &Regex, group_names: &[String]) -> GroupMatcher {
        GroupMatcher {
            pattern: pattern.clone(),
            byte_pattern: OnceLock::new(),
            group_names: group_names.to_vec(),
        }
    }

    /// Searches the first value of `input`. A group that does not participate in the match is empty.
    pub fn capture_groups(&self, input: &mut Input) {
        let value = input.values.iter().next().unwrap_or_default();
        let pattern = match str::from_utf8(value) {
            Ok(_) => Some(&self.pattern),
            Err(_) => self.get_byte_pattern(),
        };
        let Some(captures) = pattern.and_then(|pattern| pattern.captures(value)) else {
            input.pattern_match = PatternMatch::Mismatched;
            return;
        };
        input.named_values = (self.group_names.iter())
            .map(|name| {
                captures
                    .name(name)
                    .map_or(&b""[..], |group| group.as_bytes())
            })
            .collect();
        input.pattern_match = PatternMatch::Matched;
    }

    fn get_byte_pattern(&self) -> Option<&Regex> {
        let build_pattern = || {
            let mut builder = RegexBuilder::new(self.pattern.as_str());
            builder
                .unicode(false)
                .dot_matches_new_line(true)
                .build()
                .ok()
        };
        self.byte_pattern.get_or_init(build_pattern).as_ref()
    }
}
