//! The placeholders that the named groups of `--match` define. Other names remain literal text.

use anyhow::{Result, bail};

use super::columns::ColumnLayout;
use super::syntax::{ColumnSelector, Token, TokenSpan, find_brace_tokens};
use crate::util::escape::escape_for_terminal;

/// A shorter name is within one edit of too many other words.
const MIN_MISSPELLED_NAME_BYTES: usize = 4;

/// Returns whether `{name}` is a placeholder for a group of that name.
pub fn is_valid_group_name(name: &str) -> bool {
    let text = format!("{{{name}}}");
    name != "q" && find_named_tokens(text.as_bytes()).any(|(token_name, _)| token_name == name)
}

/// Adds the placeholders for `group_names` in `text` to `spans`.
pub fn insert_group_tokens<'a>(
    text: &'a [u8],
    group_names: &[String],
    spans: &mut Vec<TokenSpan<'a>>,
) {
    if group_names.is_empty() {
        return;
    }
    let tokens =
        find_named_tokens(text).filter(|(name, _)| group_names.iter().any(|group| group == name));
    spans.extend(tokens.map(|(_, span)| span));
    spans.sort_by_key(|(range, _)| range.start);
}

/// Rejects a `{name}` in `text` that differs from one of `group_names` by case or by one edit.
pub fn reject_misspelled_groups(text: &[u8], group_names: &[String]) -> Result<()> {
    if group_names.is_empty() {
        return Ok(());
    }
    for (name, _) in find_named_tokens(text) {
        let max_distance = usize::from(name.len() >= MIN_MISSPELLED_NAME_BYTES);
        let is_similar = |group: &&String| {
            strsim::osa_distance(&name.to_lowercase(), &group.to_lowercase()) <= max_distance
        };
        if !group_names.iter().any(|group| group == name)
            && let Some(group) = group_names.iter().find(is_similar)
        {
            let (name, group) = (escape_for_terminal(name), escape_for_terminal(group));
            bail!(
                "--match has no group named {name}; write {{{group}}}, \
                 or {{!{name}}} for the literal text"
            );
        }
    }
    Ok(())
}

fn find_named_tokens(text: &[u8]) -> impl Iterator<Item = (&str, TokenSpan<'_>)> {
    let spans = find_brace_tokens(text, ColumnLayout::Named).into_iter();
    spans.filter_map(|span| match span.1 {
        Token::Value(ColumnSelector::Name(name), _) => Some((name, span)),
        _ => None,
    })
}
