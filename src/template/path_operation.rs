//! Applies the operations of placeholders such as `{.}` and `{/}` to a value.

use bstr::ByteSlice;

use crate::config::PathOperation;
use crate::job::Input;
use crate::util::shell_quote::quote_for_sh;

impl PathOperation {
    /// Returns the operation for a placeholder that `preceding_text` precedes in an argument. Only
    /// at the start of the argument, or of a word for a nested shell, can a `-` start an option.
    pub(super) fn with_dash_rule(self, preceding_text: &[u8]) -> PathOperation {
        match preceding_text.last() {
            None => self.with_dash_guard(),
            Some(b' ') if self.is_quoted() => self.with_dash_guard(),
            Some(_) => self.without_dash_prefix(),
        }
    }

    /// Returns the operation for a placeholder at the start of a word, where a leading `-` would
    /// be parsed as an option.
    pub(super) fn with_dash_guard(self) -> PathOperation {
        use PathOperation::*;
        match self {
            FileName | Stem | RemovePrefix(_) | Chain(_) => PrefixLeadingDash(Box::new(self)),
            _ => self,
        }
    }

    pub(super) fn without_dash_prefix(self) -> PathOperation {
        PathOperation::RemoveDashPrefix(Box::new(self))
    }

    /// Returns whether the result is quoted for a shell.
    pub fn is_quoted(&self) -> bool {
        use PathOperation::*;
        match self {
            Quote => true,
            Chain(operations) => operations.last() == Some(&Quote),
            PrefixLeadingDash(operation) | RemoveDashPrefix(operation) => operation.is_quoted(),
            _ => false,
        }
    }

    /// Returns whether the unquoted result can be one byte longer than the value: the parent
    /// directory of an empty value is `.`, and the guarded file name of `/-a` is `./-a`.
    pub fn may_grow(&self) -> bool {
        use PathOperation::*;
        match self {
            ParentDirectory | PrefixLeadingDash(_) | Chain(_) => true,
            RemoveDashPrefix(operation) => operation.may_grow(),
            _ => false,
        }
    }

    /// Applies the operation to `value`, which belongs to `input`, and appends the result to `output`.
    pub(super) fn write_transformed_value(
        &self,
        value: &[u8],
        input: &Input,
        output: &mut Vec<u8>,
    ) {
        let result = self.extract_part(value, input);
        if matches!(self, PathOperation::PrefixLeadingDash(_))
            && result.starts_with(b"-")
            && !value.starts_with(b"-")
        {
            output.extend_from_slice(b"./");
        }
        match self.is_quoted() {
            true => quote_for_sh(result, output),
            false => output.extend_from_slice(result),
        }
    }

    /// Returns the part of `value` that the operation selects, without quoting it.
    fn extract_part<'a>(&self, value: &'a [u8], input: &Input) -> &'a [u8] {
        match self {
            PathOperation::None | PathOperation::Quote => value,
            PathOperation::RemoveExtension => remove_extension(value),
            PathOperation::RemoveTwoExtensions => remove_extension(remove_extension(value)),
            PathOperation::FileName => get_file_name(value),
            PathOperation::ParentDirectory => get_parent_directory(value),
            PathOperation::Stem => get_file_name(remove_extension(value)),
            PathOperation::RemoveSuffix(suffix) => value.strip_suffix(&suffix[..]).unwrap_or(value),
            PathOperation::RemovePrefix(prefix) => remove_prefix(value, prefix),
            PathOperation::Chain(operations) => (operations.iter())
                .fold(value, |value, operation| {
                    operation.extract_part(value, input)
                }),
            PathOperation::PrefixLeadingDash(operation) => operation.extract_part(value, input),
            PathOperation::RemoveDashPrefix(operation) => {
                operation.extract_part(input.remove_dash_prefix(value), input)
            }
        }
    }
}

/// Removes the directory `prefix` from `path`, if it is present. A leading `./` of either is
/// ignored, because `find .` adds one. Removing `src/` from `src//a` does not yield an absolute path.
fn remove_prefix<'a>(path: &'a [u8], prefix: &[u8]) -> &'a [u8] {
    let relative_path = path.strip_prefix(b"./").unwrap_or(path);
    match relative_path.strip_prefix(prefix.strip_prefix(b"./").unwrap_or(prefix)) {
        Some(remainder) if remainder.len() < path.len() => {
            &remainder[remainder.find_not_byteset(b"/").unwrap_or(remainder.len())..]
        }
        _ => path,
    }
}

/// Removes the extension of the last component of `path`. Leading dots do not start an extension.
fn remove_extension(path: &[u8]) -> &[u8] {
    let name = get_last_component(path);
    match name.rfind_byte(b'.') {
        Some(dot_index) if name[..dot_index].iter().any(|&byte| byte != b'.') => {
            &path[..path.len() - name.len() + dot_index]
        }
        _ => path,
    }
}

/// Equivalent to `basename`.
fn get_file_name(path: &[u8]) -> &[u8] {
    match trim_trailing_slashes(path) {
        b"/" => b"/",
        path => get_last_component(path),
    }
}

/// Equivalent to `dirname`.
pub(super) fn get_parent_directory(path: &[u8]) -> &[u8] {
    let path = trim_trailing_slashes(path);
    match path.rfind_byte(b'/') {
        Some(slash_index) => trim_trailing_slashes(&path[..=slash_index]),
        None => b".",
    }
}

fn get_last_component(path: &[u8]) -> &[u8] {
    let start = path.rfind_byte(b'/').map_or(0, |index| index + 1);
    &path[start..]
}

/// Removes trailing slashes, except for the slash of the root directory.
fn trim_trailing_slashes(mut path: &[u8]) -> &[u8] {
    while let [prefix @ .., b'/'] = path
        && !prefix.is_empty()
    {
        path = prefix;
    }
    path
}
