//! Text into which the values of a job are inserted as text, optionally quoted for a shell.

use serde::{Deserialize, Serialize};

use super::pattern::BytePattern;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SplicedText {
    pub fragments: Vec<Fragment>,
    pub quoting: SpliceQuoting,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SpliceQuoting {
    None,
    /// Each value is quoted separately.
    Values,
    /// The complete text between two word breaks is quoted.
    Words,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fragment {
    Literal(Vec<u8>),
    /// A space that separates words.
    WordBreak,
    Value(ValueSelector, ValueEdit),
    /// Is repeated for each value, with word breaks in between. `ValueSelector::All` then selects
    /// only that value.
    PerValue(Vec<Fragment>),
    JobNumber,
    /// The job number, padded with zeros to the width of `JobCount`.
    PaddedJobNumber,
    /// The first of `Input::named_values`; see `RowPipeline::provides_job_count`.
    JobCount,
    Slot,
}

/// An index that is out of range selects no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ValueSelector {
    /// Every value, with word breaks in between.
    All,
    /// A zero-based index.
    FromStart(usize),
    /// 1 is the last value. An index before the first value wraps around once.
    FromEnd(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ValueEdit {
    None,
    ParentDirectory,
    /// Applied from left to right.
    Substitutions(Vec<Substitution>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Substitution {
    pub pattern: BytePattern,
    pub replacement: Replacement,
    /// Whether every match is replaced, and not only the first.
    pub is_global: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Replacement {
    Literal(Vec<u8>),
    FirstGroup,
    Uppercase,
    Lowercase,
}
