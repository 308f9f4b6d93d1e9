//! Quotes arbitrary bytes as literal words for a shell.

use bstr::ByteSlice;

/// Appends `word` so that sh, bash and zsh parse it as one literal word.
pub fn quote_for_sh(word: &[u8], output: &mut Vec<u8>) {
    // zsh expands an `=` at the start of a word or value, and a first word `a=b` is an assignment.
    let is_safe_byte =
        |byte: &u8| matches!(byte, b'a'..=b'z' | b'+'..=b':' | b'@'..=b'Z' | b'_' | b'%');
    let is_option = word.starts_with(b"-") && !word.contains_str(":=") && !word.contains_str("==");
    if !word.is_empty()
        && word
            .iter()
            .all(|byte| is_safe_byte(byte) || (is_option && *byte == b'='))
    {
        return output.extend_from_slice(word);
    }
    enclose_in_single_quotes(word, output);
}

/// As `quote_for_sh`, but also quotes a `word` that has no special character.
pub fn enclose_in_single_quotes(word: &[u8], output: &mut Vec<u8>) {
    output.push(b'\'');
    word.replace_into(b"'", br"'\''", output);
    output.push(b'\'');
}

/// Appends `word` for a zsh with arbitrary options. Always quotes, because an unquoted word may be a
/// global alias, and never writes `''` within a word, which is a literal quote under RC_QUOTES.
pub fn quote_for_zsh(word: &[u8], output: &mut Vec<u8>) {
    output.extend_from_slice(b"$'");
    for &byte in word {
        if matches!(byte, b'\'' | b'\\') {
            output.push(b'\\');
        }
        output.push(byte);
    }
    output.push(b'\'');
}

/// Appends `word` so that fish parses it as one literal word.
pub fn quote_for_fish(word: &[u8], output: &mut Vec<u8>) {
    output.push(b'\'');
    for &byte in word {
        match byte {
            b'\'' | b'\\' => output.extend_from_slice(&[b'\\', byte]),
            // fish decodes its source, and preserves only escaped non-ASCII bytes.
            0x80.. => output.extend_from_slice(format!(r"'\X{byte:02x}'").as_bytes()),
            _ => output.push(byte),
        }
    }
    output.push(b'\'');
}

/// Appends `words` as a command line for sh.
pub fn quote_command_line<'a>(words: impl IntoIterator<Item = &'a [u8]>, output: &mut Vec<u8>) {
    for (index, word) in words.into_iter().enumerate() {
        if index > 0 {
            output.push(b' ');
        }
        quote_for_sh(word, output);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quote_command_line_with_mixed_words_quotes_only_special_ones() {
        let mut line = Vec::new();
        quote_command_line(
            [&b"a.txt"[..], b"", b"it's", b"a=b", b"--a=b", b"~"],
            &mut line,
        );
        assert_eq!(line.as_bstr(), r"a.txt '' 'it'\''s' 'a=b' --a=b '~'");
    }
}
