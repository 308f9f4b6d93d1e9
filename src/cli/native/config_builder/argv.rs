//! Parses the placeholders in the words of a command, including the script of a nested `sh -c`.

use anyhow::{Result, bail, ensure};
use bstr::ByteSlice;

use crate::cli::shell_names::{ShellKind, identify_shell};
use crate::config::{Argv, Dialect, ShellCode, Template, TemplatePart, Word};
use crate::template::TemplateParser;
use crate::util::escape::escape_for_terminal;

const INPUT_AS_SCRIPT_ERROR: &str = "the input would be the entire script of a shell's -c, \
    but inputs are data; to run each as shell code, use parun --commands \
    (and --shell to select the shell)";

/// If `must_use_input` is true and no placeholder uses the input, appends a `{}` word.
pub fn parse_argv(
    assignments: &[Vec<u8>],
    words: &[Vec<u8>],
    must_use_input: bool,
    parser: &mut TemplateParser,
) -> Result<Argv> {
    reject_split_placeholders(words, parser)?;
    parser.reject_split_expression(words)?;
    let scripts = find_nested_scripts(words);
    let get_script_shell = |index| {
        let mut scripts = scripts.iter();
        scripts.find_map(|&(script_index, shell)| (script_index == index).then_some(shell))
    };
    let mut argv = Argv::default();
    for assignment in assignments {
        argv.env.push(parser.parse_text(assignment)?);
    }
    for (index, word) in words.iter().enumerate() {
        argv.words.push(match get_script_shell(index) {
            Some(shell) if parser.has_placeholder(word) => {
                Word::Script(parse_nested_script(word, shell, parser)?)
            }
            _ => Word::Text(parser.parse_word(word)?),
        });
    }
    if must_use_input && !argv.list_templates().any(Template::uses_input) {
        ensure!(
            get_script_shell(words.len()).is_none(),
            INPUT_AS_SCRIPT_ERROR
        );
        if let (Some(script), Some(shell)) = (words.last(), get_script_shell(words.len() - 1)) {
            reject_input_as_script_name(script, shell, parser)?;
        }
        argv.words.push(Word::Text(Template::for_whole_input()));
    }
    Ok(argv)
}

fn parse_nested_script(
    script: &[u8],
    shell: ShellKind,
    parser: &mut TemplateParser,
) -> Result<ShellCode> {
    let ShellKind::Supported(dialect) = shell else {
        bail!(
            "parun cannot quote an input for that shell's -c: {}\n  \
             pass the placeholder as a word after the code, or use sh -c",
            escape_for_terminal(script)
        );
    };
    let is_only_placeholder = (parser.parse_text(script.trim_ascii()))
        .is_ok_and(|template| matches!(template.0[..], [TemplatePart::Value(..)]));
    ensure!(!is_only_placeholder, INPUT_AS_SCRIPT_ERROR);
    parser.parse_code(script, dialect)
}

/// The first argument after `sh -c SCRIPT` is `$0`, so a `script` that reads only `$1` or `$@` would
/// not receive an appended input.
fn reject_input_as_script_name(
    script: &[u8],
    shell: ShellKind,
    parser: &mut TemplateParser,
) -> Result<()> {
    let ShellKind::Supported(dialect @ (Dialect::Sh | Dialect::Zsh)) = shell else {
        return Ok(());
    };
    let reads_script_name = script.contains_str("$0") || script.contains_str("${0");
    ensure!(
        reads_script_name || !parser.parse_code(script, dialect)?.uses_input(),
        "the input would be $0 of this code, which reads its other arguments: {}\n  \
         write {{}} for the input, or add the word _ after the code to make the input $1",
        escape_for_terminal(script)
    );
    Ok(())
}

/// An unquoted `{First Name}` is two words, which would be passed as literal text.
fn reject_split_placeholders(words: &[Vec<u8>], parser: &TemplateParser) -> Result<()> {
    let joined_words = words.join(&0);
    for (name, _) in joined_words
        .split_str("{")
        .skip(1)
        .filter_map(|after_brace| after_brace.split_once_str("}"))
    {
        let format_placeholder =
            |separator: &str| [b"{", &name.replace(b"\0", separator)[..], b"}"].concat();
        ensure!(
            !name.contains(&0)
                || !parser.has_placeholder(&format_placeholder(" "))
                || parser.has_placeholder(name),
            "{} is split into several words; {}",
            escape_for_terminal(format_placeholder(" ")),
            match name.contains(&b'#') {
                true => "quote it".to_owned(),
                false => format!("write {}", escape_for_terminal(format_placeholder("_"))),
            }
        );
    }
    Ok(())
}

/// Returns the index and shell of the script of each `sh -c SCRIPT` in `words`. The index of a
/// missing script is at least `words.len()`.
fn find_nested_scripts(words: &[Vec<u8>]) -> Vec<(usize, ShellKind)> {
    let mut scripts = Vec::new();
    for (shell_index, word) in words.iter().enumerate() {
        let Some(shell) = identify_shell(word) else {
            continue;
        };
        let shell_args = &words[shell_index + 1..];
        let build_entry = |arg_index| (shell_index + 1 + arg_index, shell);
        match shell {
            ShellKind::Supported(Dialect::Fish) => {
                scripts.extend(find_fish_script_indices(shell_args).map(build_entry));
            }
            _ => scripts.extend(find_sh_script_index(shell_args).map(build_entry)),
        }
    }
    scripts
}

/// In sh, `-c` is a flag, and the script is the first operand.
fn find_sh_script_index(shell_args: &[Vec<u8>]) -> Option<usize> {
    let mut has_script_flag = false;
    let mut index = 0;
    while let Some(arg) = shell_args.get(index) {
        match arg.as_slice() {
            b"--" | b"-" => return has_script_flag.then_some(index + 1),
            b"--rcfile" | b"--init-file" | b"--emulate" => index += 1,
            [b'-', b'-', ..] => {}
            [b'-' | b'+', flags @ ..] => {
                has_script_flag |= flags.contains(&b'c');
                // Each `-o` and `-O` consumes one argument.
                index += flags.iter().filter(|flag| b"oO".contains(flag)).count();
            }
            _ => break,
        }
        index += 1;
    }
    has_script_flag.then_some(index)
}

/// In fish, a script is the value of `-c` or `-C`, and both can be repeated.
fn find_fish_script_indices(shell_args: &[Vec<u8>]) -> impl Iterator<Item = usize> {
    shell_args
        .iter()
        .enumerate()
        .filter_map(|(index, arg)| match arg.as_slice() {
            b"--command" | b"--init-command" => Some(index + 1),
            [b'-', b'-', ..] => None,
            [b'-', .., b'c' | b'C'] => Some(index + 1),
            _ => None,
        })
}
