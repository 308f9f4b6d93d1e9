//! Recognizes a command for which the shell would only execute a program, so that jobs can run
//! without the cost of starting it.

use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use rustix::fs::{Access, access};

use crate::cli::shell_names::get_unversioned_name;
use crate::config::Template;

/// The builtins and reserved words of bash and dash that a system may also have as programs.
const SHELL_COMMANDS: &str = "alias bg cd command echo enable false fc fg getopts hash help history \
    jobs kill let printf pwd read test time times true type ulimit umask unalias wait";

/// Returns the argv of `code`, if it consists of a program and of words that are `{}` or have no
/// special character. `{}` must be the standard replacement string, and quoted.
pub fn parse_plain_command(code: &[u8], shell: &[u8]) -> Option<Vec<Template>> {
    let is_plain = |word: &[u8]| {
        !word.is_empty()
            && (word.iter()).all(|byte| byte.is_ascii_alphanumeric() || b"-_.+/".contains(byte))
    };
    let mut words: Vec<&[u8]> = code.split_str(" ").collect();
    if !words.contains(&&b"{}"[..]) {
        words.push(b"{}");
    }
    let name = words[0];
    let function_variable = [b"BASH_FUNC_", name, b"%%"].concat();
    let shell_variables: [&[u8]; 4] = [&function_variable, b"BASH_ENV", b"BASHOPTS", b"SHELLOPTS"];
    let is_direct = matches!(get_unversioned_name(shell), b"bash" | b"dash" | b"sh")
        && is_plain(name)
        && words.iter().all(|word| *word == b"{}" || is_plain(word))
        && !SHELL_COMMANDS
            .split(' ')
            .any(|command| command.as_bytes() == name)
        && shell_variables
            .iter()
            .all(|name| std::env::var_os(OsStr::from_bytes(name)).is_none())
        && find_program(name).is_some_and(|path| is_native_executable(&path));
    let create_template = |word: &[u8]| match word {
        b"{}" => Template::for_whole_input(),
        _ => Template::from_literal(word),
    };
    is_direct.then(|| words.into_iter().map(create_template).collect())
}

fn find_program(name: &[u8]) -> Option<PathBuf> {
    let is_executable = |path: &PathBuf| path.is_file() && access(path, Access::EXEC_OK).is_ok();
    let path = Path::new(OsStr::from_bytes(name));
    match name.contains(&b'/') {
        true => Some(path.to_owned()).filter(is_executable),
        false => std::env::split_paths(&std::env::var_os("PATH")?)
            .map(|directory| directory.join(path))
            .find(is_executable),
    }
}

/// The shell has its own rules for a script whose shebang is missing or invalid.
fn is_native_executable(path: &Path) -> bool {
    let mut magic_bytes = [0; 4];
    let result = std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut magic_bytes));
    result.is_ok() && magic_bytes == *b"\x7fELF"
}
