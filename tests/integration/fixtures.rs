//! Scripts and input data that several test modules use.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::common::Sandbox;

/// Inputs that a shell or the placeholder parser would alter, or execute to create `injected`.
pub const SPECIAL_INPUTS: [&[u8]; 12] = [
    b"it's",
    b"\"quoted\"",
    b"$(touch injected)",
    b"`touch injected`",
    b"a;touch injected",
    b"new\nline",
    b"two  spaces",
    b"{.}{#}",
    b"\xff",
    b"*",
    b"back\\slash",
    b"~",
];

pub fn get_special_arguments() -> [&'static OsStr; 12] {
    SPECIAL_INPUTS.map(OsStr::from_bytes)
}

/// Creates a sandbox with the script `args.sh`, which prints each of its arguments in brackets,
/// and the file `list`, which contains the lines `a` and `b`.
pub fn create_argv_printer_sandbox() -> Sandbox {
    let sandbox = Sandbox::with_script("args.sh", r#"printf '[%s]' "$@"; echo"#);
    sandbox.write_file("list", "a\nb\n");
    sandbox
}

/// Returns the output of `seq count`.
pub fn format_sequence(count: usize) -> String {
    (1..=count).map(|number| format!("{number}\n")).collect()
}

pub fn encode_utf16le(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}
