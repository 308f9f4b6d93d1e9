//! `--jsonl`: parses one JSON object per line, and provides its fields as named columns.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, ensure};
use serde_json::value::RawValue;

use super::reader::InputReader;
use super::records::open_record_source;
use super::unknown_column::{
    create_unknown_column_error, format_literal_number_hint, reject_target_name,
};
use crate::config::{InputSource, RecordSeparator, StreamSource};
use crate::job::Input;
use crate::util::escape::escape_for_terminal;

/// `list_count` is the number of lists that are crossed with the table.
pub fn open_reader(
    source: StreamSource,
    column_names: Vec<String>,
    target_count: usize,
    required_column_count: usize,
    list_count: usize,
) -> Result<InputReader> {
    ensure!(
        required_column_count <= 1 + list_count,
        "the command uses {{{required_column_count}}}, but the fields of --jsonl have no numbers; \
         write {{name}}, or {{2}} for the first list after :::; {}",
        format_literal_number_hint(required_column_count)
    );
    let mut lines = open_record_source(InputSource::Stream(source, RecordSeparator::Lines))?;
    Ok(InputReader::from_fn(move || {
        let Some(line) = lines.read_record()? else {
            return Ok(None);
        };
        parse_object(line.value, &column_names, target_count)
            .map(Some)
            .map_err(|error| anyhow!("{}: {error}", lines.format_location()))
    }))
}

fn parse_object(line: &[u8], column_names: &[String], target_count: usize) -> Result<Input> {
    let object: BTreeMap<String, &RawValue> = serde_json::from_slice(line).map_err(|error| {
        let cause = match error.is_data() {
            true => "this is not a JSON object".to_owned(),
            false => format!("{} at column {}", format_json_error(&error), error.column()),
        };
        anyhow!("{cause}; --jsonl requires one complete object on each line, as jq -c writes them")
    })?;
    if target_count > 0 {
        (object.keys()).try_for_each(|name| reject_target_name(name, target_count))?;
    }
    let mut input = Input::from_value(line);
    for name in column_names {
        let raw_json = object
            .get(name)
            .ok_or_else(|| create_unknown_column_error(name, object.keys(), ""))?
            .get();
        ensure!(
            raw_json != "null",
            "{name} is null; omit such lines or supply a default value, as jq's // operator does"
        );
        if raw_json.starts_with('"') {
            let text: String = serde_json::from_str(raw_json).map_err(|error| {
                anyhow!(
                    "{} in {name}; correct the string",
                    format_json_error(&error)
                )
            })?;
            ensure!(
                !text.contains('\0'),
                "{name} contains a NUL byte, which is invalid in an argument; \
                 pass the entire line with {{}}"
            );
            input.named_values.push(text.as_bytes());
        } else {
            input.named_values.push(raw_json.as_bytes());
        }
    }
    Ok(input)
}

/// Formats `error` without serde's position, whose line number is always 1.
fn format_json_error(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ");
    escape_for_terminal(cause.map_or(&*message, |(cause, _)| cause))
}
