//! Prevents a command from parsing a file name that starts with `-` as an option.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::job::Input;
use crate::util::cstring_list::CStringList;

/// Prefixes each value of `input` with `./` if it starts with `-` and is the path of an existing file.
pub fn prefix_leading_dashes(input: &mut Input) {
    for values in [&mut input.values, &mut input.named_values] {
        if !values.as_bytes().contains(&b'-') || !values.iter().any(requires_dash_prefix) {
            continue;
        }
        let mut prefixed_values = CStringList::default();
        for value in values.iter() {
            let prefix: &[u8] = if requires_dash_prefix(value) {
                b"./"
            } else {
                b""
            };
            prefixed_values.push(&[prefix, value].concat());
        }
        *values = prefixed_values;
        input.has_dash_prefix = true;
    }
}

fn requires_dash_prefix(value: &[u8]) -> bool {
    value.starts_with(b"-") && std::fs::symlink_metadata(OsStr::from_bytes(value)).is_ok()
}
