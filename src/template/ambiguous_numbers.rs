//! Rejects a `{N}` that is a valid placeholder, but is probably a repetition count of a regular
//! expression or a Git reflog index.

use std::ops::Range;

use anyhow::{Result, bail};
use bstr::ByteSlice;

use super::columns::ColumnLayout;
use super::syntax::{ColumnSelector, Token};
use crate::util::escape::escape_for_terminal;

const MAX_EXCERPT_BYTES: usize = 24;

/// Collects the placeholders of all templates, because the meaning of one depends on the others.
#[derive(Debug, Default)]
pub struct NumberUsage {
    candidates: Vec<Candidate>,
    uses_all_values: bool,
    uses_first_column: bool,
    uses_names: bool,
    mentions_git: bool,
}

/// A `{N}` without an operation.
#[derive(Debug)]
struct Candidate {
    number: usize,
    preceding_text: PrecedingText,
    /// The placeholder and the text before it, for the error message.
    excerpt: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum PrecedingText {
    /// `[0-9]`, `\d`, `(ab)` or `^.`
    RegexAtom,
    /// A letter or another character that is as common in a file name as in a regular expression.
    PossibleRegexAtom,
    /// `stash@` or `HEAD@`
    GitReference,
    /// Another `@`, as in `main@` and `root@`.
    AtSign,
    Other,
}

impl NumberUsage {
    pub fn record_text(&mut self, text: &[u8]) {
        self.mentions_git |= text.split_str(" ").any(|word| word == b"git");
    }

    /// Records `token`, which is at `range` of `text`.
    pub fn record_token(&mut self, text: &[u8], range: &Range<usize>, token: &Token) {
        let Token::Value(selector, _) = token else {
            return;
        };
        match *selector {
            ColumnSelector::All => self.uses_all_values = true,
            ColumnSelector::Name(_) => self.uses_names = true,
            ColumnSelector::Target(_) => {}
            ColumnSelector::Number(number) => {
                self.uses_first_column |= number == 1;
                let body = &text[range.start + 1..range.end - 1];
                let prefix = &text[range.start.saturating_sub(MAX_EXCERPT_BYTES)..range.start];
                if body.iter().all(u8::is_ascii_digit) {
                    self.candidates.push(Candidate {
                        number,
                        preceding_text: classify_preceding_text(prefix),
                        excerpt: escape_for_terminal([prefix, &text[range.clone()]].concat()),
                    });
                }
            }
        }
    }

    pub fn reject_ambiguous_numbers(
        &self,
        column_layout: ColumnLayout,
        has_multiple_lists: bool,
    ) -> Result<()> {
        // Such a command would not select a value by its number.
        let is_number_unexpected = match column_layout {
            ColumnLayout::Batch => self.uses_all_values || !self.uses_first_column,
            ColumnLayout::Named => self.uses_names && !has_multiple_lists,
            ColumnLayout::Single | ColumnLayout::Numbered => false,
        };
        for candidate in &self.candidates {
            let number = candidate.number;
            let meaning = match candidate.preceding_text {
                PrecedingText::RegexAtom => "a repetition count",
                PrecedingText::PossibleRegexAtom if is_number_unexpected && number > 1 => {
                    "a repetition count"
                }
                PrecedingText::GitReference => "a reflog index",
                PrecedingText::AtSign if self.mentions_git && self.uses_all_values => {
                    "a reflog index"
                }
                _ => continue,
            };
            bail!(
                "{{{number}}} is a placeholder, but looks like {meaning} in {}\n  \
                 for the literal text, write {{!{number}}} or specify another placeholder with -I; \
                 for the placeholder, write {{{number}:}}",
                candidate.excerpt
            );
        }
        Ok(())
    }
}

fn classify_preceding_text(text: &[u8]) -> PrecedingText {
    match text {
        [name @ .., b'@'] if name.ends_with(b"stash") || name.ends_with(b"HEAD") => {
            PrecedingText::GitReference
        }
        [.., b'@'] => PrecedingText::AtSign,
        [.., b'\\', b'd' | b'D' | b's' | b'S' | b'w' | b'W']
        | [.., b'^' | b'(', b'.']
        | [.., b':', b']', b']'] => PrecedingText::RegexAtom,
        [inner @ .., b']'] => match inner.rsplit_once_str("[") {
            // An ffmpeg label such as `[0:v]` or `[in]`, or a subscript.
            Some((_, set)) if set.contains(&b':') || set.iter().all(u8::is_ascii_lowercase) => {
                PrecedingText::PossibleRegexAtom
            }
            Some((_, set)) if !set.contains(&b'{') => PrecedingText::RegexAtom,
            _ => PrecedingText::Other,
        },
        [inner @ .., b')'] => match inner.rsplit_once_str("(") {
            // A command substitution of sh or fish, or parentheses around a placeholder.
            Some((before, group))
                if !before.ends_with(b"$")
                    && !group.contains(&b' ')
                    && (!group.contains(&b'{') || group.contains(&b'[')) =>
            {
                PrecedingText::RegexAtom
            }
            _ => PrecedingText::Other,
        },
        [.., b'}', b'.'] | [.., b'\\', b'n' | b't'] => PrecedingText::Other,
        [.., byte] if byte.is_ascii_alphanumeric() || *byte == b'.' => {
            PrecedingText::PossibleRegexAtom
        }
        _ => PrecedingText::Other,
    }
}
