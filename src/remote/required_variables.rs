//! Finds the exported variables that shell code and its functions read. An agent receives one only
//! through `--env`, and the code must not run with it silently unset.

use std::collections::{BTreeSet, HashMap};

use bstr::ByteSlice;

use crate::config::{Argv, Command, Task, TemplatePart, Word};
use crate::exec::get_literal_program_name;
use crate::util::cstring_list::CStringList;

/// The variables that the shell or parun sets on every host.
const PREDEFINED_VARIABLES: [&str; 9] = [
    "_",
    "HOST",
    "HOSTNAME",
    "OLDPWD",
    "PARUN_ATTEMPT",
    "PARUN_JOB",
    "PARUN_SLOT",
    "PWD",
    "SHLVL",
];

/// Returns the name and the body, if `env_entry` is a function that bash has exported.
pub fn parse_exported_function(env_entry: &[u8]) -> Option<(&[u8], &[u8])> {
    env_entry.strip_prefix(b"BASH_FUNC_")?.split_once_str("%%=")
}

/// Returns whether `env` has an entry for the variable `name`.
pub fn has_variable(env: &CStringList, name: &str) -> bool {
    let prefix = format!("{name}=");
    env.iter().any(|entry| entry.starts_with_str(&prefix))
}

/// Returns the code of `task` from which functions are called.
fn list_entry_points(task: &Task) -> Vec<&[u8]> {
    let command_source = match &task.command {
        Command::Function(argv) => get_literal_program_name(argv),
        Command::Code(code) => Some(&code.text[..]),
        Command::Program(_) | Command::InputAsCode => None,
    };
    let entry_points = [
        command_source,
        task.setup.as_deref(),
        task.teardown.as_deref(),
    ];
    entry_points.into_iter().flatten().collect()
}

/// Returns the name and source of each function and alias that `task` may call.
pub fn find_called_functions<'a>(
    task: &'a Task,
    env: &'a CStringList,
) -> Vec<(&'a [u8], &'a [u8])> {
    let mut unvisited_functions: HashMap<_, _> =
        env.iter().filter_map(parse_exported_function).collect();
    unvisited_functions.extend(parse_definitions(&task.shell.state));
    let (mut functions, mut unscanned_sources) = (Vec::new(), list_entry_points(task));
    while let Some(source) = unscanned_sources.pop() {
        let words = source.split(|byte| byte.is_ascii_whitespace() || b";|&()`'\"".contains(byte));
        for function in words.filter_map(|word| unvisited_functions.remove_entry(word)) {
            unscanned_sources.push(function.1);
            functions.push(function);
        }
    }
    functions
}

/// Returns the variables of `env` that are read by the code of `task` or a function that it may call.
pub fn find_required_variables(task: &Task, env: &CStringList) -> BTreeSet<String> {
    let mut sources = list_entry_points(task);
    if let Command::Program(argv) | Command::Function(argv) = &task.command {
        sources.extend(list_nested_scripts(argv));
    }
    sources.extend(
        find_called_functions(task, env)
            .iter()
            .map(|(_, source)| source),
    );
    sources
        .iter()
        .flat_map(|source| find_expanded_variables(source))
        .filter(|name| !PREDEFINED_VARIABLES.contains(name) && has_variable(env, name))
        .filter(|name| {
            !sources
                .iter()
                .any(|source| is_assigned_before_use(name, source))
        })
        .filter(|name| !is_assigned_by_command(name, &task.command))
        .map(String::from)
        .collect()
}

/// Returns the script of each `sh -c SCRIPT` in `argv`.
fn list_nested_scripts(argv: &Argv) -> impl Iterator<Item = &[u8]> {
    argv.words.windows(3).filter_map(|words| match words {
        [.., Word::Script(code)] => Some(&code.text[..]),
        [Word::Text(program), Word::Text(option), Word::Text(script)] => {
            let is_script =
                program.as_literal()?.ends_with(b"sh") && option.as_literal()?.ends_with(b"c");
            script.as_literal().filter(|_| is_script)
        }
        _ => None,
    })
}

/// Returns whether a leading `NAME=value` word of `command` sets `name`.
fn is_assigned_by_command(name: &str, command: &Command) -> bool {
    let (Command::Program(argv) | Command::Function(argv)) = command else {
        return false;
    };
    argv.env.iter().any(|template| {
        matches!(template.0.first(), Some(TemplatePart::Literal(text)) if text.starts_with_str(format!("{name}=")))
    })
}

/// Returns whether the first command of `source` that mentions `name` sets it without reading it.
fn is_assigned_before_use(name: &str, source: &[u8]) -> bool {
    let mut commands = source.split(|byte| b";\n|&(".contains(byte));
    let classify_command = |command: &[u8]| {
        if find_expanded_variables(command).any(|expanded_name| expanded_name == name) {
            return Some(false);
        }
        let mut has_binding_keyword = false;
        let mut words = command.fields_with(|character| character.is_ascii_whitespace());
        let is_assigned = words.any(|word| {
            has_binding_keyword |= matches!(word, b"for" | b"read" | b"set");
            (word.strip_prefix(name.as_bytes())).is_some_and(|rest| {
                rest.starts_with(b"=") || (rest.is_empty() && has_binding_keyword)
            })
        });
        is_assigned.then_some(true)
    };
    commands.find_map(classify_command) == Some(true)
}

/// Returns the name and source of each function and alias in `shell_state`, which is in the output
/// format of bash, zsh or fish.
fn parse_definitions(shell_state: &[u8]) -> Vec<(&[u8], &[u8])> {
    let (mut definitions, mut open_function, mut end_offset) = (Vec::new(), None, 0);
    for line in shell_state.lines_with_terminator() {
        end_offset += line.len();
        let words: Vec<_> = line.trim_ascii_end().splitn_str(3, " ").collect();
        match words[..] {
            [name, b"()", ..] | [b"function", name, ..] => {
                open_function = Some((name, end_offset - line.len()));
            }
            [b"}" | b"end", ..] => {
                if let Some((name, start_offset)) = open_function.take() {
                    definitions.push((name, &shell_state[start_offset..end_offset]));
                }
            }
            [b"alias", _, ..] => definitions.extend(line[b"alias ".len()..].split_once_str("=")),
            _ => {}
        }
    }
    definitions
}

/// Returns the names in `$NAME` and `${NAME...}`, except in expansions that handle an unset
/// variable, such as `${NAME:-default}`.
fn find_expanded_variables(source: &[u8]) -> impl Iterator<Item = &str> {
    source.split_str("$").skip(1).filter_map(|expansion| {
        let braced_text = expansion.strip_prefix(b"{");
        let text = braced_text.unwrap_or(expansion);
        let is_name_byte = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
        let (name, suffix) = text.split_at(text.iter().take_while(is_name_byte).count());
        let operator = braced_text.and(suffix.strip_prefix(b":").unwrap_or(suffix).first());
        let handles_unset = operator.is_some_and(|operator| b"-=+?".contains(operator));
        let name = name.to_str().ok()?;
        (!handles_unset && !name.is_empty()).then_some(name)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::property_test::{check_property, generate_token_text};

    #[test]
    fn expansion_that_handles_unset_variable_is_not_required() {
        let source = b"$A-x ${B} ${C%.x} ${D:1} ${E:-x} ${F+x} ${G:?} $(H) $$ $";
        let names: Vec<_> = find_expanded_variables(source).collect();
        assert_eq!(names, ["A", "B", "C", "D"]);
    }

    #[test]
    fn parse_definitions_on_any_text_returns_substrings() {
        let strategy = generate_token_text(b"f () { } \n alias = function end $", 24);
        check_property(2000, strategy, |text| {
            for (name, source) in parse_definitions(&text).into_iter().take(24) {
                assert!(text.contains_str(name) && text.contains_str(source));
            }
        });
    }
}
