//! Splits a job's argv into the Python interpreter, the script or module, and the arguments.

use std::ffi::{CString, OsStr};
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;

use crate::process::parse_shebang;
use crate::util::cstring_list::CStringList;

/// Includes the second line of a script that starts Python through `sh`.
const MAX_HEADER_LENGTH: u64 = 4096;

/// The part of a command that one fork server serves.
#[derive(Clone, Debug, PartialEq)]
pub struct PythonCommand {
    pub executable_path: CString,
    /// The argv of `executable_path`, up to the last option of the interpreter.
    pub interpreter_words: CStringList,
    /// `SCRIPT`, or `-m` and `MODULE`.
    pub target_words: CStringList,
}

/// Parses the `path` and `args` of an `execve`. Also returns the arguments of the script. Returns
/// `None` unless the command runs a Python script or module.
pub fn parse_python_command(
    path: &[u8],
    args: &CStringList,
) -> Option<(PythonCommand, CStringList)> {
    let words: Vec<&[u8]> = args.iter().collect();
    if let Some(parsed) = parse_interpreter_command(path, &words) {
        return Some(parsed);
    }
    let mut header = Vec::new();
    let file = File::open(OsStr::from_bytes(path)).ok()?;
    file.take(MAX_HEADER_LENGTH).read_to_end(&mut header).ok()?;
    let (interpreter, option) = parse_shebang(&header).ok()??;
    let script_arguments = words.get(1..)?;
    if let Some(code) = parse_exec_line(&header) {
        let command = PythonCommand {
            executable_path: CString::new(interpreter).ok()?,
            interpreter_words: CStringList::from_iter([interpreter, b"-c", &code, path]),
            target_words: CStringList::from_iter([path]),
        };
        return Some((command, script_arguments.iter().collect()));
    }
    let mut shebang_words = vec![interpreter, option, path];
    shebang_words.retain(|word| !word.is_empty() && !word.contains(&0));
    parse_interpreter_command(interpreter, &[&shebang_words, script_arguments].concat())
}

/// Returns the `sh` code that starts the interpreter with the positional parameters. pip and uv
/// generate such a second line if the interpreter's path is not valid in a shebang line.
fn parse_exec_line(header: &[u8]) -> Option<Vec<u8>> {
    let line = header.lines().nth(1).filter(|line| !line.contains(&0))?;
    let interpreter = (line.strip_prefix(b"'''exec' ")?).strip_suffix(br#" "$0" "$@""#)?;
    (interpreter.contains_str("python")).then(|| [b"exec ", interpreter, br#" "$@""#].concat())
}

fn parse_interpreter_command(path: &[u8], words: &[&[u8]]) -> Option<(PythonCommand, CStringList)> {
    let interpreter_word_count = match words {
        [name, ..] if is_python_name(name) => 1,
        // The kernel passes `-S python3 -u` of a shebang line as one word.
        [name, argument, ..]
            if get_file_name(name) == b"env" && argument.split_str(" ").any(is_python_name) =>
        {
            2
        }
        _ => return None,
    };
    let mut interpreter_words: CStringList = words[..interpreter_word_count].iter().collect();
    let mut remaining_words = words[interpreter_word_count..].iter().copied();
    let target_words = parse_options(&mut remaining_words, &mut interpreter_words)?;
    let command = PythonCommand {
        executable_path: CString::new(path).ok()?,
        interpreter_words,
        target_words,
    };
    Some((command, remaining_words.collect()))
}

/// Moves the interpreter's options from `words` to `options`, and returns the target words.
fn parse_options<'a>(
    words: &mut impl Iterator<Item = &'a [u8]>,
    options: &mut CStringList,
) -> Option<CStringList> {
    loop {
        let word = words.next()?;
        let has_separate_value = match word {
            b"--" => {
                options.push(word);
                return Some(CStringList::from_iter([words.next()?]));
            }
            b"--check-hash-based-pycs" => true,
            b"-" | [b'-', b'-', ..] => return None,
            [b'-', ..] => match word
                .find_byteset("cmWXhV?")
                .map(|index| word.split_at(index))
            {
                None => false,
                Some((_, [b'W' | b'X', value @ ..])) => value.is_empty(),
                Some((flags, [b'm', value @ ..])) => {
                    if flags != b"-" {
                        options.push(flags);
                    }
                    let module = if value.is_empty() {
                        words.next()?
                    } else {
                        value
                    };
                    return Some(CStringList::from_iter([b"-m", module]));
                }
                Some(_) => return None,
            },
            _ => return Some(CStringList::from_iter([word])),
        };
        options.push(word);
        if has_separate_value {
            options.push(words.next()?);
        }
    }
}

/// Accepts names such as `python`, `python3` and `/usr/bin/python3.13t`.
fn is_python_name(path: &[u8]) -> bool {
    let suffix = get_file_name(path).strip_prefix(b"python");
    suffix.is_some_and(|suffix| suffix.iter().all(|byte| b"0123456789.td".contains(byte)))
}

fn get_file_name(path: &[u8]) -> &[u8] {
    path.rsplit_str("/").next().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the interpreter words, the target words and the arguments, separated by `|`.
    fn split_command_line(command_line: &str) -> Option<String> {
        let words: Vec<_> = command_line.split(' ').map(str::as_bytes).collect();
        let (command, arguments) = parse_interpreter_command(words[0], &words)?;
        let lists = [command.interpreter_words, command.target_words, arguments];
        let texts = lists.map(|list| bstr::join(" ", list.iter()).as_bstr().to_string());
        Some(texts.join("|"))
    }

    #[test]
    fn python_command_with_script_or_module_is_split() {
        for (command_line, expected) in [
            ("python a.py -m x", "python|a.py|-m x"),
            (
                "python3.13t -u -W error a.py",
                "python3.13t -u -W error|a.py|",
            ),
            (
                "v/bin/python -Xutf8 -m a.b c",
                "v/bin/python -Xutf8|-m a.b|c",
            ),
            ("python -uma b", "python -u|-m a|b"),
            ("python -- -a.py b", "python --|-a.py|b"),
            ("/usr/bin/env python3 a b", "/usr/bin/env python3|a|b"),
        ] {
            assert_eq!(split_command_line(command_line).as_deref(), Some(expected));
        }
    }

    #[test]
    fn python_command_without_script_or_module_is_rejected() {
        for command_line in [
            "python",
            "python -uc pass",
            "python - a",
            "python -m",
            "python --version a",
            "python3-config a",
            "env perl a",
        ] {
            assert_eq!(split_command_line(command_line), None, "{command_line}");
        }
    }
}
