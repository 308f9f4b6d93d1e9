//! `{target}`, `{target2}` and so on, which are placeholders only under `--target`.

use super::columns::ColumnLayout;
use super::syntax::{ColumnSelector, Token, TokenSpan, find_brace_tokens};
use crate::config::{Field, JobStdin, Task, Template, TemplatePart};

/// Returns the zero-based index of the target that `name` denotes, if it denotes one.
pub fn parse_target_name(name: &str) -> Option<usize> {
    match name.strip_prefix("target")? {
        "" => Some(0),
        number if number.starts_with(['0', '+']) => None,
        number => number.parse::<usize>().ok()?.checked_sub(1),
    }
}

/// Adds the target placeholders in `text` to `spans`, where they replace any that overlap them.
pub fn insert_target_tokens<'a>(text: &'a [u8], spans: &mut Vec<TokenSpan<'a>>) {
    for (range, token) in find_brace_tokens(text, ColumnLayout::Named) {
        if let Token::Value(ColumnSelector::Name(name), operation) = token
            && let Some(index) = parse_target_name(name)
        {
            spans.retain(|(other, _)| other.end <= range.start || range.end <= other.start);
            spans.push((
                range,
                Token::Value(ColumnSelector::Target(index), operation),
            ));
        }
    }
    spans.sort_by_key(|(range, _)| range.start);
}

impl Template {
    pub fn list_target_indices(&self) -> impl Iterator<Item = usize> {
        self.0.iter().filter_map(|part| match part {
            TemplatePart::Value(Field::Target(index), _) => Some(*index),
            _ => None,
        })
    }
}

impl Task {
    /// Returns whether a job receives the temporary path of the target at `index`.
    pub fn uses_target(&self, index: usize) -> bool {
        let mut templates = self.command.list_templates();
        templates.extend(&self.working_directory);
        if let JobStdin::Text(template) = &self.stdin {
            templates.push(template);
        }
        (templates
            .into_iter()
            .flat_map(Template::list_target_indices))
        .any(|other| other == index)
    }
}
