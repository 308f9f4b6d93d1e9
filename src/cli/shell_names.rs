//! Recognizes shells by program name.

use bstr::ByteSlice;

use crate::config::Dialect;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ShellKind {
    Supported(Dialect),
    /// A shell whose quoting rules parun does not implement.
    Unsupported,
}

/// Returns the file name of `program` without its version: `python` for `/usr/bin/python3.12`.
pub fn get_unversioned_name(program: &[u8]) -> &[u8] {
    let file_name = program.rsplit_str("/").next().unwrap_or(program);
    file_name.trim_end_with(|c| c.is_ascii_digit() || c == '.' || c == '-')
}

/// Returns `None` if `program` is not the name or path of a known shell.
pub fn identify_shell(program: &[u8]) -> Option<ShellKind> {
    Some(match get_unversioned_name(program) {
        b"sh" | b"bash" | b"rbash" | b"dash" | b"ash" | b"ksh" | b"mksh" | b"yash" | b"posh" => {
            ShellKind::Supported(Dialect::Sh)
        }
        b"zsh" => ShellKind::Supported(Dialect::Zsh),
        b"fish" => ShellKind::Supported(Dialect::Fish),
        b"csh" | b"tcsh" | b"bsd-csh" | b"nu" | b"pwsh" | b"elvish" | b"xonsh" => {
            ShellKind::Unsupported
        }
        _ => return None,
    })
}

pub fn is_shell(program: &[u8]) -> bool {
    identify_shell(program).is_some()
}
