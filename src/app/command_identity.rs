//! Finds the scripts and shell functions that a task runs, and hashes them for the journal.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use bstr::ByteSlice;
use xxhash_rust::xxh3::xxh3_64;

use crate::config::{Command, ResumeConfig, Task, Word};
use crate::journal::{CommandIdentity, compute_file_checksum};
use crate::process::{ProcessContext, Program};
use crate::remote::find_called_functions;

/// Commands with a script among their arguments. A version may follow the name, as in `python3.14`.
const INTERPRETER_NAMES: &str = "source sh bash dash ksh zsh fish python pypy uv perl ruby node \
    deno bun tsx php lua luajit julia Rscript awk gawk mawk sed jq tclsh";

const SCRIPT_EXTENSIONS: &str =
    "sh bash zsh fish py pl rb js mjs cjs ts php lua jl R r awk sed jq tcl";

/// Words after which the name of a command follows.
const COMMAND_PREFIXES: &str = "! { if then elif else while until do and or not exec time env nice";

/// Words after which the name of an output file follows.
const OUTPUT_OPTIONS: &str = "> >> 2> 2>> -o --output";

pub fn compute_command_identity(config: &ResumeConfig, task: &Task) -> CommandIdentity {
    let mut code_hashes = CodeHashes::default();
    match &task.command {
        Command::Program(argv) | Command::Function(argv) => {
            let mut words = Vec::new();
            for word in &argv.words {
                match word {
                    Word::Text(text) => words.push(text.as_literal().unwrap_or_default()),
                    Word::Script(code) => code_hashes.add_scripts_of_code(&code.text),
                }
            }
            code_hashes.add_scripts_of_command(&words);
            // The code of `sh -c CODE` is plain text if it has no placeholder.
            for pair in words.windows(2).filter(|pair| pair[0] == b"-c") {
                code_hashes.add_scripts_of_code(pair[1]);
            }
        }
        Command::Code(code) => code_hashes.add_scripts_of_code(&code.text),
        Command::InputAsCode => {}
    }
    // `--teardown` alone implies the setup code `true`.
    let setup_code = task.setup.as_deref().unwrap_or(b"true");
    code_hashes.add_code(b"the code of --setup".to_vec(), setup_code);
    let context = ProcessContext::get_inherited();
    for (name, source) in find_called_functions(task, &context.env) {
        code_hashes.add_code([b"the function ", name].concat(), source);
    }
    if let Some(directory) = &config.remote_directory {
        let hash = xxh3_64(directory.as_os_str().as_bytes());
        code_hashes.0.insert(b"the remote --workdir".to_vec(), hash);
    }
    let working_directory = std::env::current_dir().unwrap_or_default();
    CommandIdentity {
        arguments: config.command.as_bytes().to_vec(),
        working_directory: working_directory.into_os_string().into_vec(),
        code_hashes: code_hashes.0,
    }
}

#[derive(Default)]
struct CodeHashes(BTreeMap<Vec<u8>, u64>);

impl CodeHashes {
    fn add_code(&mut self, description: Vec<u8>, code: &[u8]) {
        self.0.insert(description, xxh3_64(code));
        self.add_scripts_of_code(code);
    }

    /// Ignores quoting, which at worst adds a script that `code` only mentions.
    fn add_scripts_of_code(&mut self, code: &[u8]) {
        for command in code.split(|byte| b";|&()`\n".contains(byte)) {
            let words = command.split(|byte| b" \t'\"".contains(byte));
            let is_prefix =
                |word: &&[u8]| word.contains(&b'=') || is_listed(COMMAND_PREFIXES, word);
            let words = words.filter(|word| !word.is_empty()).skip_while(is_prefix);
            self.add_scripts_of_command(&Vec::from_iter(words));
        }
    }

    /// Any other file that `words` name may be an output, which changes in every run.
    fn add_scripts_of_command(&mut self, words: &[&[u8]]) {
        if let Some(name) = words.first()
            && let Ok(program) = Program::find_executable(name, None, None)
        {
            let script_path = program.get_argv_prefix().iter().skip(1).last();
            let path = as_path(script_path.unwrap_or(program.get_path().to_bytes()));
            // An installed binary is large, and its upgrade rarely invalidates a result.
            if script_path.is_some() || path.is_relative() || has_shebang(path) {
                self.add_file(name, path);
            }
        }
        if let [b".", script, ..] = words {
            self.add_scripts_of_command(&[b"source", script]);
        }
        let mut expects_script = false;
        for (&previous_word, &word) in words.iter().zip(words.iter().skip(1)) {
            expects_script |= is_interpreter(previous_word);
            let path = as_path(word);
            let Some(metadata) = path.metadata().ok().filter(|metadata| metadata.is_file()) else {
                continue;
            };
            let extension = path.extension().unwrap_or_default().as_bytes();
            let is_executable = metadata.permissions().mode() & 0o111 != 0;
            let is_script = is_interpreter(previous_word)
                || (expects_script && is_listed(SCRIPT_EXTENSIONS, extension))
                || ((expects_script || is_executable) && has_shebang(path));
            if is_script && !is_listed(OUTPUT_OPTIONS, previous_word) {
                self.add_file(word, path);
                expects_script = false;
            }
        }
    }

    /// Ignores a file that cannot be read.
    fn add_file(&mut self, name: &[u8], path: &Path) {
        if let Ok(hash) = File::open(path).and_then(compute_file_checksum) {
            self.0.insert([b"the file ", name].concat(), hash);
        }
    }
}

fn is_listed(list: &str, word: &[u8]) -> bool {
    list.split(' ').any(|entry| entry.as_bytes() == word)
}

fn is_interpreter(word: &[u8]) -> bool {
    let file_name = word.rsplit_str("/").next().unwrap_or_default();
    let name = file_name.trim_end_with(|character| matches!(character, '0'..='9' | '.'));
    is_listed(INTERPRETER_NAMES, name)
}

fn has_shebang(path: &Path) -> bool {
    let mut magic_bytes = [0; 2];
    File::open(path).is_ok_and(|mut file| file.read_exact(&mut magic_bytes).is_ok())
        && magic_bytes == *b"#!"
}

fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}
