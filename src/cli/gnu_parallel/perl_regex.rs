//! Compiles the regular expressions that have the same meaning in Perl and in the `regex` crate.

use std::fmt::Write;

use super::values::ValueResult;
use crate::config::BytePattern;

const UNSUPPORTED_MESSAGE: &str = "the regular expression is invalid, or uses a Perl feature that is not supported, such as \
     lookaround or a backreference";

/// Compiles `prefix`, the Perl regular expression `pattern` and `suffix` as one expression.
pub fn compile_pattern(prefix: &str, pattern: &[u8], suffix: &str) -> ValueResult<BytePattern> {
    let (mut source, mut bytes) = (prefix.to_owned(), pattern.iter().copied().peekable());
    let mut is_in_class = false;
    while let Some(byte) = bytes.next() {
        match (byte, bytes.peek()) {
            // These escapes are literals in Perl, but some are assertions in the `regex` crate.
            (b'\\', Some(&next)) if !next.is_ascii_alphanumeric() => {
                _ = write!(source, r"\x{next:02x}");
                bytes.next();
            }
            (b'\\', Some(b'v')) => return Err(UNSUPPORTED_MESSAGE),
            (b'[', Some(b':')) if is_in_class => {
                source.push('[');
                source.extend(
                    bytes
                        .by_ref()
                        .take_while(|&byte| byte != b']')
                        .map(char::from),
                );
                source.push(']');
            }
            // Perl has no nested classes or set operations.
            (b'[' | b'&' | b'~', _) if is_in_class => _ = write!(source, r"\x{byte:02x}"),
            (0x80.., _) => _ = write!(source, r"\x{byte:02x}"),
            _ => {
                is_in_class = (is_in_class || byte == b'[') && byte != b']';
                source.push(byte.into());
            }
        }
    }
    (source + suffix).try_into().or(Err(UNSUPPORTED_MESSAGE))
}
