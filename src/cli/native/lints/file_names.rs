//! Extracts the parts of an operand that is interpreted as a path.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::cli::shell_syntax::is_in_word_list;

pub fn has_table_extension(path: &[u8]) -> bool {
    get_extension(path).is_some_and(|extension| is_in_word_list(extension, "csv tsv jsonl"))
}

/// Returns the extension of `path` if it is alphanumeric.
pub fn get_extension(path: &[u8]) -> Option<&[u8]> {
    let extension = Path::new(OsStr::from_bytes(path)).extension()?.as_bytes();
    (extension.iter().all(u8::is_ascii_alphanumeric)).then_some(extension)
}

/// Returns `None` if `path` has no directory component.
pub fn get_parent_directory(path: &[u8]) -> Option<&OsStr> {
    let directory = Path::new(OsStr::from_bytes(path)).parent()?.as_os_str();
    (!directory.is_empty()).then_some(directory)
}
