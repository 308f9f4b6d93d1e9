//! What a journal's results depend on besides the inputs: the command, its directory and its code.

use std::collections::BTreeMap;
use std::io::{self, BufRead};

use bstr::ByteSlice;

use super::frame::{push_byte_string, push_integers, read_byte_string, read_integer};
use super::record::COMMAND_RECORD;
use crate::util::escape::escape_for_terminal;

#[derive(Debug, Default, PartialEq)]
pub struct CommandIdentity {
    /// With a NUL after each.
    pub arguments: Vec<u8>,
    /// Empty if it is unknown, as in version 1.
    pub working_directory: Vec<u8>,
    /// Maps a description, such as `the script ./flip.sh`, to the hash of what it describes.
    pub code_hashes: BTreeMap<Vec<u8>, u64>,
}

impl CommandIdentity {
    pub(super) fn encode_body(&self) -> Vec<u8> {
        let mut body = Vec::new();
        push_integers(&mut body, &[COMMAND_RECORD]);
        push_byte_string(&mut body, &self.arguments);
        push_byte_string(&mut body, &self.working_directory);
        push_integers(&mut body, &[self.code_hashes.len() as u64]);
        for (description, &hash) in &self.code_hashes {
            push_byte_string(&mut body, description);
            push_integers(&mut body, &[hash]);
        }
        body
    }

    /// The kind of a version 2 body must have been consumed.
    pub(super) fn decode_from(body: &mut impl BufRead, is_version_1: bool) -> io::Result<Self> {
        let mut identity = CommandIdentity::default();
        if is_version_1 {
            return body.read_to_end(&mut identity.arguments).map(|_| identity);
        }
        identity.arguments = read_byte_string(body)?;
        identity.working_directory = read_byte_string(body)?;
        for _ in 0..read_integer(body)? {
            (identity.code_hashes).insert(read_byte_string(body)?, read_integer(body)?);
        }
        Ok(identity)
    }

    /// Returns the cause and the details of an error, if the results of `recorded` may be invalid
    /// for `self`.
    pub(super) fn describe_change(&self, recorded: &CommandIdentity) -> Option<(String, String)> {
        let format_values = |values: [&[u8]; 2]| {
            let [recorded_value, current_value] =
                values.map(|value| escape_for_terminal(value.replace("\0", " ").trim_ascii_end()));
            format!("\n  the journal: {recorded_value}\n  this run:    {current_value}")
        };
        if self.arguments != recorded.arguments {
            let details = format_values([&recorded.arguments, &self.arguments]);
            return Some(("it belongs to another command".into(), details));
        }
        let directories = [&recorded.working_directory[..], &self.working_directory];
        if directories[0] != directories[1] && !directories[0].is_empty() {
            let cause = "it belongs to another working directory";
            return Some((cause.into(), format_values(directories)));
        }
        // Code that only one of them lists is on another machine, or is called by changed code.
        let changed_code: Vec<_> = (self.code_hashes.iter())
            .filter(|&(name, hash)| {
                recorded
                    .code_hashes
                    .get(name)
                    .is_some_and(|old| old != hash)
            })
            .map(|(name, _)| escape_for_terminal(name))
            .collect();
        let cause = format!("{} changed after its jobs ran", changed_code.join(" and "));
        (!changed_code.is_empty()).then(|| (cause, String::new()))
    }
}
