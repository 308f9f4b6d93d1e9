//! Resolves a command name to an executable, or to a script and its interpreter.

use std::ffi::{CStr, CString, OsStr};
use std::fs::File;
use std::io::{ErrorKind, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::ByteSlice;
use rustix::fs::{Access, access};

use crate::event::FatalError;
use crate::util::cstring_list::CStringList;
use crate::util::escape::{escape_for_terminal, format_io_error};

const DEFAULT_SEARCH_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
const EXIT_CODE_NOT_EXECUTABLE: u8 = 126;
const EXIT_CODE_NOT_FOUND: u8 = 127;

#[derive(Clone, Debug)]
pub struct Program {
    path: CString,
    argv_prefix: CStringList,
}

impl Program {
    /// Searches for `name` in `search_path` (default: `$PATH`). If that fails and `name` has an
    /// extension, searches in `working_directory` (default: parun's).
    pub fn find_executable(
        name: &[u8],
        search_path: Option<&OsStr>,
        working_directory: Option<&Path>,
    ) -> Result<Program, FatalError> {
        let resolve_path = |path: &Path| match working_directory {
            Some(directory) => directory.join(path),
            None => path.to_owned(),
        };
        if name.contains(&b'/') {
            return Program::from_file(&resolve_path(as_path(name)), name, name);
        }
        let inherited_search_path = std::env::var_os("PATH");
        let search_path = search_path
            .or(inherited_search_path.as_deref())
            .unwrap_or(OsStr::new(DEFAULT_SEARCH_PATH));
        let candidates = std::env::split_paths(search_path)
            .map(|directory| resolve_path(&directory.join(as_path(name))));
        let mut first_non_executable = None;
        for path in candidates.filter(|path| path.is_file()) {
            if has_execute_permission(&path) {
                return Program::from_file(&path, name, path.as_os_str().as_bytes());
            }
            first_non_executable.get_or_insert(path);
        }
        if let Some(path) = first_non_executable {
            return Program::from_file(&path, name, path.as_os_str().as_bytes());
        }

        let local_name = [b"./", name].concat();
        let local_path = resolve_path(as_path(&local_name));
        let suggested_fix = if !local_path.is_file() {
            "check its spelling; for a shell function or alias, first run: \
             eval \"$(parun --init bash)\" (or zsh, fish)"
                .to_owned()
        } else if as_path(name).extension().is_some() {
            return Program::from_file(&local_path, &local_name, &local_name);
        } else {
            let local_name = escape_for_terminal(local_name);
            format!("for the file in the working directory, write {local_name}")
        };
        let name = escape_for_terminal(name);
        Err(FatalError {
            message: format!("{name}: command not found; {suggested_fix}"),
            exit_code: EXIT_CODE_NOT_FOUND,
        })
    }

    /// Determines how to run the file at `path`. A shell would refer to it by `command_name` as a
    /// command, and by `script_argument` as the argument of an interpreter.
    fn from_file(
        path: &Path,
        command_name: &[u8],
        script_argument: &[u8],
    ) -> Result<Program, FatalError> {
        let create_error = |exit_code, cause: &str| FatalError {
            message: format!("cannot run {}: {cause}", escape_for_terminal(command_name)),
            exit_code,
        };
        let reject_file = |cause: &str| Err(create_error(EXIT_CODE_NOT_EXECUTABLE, cause));
        match path.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Err(create_error(
                    EXIT_CODE_NOT_FOUND,
                    "No such file or directory",
                ));
            }
            Err(error) => return reject_file(&format_io_error(&error)),
            Ok(metadata) if !metadata.is_file() => return reject_file("it is not a file"),
            Ok(_) => {}
        }
        let mut header = [0; 256];
        let read_result = File::open(path).and_then(|mut file| file.read(&mut header));
        let header = &header[..*read_result.as_ref().unwrap_or(&0)];
        let is_text = read_result.is_ok() && !header.contains(&0);
        match parse_shebang(header) {
            Err(cause) => reject_file(cause),
            Ok(Some((interpreter, _))) if !as_path(interpreter).is_file() => {
                let interpreter = escape_for_terminal(interpreter);
                reject_file(&format!(
                    "its shebang line specifies {interpreter}, which does not exist"
                ))
            }
            Ok(None) if is_text => Ok(Program::new(b"/bin/sh", [b"/bin/sh", script_argument])),
            Ok(_) if has_execute_permission(path) => {
                Ok(Program::new(path.as_os_str().as_bytes(), [command_name]))
            }
            Ok(Some((interpreter, option))) => {
                let arguments = [interpreter, option, script_argument].into_iter();
                let argv_prefix = arguments.filter(|argument| !argument.is_empty());
                Ok(Program::new(interpreter, argv_prefix))
            }
            Ok(None) => reject_file("Permission denied; if it is a program, run chmod +x on it"),
        }
    }

    fn new<'a>(path: &[u8], argv_prefix: impl IntoIterator<Item = &'a [u8]>) -> Program {
        let truncate_at_nul = |bytes: &'a [u8]| bytes.split_str("\0").next().unwrap_or_default();
        Program {
            path: CString::new(path).unwrap_or_default(),
            argv_prefix: argv_prefix.into_iter().map(truncate_at_nul).collect(),
        }
    }

    /// Returns a program that can start in any directory. `working_directory` is the one that was
    /// passed to `find_executable`.
    pub fn into_absolute(self, working_directory: Option<&Path>) -> Program {
        let make_absolute = |path: &[u8]| {
            let path = working_directory
                .unwrap_or(Path::new(""))
                .join(as_path(path));
            let path = std::path::absolute(&path).unwrap_or(path);
            path.into_os_string().into_encoded_bytes()
        };
        let mut words: Vec<Vec<u8>> = self.argv_prefix.iter().map(<[u8]>::to_vec).collect();
        // The last word is a script, or the `argv[0]` from which a program may locate its own files.
        let is_script = words.len() > 1;
        if let Some(word) = words
            .last_mut()
            .filter(|word| is_script || word.contains(&b'/'))
        {
            *word = make_absolute(word);
        }
        Program::new(
            &make_absolute(self.path.to_bytes()),
            words.iter().map(Vec::as_slice),
        )
    }

    /// Returns the path to pass to `execve`.
    pub fn get_path(&self) -> &CStr {
        &self.path
    }

    /// Returns the arguments that replace the command name in an argv or a shell command: `gzip`,
    /// `./flip.sh`, or `/bin/sh ./flip.sh`.
    pub fn get_argv_prefix(&self) -> &CStringList {
        &self.argv_prefix
    }
}

/// An interpreter path, and its option, which may be empty.
type Shebang<'a> = (&'a [u8], &'a [u8]);

/// Parses the shebang line at the start of `header`. The error describes a malformed line.
pub fn parse_shebang(header: &[u8]) -> Result<Option<Shebang<'_>>, &'static str> {
    let first_line = header.split_str("\n").next().unwrap_or_default();
    if first_line.starts_with(b"\xef\xbb\xbf#!") {
        return Err("a byte-order mark precedes its shebang line; save it without one");
    }
    let Some(command) = first_line.strip_prefix(b"#!") else {
        return Ok(None);
    };
    if command.ends_with(b"\r") {
        return Err("its shebang line ends in CRLF; save it with Unix line endings");
    }
    let command = command.trim_ascii();
    let separator_index = command.find_byteset(" \t").unwrap_or(command.len());
    let (interpreter, option) = command.split_at(separator_index);
    Ok(Some((interpreter, option.trim_ascii())))
}

fn has_execute_permission(path: &Path) -> bool {
    access(path, Access::EXEC_OK).is_ok()
}

fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}
