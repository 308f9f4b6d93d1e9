//! Splits sh, bash and zsh code into commands and their words.

use bstr::ByteSlice;

use super::analysis::UnsafeContext;
use super::sh_builtins::CommandWord;
use super::state::{Lexer, is_name_byte};
use crate::config::Dialect;

/// The element that a `case` statement expects next. A pattern ends with an unmatched `)`.
#[derive(Clone, Copy, Default, PartialEq)]
enum CaseState {
    #[default]
    Commands,
    Subject,
    In,
    Pattern,
}

/// The command that is being scanned. `words` starts with the command name.
#[derive(Default)]
struct PartialCommand<'a> {
    words: Vec<CommandWord<'a>>,
    case_state: CaseState,
}

impl PartialCommand<'_> {
    fn get_name(&self) -> &[u8] {
        self.words.first().map_or(b"", |word| word.text)
    }

    /// Returns whether this is `[[ ]]`, inside which operators do not terminate the command.
    fn is_conditional_expression(&self) -> bool {
        self.get_name() == b"[["
    }
}

impl<'a> Lexer<'a> {
    /// Scans to the end of the source, or to the closing `)` if `is_in_parentheses`.
    pub(super) fn scan_sh_commands(&mut self, is_in_parentheses: bool) {
        let mut command = PartialCommand::default();
        while let Some(byte) = self.peek_byte() {
            match byte {
                _ if self.is_at_placeholder() => self.scan_command_word(&mut command),
                b' ' | b'\t' => self.offset += 1,
                b'\\' if self.consume_prefix("\\\n") => {}
                b'#' if !self.is_at_glob_flag() => self.skip_to_line_end(),
                b'\n' => {
                    self.offset += 1;
                    self.scan_here_document_bodies();
                    if !command.is_conditional_expression() {
                        self.finish_command(&mut command);
                    }
                }
                b'&' | b'|' | b'(' | b')' | b'<' | b'>' if command.is_conditional_expression() => {
                    self.offset += 1
                }
                b'&' if self.get_remaining_source().starts_with(b"&>") => self.offset += 1,
                b';' | b'&' | b'|' => {
                    if self.consume_prefix(";;")
                        || self.consume_prefix(";&")
                        || self.consume_prefix(";|")
                    {
                        command.case_state = CaseState::Pattern;
                    } else {
                        self.offset += 1;
                    }
                    self.finish_command(&mut command);
                }
                b'(' | b')' if command.case_state == CaseState::Pattern => {
                    self.offset += 1;
                    if byte == b')' {
                        command.case_state = CaseState::Commands;
                    }
                }
                b'(' => self.scan_open_parenthesis(&mut command),
                b')' => {
                    self.offset += 1;
                    if is_in_parentheses {
                        break;
                    }
                }
                b'<' | b'>' => self.scan_redirection(),
                _ => self.scan_command_word(&mut command),
            }
        }
        self.finish_command(&mut command);
    }

    /// Returns whether the `#` at `offset` starts a zsh glob flag such as `(#i)`, not a comment.
    fn is_at_glob_flag(&self) -> bool {
        self.dialect == Dialect::Zsh && self.source[..self.offset].ends_with(b"(")
    }

    /// Scans `((…))`, the `()` of a function definition, or a parenthesized list.
    fn scan_open_parenthesis(&mut self, command: &mut PartialCommand) {
        self.offset += 1;
        if self.peek_byte() == Some(b'(') {
            self.scan_evaluated_brackets(b'(', b')', UnsafeContext::Arithmetic);
            command.words.clear();
        } else if !self.source[..self.offset].ends_with(b"=(") && self.consume_prefix(")") {
            self.argument_usage.is_rebound = true;
            command.words.clear();
        } else {
            self.scan_substitution(Self::scan_sh_commands);
        }
    }

    /// Scans a redirection operator and its target, which is not a word of the command.
    fn scan_redirection(&mut self) {
        let unsafe_context =
            if self.consume_prefix("<<<") || self.consume_prefix(">|") || self.consume_prefix("<&")
            {
                None
            } else if self.consume_prefix("<<") {
                return self.scan_here_document_delimiter();
            } else if self.consume_prefix(">&") {
                Some(UnsafeContext::FileDescriptor)
            } else {
                self.offset += 1;
                None
            };
        self.skip_blanks();
        self.scan_word(unsafe_context);
    }

    fn scan_command_word(&mut self, command: &mut PartialCommand<'a>) {
        let (start, first_context_index) = (self.offset, self.contexts.len());
        self.scan_word(None);
        let text = &self.source[start..self.offset];
        let is_first_word = command.words.is_empty();
        match (command.case_state, text) {
            (CaseState::Subject, _) => command.case_state = CaseState::In,
            (CaseState::In, _) => command.case_state = CaseState::Pattern,
            (_, b"esac") if is_first_word => command.case_state = CaseState::Commands,
            (CaseState::Pattern, _) => {}
            (_, b"case") if is_first_word => command.case_state = CaseState::Subject,
            _ if is_first_word && is_command_prefix(text) => {}
            (_, b"]]") if command.is_conditional_expression() => self.finish_command(command),
            (_, b"do") if command.get_name() == b"for" && command.words.len() == 2 => {
                self.finish_command(command);
            }
            (_, b"{") if command.get_name() == b"function" => self.finish_command(command),
            _ => command.words.push(CommandWord {
                text,
                start,
                context_indices: first_context_index..self.contexts.len(),
            }),
        }
    }

    fn finish_command(&mut self, command: &mut PartialCommand) {
        if let Some((name, operands)) = command.words.split_first() {
            self.analyze_builtin(name.text, operands);
        }
        command.words.clear();
    }
}

/// Returns whether `word` is an assignment or a keyword that precedes the command name.
fn is_command_prefix(word: &[u8]) -> bool {
    let assigned_name = word.split_once_str("=").map(|(name, _)| name);
    assigned_name.is_some_and(|name| name.iter().copied().all(is_name_byte))
        || "! { builtin command do elif else if then time until while"
            .split(' ')
            .any(|keyword| keyword.as_bytes() == word)
}
