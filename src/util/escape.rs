//! Escapes bytes for display on a terminal.

use std::fmt::Write;

use bstr::ByteSlice;

/// Returns `text` with an escape sequence for each control character, bidirectional formatting
/// character and invalid UTF-8 byte.
pub fn escape_for_terminal(text: impl AsRef<[u8]>) -> String {
    let text = text.as_ref();
    let mut escaped = String::with_capacity(text.len());
    for chunk in text.utf8_chunks() {
        for character in chunk.valid().chars() {
            let is_bidi_control =
                matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
            match character {
                '\n' | '\r' | '\t' => escaped.extend(character.escape_default()),
                _ if character.is_ascii_control() => {
                    _ = write!(escaped, r"\x{:02x}", u32::from(character))
                }
                _ if character.is_control() || is_bidi_control => {
                    escaped.extend(character.escape_unicode())
                }
                _ => escaped.push(character),
            }
        }
        for byte in chunk.invalid() {
            _ = write!(escaped, r"\x{byte:02x}");
        }
    }
    escaped
}

/// Like `escape_for_terminal`, but preserves newlines.
pub fn escape_lines_for_terminal(text: &[u8]) -> String {
    text.split_str("\n")
        .map(escape_for_terminal)
        .collect::<Vec<_>>()
        .join("\n")
}

/// Returns the message of `error`, without a suffix such as "(os error 2)".
pub fn format_io_error(error: &std::io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or(&text).to_owned()
}

/// Calls `escape_for_terminal` with the bytes of `path`.
pub fn escape_path(path: &std::path::Path) -> String {
    escape_for_terminal(path.as_os_str().as_encoded_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_for_terminal_with_control_and_invalid_bytes_escapes_each() {
        assert_eq!(
            escape_for_terminal(b"\x1b[2J\n\xff \xc3\xa9\xc2\x9b"),
            r"\x1b[2J\n\xff é\u{9b}"
        );
    }
}
