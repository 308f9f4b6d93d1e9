//! Scans the words of sh, bash and zsh: quotes, expansions and here-documents.

use bstr::ByteSlice;

use super::analysis::{Quoting, UnsafeContext};
use super::state::{HereDocument, Lexer, MAX_NESTING_DEPTH, is_name_byte};
use crate::config::Dialect;

impl Lexer<'_> {
    /// Scans one word, and applies `unsafe_context` to its placeholders.
    pub(super) fn scan_word(&mut self, unsafe_context: Option<UnsafeContext>) {
        let start = self.offset;
        self.scan_nested(unsafe_context, |lexer| {
            lexer.scan_variable_name();
            if lexer.is_at_subscript_assignment() {
                lexer.offset += 1;
                lexer.scan_evaluated_brackets(b'[', b']', UnsafeContext::Subscript);
            }
            loop {
                while lexer.scan_placeholder(Quoting::Unquoted).is_some() {}
                match lexer.peek_byte() {
                    Some(byte) if !b" \t\n;&|<>()".contains(&byte) => {
                        lexer.offset += 1;
                        lexer.scan_unquoted_construct(byte);
                    }
                    // An extended glob, such as `@(a|b)`.
                    Some(b'(')
                        if lexer.source[start..lexer.offset]
                            .last_byte()
                            .is_some_and(is_extended_glob_operator) =>
                    {
                        lexer.offset += 1;
                        lexer.scan_substitution(Self::scan_sh_commands);
                    }
                    _ => break,
                }
            }
        });
        self.finish_word(start);
    }

    /// Returns whether the remaining source starts with `[…]=` or `[…]+=`.
    fn is_at_subscript_assignment(&mut self) -> bool {
        let Some(subscript) = self.get_remaining_source().strip_prefix(b"[") else {
            return false;
        };
        let mut depth = 1;
        let end_index = subscript.iter().position(|&byte| {
            depth += i32::from(byte == b'[') - i32::from(byte == b']');
            // Each word with an unclosed bracket repeats this lookahead, so the depth limit
            // prevents quadratic time.
            self.is_nesting_limit_exceeded |= depth > MAX_NESTING_DEPTH as i32;
            depth == 0 || byte == b'\n' || self.is_nesting_limit_exceeded
        });
        end_index.is_some_and(|index| {
            subscript[index..].starts_with(b"]=") || subscript[index..].starts_with(b"]+=")
        })
    }

    /// Scans the escape, quoted string or expansion that the consumed, unquoted `byte` starts.
    fn scan_unquoted_construct(&mut self, byte: u8) {
        match byte {
            b'\\' => _ = self.consume_byte(),
            b'\'' => {
                while self
                    .scan_next_byte(Quoting::Single)
                    .is_some_and(|next_byte| next_byte != b'\'')
                {}
            }
            b'"' => self.scan_double_quoted_text(Some(b'"')),
            b'$' if self.consume_prefix("'") => {
                self.scan_single_quotes_with_escapes(Quoting::DollarSingle)
            }
            b'$' => self.scan_dollar_expansion(false),
            b'`' => self.scan_backticks(),
            _ => {}
        }
    }

    /// Scans double-quoted text up to `terminator`, or a here-document body if it is `None`.
    fn scan_double_quoted_text(&mut self, terminator: Option<u8>) {
        while let Some(byte) = self.scan_next_byte(Quoting::Double) {
            match byte {
                _ if Some(byte) == terminator => break,
                b'\\' => self.scan_quoted_escape(Quoting::Double),
                b'$' => self.scan_dollar_expansion(true),
                b'`' => self.scan_backticks(),
                _ => {}
            }
        }
    }

    /// Scans the expansion after a consumed `$`.
    fn scan_dollar_expansion(&mut self, is_in_quotes: bool) {
        if self.scan_placeholder_after_dollar() || self.consume_prefix("$") {
            return;
        }
        if self.get_remaining_source().starts_with(b"((") {
            self.offset += 1;
            self.scan_evaluated_brackets(b'(', b')', UnsafeContext::Arithmetic);
        } else if self.consume_prefix("(") {
            self.scan_substitution(Self::scan_sh_commands);
        } else if self.consume_prefix("[") {
            self.scan_evaluated_brackets(b'[', b']', UnsafeContext::Arithmetic);
        } else if self.consume_prefix("{") {
            self.scan_parameter_expansion(is_in_quotes);
        } else {
            self.argument_usage.is_read |= is_argument_reference(self.get_remaining_source());
            let has_name = self.consume_prefix("@")
                || self.consume_prefix("*")
                || !self.scan_variable_name().is_empty();
            if has_name && self.dialect == Dialect::Zsh && self.consume_prefix("[") {
                self.scan_evaluated_brackets(b'[', b']', UnsafeContext::Subscript);
            }
        }
    }

    /// Scans the remainder of `${…}`.
    fn scan_parameter_expansion(&mut self, is_in_quotes: bool) {
        let mut name = self.get_remaining_source();
        // Skips zsh's expansion flags, as in `${(q)1}`.
        if name.starts_with(b"(") {
            name = name
                .find_byteset(b")}")
                .map_or(name, |end| &name[end + 1..]);
        }
        self.argument_usage.is_read |= match name {
            [b'#' | b'!' | b'=' | b'~' | b'^', remaining @ ..] if !remaining.starts_with(b"}") => {
                is_argument_reference(remaining)
            }
            _ => is_argument_reference(name),
        };
        self.scan_nested(Some(UnsafeContext::ParameterExpansion), |lexer| {
            while let Some(byte) = lexer.scan_next_byte(Quoting::Double) {
                match byte {
                    b'}' => break,
                    b'\'' if is_in_quotes => {}
                    b'$' if is_in_quotes => lexer.scan_dollar_expansion(true),
                    _ => lexer.scan_unquoted_construct(byte),
                }
            }
        });
    }

    /// Scans text that the shell evaluates, up to the `close_byte` that matches a consumed
    /// `open_byte`.
    pub(super) fn scan_evaluated_brackets(
        &mut self,
        open_byte: u8,
        close_byte: u8,
        unsafe_context: UnsafeContext,
    ) {
        self.scan_nested(Some(unsafe_context), |lexer| {
            let mut depth = 1;
            while depth > 0
                && let Some(byte) = lexer.scan_next_byte(Quoting::Double)
            {
                depth += i32::from(byte == open_byte) - i32::from(byte == close_byte);
                lexer.scan_unquoted_construct(byte);
            }
        });
    }

    fn scan_backticks(&mut self) {
        self.scan_nested(Some(UnsafeContext::Backticks), |lexer| {
            while let Some(byte) = lexer.scan_next_byte(Quoting::Unquoted) {
                match byte {
                    b'`' => break,
                    b'\\' if !lexer.get_remaining_source().starts_with(b"$") => {
                        _ = lexer.consume_byte()
                    }
                    b'$' => {
                        lexer.consume_prefix("{");
                        lexer.argument_usage.is_read |=
                            is_argument_reference(lexer.get_remaining_source());
                    }
                    _ => {}
                }
            }
        });
    }

    /// Scans the delimiter after `<<`, and queues the here-document.
    pub(super) fn scan_here_document_delimiter(&mut self) {
        let strips_tabs = self.consume_prefix("-");
        self.skip_blanks();
        let start = self.offset;
        self.scan_word(Some(UnsafeContext::HereDocumentDelimiter));
        let word = &self.source[start..self.offset];
        let mut delimiter = word.to_vec();
        delimiter.retain(|byte| !br#"'"\"#.contains(byte));
        self.pending_here_documents.push(HereDocument {
            is_quoted: delimiter.len() < word.len(),
            delimiter,
            strips_tabs,
        });
    }

    /// Scans the bodies of the pending here-documents, which start at `offset`.
    pub(super) fn scan_here_document_bodies(&mut self) {
        for document in std::mem::take(&mut self.pending_here_documents) {
            let (source, mut body_end) = (self.source, self.offset);
            for line in self
                .get_remaining_source()
                .split_inclusive(|&byte| byte == b'\n')
            {
                let text = line.strip_suffix(b"\n").unwrap_or(line);
                let text =
                    text.trim_start_with(|character| character == '\t' && document.strips_tabs);
                if text == document.delimiter {
                    break;
                }
                body_end += line.len();
            }
            self.source = &source[..body_end];
            if document.is_quoted {
                self.scan_nested(Some(UnsafeContext::QuotedHereDocument), |lexer| {
                    while lexer.scan_next_byte(Quoting::Single).is_some() {}
                });
            } else {
                self.scan_double_quoted_text(None);
            }
            self.source = source;
            self.skip_to_line_end();
            self.consume_prefix("\n");
        }
    }
}

fn is_extended_glob_operator(byte: u8) -> bool {
    b"@?*+".contains(&byte)
}

/// Returns whether `text` starts with a reference to one or all of the positional parameters, or
/// to their count.
fn is_argument_reference(text: &[u8]) -> bool {
    match text {
        [b'#', next_byte, ..] if is_name_byte(*next_byte) => is_argument_reference(&text[1..]),
        [b'1'..=b'9' | b'@' | b'*' | b'#', ..] => true,
        [b'a', b'r', b'g', b'v', remaining @ ..] => {
            !remaining.first().copied().is_some_and(is_name_byte)
        }
        _ => false,
    }
}
