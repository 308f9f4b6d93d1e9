//! Analyzes the builtins of sh, bash and zsh that evaluate an operand or use positional parameters.
//! A number or variable name is unsafe because it can contain a subscript: `a[$(command)]`.

use std::ops::Range;
use std::slice;

use bstr::ByteSlice;

use super::analysis::UnsafeContext;
use super::state::Lexer;
use crate::config::Dialect;

pub struct CommandWord<'a> {
    pub text: &'a [u8],
    /// The offset of `text` in the source.
    pub start: usize,
    /// The word's placeholders, as indices into `Lexer::contexts`.
    pub context_indices: Range<usize>,
}

impl CommandWord<'_> {
    /// Returns whether the word is a group of short options that contains one of `letters`.
    fn has_option(&self, letters: &str) -> bool {
        self.text.starts_with(b"-") && self.text.find_byteset(letters).is_some()
    }
}

impl Lexer<'_> {
    pub(super) fn analyze_builtin(&mut self, name: &[u8], operands: &[CommandWord]) {
        self.argument_usage.is_read |= match name {
            b"for" | b"select" => operands.len() == 1,
            b"getopts" => operands.len() == 2,
            _ => false,
        };
        self.argument_usage.is_rebound |= match (name, operands) {
            (b"shift" | b"function", _) => true,
            (b"set", [first, ..]) => {
                !matches!(first.text, [b'-' | b'+', ..])
                    || operands.iter().any(|word| word.text == b"--")
            }
            _ => false,
        };
        match name {
            b"let" | b"integer" | b"float" => {
                self.mark_words_unsafe(operands, UnsafeContext::Arithmetic)
            }
            b"declare" | b"typeset" | b"local" | b"export" | b"readonly" => {
                self.analyze_declaration(operands)
            }
            b"unset" => self.mark_words_unsafe(operands, UnsafeContext::VariableName),
            b"read" => match operands {
                [.., option, _] if option.has_option("dinNptu") => {}
                [.., last] => {
                    self.mark_words_unsafe(slice::from_ref(last), UnsafeContext::VariableName)
                }
                [] => {}
            },
            b"[[" | b"[" | b"test" => self.analyze_test(name == b"[[", operands),
            b"printf" => self.analyze_printf(operands),
            b"exit" | b"return" | b"shift" | b"break" | b"continue" | b"repeat"
                if self.dialect == Dialect::Zsh =>
            {
                self.mark_words_unsafe(
                    operands.get(..1).unwrap_or_default(),
                    UnsafeContext::NumericOperand,
                );
            }
            _ => {}
        }
    }

    fn analyze_declaration(&mut self, operands: &[CommandWord]) {
        if operands.iter().any(|word| word.has_option("i")) {
            self.mark_words_unsafe(operands, UnsafeContext::Arithmetic);
        }
        let declares_array = operands
            .iter()
            .any(|word| word.has_option("a") || word.has_option("A"));
        for word in operands {
            let name_end = word.start + word.text.find_byte(b'=').unwrap_or(word.text.len());
            let is_in_name =
                |&index: &usize| self.spans[self.contexts[index].span_index].0.start < name_end;
            let name_placeholder_count =
                word.context_indices.clone().take_while(is_in_name).count();
            self.mark_placeholders_unsafe(
                word.context_indices.clone().take(name_placeholder_count),
                UnsafeContext::VariableName,
            );
            if declares_array && !word.text[name_end - word.start..].starts_with(b"=(") {
                self.mark_words_unsafe(slice::from_ref(word), UnsafeContext::ArrayInitializer);
            }
        }
    }

    fn analyze_test(&mut self, evaluates_arithmetic: bool, words: &[CommandWord]) {
        for (index, word) in words.iter().enumerate() {
            let end = words.len().min(index + 2);
            match word.text {
                b"-eq" | b"-ne" | b"-lt" | b"-le" | b"-gt" | b"-ge" if evaluates_arithmetic => {
                    self.mark_words_unsafe(
                        &words[index.saturating_sub(1)..end],
                        UnsafeContext::NumericComparison,
                    );
                }
                b"-v" => self.mark_words_unsafe(&words[index..end], UnsafeContext::VariableName),
                _ => {}
            }
        }
    }

    fn analyze_printf(&mut self, operands: &[CommandWord]) {
        match operands {
            [option, name, remaining_words @ ..] if option.text == b"-v" => {
                self.mark_words_unsafe(slice::from_ref(name), UnsafeContext::VariableName);
                self.analyze_printf_values(remaining_words);
            }
            [option, remaining_words @ ..] if option.text == b"--" => {
                self.analyze_printf_values(remaining_words)
            }
            _ => self.analyze_printf_values(operands),
        }
    }

    fn analyze_printf_values(&mut self, operands: &[CommandWord]) {
        let (Dialect::Zsh, [format, values @ ..]) = (self.dialect, operands) else {
            return;
        };
        let format = format.text.replace("%%", "");
        let conversions = format.split_str("%").skip(1);
        let letters =
            conversions.filter_map(|text| text.iter().find(|byte| byte.is_ascii_alphabetic()));
        for (letter, value) in letters.collect::<Vec<_>>().into_iter().cycle().zip(values) {
            if !b"sbcq".contains(letter) {
                self.mark_words_unsafe(slice::from_ref(value), UnsafeContext::NumericOperand);
            }
        }
    }

    fn mark_words_unsafe(&mut self, words: &[CommandWord], unsafe_context: UnsafeContext) {
        self.mark_placeholders_unsafe(
            words.iter().flat_map(|word| word.context_indices.clone()),
            unsafe_context,
        );
    }

    /// Skips placeholders in a nested command substitution, of which only the output is evaluated.
    fn mark_placeholders_unsafe(
        &mut self,
        context_indices: impl Iterator<Item = usize>,
        unsafe_context: UnsafeContext,
    ) {
        for index in context_indices {
            let context = &mut self.contexts[index];
            if context.substitution_depth == self.substitution_depth {
                context.unsafe_context.get_or_insert(unsafe_context);
            }
        }
    }
}
