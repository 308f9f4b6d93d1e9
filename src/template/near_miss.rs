//! Rejects braces that are not a placeholder but were probably intended as one. The braces of awk,
//! sed, jq, regular expressions and template languages are accepted.

use anyhow::{Result, bail};
use bstr::ByteSlice;

use super::operation_syntax::{parse_operations, split_column};
use super::syntax::{TokenSpan, find_brace_pairs};
use crate::util::escape::escape_for_terminal;

const OPERATION_SUMMARY: &str = "the path operations are {.}, {..}, {/}, {//}, {/.}, {/..}, \
    {%SUFFIX}, {/%SUFFIX} and {#PREFIX/}, and : chains them";

/// Checks the braces of `text` that are not among the tokens at `spans`. If `is_path` is true,
/// `text` is the path of a file, where no other language interprets braces.
pub fn reject_near_misses(text: &[u8], spans: &[TokenSpan], is_path: bool) -> Result<()> {
    reject_perl_expression(text)?;
    let is_token = |start| (spans.binary_search_by_key(&start, |(range, _)| range.start)).is_ok();
    for range in find_brace_pairs(text).filter(|range| !is_token(range.start)) {
        let body = &text[range.start + 1..range.end - 1];
        let is_in_path = is_path
            || range.len() == text.len()
            || text[..range.start].ends_with(b"/")
            || matches!(text[range.end..], [b'.' | b'/' | b'_', ..]);
        let (column, operations) = split_column(body);
        let body_text = escape_for_terminal(body);
        let is_column_in_path = is_path && !body.is_empty() && body.iter().all(is_name_byte);
        if is_column_in_path || is_column_with_operation(column, operations) {
            bail!(
                "{{{body_text}}} is not a placeholder, because the inputs have no column {}; \
                 columns require --csv, --jsonl, --colsep, --match or several lists, \
                 and {{!{body_text}}} is the literal text",
                escape_for_terminal(column)
            );
        }
        // `{...}` also abbreviates code in prose.
        if (is_misspelled_operation(body) && (is_in_path || body != b"..."))
            || (is_path && (body.contains(&b'/') || matches!(body, [b'.' | b'#' | b'%', ..])))
        {
            bail!(
                "invalid placeholder {{{body_text}}}: {OPERATION_SUMMARY}; \
                 for literal braces, specify another placeholder with -I"
            );
        }
    }
    let is_unclosed = |start: usize| {
        matches!(text[start + 1..], [b'/' | b'.', ..])
            && (text[start + 1..].iter().find(|byte| b"{}".contains(byte))) != Some(&b'}')
    };
    if is_path && text.find_iter("{").any(is_unclosed) {
        bail!(
            "a placeholder has no closing brace: {}",
            escape_for_terminal(text)
        );
    }
    Ok(())
}

/// Rejects GNU parallel's `{= s/a/b/ =}`. Accepts sed's `{=}` and `{=;p}`, pandoc's `{=html}` and
/// Mustache's `{{=<% %>=}}`.
pub fn reject_perl_expression(text: &[u8]) -> Result<()> {
    let Some(end) = text.rfind("=}") else {
        return Ok(());
    };
    let is_opening = |start: &usize| {
        !matches!(text[..*start].last(), Some(b'{' | b'$'))
            && !matches!(text[start + 2..], [b'}' | b';', ..])
    };
    if let Some(start) = text[..end].find_iter("{=").find(is_opening) {
        bail!(
            "invalid placeholder {}: parun has no Perl expressions; use --match, {{%SUFFIX}}, \
             or shell code such as -s 'mv \"$1\" \"${{1/a/b}}\"'",
            escape_for_terminal(&text[start..end + 2])
        );
    }
    Ok(())
}

/// Detects `{2.}` and `{name/.}`. Accepts sed's `{s//}` and a range such as `{a..}`.
fn is_column_with_operation(column: &[u8], operations: &[u8]) -> bool {
    let is_column = match column {
        [b'1'..=b'9', digits @ ..] => digits.iter().all(u8::is_ascii_digit),
        _ => column.len() > 1 && column.iter().all(is_name_byte) && operations != b"..",
    };
    is_column && matches!(operations, [b'.' | b'/', ..]) && parse_operations(operations).is_some()
}

fn is_name_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

fn is_misspelled_operation(body: &[u8]) -> bool {
    let operations = body.trim_start_with(|character| character.is_ascii_digit());
    let is_punctuation = |text: &[u8]| {
        text.find_not_byteset(b"./:+ ").is_none() && text.find_byteset(b"./").is_some()
    };
    match operations {
        // `{#src/.}` and `{#src:.}`. A pandoc identifier has no `/`, and no such ending.
        [b'#', prefix @ ..] => {
            prefix.find_byteset(b" \t\n").is_none()
                && (prefix.contains(&b'/') || prefix.ends_with(b":.") || prefix == b"#")
        }
        // In sed's `{/./q}`, two slashes enclose an address.
        [path_operations @ .., b'q'] if is_punctuation(path_operations) => {
            path_operations.find_iter("/").count() < 2
        }
        _ => match operations.find_byteset(b"%#") {
            // `{/.%_R1}`, which lacks a `:`.
            Some(index) => {
                is_punctuation(&operations[..index])
                    && operations[index..].find_byteset(b"/ ").is_none()
            }
            None => is_punctuation(operations),
        },
    }
}
