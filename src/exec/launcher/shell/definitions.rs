//! Indexes the functions, aliases and variables of a shell, to find the code that a job can reach
//! and the shell features that this code uses.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use bstr::ByteSlice;

/// Commands that run code which parun cannot inspect, or that change how later lines are parsed.
const OPAQUE_COMMANDS: [&[u8]; 5] = [b".", b"source", b"eval", b"autoload", b"alias"];

/// Words that can precede the name of a command.
const COMMAND_PREFIXES: [&[u8]; 14] = [
    b"!", b"if", b"then", b"elif", b"else", b"while", b"until", b"do", b"time", b"builtin",
    b"command", b"noglob", b"trap", b"--",
];

pub type TextPredicate = fn(&[u8]) -> bool;

/// The text of each definition, by name. A function and a variable of one name share an entry.
#[derive(Default)]
pub struct Definitions(BTreeMap<Vec<u8>, Vec<u8>>);

impl Definitions {
    /// Adds each `NAME=value` of `env`. bash exports the function `f` as `BASH_FUNC_f%%`.
    pub fn add_environment<'a>(&mut self, env: impl Iterator<Item = &'a [u8]>) {
        for (name, value) in env.filter_map(|variable| variable.split_once_str("=")) {
            let function_name = name.strip_prefix(b"BASH_FUNC_");
            let name = function_name.map_or(name, |name| name.trim_end_with(|c| "%()".contains(c)));
            self.append_line(name, value);
        }
    }

    /// Adds the definitions in `listing`, as printed by `typeset -f`, `typeset -p`, `alias` or `set`.
    pub fn add_listing(&mut self, listing: &[u8]) {
        let (mut current_name, mut is_in_function) = (&b""[..], false);
        for line in listing.lines() {
            let mut text = line;
            if let Some(name) = parse_function_header(line) {
                (current_name, is_in_function) = (name, true);
            } else if is_in_function {
                is_in_function = !line.starts_with(b"}");
            } else if let Some(declaration) = parse_declaration(line) {
                (current_name, text) = declaration;
            }
            self.append_line(current_name, text);
        }
    }

    fn append_line(&mut self, name: &[u8], line: &[u8]) {
        let text = match self.0.get_mut(name) {
            Some(text) => text,
            None => self.0.entry(name.to_vec()).or_default(),
        };
        text.extend_from_slice(line);
        text.push(b'\n');
    }

    pub fn has_name(&self, name: &[u8]) -> bool {
        !name.is_empty() && self.0.contains_key(name)
    }

    /// Returns whether `code`, or a definition that it names directly or indirectly, satisfies
    /// `predicate` or is opaque. A false positive costs only time, so every word counts as a name.
    pub fn can_reach(&self, code: &[u8], predicate: TextPredicate) -> bool {
        let mut visited_names = BTreeSet::new();
        let mut unvisited_texts = vec![code];
        while let Some(text) = unvisited_texts.pop() {
            if predicate(text) || has_opaque_command(text) {
                return true;
            }
            for (name, text) in self.find_named_definitions(text) {
                if visited_names.insert(name) {
                    unvisited_texts.push(text);
                }
            }
        }
        false
    }

    /// Returns the definitions whose names occur in `text`. `handle_$1` names every `handle_*`.
    fn find_named_definitions<'a>(
        &'a self,
        text: &'a [u8],
    ) -> impl Iterator<Item = (&'a Vec<u8>, &'a Vec<u8>)> {
        let is_delimiter =
            |byte: &u8| byte.is_ascii_whitespace() || b";&|()<>{}[]`'\"\\=,!#".contains(byte);
        let command_names = text.split(is_delimiter);
        let words = command_names.chain(split_identifiers(text));
        words.flat_map(|word| {
            let prefix = word.split_once_str("$").map(|(prefix, _)| prefix);
            let start = prefix.unwrap_or(word);
            let range = (Bound::Included(start), Bound::Unbounded);
            self.0.range::<[u8], _>(range).take_while(move |(name, _)| {
                let is_match = **name == start || (prefix.is_some() && name.starts_with(start));
                is_match && !start.is_empty()
            })
        })
    }
}

/// Returns whether `text` expands `$$`, which in a subshell is the PID of its parent.
pub fn uses_shell_pid(text: &[u8]) -> bool {
    text.contains_str("$$") || text.contains_str("${$")
}

/// Returns whether `text` can redirect the shell's own streams, or make a request that parun must
/// attribute to its job before the next job starts.
pub fn prevents_prefetch(text: &[u8]) -> bool {
    split_identifiers(text).any(|word| matches!(word, b"exec" | b"parun_add" | b"parun_stop"))
}

fn split_identifiers(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_')
}

/// Returns the name in `NAME () ` of bash, or in `NAME () {` of zsh.
fn parse_function_header(line: &[u8]) -> Option<&[u8]> {
    let name = (line.strip_suffix(b" () ")).or_else(|| line.strip_suffix(b" () {"))?;
    (!name.first()?.is_ascii_whitespace()).then(|| name.trim_with(|c| c == '\''))
}

/// Returns the name that `line` declares, and the text that the name stands for.
fn parse_declaration(line: &[u8]) -> Option<(&[u8], &[u8])> {
    if line.starts_with(b"autoload ") {
        return Some((line.rsplit(|byte| b" /".contains(byte)).next()?, line));
    }
    let (declarator, value) = line.split_once_str("=")?;
    let keyword = declarator.split_once_str(" ").map(|(keyword, _)| keyword);
    let name = declarator.rsplit_str(" ").next()?;
    matches!(
        keyword,
        None | Some(b"alias" | b"declare" | b"typeset" | b"export")
    )
    .then(|| (name.trim_with(|c| c == '\''), value))
}

/// Returns whether `text` may run one of `OPAQUE_COMMANDS` with an argument.
fn has_opaque_command(text: &[u8]) -> bool {
    text.split(|byte| b"\n;&|(){`".contains(byte))
        .any(|command| {
            let words = command
                .fields_with(char::is_whitespace)
                .map(|word| word.trim_with(|c| "\\'\"".contains(c)));
            let is_prefix = |word: &&[u8]| COMMAND_PREFIXES.contains(word) || word.contains(&b'=');
            let mut words = words.skip_while(is_prefix);
            words
                .next()
                .is_some_and(|name| OPAQUE_COMMANDS.contains(&name))
                && (words.next().is_some() || command.ends_with(b" "))
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    const LISTING: &str = "\
uses_pid () \n{ \n    cat <<END\nkey=1\nEND\n\n    echo $$\n}
calls-other () {\n\tuses_pid\n}
recursive () \n{ \n    recursive\n}
declare -- callback=\"uses_pid\"
declare -- directory=\".\"
autoload -U -- /usr/share/zsh/loaded_later
alias short='calls-other x'
alias ll='ls -l'
";

    fn requires_new_shell(code: &str) -> bool {
        let mut definitions = Definitions::default();
        definitions.add_listing(LISTING.as_bytes());
        definitions.add_environment([&b"BASH_FUNC_exported%%=() { echo $$\n}"[..]].into_iter());
        definitions.can_reach(code.as_bytes(), uses_shell_pid)
    }

    #[test]
    fn code_that_can_reach_shell_pid_requires_new_shell() {
        for code in [
            "echo ${$}",
            "uses_pid",
            "x=$(calls-other)",
            "short",
            "exported a",
            "\"$callback\"",
            "${callback:-true}",
            "uses_$1",
            "trap uses_pid EXIT",
            "loaded_later",
            ". ./library.sh",
            "if true; then A=1 source \"$1\"; fi",
            "\\. <(generate)",
            "eval \"$1\"",
            "alias a=b",
        ] {
            assert!(requires_new_shell(code), "{code}");
        }
    }

    #[test]
    fn ordinary_code_does_not_require_new_shell() {
        for code in [
            "",
            "recursive; ll \"$directory\"",
            "find . -name \"$1\" | jq . -",
            "cp source target; ./eval x",
            "echo \"$(date) $1.\" $key",
        ] {
            assert!(!requires_new_shell(code), "{code}");
        }
    }
}
