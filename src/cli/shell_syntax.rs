//! The subset of shell syntax that distinguishes a list of words from shell code.

use std::fmt::Display;

use anyhow::{Result, anyhow};
use bstr::ByteSlice;

use crate::util::escape::escape_for_terminal;

/// Builtins, keywords and parun's shell helpers. Only a shell can run them, or it runs them
/// differently from the executable of the same name.
pub const SHELL_BUILTINS: &str = "! . : alias builtin cd command declare eval exec exit export \
    local read return set source time trap type ulimit umask unset wait \
    parun_add parun_lock parun_stop parun_unlock";

pub fn is_shell_builtin(word: &[u8]) -> bool {
    is_in_word_list(word, SHELL_BUILTINS)
}

/// Returns whether `word` is a control or redirection operator.
pub fn is_shell_operator(word: &[u8]) -> bool {
    is_in_word_list(word, "| || && > >> < 2> 2>&1 &>")
}

/// Returns whether `word` is an option that typically takes a delimiter or a pattern as its value.
pub fn is_text_option(word: &[u8]) -> bool {
    let value_names = [
        "sep",
        "separator",
        "delim",
        "delimiter",
        "regexp",
        "pattern",
        "prefix",
        "op",
    ];
    is_in_word_list(word, "-d -e -F -s -t")
        || (word.starts_with(b"-") && value_names.iter().any(|name| word.ends_with_str(name)))
}

/// Returns whether `word` is an element of the space-separated `word_list`.
pub fn is_in_word_list(word: &[u8], word_list: &str) -> bool {
    word_list.split(' ').any(|entry| entry.as_bytes() == word)
}

pub fn is_variable_name(word: &[u8]) -> bool {
    word.first().is_some_and(|first| !first.is_ascii_digit())
        && word
            .iter()
            .all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Returns whether `word` has the form `NAME=value`.
pub fn is_assignment(word: &[u8]) -> bool {
    word.split_once_str("=")
        .is_some_and(|(name, _)| is_variable_name(name))
}

/// Returns whether word splitting or quote removal could change `text`.
pub fn requires_word_splitting(text: &[u8]) -> bool {
    text.find_byteset(b" \t'\"\\").is_some()
}

/// Applies word splitting and quote removal to `text`. `description` names `text` in an error.
pub fn split_words(text: &[u8], description: &str) -> Result<Vec<Vec<u8>>> {
    let build_error = |cause: &dyn Display| {
        anyhow!(
            "cannot split {description} into words: {cause}: {}",
            escape_for_terminal(text)
        )
    };
    let text = text
        .to_str()
        .map_err(|_| build_error(&"it is not UTF-8, so pass each word as a separate argument"))?;
    let words = shell_words::split(text).map_err(|error| build_error(&error))?;
    Ok(words.into_iter().map(String::into_bytes).collect())
}

/// Returns whether a shell would apply more to `text` than word splitting and quote removal.
/// `has_placeholder` distinguishes `{..}` from a brace expansion such as `{1..3}`.
pub fn is_shell_code(text: &[u8], has_placeholder: impl Fn(&[u8]) -> bool) -> bool {
    let first_word = text.fields_with(|c| c.is_ascii_whitespace()).next();
    if first_word.is_some_and(is_shell_builtin) && text.contains(&b' ') {
        return true;
    }
    let mut open_quote = None;
    let mut open_brace_indices = Vec::new();
    let mut previous_byte = b' ';
    let mut bytes = text.iter().copied().enumerate();
    while let Some((index, byte)) = bytes.next() {
        match (open_quote, byte) {
            (Some(quote), _) if byte == quote => open_quote = None,
            (Some(b'\''), _) => {}
            (_, b'\\') => _ = bytes.next(),
            (_, b'$' | b'`') => return true,
            (Some(_), _) => {}
            (None, b'\'' | b'"') => open_quote = Some(byte),
            (None, b'#') if b" \t".contains(&previous_byte) => return true,
            (None, b'~') if b" \t=:".contains(&previous_byte) => return true,
            (None, b' ' | b'\t') => open_brace_indices.clear(),
            (None, b'{') => open_brace_indices.push(index),
            (None, b',') if !open_brace_indices.is_empty() => return true,
            (None, b'}') => {
                let braced_text = &text[open_brace_indices.pop().unwrap_or(index)..=index];
                if braced_text.contains_str("..") && !has_placeholder(braced_text) {
                    return true;
                }
            }
            (None, _) if b"|&;<>()*?[\n".contains(&byte) => return true,
            (None, _) => {}
        }
        previous_byte = byte;
    }
    false
}

#[cfg(test)]
mod tests {
    fn is_shell_code(text: &str) -> bool {
        super::is_shell_code(text.as_bytes(), |text| text == b"{..}")
    }

    #[test]
    fn text_with_only_words_and_quotes_is_not_shell_code() {
        for text in [
            "gzip -9",
            "convert {} {..}.png",
            "echo {#} {%} a#b a~ a,b",
            "awk '{print $1}'",
            r#"grep "a|b *" \$x"#,
            "A=1 env",
            "time",
        ] {
            assert!(!is_shell_code(text), "{text}");
        }
    }

    #[test]
    fn text_with_operator_or_expansion_is_shell_code() {
        for text in [
            "sort {} | uniq",
            "cat {} >out",
            r#"echo "$1""#,
            "ls {}/*.c",
            "cp {} ~/backup",
            "mv {}{,.old}",
            "echo {1..3} {}",
            "a\nb",
            "exit {}",
            "echo {} # note",
        ] {
            assert!(is_shell_code(text), "{text}");
        }
    }
}
