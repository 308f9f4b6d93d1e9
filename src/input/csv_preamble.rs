//! Heuristics for the first rows of a table whose columns are not referenced by name, where
//! nothing else confirms that the first row is the header.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::ByteSlice;

use crate::util::cstring_list::CStringList;

const MAX_EXTENSION_BYTES: usize = 5;
const COMMON_COLUMN_NAMES: [&str; 16] = [
    "dir",
    "directory",
    "email",
    "file",
    "filename",
    "host",
    "hostname",
    "id",
    "input",
    "name",
    "path",
    "sample",
    "url",
    "user",
    "username",
    "value",
];

/// A form that values have and column names lack.
#[derive(PartialEq)]
enum ValueShape<'a> {
    /// Separate from `Number`, because a table can have one column for each year.
    Year,
    /// Also a date, a time or an IP address.
    Number,
    Url,
    FileExtension(&'a [u8]),
    ExistingFile,
}

/// Returns a field of `first_row` that has the form of the field below it in `second_row`.
pub fn find_data_field<'a>(
    first_row: &'a CStringList,
    second_row: Option<&CStringList>,
) -> Option<&'a [u8]> {
    let Some(second_row) = second_row else {
        let is_data = |field: &&[u8]| {
            let shape = classify_value(field);
            !matches!(shape, None | Some(ValueShape::Year))
        };
        return first_row.iter().find(is_data);
    };
    let (field, _) = first_row
        .iter()
        .zip(second_row.iter())
        .find(|(upper, lower)| {
            classify_value(upper).is_some_and(|shape| Some(shape) == classify_value(lower))
        })?;
    Some(field)
}

/// Returns whether `row` is a comment such as `# Exported: 2024-01-05`.
pub fn is_comment_row(row: &CStringList) -> bool {
    row.as_bytes().starts_with(b"# ") && row.as_bytes().contains_str(": ")
}

/// Returns whether `second_row` can be the header, with a title or group labels in `first_row`.
pub fn may_be_header_below_title(first_row: &CStringList, second_row: &CStringList) -> bool {
    let is_name_byte = |byte: &u8| byte.is_ascii_alphabetic() || b" _".contains(byte);
    let may_be_name = |field: &[u8]| {
        !field.is_empty()
            && field.iter().all(is_name_byte)
            && !Path::new(OsStr::from_bytes(field)).exists()
    };
    let is_complete_header =
        first_row.iter().count() > 1 && first_row.iter().skip(1).all(|field| !field.is_empty());
    !is_complete_header && second_row.iter().all(may_be_name)
}

/// Returns whether `rows` are a title, the header and data. `may_be_header_below_title` must be
/// true for the first two.
pub fn is_title_above_header(rows: [&CStringList; 3]) -> bool {
    let [first, second, _] = rows.map(|row| row.iter().next().unwrap_or_default());
    let is_common_name = |field: &[u8]| {
        let name = field.replace(" ", "").replace("_", "").to_ascii_lowercase();
        let name = name.strip_suffix(b"s").unwrap_or(&name);
        (COMMON_COLUMN_NAMES.iter()).any(|common_name| common_name.as_bytes() == name)
    };
    !is_common_name(first)
        && (is_common_name(second)
            || rows[2].iter().any(|field| classify_value(field).is_some())
            || first.starts_with(b"#")
            || first.contains_str(": "))
}

fn classify_value(field: &[u8]) -> Option<ValueShape<'_>> {
    let field = field.trim_ascii();
    if let [b'1', b'9', b'0'..=b'9', b'0'..=b'9'] | [b'2', b'0', b'0'..=b'9', b'0'..=b'9'] = field {
        return Some(ValueShape::Year);
    }
    if field.iter().any(u8::is_ascii_digit)
        && field.find_not_byteset(b"0123456789+-.,:/ ").is_none()
    {
        return Some(ValueShape::Number);
    }
    if field.contains_str("://") {
        return Some(ValueShape::Url);
    }
    let path = Path::new(OsStr::from_bytes(field));
    match path.extension().map(OsStr::as_bytes) {
        Some(extension @ [_, ..])
            if extension.len() <= MAX_EXTENSION_BYTES
                && extension.iter().all(u8::is_ascii_alphanumeric) =>
        {
            Some(ValueShape::FileExtension(extension))
        }
        _ => path.is_file().then_some(ValueShape::ExistingFile),
    }
}
