//! Formats shell code as the user wrote it, with a quoted value in place of each placeholder.
//! The result is only displayed: a job receives its values in variables.

use bstr::ByteSlice;

use super::lexer::is_name_byte;
use crate::config::{CodeReference, Dialect, Quoting, ShellCode};
use crate::job::{Job, Slot};
use crate::util::shell_quote::{enclose_in_single_quotes, quote_for_fish};

impl ShellCode {
    /// Returns `None` if the code has no `CodeLayout`.
    pub(super) fn substitute_placeholders(&self, job: &Job, slot: &Slot) -> Option<Vec<u8>> {
        let (mut output, mut offset) = (Vec::new(), 0);
        for reference in &self.layout.as_ref()?.references {
            output.extend_from_slice(&self.text[offset..reference.range.start]);
            offset = reference.range.end;
            let template = &self.variables[reference.variable_index];
            let mut value = Vec::new();
            template.write_expansion(job, slot, &mut value);
            if template.repeats_per_value() {
                let write_words = |output: &mut Vec<u8>| {
                    for (index, value) in job.input.values.iter().enumerate() {
                        output.extend((index > 0).then_some(b' '));
                        self.write_word(
                            value,
                            index > 0 || is_safe_in_command_position(value),
                            output,
                        );
                    }
                };
                write_outside_quotes(reference, &mut output, write_words);
            } else if reference.quoting != Quoting::Unquoted
                && !may_end_in_incomplete_expansion(&output)
                && has_only_shell_safe_bytes(&value.replace(" ", "_"))
            {
                output.extend(value);
            } else {
                let may_omit_quotes = !may_end_in_incomplete_expansion(&output)
                    && !matches!(self.text[offset..], [b'<' | b'>' | b'=' | b'(', ..])
                    && is_safe_in_command_position(&value);
                write_outside_quotes(reference, &mut output, |output| {
                    self.write_word(&value, may_omit_quotes, output);
                });
            }
        }
        output.extend_from_slice(&self.text[offset..]);
        Some(output)
    }

    fn write_word(&self, value: &[u8], may_omit_quotes: bool, output: &mut Vec<u8>) {
        match self.dialect {
            _ if may_omit_quotes && has_only_shell_safe_bytes(value) => {
                output.extend_from_slice(value)
            }
            Dialect::Sh | Dialect::Zsh => enclose_in_single_quotes(value, output),
            Dialect::Fish => quote_for_fish(value, output),
        }
    }
}

/// Closes the quotes around `reference`, calls `write_words`, and opens them again.
fn write_outside_quotes(
    reference: &CodeReference,
    output: &mut Vec<u8>,
    write_words: impl FnOnce(&mut Vec<u8>),
) {
    let (closing_quote, opening_quote) = match reference.quoting {
        Quoting::Unquoted => ("", ""),
        Quoting::Double => ("\"", "\""),
        Quoting::Single => ("'", "'"),
        Quoting::DollarSingle => ("'", "$'"),
    };
    output.extend(closing_quote.bytes());
    write_words(output);
    output.extend(opening_quote.bytes());
}

/// Returns whether no byte of `value` is special in any shell.
fn has_only_shell_safe_bytes(value: &[u8]) -> bool {
    !value.is_empty()
        && (value.iter()).all(|&byte| is_name_byte(byte) || b"-+.,/:@".contains(&byte))
}

/// Returns whether `value` is no reserved word, and does not complete an assignment.
fn is_safe_in_command_position(value: &[u8]) -> bool {
    !is_reserved_word(value) && !value.ends_with(b"+")
}

/// Returns whether text that follows `code` could become part of a variable name, a brace or tilde
/// expansion, a history expansion, a pattern or an escape sequence.
fn may_end_in_incomplete_expansion(code: &[u8]) -> bool {
    let last_word = code.rsplit(u8::is_ascii_whitespace).next();
    last_word.is_some_and(|word| word.find_byteset(r"${[(~!\").is_some())
}

/// Returns whether `word` is a reserved word of sh, bash or zsh that `quote_for_sh` does not quote.
#[rustfmt::skip]
pub(super) fn is_reserved_word(word: &[u8]) -> bool {
    matches!(
        word,
        b"case" | b"coproc" | b"do" | b"done" | b"elif" | b"else" | b"end" | b"esac" | b"fi"
            | b"for" | b"foreach" | b"function" | b"if" | b"in" | b"nocorrect" | b"repeat"
            | b"select" | b"then" | b"time" | b"until" | b"while"
    )
}
