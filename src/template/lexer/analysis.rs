//! The result of lexing shell code: each placeholder's context, and the use of arguments.

pub use crate::config::Quoting;

pub struct PlaceholderAnalysis {
    /// In source order. Omits placeholders that are in a comment or escaped by a backslash.
    pub contexts: Vec<PlaceholderContext>,
    pub argument_usage: ArgumentUsage,
}

/// How shell code uses its positional parameters, such as `$1` and `$@`.
#[derive(Clone, Copy, Default)]
pub struct ArgumentUsage {
    pub is_read: bool,
    /// They have other values in part of the code: in a function, or after `shift` or `set --`.
    pub is_rebound: bool,
}

/// The syntactic context of one placeholder.
pub struct PlaceholderContext {
    /// The index of the placeholder in the `spans` that were analyzed.
    pub span_index: usize,
    pub quoting: Quoting,
    pub unsafe_context: Option<UnsafeContext>,
    /// A literal backslash precedes the placeholder, and would escape an inserted `$` or quote.
    pub follows_backslash: bool,
    /// At most an opening quote precedes the placeholder in its word.
    pub is_word_start: bool,
    /// The word consists of the placeholder and at most a pair of quotes.
    pub is_entire_word: bool,
    /// The number of enclosing command substitutions.
    pub substitution_depth: usize,
}

/// A context in which the shell evaluates a value as code, or a reference cannot be quoted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UnsafeContext {
    Arithmetic,
    Subscript,
    /// `[[ … -gt … ]]`
    NumericComparison,
    /// `exit …` and `printf %d …`, whose operands zsh evaluates as arithmetic.
    NumericOperand,
    /// `[[ -v … ]]`, `unset …`, `read …`
    VariableName,
    /// `declare -a list=…`, where bash expands a parenthesized value.
    ArrayInitializer,
    /// The word after `>&`, which bash expands twice.
    FileDescriptor,
    /// `${…}`
    ParameterExpansion,
    Backticks,
    QuotedHereDocument,
    /// The word after `<<`.
    HereDocumentDelimiter,
    AfterDollar,
}

impl UnsafeContext {
    /// Returns whether a variable reference expands in this context, which permits `{#}` and `{%}`.
    pub fn allows_numbers(self) -> bool {
        use UnsafeContext::*;
        !matches!(
            self,
            Backticks | QuotedHereDocument | HereDocumentDelimiter | AfterDollar
        )
    }
}
