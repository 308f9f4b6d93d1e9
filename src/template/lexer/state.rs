//! The lexer's state, and the scanning primitives that all shell dialects share.

use anyhow::{Result, ensure};

use super::analysis::{
    ArgumentUsage, PlaceholderAnalysis, PlaceholderContext, Quoting, UnsafeContext,
};
use crate::config::Dialect;
use crate::template::syntax::TokenSpan;

/// Limits recursion, to prevent a stack overflow.
pub const MAX_NESTING_DEPTH: usize = 200;

/// The grammar of each dialect is implemented on this type in the sibling modules.
pub struct Lexer<'a> {
    pub(super) source: &'a [u8],
    pub(super) spans: &'a [TokenSpan<'a>],
    pub(super) dialect: Dialect,
    /// The offset of the next byte in `source`.
    pub(super) offset: usize,
    next_span_index: usize,
    pub(super) substitution_depth: usize,
    nesting_depth: usize,
    pub(super) is_nesting_limit_exceeded: bool,
    /// The unsafe context that applies at `offset`.
    unsafe_context: Option<UnsafeContext>,
    /// The here-documents whose bodies start on the next line.
    pub(super) pending_here_documents: Vec<HereDocument>,
    pub(super) contexts: Vec<PlaceholderContext>,
    pub(super) argument_usage: ArgumentUsage,
}

pub struct HereDocument {
    pub delimiter: Vec<u8>,
    pub is_quoted: bool,
    /// `<<-`
    pub strips_tabs: bool,
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a [u8], spans: &'a [TokenSpan<'a>], dialect: Dialect) -> Lexer<'a> {
        Lexer {
            source,
            spans,
            dialect,
            offset: 0,
            next_span_index: 0,
            substitution_depth: 0,
            nesting_depth: 0,
            is_nesting_limit_exceeded: false,
            unsafe_context: None,
            pending_here_documents: Vec::new(),
            contexts: Vec::new(),
            argument_usage: ArgumentUsage::default(),
        }
    }

    pub fn into_analysis(self) -> Result<PlaceholderAnalysis> {
        ensure!(
            !self.is_nesting_limit_exceeded,
            "the shell code nests more than {MAX_NESTING_DEPTH} levels deep; move it to a script file"
        );
        Ok(PlaceholderAnalysis {
            contexts: self.contexts,
            argument_usage: self.argument_usage,
        })
    }

    pub fn get_remaining_source(&self) -> &'a [u8] {
        &self.source[self.offset..]
    }

    pub fn peek_byte(&self) -> Option<u8> {
        self.get_remaining_source().first().copied()
    }

    pub fn consume_byte(&mut self) -> Option<u8> {
        self.peek_byte().inspect(|_| self.offset += 1)
    }

    /// Consumes `prefix` and returns true if the remaining source starts with it.
    pub fn consume_prefix(&mut self, prefix: &str) -> bool {
        let is_match = self.get_remaining_source().starts_with(prefix.as_bytes());
        self.offset += if is_match { prefix.len() } else { 0 };
        is_match
    }

    pub fn skip_blanks(&mut self) {
        while self.consume_prefix(" ") || self.consume_prefix("\t") {}
    }

    pub fn skip_to_line_end(&mut self) {
        let remaining_source = self.get_remaining_source();
        self.offset += memchr::memchr(b'\n', remaining_source).unwrap_or(remaining_source.len());
    }

    pub fn is_at_placeholder(&mut self) -> bool {
        let get_start = |index: usize| self.spans.get(index).map(|(range, _)| range.start);
        while get_start(self.next_span_index).is_some_and(|start| start < self.offset) {
            self.next_span_index += 1;
        }
        get_start(self.next_span_index) == Some(self.offset) && self.offset < self.source.len()
    }

    /// Consumes the placeholder at `offset`, if there is one, and records its context.
    pub fn scan_placeholder(&mut self, quoting: Quoting) -> Option<&mut PlaceholderContext> {
        if !self.is_at_placeholder() {
            return None;
        }
        let (range, _) = &self.spans[self.next_span_index];
        self.offset = range.end.min(self.source.len());
        Some(self.contexts.push_mut(PlaceholderContext {
            span_index: self.next_span_index,
            quoting,
            unsafe_context: self.unsafe_context,
            follows_backslash: false,
            is_word_start: false,
            is_entire_word: false,
            substitution_depth: self.substitution_depth,
        }))
    }

    /// Scans any placeholders at `offset` with `quoting`, and consumes the byte after them.
    pub fn scan_next_byte(&mut self, quoting: Quoting) -> Option<u8> {
        while self.scan_placeholder(quoting).is_some() {}
        self.consume_byte()
    }

    /// Scans the byte or placeholder that follows a backslash inside quotes.
    pub fn scan_quoted_escape(&mut self, quoting: Quoting) {
        match self.scan_placeholder(quoting) {
            Some(context) => context.follows_backslash = true,
            None => _ = self.consume_byte(),
        }
    }

    /// Scans the remainder of a single-quoted string that supports backslash escapes.
    pub fn scan_single_quotes_with_escapes(&mut self, quoting: Quoting) {
        while let Some(byte) = self.scan_next_byte(quoting) {
            match byte {
                b'\'' => break,
                b'\\' => self.scan_quoted_escape(quoting),
                _ => {}
            }
        }
    }

    /// Scans a placeholder directly after a `$` and marks it unsafe. Returns whether there is one.
    pub fn scan_placeholder_after_dollar(&mut self) -> bool {
        self.scan_placeholder(Quoting::Unquoted)
            .map(|context| context.unsafe_context = Some(UnsafeContext::AfterDollar))
            .is_some()
    }

    pub fn scan_variable_name(&mut self) -> &'a [u8] {
        let start = self.offset;
        while self.peek_byte().is_some_and(is_name_byte) && !self.is_at_placeholder() {
            self.offset += 1;
        }
        &self.source[start..self.offset]
    }

    /// Sets `is_word_start` and `is_entire_word` for the first placeholder in `word_start..offset`.
    pub fn finish_word(&mut self, word_start: usize) {
        let get_range = |context: &PlaceholderContext| &self.spans[context.span_index].0;
        let first_index =
            (self.contexts).partition_point(|context| get_range(context).start < word_start);
        let Some(context) = (self.contexts.get_mut(first_index))
            .filter(|context| get_range(context).end <= self.offset)
        else {
            return;
        };
        let prefix = &self.source[word_start..get_range(context).start];
        if matches!(prefix, b"" | b"'" | b"\"") {
            context.is_word_start = true;
            context.is_entire_word |= prefix == &self.source[get_range(context).end..self.offset];
        }
    }

    /// Calls `scan` one nesting level deeper, with `unsafe_context` applied to its placeholders.
    pub fn scan_nested(
        &mut self,
        unsafe_context: Option<UnsafeContext>,
        scan: impl FnOnce(&mut Self),
    ) {
        if self.nesting_depth == MAX_NESTING_DEPTH {
            self.is_nesting_limit_exceeded = true;
            self.offset = self.source.len();
            return;
        }
        let outer_context = std::mem::replace(&mut self.unsafe_context, unsafe_context);
        self.nesting_depth += 1;
        scan(self);
        self.nesting_depth -= 1;
        self.unsafe_context = outer_context;
    }

    /// Scans a command substitution up to its `)` with `scan_commands`. The enclosing quoting and
    /// unsafe context do not apply inside it.
    pub fn scan_substitution(&mut self, scan_commands: fn(&mut Self, bool)) {
        self.substitution_depth += 1;
        self.scan_nested(None, |lexer| scan_commands(lexer, true));
        self.substitution_depth -= 1;
    }
}

/// Returns whether `byte` is valid in a variable name.
pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}
