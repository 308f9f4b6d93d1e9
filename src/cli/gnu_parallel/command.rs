//! Builds the shell code of a job from the words of the command.

use anyhow::{Result, ensure};
use bstr::ByteSlice;

use super::options::Options;
use super::replacement_strings::ReplacementParser;
use crate::config::{Fragment, SpliceQuoting, SplicedText, Template, ValueEdit, ValueSelector};

pub const WHOLE_INPUT: Fragment = Fragment::Value(ValueSelector::All, ValueEdit::None);

pub fn build_command(
    words: &[&[u8]],
    options: &Options,
    parser: &ReplacementParser,
) -> Result<SplicedText> {
    let joined_words = words.join(&b' ');
    ensure!(
        !joined_words.contains_str("PARALLEL_TMP"),
        "the environment variable PARALLEL_TMP is not supported; use mktemp"
    );
    ensure!(
        !words.is_empty() || !options.reads_blocks(),
        "--pipe and --pipepart require a command, such as cat"
    );
    // A replacement string can span several words.
    let mut fragments = parser.parse_text(&joined_words)?;
    if options.quotes_command {
        fragments.clear();
        for word in words {
            fragments.extend((!fragments.is_empty()).then_some(Fragment::WordBreak));
            fragments.extend(word.is_empty().then_some(Fragment::Literal(Vec::new())));
            fragments.extend(parser.parse_text(word)?);
        }
    }
    if !fragments.iter().any(is_replacement_string) && !options.reads_blocks() {
        fragments.extend((!words.is_empty()).then_some(Fragment::WordBreak));
        fragments.push(WHOLE_INPUT);
    }
    let quoting = match options.quotes_command {
        true => SpliceQuoting::Words,
        false if has_replacement_in_command_name(&fragments) => SpliceQuoting::None,
        false => SpliceQuoting::Values,
    };
    if options.reads_blocks() {
        // A block has one empty value.
        let empty_value = if quoting == SpliceQuoting::Values {
            &b"''"[..]
        } else {
            b""
        };
        for fragment in fragments
            .iter_mut()
            .filter(|fragment| selects_all_values(fragment))
        {
            *fragment = Fragment::Literal(empty_value.to_vec());
        }
    }
    if options.repeats_context() {
        fragments = repeat_context(fragments);
    }
    Ok(SplicedText { fragments, quoting })
}

pub fn create_unquoted_template(fragments: Vec<Fragment>) -> Template {
    Template::from_spliced_text(SplicedText {
        fragments,
        quoting: SpliceQuoting::None,
    })
}

pub fn is_replacement_string(fragment: &Fragment) -> bool {
    !matches!(fragment, Fragment::Literal(_) | Fragment::WordBreak)
}

fn selects_all_values(fragment: &Fragment) -> bool {
    matches!(fragment, Fragment::Value(ValueSelector::All, _))
}

/// Returns whether a replacement string precedes the first blank or `=`. Inputs are then code.
fn has_replacement_in_command_name(fragments: &[Fragment]) -> bool {
    match fragments {
        [Fragment::Literal(text), next, ..] => {
            text.find_byteset(" \t\n=").is_none() && is_replacement_string(next)
        }
        _ => fragments.first().is_some_and(is_replacement_string),
    }
}

/// Wraps each blank-delimited word that selects all values in `Fragment::PerValue`.
pub fn repeat_context(fragments: Vec<Fragment>) -> Vec<Fragment> {
    let is_separator = |fragment: &Fragment| match fragment {
        Fragment::Literal(text) => text.first().is_some_and(u8::is_ascii_whitespace),
        fragment => *fragment == Fragment::WordBreak,
    };
    let split_literal = |fragment| match fragment {
        Fragment::Literal(text) if !text.is_empty() => text
            .chunk_by(|a, b| a.is_ascii_whitespace() == b.is_ascii_whitespace())
            .map(|chunk| Fragment::Literal(chunk.to_vec()))
            .collect(),
        fragment => vec![fragment],
    };
    let fragments: Vec<_> = fragments.into_iter().flat_map(split_literal).collect();
    (fragments.chunk_by(|a, b| is_separator(a) == is_separator(b)))
        .flat_map(|word| match word.iter().any(selects_all_values) {
            true => vec![Fragment::PerValue(word.to_vec())],
            false => word.to_vec(),
        })
        .collect()
}
