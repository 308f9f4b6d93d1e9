//! Expands a `SplicedText` with the values of a job.

use std::borrow::Cow;

use bstr::ByteSlice;
use regex::bytes::Captures;

use super::path_operation::get_parent_directory;
use crate::config::{
    Fragment, Replacement, SpliceQuoting, SplicedText, Substitution, ValueEdit, ValueSelector,
};
use crate::job::{Job, Slot};

impl SplicedText {
    /// Appends the expanded text to `output`.
    pub(super) fn write_expansion(&self, job: &Job, slot: &Slot, output: &mut Vec<u8>) {
        let mut writer = SpliceWriter {
            job,
            slot,
            quoting: self.quoting,
            word: None,
            output,
        };
        writer.write_fragments(&self.fragments, None);
        writer.finish_word();
    }
}

struct SpliceWriter<'a> {
    job: &'a Job,
    slot: &'a Slot,
    quoting: SpliceQuoting,
    /// Under `SpliceQuoting::Words`, the text since the last word break, if there is any.
    word: Option<Vec<u8>>,
    output: &'a mut Vec<u8>,
}

impl SpliceWriter<'_> {
    /// If `single_value` is set, `ValueSelector::All` selects only it.
    fn write_fragments(&mut self, fragments: &[Fragment], single_value: Option<&[u8]>) {
        let input = &*self.job.input;
        let get_job_count = || input.named_values.iter().next().unwrap_or_default();
        for fragment in fragments {
            match fragment {
                Fragment::Literal(text) => self.write_text(text),
                Fragment::WordBreak => self.write_word_break(),
                Fragment::Value(selector, edit) => match (*selector, single_value) {
                    (ValueSelector::All, Some(value)) => self.write_value(value, edit),
                    (ValueSelector::All, None) => {
                        self.repeat_per_value(|writer, value| writer.write_value(value, edit));
                    }
                    (ValueSelector::FromStart(index), _) => self.write_value_at(Some(index), edit),
                    (ValueSelector::FromEnd(distance), _) => {
                        let count = input.values.iter().count();
                        let index = count.checked_sub(distance);
                        self.write_value_at(index.or((2 * count).checked_sub(distance)), edit);
                    }
                },
                Fragment::PerValue(inner) if input.values.is_empty() => {
                    self.write_fragments(inner, None);
                }
                Fragment::PerValue(inner) => {
                    self.repeat_per_value(|writer, value| {
                        writer.write_fragments(inner, Some(value))
                    });
                }
                Fragment::JobNumber => self.write_job_number(0),
                Fragment::PaddedJobNumber => self.write_job_number(get_job_count().len()),
                Fragment::JobCount => self.write_text(get_job_count()),
                Fragment::Slot => self.write_text(self.slot.name.as_bytes()),
            }
        }
    }

    fn repeat_per_value(&mut self, mut write_value: impl FnMut(&mut Self, &[u8])) {
        for (index, value) in self.job.input.values.iter().enumerate() {
            if index > 0 {
                self.write_word_break();
            }
            write_value(self, value);
        }
    }

    fn write_job_number(&mut self, width: usize) {
        self.write_text(format!("{:0width$}", self.job.visible_number.0).as_bytes());
    }

    fn write_value_at(&mut self, index: Option<usize>, edit: &ValueEdit) {
        match index.and_then(|index| self.job.input.values.iter().nth(index)) {
            Some(value) => self.write_value(value, edit),
            // Under `SpliceQuoting::Words`, a missing value is still a word.
            None => self.write_text(b""),
        }
    }

    fn write_value(&mut self, value: &[u8], edit: &ValueEdit) {
        let value = edit.apply_to_value(value);
        match self.quoting {
            SpliceQuoting::Values => quote_word(&value, self.output),
            SpliceQuoting::None | SpliceQuoting::Words => self.write_text(&value),
        }
    }

    fn write_text(&mut self, text: &[u8]) {
        match self.quoting {
            SpliceQuoting::Words => self.word.get_or_insert_default().extend_from_slice(text),
            SpliceQuoting::None | SpliceQuoting::Values => self.output.extend_from_slice(text),
        }
    }

    fn write_word_break(&mut self) {
        self.finish_word();
        self.output.push(b' ');
    }

    fn finish_word(&mut self) {
        if let Some(word) = self.word.take() {
            quote_word(&word, self.output);
        }
    }
}

impl ValueEdit {
    fn apply_to_value<'a>(&self, value: &'a [u8]) -> Cow<'a, [u8]> {
        match self {
            ValueEdit::None => value.into(),
            ValueEdit::ParentDirectory => get_parent_directory(value).into(),
            ValueEdit::Substitutions(steps) => (steps.iter()).fold(value.into(), |value, step| {
                step.replace_matches(&value).into()
            }),
        }
    }
}

impl Substitution {
    fn replace_matches(&self, value: &[u8]) -> Vec<u8> {
        let compute_replacement = |captures: &Captures| match &self.replacement {
            Replacement::Literal(text) => text.clone(),
            Replacement::FirstGroup => captures.get(1).map_or_default(|m| m.as_bytes().to_vec()),
            Replacement::Uppercase => captures[0].to_ascii_uppercase(),
            Replacement::Lowercase => captures[0].to_ascii_lowercase(),
        };
        // A limit of 0 replaces all matches.
        let limit = usize::from(!self.is_global);
        (self.pattern.as_regex())
            .replacen(value, limit, compute_replacement)
            .into_owned()
    }
}

/// Quotes `word` with the same bytes as GNU parallel. They are observable where a command puts its
/// own quotes around a value, so `quote_for_sh` is no substitute.
fn quote_word(word: &[u8], output: &mut Vec<u8>) {
    let is_safe_byte = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.+/".contains(byte);
    if word.is_empty() {
        return output.extend_from_slice(b"''");
    }
    if word.iter().all(is_safe_byte) {
        return output.extend_from_slice(word);
    }
    let quoted = [b"'", &word.replace("'", r#"'"'"'"#)[..], b"'"].concat();
    let quoted = quoted.strip_prefix(b"''").unwrap_or(&quoted);
    output.extend_from_slice(quoted.strip_suffix(b"''").unwrap_or(quoted));
}
