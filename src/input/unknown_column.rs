//! The error for a placeholder that names a column which a CSV header or JSON object lacks.

use anyhow::{Error, Result, anyhow, ensure};

use crate::template::parse_target_name;
use crate::util::escape::escape_for_terminal;

const MAX_LISTED_NAMES: usize = 20;
const MAX_LISTED_NAME_BYTES: usize = 60;

/// `hint` is inserted after the list of `available_names`. It is empty or starts with `; `.
pub fn create_unknown_column_error(
    name: &str,
    available_names: impl Iterator<Item = impl AsRef<[u8]>>,
    hint: &str,
) -> Error {
    let truncate_name =
        |name: &[u8]| escape_for_terminal(&name[..name.len().min(MAX_LISTED_NAME_BYTES)]);
    let mut listed_names: Vec<_> = available_names
        .take(MAX_LISTED_NAMES + 1)
        .map(|name| truncate_name(name.as_ref()))
        .collect();
    if let Some(excess_name) = listed_names.get_mut(MAX_LISTED_NAMES) {
        *excess_name = "...".to_owned();
    }
    let (name, name_list) = (escape_for_terminal(name), listed_names.join(", "));
    let suggested_fix = match &*name {
        "q" => "for the entire row shell-quoted, write {:q}".to_owned(),
        _ => format!("for the literal text {{{name}}}, write {{!{name}}}"),
    };
    anyhow!("no column is named {name} (found: {name_list}){hint}; {suggested_fix}")
}

/// Fails if `name` is the placeholder of one of `target_count` targets.
pub fn reject_target_name(name: &str, target_count: usize) -> Result<()> {
    ensure!(
        parse_target_name(name).is_none_or(|index| index >= target_count),
        "{{{name}}} is the path of a --target, but a column or group has that name; rename it"
    );
    Ok(())
}

/// Returns the fix for a `{N}` that exceeds the column count because it is not intended as a
/// placeholder.
pub fn format_literal_number_hint(number: usize) -> String {
    format!(
        "for the literal text {{{number}}}, write {{!{number}}} or specify another placeholder with -I"
    )
}
