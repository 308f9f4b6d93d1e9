//! The syntax of the path operations that follow the column in a placeholder.

use bstr::ByteSlice;

use crate::config::PathOperation;

/// A prefix or suffix with one of these bytes is other syntax, such as `{%s,%s}` or `{#$x/}`.
const EXCLUDED_AFFIX_BYTES: &[u8] = b"\t\n$'\"\\`;";

/// Splits `body`, the text between the braces, into the column and the text of the operations.
pub fn split_column(body: &[u8]) -> (&[u8], &[u8]) {
    let head = &body[..body.find_byteset(b"%#:").unwrap_or(body.len())];
    let column_length = head.rfind_not_byteset(b"./").map_or(0, |index| index + 1);
    body.split_at(column_length)
}

/// Parses operations that `:` separates. Only `:q` can start with the separator, because `{:%Y}`
/// is a Python format and `{name:.}` is a jq object.
pub fn parse_operations(mut text: &[u8]) -> Option<PathOperation> {
    match text {
        b"" => return Some(PathOperation::None),
        b":q" => return Some(PathOperation::Quote),
        _ => {}
    }
    let mut operations = Vec::new();
    while let Some(remaining_text) = parse_next_operation(text, &mut operations)? {
        text = remaining_text;
    }
    match operations.len() {
        1 => operations.pop(),
        _ => Some(PathOperation::Chain(operations)),
    }
}

/// Appends the first operation of `text` to `operations`, and returns the text after its `:`, if
/// there is one. The outer `None` is a syntax error.
fn parse_next_operation<'a>(
    text: &'a [u8],
    operations: &mut Vec<PathOperation>,
) -> Option<Option<&'a [u8]>> {
    use PathOperation::*;
    let length = match text {
        [b'%', ..] | [b'/', b'%', ..] => text.len(),
        [b'#', ..] => text.find("/:").map_or(text.len(), |index| index + 1),
        _ => text.find_byte(b':').unwrap_or(text.len()),
    };
    let remaining_text = text.get(length + 1..);
    match &text[..length] {
        b"." => operations.push(RemoveExtension),
        b".." => operations.push(RemoveTwoExtensions),
        b"/" => operations.push(FileName),
        b"//" => operations.push(ParentDirectory),
        b"/." => operations.push(Stem),
        b"/.." => operations.extend([FileName, RemoveTwoExtensions]),
        b"q" if remaining_text.is_none() && !operations.is_empty() => operations.push(Quote),
        [b'%', suffix @ ..] if is_valid_suffix_operand(suffix) => {
            operations.push(RemoveSuffix(suffix.to_vec()))
        }
        [b'/', b'%', suffix @ ..] if is_valid_suffix_operand(suffix) && !suffix.contains(&b'/') => {
            operations.extend([FileName, RemoveSuffix(suffix.to_vec())]);
        }
        [b'#', prefix @ ..] if is_valid_prefix_operand(prefix) => {
            operations.push(RemovePrefix(prefix.to_vec()))
        }
        _ => return Option::None,
    }
    Some(remaining_text)
}

fn is_valid_suffix_operand(text: &[u8]) -> bool {
    !text.is_empty()
        && text.find_byteset(b" %").is_none()
        && text.find_byteset(EXCLUDED_AFFIX_BYTES).is_none()
}

fn is_valid_prefix_operand(text: &[u8]) -> bool {
    text.ends_with(b"/")
        && !text.starts_with(b" ")
        && text.find_byteset(EXCLUDED_AFFIX_BYTES).is_none()
}
