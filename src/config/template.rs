//! The parsed form of text with placeholders. The `template` module parses and expands it.

use serde::{Deserialize, Serialize};

use super::spliced_text::SplicedText;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Template(pub Vec<TemplatePart>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TemplatePart {
    Literal(Vec<u8>),
    Value(Field, PathOperation),
    /// `{#}`
    JobNumber,
    /// `{%}`
    Slot,
    Spliced(Box<SplicedText>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Field {
    /// `{}`: every value. An argv word is repeated for each; elsewhere they are joined by spaces.
    All,
    /// `{N}`, as a zero-based index.
    Column(usize),
    /// `{name}`, as an index into `Input::named_values`.
    Named(usize),
    /// `{target}` or `{targetN}`, as an index into `JobTargets::paths`.
    Target(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PathOperation {
    None,
    /// `{.}`
    RemoveExtension,
    /// `{..}`
    RemoveTwoExtensions,
    /// `{/}`
    FileName,
    /// `{//}`
    ParentDirectory,
    /// `{/.}`
    Stem,
    /// `{%SUFFIX}`
    RemoveSuffix(Vec<u8>),
    /// `{#PREFIX}`, where the prefix ends with `/`.
    RemovePrefix(Vec<u8>),
    /// `{q}`
    Quote,
    /// Operations that apply from left to right. Only the last can be `Quote`.
    Chain(Vec<PathOperation>),
    /// An operation such as `{/}` at the start of a word, where a leading `-` would be parsed as
    /// an option.
    PrefixLeadingDash(Box<PathOperation>),
    /// An operation in a position that cannot be an option. It applies to the value without the
    /// `./` of `Input::has_dash_prefix`.
    RemoveDashPrefix(Box<PathOperation>),
}
