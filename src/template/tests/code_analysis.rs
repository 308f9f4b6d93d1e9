//! The static analysis of shell code: unsafe placeholders, and detection of input use.

use proptest::sample::select;

use crate::config::Dialect;
use crate::template::{ColumnLayout, TemplateParser};
use crate::util::property_test::{check_property, generate_token_text};

#[track_caller]
fn assert_rejected(column_layout: ColumnLayout, source: &str, expected_cause: &str) {
    let mut parser = TemplateParser::new(None, column_layout);
    let result = parser.parse_code(source.as_bytes(), Dialect::Zsh);
    let message = result.expect_err(source).to_string();
    assert!(message.contains(expected_cause), "{source}: {message}");
}

fn uses_input(source: &str, dialect: Dialect) -> bool {
    let code =
        TemplateParser::new(None, ColumnLayout::Single).parse_code(source.as_bytes(), dialect);
    code.unwrap().uses_input()
}

#[test]
fn placeholder_in_unsafe_context_is_rejected() {
    let cases: [(&str, &[&str]); 11] = [
        (
            "arithmetic",
            &[
                "echo $(({} + 1))",
                "echo \"$(( (1) + '{}' ))\"",
                "(( {} > 1 ))",
                "echo $[{}]",
                "if x=1 let y={}; then :; fi",
                "for ((i = {};;)); do :; done",
                "local -i n={}",
                "cat <<E\n$(({}))\nE",
            ],
        ),
        (
            "array",
            &[
                "declare -a x={}",
                "local -A x=\"({})\"",
                "typeset -ga x='(a {})'",
            ],
        ),
        ("[[ ]]", &["[[ {} -gt 1 ]]", "[[ a && (1 -eq \"{}\") ]]"]),
        (
            "subscript",
            &["a[{}]=1", "a=([{}]=1)", "echo $a[{}]", "a[b[1]+{}]+=1"],
        ),
        (
            "names a variable",
            &[
                "[[ -v {} ]]",
                "unset 'a[{}]'",
                "read -r {} <f",
                "export a{}=1",
                "printf -v {} a",
            ],
        ),
        (
            "is a number",
            &[
                "exit {}",
                "repeat {} do :; done",
                "printf '%s %%%03d' a 1 b {}",
            ],
        ),
        (
            "${...}",
            &["echo ${a[{}]}", "echo \"${x:-{}}\"", "echo ${x:{}:1}"],
        ),
        ("backticks", &["echo `cat {}`", "echo \"`echo {#}`\""]),
        (
            "here-document",
            &["cat <<'E'\n{}\nE", "cat <<\\E\n{#}\nE", "cat <<{}"],
        ),
        (">&", &["echo >& {}"]),
        ("follows a $", &["echo ${}"]),
    ];
    for (expected_cause, sources) in cases {
        for source in sources {
            assert_rejected(ColumnLayout::Single, source, expected_cause);
        }
    }
}

#[test]
fn code_above_max_nesting_depth_is_rejected() {
    assert_rejected(ColumnLayout::Single, &"$(".repeat(100_000), "nests");
    assert_rejected(ColumnLayout::Single, &"a[ ".repeat(100_000), "nests");
}

#[test]
fn multi_value_placeholder_without_list_expansion_is_rejected() {
    for source in [
        "echo {.}",
        "echo a{}",
        "echo \"a {}\"",
        "shift; echo {}",
        "f() { echo {}; }",
        "cp {} $1",
    ] {
        assert_rejected(ColumnLayout::Batch, source, "several values");
    }
}

#[test]
fn code_with_placeholder_or_argument_reference_uses_input() {
    for source in [
        "a {/}",
        "a $1",
        "a \"${1%.*}\"",
        "a \"$@\"",
        "a $*",
        "a ${#1}",
        "a ${(q)1}",
        "a $argv",
        "a `b $1`",
        "for x; do a; done",
        "for x do a; done",
        "a $(($1))",
        "a <<E\n$1\nE",
    ] {
        assert!(uses_input(source, Dialect::Sh), "{source}");
    }
    assert!(uses_input("a \"$argv[1]\"", Dialect::Fish));
}

#[test]
fn code_without_placeholder_or_argument_reference_does_not_use_input() {
    for source in [
        "a {#}",
        "awk '{print $1}'",
        r"a \$1 $0 ${#x} $$1",
        "a # $1 {}",
        "for x in b; do a; done",
    ] {
        assert!(!uses_input(source, Dialect::Sh), "{source}");
    }
    assert!(!uses_input("a '$argv' $argvs", Dialect::Fish));
}

#[test]
fn parser_on_arbitrary_text_terminates_without_panic() {
    const TOKENS: &[u8] =
        b"{} {#} {!a} {a} {1 {% :q} { } ( ) [ ] [[ ]] $ $( (( ${ $' ' \" ` \\ \n \t # << <<- E ; ;; \
          | & = =( a[ case in esac let declare -i read for >& -gt \xff";
    let strategy = (
        generate_token_text(TOKENS, 14),
        select(vec![Dialect::Sh, Dialect::Zsh, Dialect::Fish]),
        select(vec![None, None, Some(b"E\n".to_vec()), Some(b"(".to_vec())]),
    );
    check_property(20_000, strategy, |(source, dialect, custom_placeholder)| {
        let mut parser = TemplateParser::new(custom_placeholder, ColumnLayout::Named);
        if let Ok(code) = parser.parse_code(&source, dialect) {
            assert!(code.variables.is_empty() || parser.has_placeholder(&source));
        }
        _ = parser.parse_text(&source);
    });
}
