//! Runs shell code with placeholders in real shells, with values full of metacharacters.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;
use proptest::collection::vec;

use super::fixtures::*;
use crate::config::{Argv, Dialect, Word};
use crate::template::{ColumnLayout, TemplateParser};
use crate::util::property_test::check_property;

/// Shell code and its expected stdout, in which `@` represents the input value. The function `p`
/// prints each argument in brackets.
type ShellCase = (&'static str, &'static str);

const COMMON_CASES: &[ShellCase] = &[
    (r#"p {} "{}" '{}'"#, "[@][@][@]"),
    (r#"p a{}b "a {}b" 'a {}b' {}{}"#, "[a@b][a @b][a @b][@@]"),
    (
        r#"p "it's {}" 'a "{}' \'{} "\"{}""#,
        r#"[it's @][a "@]['@]["@]"#,
    ),
    (
        r#"p "a\{}" 'a\{}' \\{} "\${}" \{\}"#,
        r"[a\@][a\@][\@][$@][{}]",
    ),
    ("p a#{} # it's {}\np {}", "[a#@][@]"),
    (
        r#"p "$(p "$(p {} '{}')" ")")" "$unset{}[1]:h""#,
        "[[[@][@]][)]][@[1]:h]",
    ),
    ("p {#} '{%}' \\\n{}", "[7][2][@]"),
];

const POSIX_CASES: &[ShellCase] = &[
    (
        r#"p "$(case a in b) ;; (c|d) ;; a) p {} ;; esac; p '{}') {}""#,
        "[[@][@] @]",
    ),
    ("p \"$( (p {}) # )'\np {})\"", "[[@][@]]"),
    (
        "cat <<EOF; p {}\n'{}' \"{}\" \\{} $(p {})\nEOF\np {}",
        "'@' \"@\" \\@ [@]\n[@][@]",
    ),
    (": <<-'A' <<B\n\tit's\n\tA\nB\np {}", "[@]"),
    ("f() { p {}; }; set -- x; shift; f y", "[@]"),
    (
        r#"x={}; p "$x" "${u:-$(p {})}" ${u:-'}'} {}"#,
        "[@][[@]][}][@]",
    ),
    ("p $(({#} * (1 + {%}) << 1)) `echo a` {}", "[42][a][@]"),
    ("p $(($(: {}; echo 1) + 1)) {}", "[2][@]"),
    (
        "export x={}; read y <<E 2>&1\n{#}\nE\nprintf '%d[%s]' $y {}",
        "7[@]",
    ),
    ("case {} in {}) p {};; esac", "[@]"),
];

const BASH_AND_ZSH_CASES: &[ShellCase] = &[
    (r"p $'\'{}\t\{}'", "['@\t\\@]"),
    (r#"a=({} '{}'); p "${a[*]:1}""#, "[@]"),
    ("[[ {} == {} && ( 1 -lt {#} || a < b ) ]] && p {}", "[@]"),
    ("cat <(p {}); cat <<< {}", "[@]@\n"),
    ("for ((i = 0; i < 1; i++)); do p {}; done", "[@]"),
];

const FISH_CASES: &[ShellCase] = &[
    (r"p 'a\'{}' (p {} | string collect)", "[a'@][[@]]"),
    ("function f; p {}; end; f y", "[@]"),
];

const MULTI_VALUE_CASE: ShellCase = (r#"p {} - "{}" '{}' {1}"#, "[@][b][-][@][b][@][b][@]");

/// Runs each case of `case_lists`, and `MULTI_VALUE_CASE`, in `shell` with 40 generated values.
fn check_shell_output(shell: &str, dialect: Dialect, case_lists: &[&[ShellCase]]) {
    let print_function = match dialect {
        Dialect::Fish => "function p; printf '[%s]' $argv; end\n",
        Dialect::Sh | Dialect::Zsh => "p() { printf '[%s]' \"$@\"; }\n",
    };
    let no_config_option = match dialect {
        Dialect::Sh => None,
        Dialect::Zsh => Some("-f"),
        Dialect::Fish => Some("-N"),
    };
    let cases: Vec<_> = (case_lists.concat().into_iter())
        .map(|case| (ColumnLayout::Single, case))
        .chain([(ColumnLayout::Numbered, MULTI_VALUE_CASE)])
        .collect();
    let values_per_case = vec(vec(generate_metacharacter_value(), 40), cases.len());
    check_property(1, values_per_case, |values_per_case| {
        for (&(column_layout, case), values) in cases.iter().zip(values_per_case) {
            let (source, expected_pattern) = case;
            let code = TemplateParser::new(None, column_layout)
                .parse_code(source.as_bytes(), dialect)
                .unwrap();
            let argv = Argv {
                env: Vec::new(),
                words: vec![Word::Script(code)],
            };
            let (mut script, mut expected) = (print_function.as_bytes().to_vec(), Vec::new());
            for value in values {
                let (args, _) = expand_argv(&argv, &[&value[..], b"b"]);
                script.extend(args.as_bytes().replace("\0", "\n"));
                expected.extend(expected_pattern.as_bytes().replace("@", &value));
            }
            let output = std::process::Command::new(shell)
                .args(no_config_option)
                .arg("-c")
                .arg(OsStr::from_bytes(&script))
                .output()
                .unwrap();
            assert_eq!(output.stderr.as_bstr(), "", "{source}");
            assert_eq!(output.stdout.as_bstr(), expected.as_bstr(), "{source}");
        }
    });
}

#[test]
fn sh_code_with_metacharacter_values_receives_literal_words() {
    check_shell_output("sh", Dialect::Sh, &[COMMON_CASES, POSIX_CASES]);
}

#[test]
#[ignore = "requires dash"]
fn dash_code_with_metacharacter_values_receives_literal_words() {
    check_shell_output("dash", Dialect::Sh, &[COMMON_CASES, POSIX_CASES]);
}

#[test]
fn bash_code_with_metacharacter_values_receives_literal_words() {
    check_shell_output(
        "bash",
        Dialect::Sh,
        &[COMMON_CASES, POSIX_CASES, BASH_AND_ZSH_CASES],
    );
}

#[test]
#[ignore = "requires zsh"]
fn zsh_code_with_metacharacter_values_receives_literal_words() {
    check_shell_output(
        "zsh",
        Dialect::Zsh,
        &[COMMON_CASES, POSIX_CASES, BASH_AND_ZSH_CASES],
    );
}

#[test]
#[ignore = "requires fish"]
fn fish_code_with_metacharacter_values_receives_literal_words() {
    check_shell_output("fish", Dialect::Fish, &[COMMON_CASES, FISH_CASES]);
}
