//! Finds GNU parallel's replacement strings, such as `{/.}` and `{2}`, in a text.

use anyhow::{Result, anyhow, bail, ensure};
use bstr::ByteSlice;

use super::options::Options;
use super::perl_regex::compile_pattern;
use super::values::{ValueResult, parse_number};
use crate::config::{Fragment, Replacement, Substitution, ValueEdit, ValueSelector};
use crate::util::escape::escape_for_terminal;

const STANDARD_STRINGS: [&str; 7] = ["{}", "{.}", "{/}", "{//}", "{/.}", "{#}", "{%}"];
const UNSUPPORTED_PLUS_NAMES: [&str; 8] = [
    "0%", "choose_k", "uniq", "slot", "sshlogin", "host", "agrp", "hgrp",
];

const DIRECTORY: &str = ".*/";
const ONE_EXTENSION: &str = r"\.[^/.]*$";
const TWO_EXTENSIONS: &str = r"\.[^/.]*\.[^/.]*$";
const THREE_EXTENSIONS: &str = r"\.[^/.]*\.[^/.]*\.[^/.]*$";

pub struct ReplacementParser<'a> {
    options: &'a Options<'a>,
    /// The names from `--header`, in the order of the columns.
    column_names: &'a [Vec<u8>],
}

impl<'a> ReplacementParser<'a> {
    pub fn new(options: &'a Options<'a>, column_names: &'a [Vec<u8>]) -> Self {
        ReplacementParser {
            options,
            column_names,
        }
    }

    pub fn get_column_names(&self) -> &[Vec<u8>] {
        self.column_names
    }

    /// Returns the literals and replacement strings of `text`. No two literals are adjacent.
    pub fn parse_text(&self, mut text: &[u8]) -> Result<Vec<Fragment>> {
        let mut fragments = Vec::new();
        while let [first_byte, ..] = *text {
            let (fragment, length) = match self.parse_prefix(text)? {
                Some(replacement) => replacement,
                None => (Fragment::Literal(vec![first_byte]), 1),
            };
            match (fragments.last_mut(), fragment) {
                (Some(Fragment::Literal(last)), Fragment::Literal(next)) => last.extend(next),
                (_, fragment) => fragments.push(fragment),
            }
            text = &text[length..];
        }
        Ok(fragments)
    }

    /// Returns each standard replacement string, and the text that stands for it.
    fn list_spellings(&self) -> impl Iterator<Item = (&'static str, &[u8])> {
        STANDARD_STRINGS.into_iter().map(|name| {
            let spelling = self.options.renamed_strings.get(name).copied();
            (name, spelling.unwrap_or(name.as_bytes()))
        })
    }

    /// Returns the replacement string at the start of `text`, and its length.
    fn parse_prefix(&self, text: &[u8]) -> Result<Option<(Fragment, usize)>> {
        let matches = self
            .list_spellings()
            .filter(|(_, spelling)| text.starts_with(spelling));
        if let Some((name, spelling)) = matches.max_by_key(|(_, spelling)| spelling.len()) {
            let fragment = create_standard_fragment(name, ValueSelector::All);
            return Ok(Some((
                fragment.map_err(|cause| anyhow!(cause))?,
                spelling.len(),
            )));
        }
        let (Some(b'{'), Some(end_index)) = (text.first(), text.find_byte(b'}')) else {
            return Ok(None);
        };
        ensure!(
            !(text.starts_with(b"{=") && text[2..].contains_str("=}")),
            "Perl expressions ({{= ... =}}) are not supported; parun's own command line has --match"
        );
        match self.parse_body(&text[1..end_index]) {
            Ok(fragment) => Ok(fragment.map(|fragment| (fragment, end_index + 1))),
            Err(cause) => bail!(
                "cannot use the replacement string {}: {cause}",
                escape_for_terminal(&text[..=end_index])
            ),
        }
    }

    /// Parses the text between two braces.
    fn parse_body(&self, body: &[u8]) -> ValueResult<Option<Fragment>> {
        for (index, name) in self.column_names.iter().enumerate() {
            if let Some(suffix @ (b"" | b"." | b"/" | b"//" | b"/.")) = body.strip_prefix(&name[..])
            {
                return self.parse_operation(suffix, ValueSelector::FromStart(index));
            }
        }
        if self.options.is_plus {
            match body {
                b"##" => return Ok(Some(Fragment::JobCount)),
                b"0#" => return Ok(Some(Fragment::PaddedJobNumber)),
                _ if UNSUPPORTED_PLUS_NAMES
                    .iter()
                    .any(|name| name.as_bytes() == body) =>
                {
                    return Err("it is not supported");
                }
                _ => {}
            }
        }
        let unsigned_body = body.strip_prefix(b"-").unwrap_or(body);
        let digit_count = unsigned_body
            .iter()
            .take_while(|byte| byte.is_ascii_digit())
            .count();
        let (digits, suffix) = unsigned_body.split_at(digit_count);
        let selector = match (parse_number::<usize>(digits), body.starts_with(b"-")) {
            (None, _) => return self.parse_operation(body, ValueSelector::All),
            (Some(0), _) => ValueSelector::All,
            (Some(position), false) => ValueSelector::FromStart(position - 1),
            (Some(distance), true) => ValueSelector::FromEnd(distance),
        };
        match self.parse_operation(suffix.trim_ascii_start(), selector)? {
            Some(Fragment::JobNumber | Fragment::Slot) => Err("it is not supported"),
            fragment => Ok(fragment),
        }
    }

    /// Parses the part of a replacement string that follows the position.
    fn parse_operation(
        &self,
        text: &[u8],
        selector: ValueSelector,
    ) -> ValueResult<Option<Fragment>> {
        let braced_text = [b"{", text, b"}"].concat();
        match self
            .list_spellings()
            .find(|(_, spelling)| *spelling == braced_text)
        {
            Some((name, _)) => create_standard_fragment(name, selector).map(Some),
            None if self.options.is_plus => Ok(parse_plus_operation(text)?
                .map(|steps| Fragment::Value(selector, ValueEdit::Substitutions(steps)))),
            None => Ok(None),
        }
    }
}

fn create_standard_fragment(name: &str, selector: ValueSelector) -> ValueResult<Fragment> {
    let edit = match name {
        "{#}" => return Ok(Fragment::JobNumber),
        "{%}" => return Ok(Fragment::Slot),
        "{//}" => ValueEdit::ParentDirectory,
        "{.}" => ValueEdit::Substitutions(create_removals(&[ONE_EXTENSION])?),
        "{/}" => ValueEdit::Substitutions(create_removals(&[DIRECTORY])?),
        "{/.}" => ValueEdit::Substitutions(create_removals(&[DIRECTORY, ONE_EXTENSION])?),
        _ => ValueEdit::None,
    };
    Ok(Fragment::Value(selector, edit))
}

/// Returns steps that replace the first match of each pattern with its first group, if it has one.
fn create_removals(patterns: &[&str]) -> ValueResult<Vec<Substitution>> {
    let create_step = |pattern: &&str| {
        Ok(Substitution {
            pattern: compile_pattern(pattern, b"", "")?,
            replacement: Replacement::FirstGroup,
            is_global: false,
        })
    };
    patterns.iter().map(create_step).collect()
}

/// Returns `None` if `text` is not an operation of `--plus`.
fn parse_plus_operation(text: &[u8]) -> ValueResult<Option<Vec<Substitution>>> {
    use Replacement::{FirstGroup, Literal, Lowercase, Uppercase};
    let remove = |patterns: &[&str]| create_removals(patterns).map(Some);
    let substitute = |prefix: &str, pattern: &[u8], suffix: &str, replacement, is_global| {
        Ok(Some(vec![Substitution {
            pattern: compile_pattern(prefix, pattern, suffix)?,
            replacement,
            is_global,
        }]))
    };
    match text {
        b".." => remove(&[TWO_EXTENSIONS]),
        b"..." => remove(&[THREE_EXTENSIONS]),
        b"/.." => remove(&[DIRECTORY, TWO_EXTENSIONS]),
        b"/..." => remove(&[DIRECTORY, THREE_EXTENSIONS]),
        b"+/" => remove(&["(?s)(.*)/[^/]*$|.*"]),
        b"+." => remove(&[r"(?s).*\.(.*)|.*"]),
        b"+.." => remove(&[r"(?s).*\.([^/.]*\.[^/.]*)$|.*"]),
        b"+..." => remove(&[r"(?s).*\.([^/.]*\.[^/.]*\.[^/.]*)$|.*"]),
        // Perl treats 0 as empty.
        [b':', b'-', default @ ..] if !default.is_empty() => {
            substitute("^0?$", b"", "", Literal(default.to_vec()), false)
        }
        [b':', range @ ..] => {
            let numbers = range.split_str(":").map(parse_number::<usize>);
            match numbers.collect::<Option<Vec<_>>>().as_deref() {
                Some([start]) => remove(&[&format!("(?s)^.{{0,{start}}}")]),
                Some([start, length]) => {
                    remove(&[&format!("(?s)^.{{0,{start}}}(.{{0,{length}}}).*")])
                }
                _ => Ok(None),
            }
        }
        [b'/', operands @ ..] => {
            let (is_global, operands) = match operands {
                [b'/', operands @ ..] => (true, operands),
                _ => (false, operands),
            };
            let Some((pattern @ [_, ..], replacement)) = operands.split_once_str("/") else {
                return Ok(None);
            };
            let (prefix, pattern, suffix) = match (is_global, pattern) {
                (false, [b'#', pattern @ ..]) => ("^", pattern, ""),
                (false, [b'%', pattern @ ..]) => ("", pattern, "$"),
                _ => ("", pattern, ""),
            };
            substitute(
                prefix,
                pattern,
                suffix,
                Literal(replacement.to_vec()),
                is_global,
            )
        }
        // The job count with a position, as in `{1##}`.
        b"##" => Err("it is not supported"),
        // A pattern is never empty, so in `{%%}` the second character is the pattern.
        [_] => Ok(None),
        [b'#', b'#', pattern @ ..] => substitute("^", pattern, "", Literal(Vec::new()), false),
        [b'#', pattern @ ..] => substitute("(?U)^", pattern, "", Literal(Vec::new()), false),
        [b'%', b'%', pattern @ ..] if !pattern.is_empty() => {
            substitute("", pattern, "$", Literal(Vec::new()), false)
        }
        [b'%', pattern @ ..] => substitute("(.*)(?U)", pattern, "$", FirstGroup, false),
        [b'^', b'^', pattern @ ..] if !pattern.is_empty() => {
            substitute("", pattern, "", Uppercase, true)
        }
        [b'^', pattern @ ..] => substitute("^(?:", pattern, ")", Uppercase, false),
        [b',', b',', pattern @ ..] if !pattern.is_empty() => {
            substitute("", pattern, "", Lowercase, true)
        }
        [b',', pattern @ ..] => substitute("^(?:", pattern, ")", Lowercase, false),
        _ => Ok(None),
    }
}
