//! Shortens a job's label by omitting the parts that all labels of the run share.

use console::measure_text_width;
use parking_lot::Mutex;

use super::style::truncate_middle;

/// A longer label is only truncated, which bounds the cost of the comparison.
const MAX_COMPARED_BYTES: usize = 1024;

/// An ellipsis does not replace a narrower part, because that would gain too little.
const MIN_OMITTED_WIDTH: usize = 3;

static RUN_LABELS: Mutex<LabelSet> = Mutex::new(LabelSet::new());

/// Returns the max width of a label in front of a job's line.
pub fn compute_label_width_limit(terminal_width: usize) -> usize {
    (terminal_width / 3).clamp(8, 48)
}

/// Adds `label` to those from which `abbreviate_label` distinguishes a label.
pub fn record_label(label: &str) {
    RUN_LABELS.lock().insert_label(label);
}

/// Returns `label` in at most `max_width` columns.
pub fn abbreviate_label(label: &str, max_width: usize) -> String {
    match measure_text_width(label) <= max_width {
        true => label.to_owned(),
        false => RUN_LABELS.lock().abbreviate_label(label, max_width),
    }
}

struct LabelSet {
    /// In order of preference: whole words are easier to read than parts of them.
    comparisons: [SharedTokens; 2],
}

impl LabelSet {
    const fn new() -> LabelSet {
        LabelSet {
            comparisons: [
                SharedTokens::new(split_words),
                SharedTokens::new(split_characters),
            ],
        }
    }

    fn insert_label(&mut self, label: &str) {
        if label.len() <= MAX_COMPARED_BYTES {
            (self.comparisons.iter_mut()).for_each(|tokens| tokens.insert_label(label));
        }
    }

    fn abbreviate_label(&mut self, label: &str, max_width: usize) -> String {
        let mut text = label.to_owned();
        if label.len() <= MAX_COMPARED_BYTES {
            self.insert_label(label);
            for tokens in &self.comparisons {
                text = tokens.omit_shared_parts(label, max_width);
                if measure_text_width(&text) <= max_width {
                    break;
                }
            }
        }
        truncate_middle(&text, max_width)
    }
}

/// The tokens that all labels have at the same index, counted from the start or from the end.
struct SharedTokens {
    split_tokens: fn(&str) -> Vec<&str>,
    /// From the start, and from the end. A token is `None` where the labels differ.
    tokens: Option<[Vec<Option<String>>; 2]>,
}

impl SharedTokens {
    const fn new(split_tokens: fn(&str) -> Vec<&str>) -> SharedTokens {
        SharedTokens {
            split_tokens,
            tokens: None,
        }
    }

    fn insert_label(&mut self, label: &str) {
        let forward_tokens = (self.split_tokens)(label);
        let reversed_tokens = forward_tokens.iter().rev().copied().collect();
        let label_tokens = [forward_tokens, reversed_tokens];
        let copy_tokens =
            |tokens: &Vec<&str>| tokens.iter().map(|&token| Some(token.into())).collect();
        let shared_tokens =
            (self.tokens).get_or_insert_with(|| label_tokens.each_ref().map(copy_tokens));
        for (shared_tokens, tokens) in shared_tokens.iter_mut().zip(&label_tokens) {
            shared_tokens.truncate(tokens.len());
            for (shared_token, token) in shared_tokens.iter_mut().zip(tokens) {
                shared_token.take_if(|shared_token| shared_token != token);
            }
        }
    }

    /// Replaces shared parts of the inserted `label` with ellipses, the widest first, until it fits
    /// in `max_width` columns or none is left.
    fn omit_shared_parts(&self, label: &str, max_width: usize) -> String {
        let tokens = (self.split_tokens)(label);
        let mut parts: Vec<(bool, String)> = Vec::new();
        for (index, token) in tokens.iter().enumerate() {
            let mut directions = self
                .tokens
                .iter()
                .flatten()
                .zip([index, tokens.len() - 1 - index]);
            let is_shared =
                directions.any(|(shared, index)| shared.get(index).is_some_and(Option::is_some));
            match parts.last_mut() {
                Some((is_part_shared, text)) if *is_part_shared == is_shared => {
                    text.push_str(token)
                }
                _ => parts.push((is_shared, token.to_string())),
            }
        }
        let mut width = measure_text_width(label);
        // A single shared part means that no different label is known.
        while width > max_width
            && parts.len() > 1
            && let Some((part_width @ MIN_OMITTED_WIDTH.., text)) = (parts.iter_mut())
                .filter(|(is_shared, _)| *is_shared)
                .map(|(_, text)| (measure_text_width(text), text))
                .max_by_key(|&(part_width, _)| part_width)
        {
            *text = "…".into();
            width = width.saturating_sub(part_width - 1);
        }
        parts.into_iter().map(|(_, text)| text).collect()
    }
}

/// Returns the alphanumeric words of `label`, and each other character separately.
fn split_words(label: &str) -> Vec<&str> {
    let is_separator = |character: char| !character.is_alphanumeric();
    (label.split_inclusive(is_separator))
        .flat_map(|text| {
            let (word, separator) = text.split_at(text.trim_end_matches(is_separator).len());
            [word, separator]
        })
        .filter(|token| !token.is_empty())
        .collect()
}

fn split_characters(label: &str) -> Vec<&str> {
    label.split_inclusive(|_| true).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn abbreviate_all<const N: usize>(labels: [&str; N], max_width: usize) -> [String; N] {
        let mut label_set = LabelSet::new();
        labels
            .iter()
            .for_each(|label| label_set.insert_label(label));
        labels.map(|label| label_set.abbreviate_label(label, max_width))
    }

    #[test]
    fn abbreviation_of_siblings_omits_widest_shared_part_first() {
        let labels = [
            "raw/SampleA_S1_L001_R1_001.fastq.gz",
            "raw/SampleB_S2_L001_R2_001.fastq.gz",
        ];
        assert_eq!(
            abbreviate_all(labels, 26),
            ["raw/SampleA_S1_L001_R1…", "raw/SampleB_S2_L001_R2…"]
        );
        assert_eq!(
            abbreviate_all(labels, 15),
            ["…SampleA_S1…R1…", "…SampleB_S2…R2…"]
        );
    }

    #[test]
    fn abbreviation_of_single_words_keeps_different_characters() {
        let labels = ["experimentAwithdefaults", "experimentBwithdefaults"];
        assert_eq!(abbreviate_all(labels, 8), ["…A…", "…B…"]);
    }

    #[test]
    fn abbreviation_of_only_label_truncates_its_middle() {
        assert_eq!(
            abbreviate_all(["photos/2024/beach.jpg"], 15),
            ["photo…beach.jpg"]
        );
    }
}
