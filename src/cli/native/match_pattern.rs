//! Parses the regular expression of `--match`.

use regex::bytes::{Regex, RegexBuilder};

use crate::template::is_valid_group_name;

/// `.` also matches a newline, which is an ordinary character of a file name.
pub fn parse_match_pattern(text: &str) -> Result<Regex, String> {
    let pattern = (RegexBuilder::new(text).dot_matches_new_line(true).build())
        .map_err(|error| error.to_string())?;
    let names: Vec<_> = pattern.capture_names().flatten().collect();
    if names.is_empty() {
        return Err("expected a named group, as in (?<sample>[^/]+)_R1 for {sample}".into());
    }
    match names.iter().find(|name| !is_valid_group_name(name)) {
        Some(name) => Err(format!(
            "{{{name}}} cannot be a placeholder for a group; rename the group"
        )),
        None => Ok(pattern),
    }
}
