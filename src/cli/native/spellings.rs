//! Queries the names and value syntax of the options that `Options` defines.

use clap::{Arg, CommandFactory};

use super::options::Options;

/// Returns whether `option` consumes the next argument when no value is attached.
pub fn takes_separate_value(option: &Arg) -> bool {
    option.get_action().takes_values() && !option.is_require_equals_set()
}

pub fn list_short_names(option: &Arg) -> impl Iterator<Item = char> {
    let aliases = option.get_all_short_aliases().unwrap_or_default();
    option.get_short().into_iter().chain(aliases)
}

/// Returns every name of `option` with its dashes, such as `-j`, `-P` and `--jobs`.
pub fn list_spellings(option: &Arg) -> impl Iterator<Item = String> {
    let long_spelling = option.get_long().map(|name| format!("--{name}"));
    list_short_names(option)
        .map(|name| format!("-{name}"))
        .chain(long_spelling)
}

/// Returns whether `typed` is an abbreviation of the long `option`, or differs from it by one edit
/// for every 6 characters, dashes included. clap's looser metric matches `--newer` with `--header`.
pub fn is_misspelling(typed: &str, option: &str) -> bool {
    option.starts_with(typed) || strsim::osa_distance(typed, option) <= (option.len() / 6).max(1)
}

/// Returns the spellings of all options that consume the next argument, separated by spaces.
pub fn format_value_options() -> String {
    let definition = Options::command();
    let options = definition
        .get_arguments()
        .filter(|option| takes_separate_value(option));
    let spellings: Vec<String> = options.flat_map(list_spellings).collect();
    spellings.join(" ")
}

#[cfg(test)]
pub fn list_all_spellings() -> Vec<String> {
    let definition = Options::command();
    definition
        .get_arguments()
        .flat_map(list_spellings)
        .collect()
}
