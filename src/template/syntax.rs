//! The syntax of placeholders. Braces that do not match it are literal text.

use std::ops::Range;

use bstr::ByteSlice;

use super::columns::ColumnLayout;
use super::operation_syntax::{parse_operations, split_column};
use crate::config::PathOperation;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    Value(ColumnSelector<'a>, PathOperation),
    JobNumber,
    Slot,
    /// `{!word}`, which expands to the literal text `{word}`.
    Escaped(&'a [u8]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnSelector<'a> {
    All,
    /// A 1-based column number.
    Number(usize),
    Name(&'a str),
    /// The zero-based index of a `--target`.
    Target(usize),
}

/// The byte range of a token in its text, and the token.
pub type TokenSpan<'a> = (Range<usize>, Token<'a>);

/// Returns every occurrence in `text` of `placeholder`, the argument of `-I`.
pub fn find_custom_placeholders<'a>(text: &'a [u8], placeholder: &[u8]) -> Vec<TokenSpan<'a>> {
    let token = Token::Value(ColumnSelector::All, PathOperation::None);
    text.find_iter(placeholder)
        .filter(|_| !placeholder.is_empty())
        .map(|start| (start..start + placeholder.len(), token.clone()))
        .collect()
}

/// Returns every `{…}` in `text` that is a valid token for `column_layout`.
pub fn find_brace_tokens(text: &[u8], column_layout: ColumnLayout) -> Vec<TokenSpan<'_>> {
    let parse_span = |range: Range<usize>| {
        let token = parse_token(&text[range.start + 1..range.end - 1], column_layout)?;
        Some((range, token))
    };
    find_brace_pairs(text).filter_map(parse_span).collect()
}

/// Returns the range of each innermost `{…}` in `text` that can be a placeholder.
pub fn find_brace_pairs(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    text.find_iter(b"{").filter_map(|start| {
        let end = start + 1 + text[start + 1..].find_byteset(b"{}")?;
        let (prefix, body, suffix) = (&text[..start], &text[start + 1..end], &text[end..]);
        // `${HOME}` is shell syntax, and `{{end}}` is the syntax of a template language.
        let is_other_syntax =
            prefix.ends_with(b"$") || (prefix.ends_with(b"{") && suffix.starts_with(b"}}"));
        (suffix.starts_with(b"}") && (!is_other_syntax || body.is_empty()))
            .then_some(start..end + 1)
    })
}

/// Parses `body`, the text between the braces.
fn parse_token(body: &[u8], column_layout: ColumnLayout) -> Option<Token<'_>> {
    match body {
        b"#" => Some(Token::JobNumber),
        b"%" => Some(Token::Slot),
        // An escape applies to the placeholders of every layout, and to another escape.
        [b'!', word @ ..] => {
            let unescaped_word = word.trim_start_with(|character| character == '!');
            parse_token(unescaped_word, ColumnLayout::Named).map(|_| Token::Escaped(word))
        }
        _ => parse_value_token(body, column_layout),
    }
}

fn parse_value_token(body: &[u8], column_layout: ColumnLayout) -> Option<Token<'_>> {
    let is_number = |text: &[u8]| text.iter().all(u8::is_ascii_digit);
    let (column, operation) = match body {
        // A column name can end in `q`, so named columns support only `:q`.
        [column @ .., b'q'] if is_number(column) && column_layout != ColumnLayout::Named => {
            (column, PathOperation::Quote)
        }
        // `{2:}` is `{2}` where that would be ambiguous.
        [column @ .., b':'] if is_number(column) && !column.is_empty() => {
            (column, PathOperation::None)
        }
        _ => {
            let (column, operations) = split_column(body);
            (column, parse_operations(operations)?)
        }
    };
    let column = column.to_str().ok()?;
    let selector = if column.is_empty() {
        ColumnSelector::All
    } else if is_number(column.as_bytes()) {
        let number = column.parse().ok().filter(|_| !column.starts_with('0'))?;
        (number == 1 || column_layout != ColumnLayout::Single)
            .then_some(ColumnSelector::Number(number))?
    } else {
        (column_layout == ColumnLayout::Named && is_column_name(column))
            .then_some(ColumnSelector::Name(column))?
    };
    Some(Token::Value(selector, operation))
}

/// Returns whether `text` has the form of a column name (`first name`, `Size (px)`) rather than
/// of code (`print $1`, `a,b`, `a..z`, `f(x)`).
fn is_column_name(text: &str) -> bool {
    let is_word_character = |character: char| {
        character.is_ascii_alphanumeric() || character == '_' || !character.is_ascii()
    };
    let is_word_sequence = |text: &str| {
        text.starts_with(is_word_character)
            && text.ends_with(is_word_character)
            && !text.contains("..")
            && (text.chars())
                .all(|character| is_word_character(character) || " -./".contains(character))
    };
    match (text.strip_suffix(')')).and_then(|prefix| prefix.split_once(" (")) {
        Some((name, unit)) => is_word_sequence(name) && is_word_sequence(unit),
        None => is_word_sequence(text),
    }
}
