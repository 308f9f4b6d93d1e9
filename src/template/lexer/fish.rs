//! Scans fish code. Only quoting matters, because fish never re-evaluates an expanded value.

use super::analysis::Quoting;
use super::state::Lexer;

impl Lexer<'_> {
    /// Scans to the end of the source, or to the closing `)` if `is_in_parentheses`.
    pub(super) fn scan_fish_commands(&mut self, is_in_parentheses: bool) {
        let mut is_command_start = true;
        while let Some(byte) = self.peek_byte() {
            match byte {
                _ if self.is_at_placeholder() => {}
                b'#' => {
                    self.skip_to_line_end();
                    continue;
                }
                _ if is_word_terminator(byte) => {
                    self.offset += 1;
                    if byte == b')' && is_in_parentheses {
                        return;
                    }
                    is_command_start |= b"\n;".contains(&byte);
                    continue;
                }
                _ => {}
            }
            let start = self.offset;
            self.scan_fish_word();
            self.finish_word(start);
            self.argument_usage.is_rebound |= match &self.source[start..self.offset] {
                b"function" | b"argparse" => is_command_start,
                word => word == b"argv" || word.starts_with(b"argv["),
            };
            is_command_start = false;
        }
    }

    fn scan_fish_word(&mut self) {
        loop {
            while self.scan_placeholder(Quoting::Unquoted).is_some() {}
            if self.peek_byte().is_none_or(is_word_terminator) {
                return;
            }
            match self.consume_byte() {
                Some(b'\\') => _ = self.consume_byte(),
                Some(b'\'') => self.scan_single_quotes_with_escapes(Quoting::Single),
                Some(b'"') => self.scan_fish_double_quotes(),
                Some(b'(') => self.scan_substitution(Self::scan_fish_commands),
                Some(b'$') => self.scan_fish_dollar_expansion(),
                _ => {}
            }
        }
    }

    fn scan_fish_double_quotes(&mut self) {
        while let Some(byte) = self.scan_next_byte(Quoting::Double) {
            match byte {
                b'"' => break,
                b'\\' => self.scan_quoted_escape(Quoting::Double),
                b'$' => self.scan_fish_dollar_expansion(),
                _ => {}
            }
        }
    }

    fn scan_fish_dollar_expansion(&mut self) {
        if self.consume_prefix("(") {
            self.scan_substitution(Self::scan_fish_commands);
        } else if !self.scan_placeholder_after_dollar() {
            self.argument_usage.is_read |= self.scan_variable_name() == b"argv";
        }
    }
}

fn is_word_terminator(byte: u8) -> bool {
    b" \t\n;&|<>)".contains(&byte)
}
